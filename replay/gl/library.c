#include "replay/gl/library.h"

#include <epoxy/egl.h>

#include "base/memory.h"

static void *always_fail(void)
{
    return NULL;
}

static epoxy_resolver_stub_t on_missing_function(const char *name)
{
    (void)name;
    return (epoxy_resolver_stub_t)always_fail;
}

bool egl_load(void)
{
    epoxy_set_resolver_failure_handler(on_missing_function);
    return epoxy_has_egl();
}

void *egl_find(const char *name)
{
    return (void *)eglGetProcAddress(name);
}

static bool require(EGLDisplay display, const char *extension, char **error)
{
    bool found = epoxy_has_egl_extension(display, extension);
    if (!found)
        *error = memory_printf("the driver lacks %s, which a replay needs", extension);
    return found;
}

void *egl_open_display(unsigned index, char **error)
{
    if (!egl_load()) {
        *error = memory_printf("cannot load libEGL.so.1: install it and an OpenGL driver");
        return NULL;
    }
    if (!require(EGL_NO_DISPLAY, "EGL_EXT_platform_device", error))
        return NULL;

    EGLDeviceEXT devices[MAX_EGL_DEVICES];
    EGLint count = 0;
    eglQueryDevicesEXT(MAX_EGL_DEVICES, devices, &count);
    if (index >= (unsigned)count) {
        *error = memory_printf("there is no EGL device %u: see `gpusync drivers`", index);
        return NULL;
    }
    EGLDisplay display = eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, devices[index], NULL);
    if (!eglInitialize(display, NULL, NULL)) {
        *error = memory_printf("cannot initialise EGL device %u: see `gpusync drivers`", index);
        return NULL;
    }
    bool is_usable = require(display, "EGL_KHR_no_config_context", error) &&
                     require(display, "EGL_KHR_surfaceless_context", error);
    return is_usable ? display : NULL;
}
