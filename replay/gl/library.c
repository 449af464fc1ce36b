/* Loads the driver through EGL's device platform, which needs no display server. */
#include <dlfcn.h>

#include "proto/note.h"
#include "replay/gl/state.h"

enum { MAX_DEVICES = 64 };

static __typeof__(&eglGetProcAddress) get_address;
void *_Atomic replay_gl_addresses[FUNCTION_COUNT];

void *replay_gl_look_up(enum function_id id)
{
    void *address = (void *)get_address(functions[id].name);
    atomic_store_explicit(&replay_gl_addresses[id], address, memory_order_relaxed);
    return address;
}

static bool has_extension(EGLDisplay display, const char *name)
{
    const char *list = DRIVER(eglQueryString)(display, EGL_EXTENSIONS);
    const char *end = list && (list = strstr(list, name)) ? list + strlen(name) : NULL;
    return end && (*end == ' ' || *end == '\0');
}

static bool require(struct gl_replay *self, const char *extension)
{
    bool found = has_extension(self->display, extension);
    if (!found)
        replay_fail(self->replay, "the driver lacks %s, which a replay needs", extension);
    return found;
}

bool replay_gl_open(struct gl_replay *self)
{
    void *library = dlopen("libEGL.so.1", RTLD_NOW);
    get_address = library ? (__typeof__(get_address))dlsym(library, "eglGetProcAddress") : NULL;
    if (!get_address || !DRIVER(eglQueryString)) {
        replay_fail(self->replay, "cannot load libEGL.so.1: install it and an OpenGL driver");
        return false;
    }
    if (!require(self, "EGL_EXT_platform_device"))
        return false;

    EGLDeviceEXT devices[MAX_DEVICES];
    EGLint count = 0;
    unsigned index = replay_options(self->replay)->devices.egl_device;
    DRIVER(eglQueryDevicesEXT)(MAX_DEVICES, devices, &count);
    if (index >= (unsigned)count) {
        replay_fail(self->replay, "there is no EGL device %u: see `gpusync drivers`", index);
        return false;
    }
    self->display = DRIVER(eglGetPlatformDisplayEXT)(EGL_PLATFORM_DEVICE_EXT, devices[index], NULL);
    if (!DRIVER(eglInitialize)(self->display, NULL, NULL)) {
        replay_fail(self->replay, "cannot initialise EGL device %u: see `gpusync drivers`", index);
        return false;
    }
    return require(self, "EGL_KHR_no_config_context") &&
           require(self, "EGL_KHR_surfaceless_context");
}

const Pb__GlNote *replay_gl_note(const struct call *call, struct arena *arena)
{
    static const Pb__GlNote empty = PB__GL_NOTE__INIT;
    const Pb__GlNote *note = note_unpack(call, &pb__gl_note__descriptor, arena);
    return note ? note : &empty;
}
