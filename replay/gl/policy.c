#include "replay/gl/policy.h"

#include "model/gl/state.h"
#include "proto/gl/roles.h"
#include "proto/note.h"

/* From GLX_ARB_create_context, whose bits have the same values as EGL's. */
enum {
    GLX_MAJOR_VERSION = 0x2091,
    GLX_MINOR_VERSION = 0x2092,
    GLX_FLAGS = 0x2094,
    GLX_PROFILE_MASK = 0x9126,
    GLX_ES_PROFILE_BIT = 4,
};

bool gl_call_is_repeated(const struct call *call, struct arena *arena)
{
    if (call->function->api != API_GL || gl_call_role(call) == GL_ROLE_ANNOTATION ||
        !call_is_numbered(call) || call->function->flags & (FUNCTION_QUERY | FUNCTION_UNSUPPORTED))
        return false;
    switch (call_id(call)) {
    /* Lists keep their names, and shader objects of this extension are never freed. */
    case FN_glGenLists:
    case FN_glDeleteObjectARB:
        return false;
    case FN_glLinkProgram:
    case FN_glProgramBinary: {
        const Pb__GlNote *note = note_unpack(call, &pb__gl_note__descriptor, arena);
        return !call->error && (!note || !note->program || note->program->linked);
    }
    /* These do part of their work even when they fail. */
    case FN_glEnd:
    case FN_glCallList:
    case FN_glCallLists:
        return true;
    default:
        return call->function->flags & FUNCTION_BINDS_SEVERAL
                   ? (int64_t)call_arg(call, ARG_count) <= GL_MODEL_BINDINGS
                   : !call->error;
    }
}

/* Shaders and programs outlive their deletion while they are in use, and their names are never the
 * program's choice, so they need neither function. */
const struct gl_naming gl_namings[OBJECT_KIND_COUNT] = {
    [OBJECT_gl_buffer] = {FN_glGenBuffers, FN_glDeleteBuffers, true, false},
    [OBJECT_gl_texture] = {FN_glGenTextures, FN_glDeleteTextures, true, false},
    [OBJECT_gl_renderbuffer] = {FN_glGenRenderbuffers, FN_glDeleteRenderbuffers, true, false},
    [OBJECT_gl_sampler] = {FN_glGenSamplers, FN_glDeleteSamplers, true, false},
    [OBJECT_gl_assembly_program] = {FN_glGenProgramsARB, FN_glDeleteProgramsARB, true, false},
    [OBJECT_gl_framebuffer] = {FN_glGenFramebuffers, FN_glDeleteFramebuffers, true, true},
    [OBJECT_gl_query] = {FN_glGenQueries, FN_glDeleteQueries, true, true},
    [OBJECT_gl_vertex_array] = {FN_glGenVertexArrays, FN_glDeleteVertexArrays, true, true},
    [OBJECT_gl_program_pipeline] = {FN_glGenProgramPipelines, FN_glDeleteProgramPipelines, true,
                                    true},
    [OBJECT_gl_transform_feedback] = {FN_glGenTransformFeedbacks, FN_glDeleteTransformFeedbacks,
                                      true, true},
};

enum object_kind gl_call_deletes(const struct call *call, struct elements *names)
{
    *names = (struct elements){0};
    if (call_id(call) == FN_glDeleteSync) {
        *names = (struct elements){call->args, 1, TYPE_POINTER};
        return OBJECT_gl_sync;
    }
    if (call->function->param_count != 2)
        return OBJECT_none;
    const struct param *list = &call->function->params[1];
    if (gl_namings[list->object].has_functions && call_id(call) == gl_namings[list->object].delete)
        *names = call_elements(call, list->key);
    return list->object;
}

enum gl_numbering gl_call_numbering(const struct call *call, enum arg_key *key)
{
    switch (call_id(call)) {
    case FN_glUniformBlockBinding:
        *key = ARG_uniformBlockIndex;
        return NUMBERING_UNIFORM_BLOCK;
    case FN_glShaderStorageBlockBinding:
        *key = ARG_storageBlockIndex;
        return NUMBERING_STORAGE_BLOCK;
    default:
        *key = ARG_location;
        return NUMBERING_UNIFORM_LOCATION;
    }
}

bool gl_call_saw_signal(const struct call *call)
{
    if (call->function->api == API_EGL) {
        return call->result == EGL_CONDITION_SATISFIED ||
               elements_at(call_elements(call, ARG_value), 0) == EGL_SIGNALED;
    }
    return gl_is_signalled(call->result) ||
           elements_at(call_elements(call, ARG_values), 0) == GL_SIGNALED;
}

/* The specification lets the other queries count more than it takes, or measure time. */
bool gl_query_is_repeatable(const struct call *call, GLenum target)
{
    if (call_arg(call, ARG_pname) != GL_QUERY_RESULT)
        return false;
    return target == GL_PRIMITIVES_GENERATED || target == GL_SAMPLES_PASSED ||
           target == GL_ANY_SAMPLES_PASSED || target == GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN ||
           target == GL_TRANSFORM_FEEDBACK_OVERFLOW ||
           target == GL_TRANSFORM_FEEDBACK_STREAM_OVERFLOW;
}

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
