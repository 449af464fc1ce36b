/* What it takes to repeat OpenGL calls elsewhere, for a replay and an exported program alike. */
#pragma once

#include "base/memory.h"
#include "generated/gl.pb-c.h"
#include "proto/call.h"
#include "proto/gl/khronos.h"

/* Whether the call is made again as it stands. Those of EGL and GLX never are. */
bool gl_call_is_repeated(const struct call *call, struct arena *arena);

/* Whether the call gives a texture storage, and has no way to give contents too. */
static inline bool gl_call_gives_empty_storage(const struct call *call)
{
    switch (call_id(call)) {
    case FN_glTexImage2DMultisample:
    case FN_glTexImage3DMultisample:
    case FN_glTexStorage1D:
    case FN_glTexStorage2D:
    case FN_glTexStorage3D:
    case FN_glTexStorage2DMultisample:
    case FN_glTexStorage3DMultisample:
    case FN_glTextureStorage1D:
    case FN_glTextureStorage2D:
    case FN_glTextureStorage3D:
    case FN_glTextureStorage2DMultisample:
    case FN_glTextureStorage3DMultisample:
        return true;
    default:
        return false;
    }
}

static inline bool gl_call_gives_renderbuffer_storage(const struct call *call)
{
    enum function_id id = call_id(call);
    return id == FN_glRenderbufferStorage || id == FN_glRenderbufferStorageMultisample ||
           id == FN_glNamedRenderbufferStorage || id == FN_glNamedRenderbufferStorageMultisample;
}

/* How the names of a kind of object come and go. */
struct gl_naming {
    enum function_id generate;
    enum function_id delete;
    bool has_functions;
    bool per_context;
};

extern const struct gl_naming gl_namings[OBJECT_KIND_COUNT];

/* The kind of the names that a call ends. The list is empty for any other call. */
enum object_kind gl_call_deletes(const struct call *call, struct elements *names);

/* Of a name that glCopyImageSubData gets with this target. */
static inline enum object_kind gl_image_kind(GLenum target)
{
    return target == GL_RENDERBUFFER ? OBJECT_gl_renderbuffer : OBJECT_gl_texture;
}

/* The kinds of number that a linker chooses. */
enum gl_numbering {
    NUMBERING_UNIFORM_LOCATION,
    NUMBERING_UNIFORM_BLOCK,
    NUMBERING_STORAGE_BLOCK,
    NUMBERING_SUBROUTINE_LOCATION,
    NUMBERING_SUBROUTINE_INDEX,
};

/* The kind of number in argument *key, if the call has that argument. */
enum gl_numbering gl_call_numbering(const struct call *call, enum arg_key *key);

static inline bool gl_is_signalled(uint64_t status)
{
    return status == GL_ALREADY_SIGNALED || status == GL_CONDITION_SATISFIED;
}

/* Whether a wait for a fence of OpenGL or EGL, or a query of its status, found the fence
 * signalled. */
bool gl_call_saw_signal(const struct call *call);

/* Whether what the call reads of a query with this target is the same in each run. */
bool gl_query_is_repeatable(const struct call *call, GLenum target);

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
