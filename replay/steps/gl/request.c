#include "replay/steps/gl/request.h"

#include "base/memory.h"

/* From GLX_ARB_create_context, whose bits have the same values as EGL's. */
enum {
    GLX_MAJOR_VERSION = 0x2091,
    GLX_MINOR_VERSION = 0x2092,
    GLX_FLAGS = 0x2094,
    GLX_PROFILE_MASK = 0x9126,
    GLX_ES_PROFILE_BIT = 4,
};

int64_t gl_call_attribute(const struct call *call, int64_t key, int64_t otherwise)
{
    struct elements list = call_elements(call, ARG_attrib_list);
    for (size_t i = 0; i + 1 < list.count; i += 2) {
        if ((int64_t)elements_at(list, i) == key)
            otherwise = (int64_t)elements_at(list, i + 1);
    }
    return otherwise;
}

struct gl_request gl_request_of(const struct call *call, EGLenum bound_api)
{
    bool egl = call->function->api == API_EGL;
    struct gl_request request = {
        .major =
            (EGLint)gl_call_attribute(call, egl ? EGL_CONTEXT_MAJOR_VERSION : GLX_MAJOR_VERSION, 1),
        .minor =
            (EGLint)gl_call_attribute(call, egl ? EGL_CONTEXT_MINOR_VERSION : GLX_MINOR_VERSION, 0),
        .profile = (EGLint)gl_call_attribute(
            call, egl ? EGL_CONTEXT_OPENGL_PROFILE_MASK : GLX_PROFILE_MASK,
            EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT),
        .flags = (EGLint)gl_call_attribute(call, egl ? EGL_CONTEXT_FLAGS_KHR : GLX_FLAGS, 0),
    };
    bool es = egl ? bound_api != EGL_OPENGL_API : request.profile == GLX_ES_PROFILE_BIT;
    request.api = es ? EGL_OPENGL_ES_API : EGL_OPENGL_API;
    request.flags &= ~EGL_CONTEXT_OPENGL_DEBUG_BIT_KHR;
    if (gl_call_attribute(call, EGL_CONTEXT_OPENGL_FORWARD_COMPATIBLE, 0))
        request.flags |= EGL_CONTEXT_OPENGL_FORWARD_COMPATIBLE_BIT_KHR;
    if (gl_call_attribute(call, EGL_CONTEXT_OPENGL_ROBUST_ACCESS, 0) ||
        gl_call_attribute(call, EGL_CONTEXT_OPENGL_ROBUST_ACCESS_EXT, 0))
        request.flags |= EGL_CONTEXT_OPENGL_ROBUST_ACCESS_BIT_KHR;
    if (es || request.major < 3 || (request.major == 3 && request.minor < 2))
        request.profile = 0;
    return request;
}

void gl_request_attributes(struct gl_request request, EGLint list[GL_REQUEST_ROOM])
{
    bool es = request.api == EGL_OPENGL_ES_API;
    bool robust = request.flags & EGL_CONTEXT_OPENGL_ROBUST_ACCESS_BIT_KHR;
    const struct {
        EGLint key;
        EGLint value;
    } wanted[] = {
        {EGL_CONTEXT_MAJOR_VERSION, request.major},
        {EGL_CONTEXT_MINOR_VERSION, request.minor},
        {EGL_CONTEXT_OPENGL_PROFILE_MASK, request.profile},
        {EGL_CONTEXT_FLAGS_KHR, es ? 0 : request.flags},
        {EGL_CONTEXT_OPENGL_ROBUST_ACCESS_EXT, es && robust},
    };
    EGLint *end = list;
    for (size_t i = 0; i < LENGTH_OF(wanted); i++) {
        if (wanted[i].value) {
            *end++ = wanted[i].key;
            *end++ = wanted[i].value;
        }
    }
    *end = EGL_NONE;
}
