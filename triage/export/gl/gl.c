/* What OpenGL and EGL add to the printing of a call. */
#include "model/gl/objects/executable.h"
#include "model/gl/rendering.h"
#include "proto/gl/formats.h"
#include "proto/gl/roles.h"
#include "triage/export/exporter.h"

static const struct gl_context *state_of(const struct exporter *exporter)
{
    return gl_model_current(exporter->model.gl, exporter->call->thread);
}

static const struct object_info *info_of(struct exporter *exporter, enum object_kind kind,
                                         const struct gl_object *object)
{
    return object_info_of(exporter, kind, object ? object->name : 0);
}

static void learn_from_accesses(struct exporter *exporter)
{
    const gl_access_array *accesses = gl_model_accesses(exporter->model.gl, exporter->call);
    ARRAY_FOREACH (access, accesses) {
        const struct gl_resource *resource = access->resource;
        if (!resource || access->object->kind > GL_KIND_TEXTURE)
            continue;
        enum object_kind kind =
            access->object->kind == GL_KIND_BUFFER ? OBJECT_gl_buffer : OBJECT_gl_texture;
        struct object *object = object_find(exporter, kind, access->object->name);
        if (!object || object->info->is_used)
            continue;
        struct layout *layout = resource->block ? layout_of_block(resource->block) : NULL;
        object_learn(exporter, object, resource->name, layout_type(layout));
        object->info->is_used = true;
        layout_destroy(layout);
    }
}

/* A label takes precedence over a shader's name for the object. */
static void learn_label(struct exporter *exporter)
{
    static const GLenum identifiers[OBJECT_KIND_COUNT] = {
        [OBJECT_gl_buffer] = GL_BUFFER,
        [OBJECT_gl_framebuffer] = GL_FRAMEBUFFER,
        [OBJECT_gl_program] = GL_PROGRAM,
        [OBJECT_gl_renderbuffer] = GL_RENDERBUFFER,
        [OBJECT_gl_query] = GL_QUERY,
        [OBJECT_gl_sampler] = GL_SAMPLER,
        [OBJECT_gl_shader] = GL_SHADER,
        [OBJECT_gl_texture] = GL_TEXTURE,
        [OBJECT_gl_vertex_array] = GL_VERTEX_ARRAY,
    };
    const struct call *call = exporter->call;
    struct elements label = call_elements(call, ARG_label);
    for (enum object_kind kind = 0; label.count && kind < OBJECT_KIND_COUNT; kind++) {
        struct object *object = identifiers[kind] == call_arg(call, ARG_identifier)
                                    ? object_find(exporter, kind, call_arg(call, ARG_name))
                                    : NULL;
        if (object)
            object->info->name = arena_copy(&exporter->first_pass->arena, label.data, label.count);
    }
}

void export_gl_learn(struct exporter *exporter, bool is_repeated)
{
    if (call_id(exporter->call) == FN_glObjectLabel)
        learn_label(exporter);
    if (is_repeated && exporter->call->function->flags & FUNCTION_WORK)
        learn_from_accesses(exporter);
    if (is_repeated)
        export_find_zeroed_textures(exporter);
}

struct data export_gl_subject(struct exporter *exporter, enum arg_key key)
{
    const struct call *call = exporter->call;
    const struct gl_context *context = state_of(exporter);
    struct gl_transfer transfer;
    if (key == ARG_indices)
        return (struct data){.type = gl_component_type(call_arg(call, ARG_type)),
                             .noun = "indices"};
    if (key == ARG_indirect)
        return (struct data){.noun = "commands"};
    if (gl_call_role(call) == GL_ROLE_QUERY_RESULT) {
        int arg = function_param_index(call->function, ARG_params);
        return (struct data){.type = call->function->params[arg].type, "query", "data"};
    }
    if (gl_call_transfer(context, call, &transfer)) {
        const struct gl_texture *texture = gl_call_texture(context, call);
        const char *name =
            info_of(exporter, OBJECT_gl_texture, texture ? &texture->object : NULL)->name;
        return (struct data){.type = transfer.type, name, "pixels"};
    }
    const struct gl_buffer *buffer = gl_call_buffer(context, call);
    const struct object_info *info =
        info_of(exporter, OBJECT_gl_buffer, buffer ? &buffer->object : NULL);
    return (struct data){
        .type = data_type(info->type, call_arg(call, ARG_offset)), info->name, "data"};
}

void export_gl_leave_out(struct exporter *exporter, struct host_region *host)
{
    const struct gl_context *context = state_of(exporter);
    struct gl_transfer transfer;
    if (!gl_call_transfer(context, exporter->call, &transfer))
        return;
    bool reads_surface = host->is_filled && !context->read_framebuffer->object.name;
    if (reads_surface && export_reads_unknown_pixels(exporter))
        range_set_add(&host->undefined, RANGE_ALL);
    else
        export_leave_out_texels(exporter, host, transfer.type == TYPE_VOID);
}

/* gl.xml gives these a plain integer, though it is usually a constant. */
static void name_constants(struct exporter *exporter)
{
    const struct lowered_call *call = exporter->lowered;
    if (lowered_argument(call, ARG_internalformat))
        export_pass(exporter, ARG_internalformat,
                    literal_argument(&exporter->script, FN_glTexStorage2D, ARG_internalformat,
                                     lowered_word(call, ARG_internalformat)));
    int param = function_param_index(call->function, ARG_param);
    uint64_t word = lowered_word(call, ARG_param);
    if (param >= 0 && param_word_type(&call->function->params[param]) == TYPE_I32 &&
        call->function->flags & FUNCTION_TAKES_CONSTANT &&
        lowered_word(call, ARG_pname) != GL_TEXTURE_MAX_LEVEL && word >= GL_NEVER &&
        word <= UINT16_MAX)
        exporter->args[param] =
            literal_argument(&exporter->script, FN_glTexParameteri, ARG_pname, word);
}

static void emit_fallback(struct exporter *exporter)
{
    exporter->lowered = exporter->lowered->fallback;
    EMIT("if (glGetError()) /* a pbuffer has only one of the two */\n    %s;",
         export_invocation(exporter));
}

static void follow_effects(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    const struct gl_switches *switches = &context->switches;
    bool clears_all = call_id(call) == FN_glClear && call->args[0] & GL_COLOR_BUFFER_BIT &&
                      !switches->scissor_test && !switches->color_masks;
    if (gl_call_writes_surface(context, call) || gl_call_may_write_anything(call))
        export_note_drawing(exporter, clears_all);
    struct elements names;
    enum object_kind kind = gl_call_deletes(call, &names);
    for (size_t i = 0; i < names.count; i++)
        object_forget(exporter, kind, elements_at(names, i));
}

void export_gl_call(struct exporter *exporter)
{
    const struct lowered_call *call = exporter->lowered;
    bool is_gl = call->function->api == API_GL;
    if (!export_use_context(exporter) && is_gl)
        return;
    name_constants(exporter);
    if (call->vertices)
        export_point_arrays(exporter);
    if (!export_gl_program_call(exporter))
        export_statement(exporter, NULL);
    if (is_gl && call->may_fail && !export_is_in_primitive(exporter))
        EMIT("glGetError(); /* that call may fail */");
    if (call->function == exporter->call->function && is_gl)
        follow_effects(exporter, state_of(exporter));
    if (call->fallback)
        emit_fallback(exporter);
}
