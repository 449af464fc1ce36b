/* What EGL and GLX are asked for. */
#pragma once

#include "generated/gl.pb-c.h"
#include "proto/call.h"
#include "proto/gl/khronos.h"

/* The value of `key` in a call's attribute list. */
int64_t gl_call_attribute(const struct call *call, int64_t key, int64_t otherwise);

/* What a program asked of a context, as far as it can change a result. */
struct gl_request {
    EGLenum api;
    EGLint major;
    EGLint minor;
    EGLint profile; /* zero for a version without profiles */
    EGLint flags;
};

/* `bound_api` is what eglBindAPI last chose in the call's thread. */
struct gl_request gl_request_of(const struct call *call, EGLenum bound_api);

enum { GL_REQUEST_ROOM = 11 };

/* The list for eglCreateContext. */
void gl_request_attributes(struct gl_request request, EGLint list[GL_REQUEST_ROOM]);
