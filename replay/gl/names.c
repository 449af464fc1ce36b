#include "replay/gl/names.h"

/* Shaders and programs outlive their deletion while they are in use, and their names are never the
 * program's choice, so they need neither function. */
static const struct kind {
    enum function_id generate;
    enum function_id delete;
    bool has_functions;
    bool per_context;
} kinds[OBJECT_KIND_COUNT] = {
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

static struct map *names_of(struct context *context, enum object_kind kind)
{
    return kinds[kind].per_context ? &context->names[kind] : &context->group->names[kind];
}

uint64_t replay_gl_name(struct context *context, enum object_kind kind, uint64_t recorded)
{
    return word_from_pointer(map_get(names_of(context, kind), recorded));
}

void replay_gl_bind(struct context *context, enum object_kind kind, uint64_t recorded,
                    uint64_t actual)
{
    if (recorded && actual)
        map_put(names_of(context, kind), recorded, word_to_pointer(actual));
}

bool replay_gl_translate(struct context *context, const struct call *call, enum object_kind kind,
                         uint64_t recorded, uint64_t *actual)
{
    *actual = replay_gl_name(context, kind, recorded);
    if (*actual || !recorded)
        return true;
    if (!kinds[kind].has_functions)
        return false;
    if (call_id(call) == kinds[kind].delete)
        return true;
    /* Outside the core profile a program may bind a name that it never generated. */
    GLuint name = 0;
    ((PFNGLGENBUFFERSPROC)replay_gl_find(kinds[kind].generate))(1, &name);
    replay_gl_bind(context, kind, recorded, name);
    *actual = name;
    return name != 0;
}

static void translate_image(struct context *context, struct invocation *invocation,
                            enum arg_key name, enum arg_key target)
{
    bool is_renderbuffer = call_arg(invocation->call, target) == GL_RENDERBUFFER;
    *invocation_arg(invocation, name) =
        replay_gl_name(context, is_renderbuffer ? OBJECT_gl_renderbuffer : OBJECT_gl_texture,
                       call_arg(invocation->call, name));
}

void replay_gl_translate_images(struct context *context, struct invocation *invocation)
{
    translate_image(context, invocation, ARG_srcName, ARG_srcTarget);
    translate_image(context, invocation, ARG_dstName, ARG_dstTarget);
}

void replay_gl_forget_deleted(struct context *context, const struct call *call)
{
    if (call_id(call) == FN_glDeleteSync)
        map_remove(names_of(context, OBJECT_gl_sync), call->args[0]);
    if (call->function->param_count != 2)
        return;
    const struct param *list = &call->function->params[1];
    if (!kinds[list->object].has_functions || call_id(call) != kinds[list->object].delete)
        return;
    struct elements names = call_elements(call, list->key);
    for (size_t i = 0; i < names.count; i++)
        map_remove(names_of(context, list->object), elements_at(names, i));
}
