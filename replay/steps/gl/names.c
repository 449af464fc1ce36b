#include "replay/steps/gl/names.h"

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
