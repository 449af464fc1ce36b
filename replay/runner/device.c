#include "replay/runner/device.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <epoxy/egl.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "driver/cl/description.h"
#include "replay/gl/library.h"
#include "replay/runner/drivers/loaders.h"

#define CL_LOADER "libOpenCL.so.1"
#define EGL_LOADER "libEGL.so.1"

enum { MAX_CL_DEVICES = 64 };

/* OpenCL's loader is opened at run time, so that a machine without it can use OpenGL. */
#define LOAD(library, name) ((__typeof__(&(name)))dlsym(library, #name))

void device_set_names(struct device *device, const Pb__Driver *description)
{
    snprintf(device->name, sizeof device->name, "%s", description->device);
    snprintf(device->version, sizeof device->version, "%s", description->version);
    snprintf(device->platform, sizeof device->platform, "%s", description->platform);
}

/* Only the name tells: Clover calls them GPUs, and zink on EGL's software device may use one. */
static bool is_mesa_on_cpu(const struct device *device)
{
    return strstr(device->name, "llvmpipe") || strstr(device->name, "softpipe");
}

static bool describe_context(EGLDisplay display, EGLenum api, struct device *device)
{
    static const EGLint es2[] = {EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE};
    static const EGLint core[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 2,
                                  EGL_NONE};
    if (!eglBindAPI(api))
        return false;
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT,
                                          api == EGL_OPENGL_API ? core : es2);
    if (context == EGL_NO_CONTEXT)
        return false;
    bool current = eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);
    if (current) {
        PFNGLGETSTRINGPROC get_string = (PFNGLGETSTRINGPROC)egl_find("glGetString");
        snprintf(device->name, sizeof device->name, "%s", get_string(GL_RENDERER));
        snprintf(device->version, sizeof device->version, "%s", get_string(GL_VERSION));
        device->on_cpu = is_mesa_on_cpu(device);
    }
    eglReleaseThread();
    eglDestroyContext(display, context);
    return current;
}

/* The display stays initialised, which spares the replay that follows from doing it again. */
static enum device_state describe_egl(EGLDeviceEXT handle, struct device *device)
{
    EGLDisplay display = eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, handle, NULL);
    bool ready = eglInitialize(display, NULL, NULL) &&
                 (describe_context(display, EGL_OPENGL_API, device) ||
                  describe_context(display, EGL_OPENGL_ES_API, device));
    return ready ? DEVICE_READY : DEVICE_BROKEN;
}

static enum device_state open_egl(bool software, unsigned index, struct device *device,
                                  struct replay_devices *selection)
{
    EGLDeviceEXT handles[MAX_EGL_DEVICES];
    EGLint count;
    if (!egl_load() || !eglQueryDevicesEXT(MAX_EGL_DEVICES, handles, &count))
        return DEVICE_NONE;
    for (EGLint i = 0; i < count; i++) {
        bool is_software = epoxy_extension_in_string(
            eglQueryDeviceStringEXT(handles[i], EGL_EXTENSIONS), "EGL_MESA_device_software");
        if (is_software == software && index-- == 0) {
            selection->egl_device = i;
            return describe_egl(handles[i], device);
        }
    }
    return DEVICE_NONE;
}

static enum device_state describe_cl(void *cl, cl_device_id handle, struct device *device)
{
    __typeof__(&clGetDeviceInfo) get_info = LOAD(cl, clGetDeviceInfo);
    struct arena arena = {0};
    struct cl_info_functions ask = {get_info, LOAD(cl, clGetPlatformInfo)};
    Pb__Driver description = cl_device_describe(&ask, handle, &arena);
    device_set_names(device, &description);
    arena_clear(&arena);
    cl_bool available = CL_FALSE;
    get_info(handle, CL_DEVICE_AVAILABLE, sizeof available, &available, NULL);
    cl_device_type type = 0;
    get_info(handle, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    device->on_cpu = type & CL_DEVICE_TYPE_CPU || is_mesa_on_cpu(device);
    return available ? DEVICE_READY : DEVICE_BROKEN;
}

static enum device_state open_cl(unsigned index, struct device *device,
                                 struct replay_devices *selection)
{
    void *cl = dlopen(CL_LOADER, RTLD_LAZY);
    cl_platform_id platforms[MAX_CL_DEVICES];
    cl_uint platform_count;
    if (!cl || LOAD(cl, clGetPlatformIDs)(MAX_CL_DEVICES, platforms, &platform_count) != CL_SUCCESS)
        return DEVICE_NONE;
    for (cl_uint platform = 0; platform < platform_count && platform < MAX_CL_DEVICES; platform++) {
        cl_device_id handles[MAX_CL_DEVICES];
        cl_uint count;
        if (LOAD(cl, clGetDeviceIDs)(platforms[platform], CL_DEVICE_TYPE_ALL, MAX_CL_DEVICES,
                                     handles, &count) != CL_SUCCESS)
            continue;
        if (index < count && index < MAX_CL_DEVICES) {
            selection->cl_platform = platform;
            selection->cl_device = index;
            return describe_cl(cl, handles[index], device);
        }
        index -= count;
    }
    return DEVICE_NONE;
}

enum device_state device_open(enum family family, bool software, unsigned index,
                              struct device *device, struct replay_devices *selection)
{
    return family == FAMILY_CL ? open_cl(index, device, selection)
                               : open_egl(software, index, device, selection);
}

/* NULL if the loader can use it. The loaders skip one that they cannot, and say nothing. */
static char *explain_vendor(enum family family, const struct vendor *vendor)
{
    if (!vendor->library)
        return memory_printf("%s: %s", vendor->path,
                             access(vendor->path, R_OK) == 0 ? "the file names no library"
                                                             : strerror(errno));
    void *library = dlopen(vendor->library, RTLD_LAZY);
    if (!library)
        return memory_printf("%s", dlerror());
    if (!dlsym(library, family == FAMILY_CL ? "clGetExtensionFunctionAddress" : "__egl_Main"))
        return memory_printf("%s is not an %s driver", vendor->library, family_name(family));
    return NULL;
}

char *device_explain_absence(enum family family)
{
    if (!dlopen(family == FAMILY_CL ? CL_LOADER : EGL_LOADER, RTLD_LAZY))
        return memory_printf("%s", dlerror());
    vendor_list vendors = vendors_selected(family, NULL);
    char *reason = vendors.count ? NULL : memory_printf("the loader's directory lists no driver");
    for (size_t i = 0; !reason && i < vendors.count; i++)
        reason = explain_vendor(family, &vendors.items[i]);
    vendors_free(&vendors);
    return reason ? reason : memory_printf("the driver finds no device");
}
