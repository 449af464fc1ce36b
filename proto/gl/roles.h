/* Families of functions that recording and replay each treat alike: the tag `role`. */
#pragma once

#include "proto/call.h"

enum gl_role {
    GL_ROLE_NONE,
    GL_ROLE_TRANSFER, /* moves pixels through a pointer or a pixel buffer */
    GL_ROLE_POINTER,  /* sets a vertex array */
    GL_ROLE_MAP,
    GL_ROLE_FLUSH_MAPPING,
    GL_ROLE_FREE_BUFFER,  /* deletes buffers, or allocates one anew */
    GL_ROLE_QUERY_RESULT, /* writes it through a pointer or to a query buffer */
    GL_ROLE_COMPILE,
    GL_ROLE_LINK,
    GL_ROLE_ANNOTATION, /* is for people and debuggers only */
    GL_ROLE_CREATE_CONTEXT,
    GL_ROLE_DESTROY_CONTEXT,
    GL_ROLE_MAKE_CURRENT,  /* with no context, releases the current one */
    GL_ROLE_CREATE_WINDOW, /* or a pixmap, which the window system draws to as well */
    GL_ROLE_CREATE_PBUFFER,
    GL_ROLE_DESTROY_SURFACE, /* the surface is its second argument */
    GL_ROLE_SWAP,            /* the surface is its second argument */
};

static inline enum gl_role gl_call_role(const struct call *call)
{
    return call->function->role;
}

/* EGL and GLX have their own names for these arguments. Each is zero if the call has none. */

static inline uint64_t gl_call_draw_surface(const struct call *call)
{
    return call_arg_or(call, ARG_draw, call_arg(call, ARG_drawable));
}

static inline uint64_t gl_call_read_surface(const struct call *call)
{
    return call_arg_or(call, ARG_read, call_arg(call, ARG_drawable));
}

static inline uint64_t gl_call_shared_context(const struct call *call)
{
    return call_arg(call, ARG_share_context) | call_arg(call, ARG_shareList) |
           call_arg(call, ARG_share_list);
}

/* Of a call to EGL or GLX that has returned. GLX has no error codes. */
static inline bool gl_window_call_succeeded(const struct call *call)
{
    return call->result != 0 || function_result(call->function)->type == TYPE_VOID;
}
