/* What OpenGL adds to the export of a call. */
#include <sys/param.h>

#include "driver/gl/arrays.h"
#include "model/gl/objects/executable.h"
#include "model/gl/rendering.h"
#include "model/gl/step.h"
#include "proto/gl/formats.h"
#include "proto/gl/roles.h"
#include "replay/gl/policy.h"
#include "triage/export/exporter.h"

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

static void pass_offset(struct exporter *exporter, enum arg_key key)
{
    export_pass(
        exporter, key,
        literal_number(&exporter->script, TYPE_POINTER, call_arg(exporter->call, key), true));
}

static void pass_result(struct exporter *exporter, enum arg_key key, struct region region,
                        enum type type, const char *label)
{
    type = data_type(type, region_extent(&region));
    struct variable *array = data_array(exporter, region_extent(&region), type, label, "result");
    host_array_open(exporter, array, region, type);
    export_pass(exporter, key, array->ref);
}

static void leave_out_results(struct exporter *exporter)
{
    ((struct host_array *)map_get(&exporter->host_arrays, exporter->call->number))->variable = NULL;
}

static void leave_out_unwritten(struct host_array *host, const struct gl_buffer *buffer,
                                uint64_t offset)
{
    struct region region = region_of_range(range_at(offset, region_size(&host->region)));
    range_set_free(&host->undefined);
    writes_find_unwritten(buffer->storage->writes, &region, &host->undefined);
}

static void prepare_pixels(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    struct gl_transfer transfer;
    if (!gl_call_transfer(context, call, &transfer) ||
        (!transfer.sized && !transfer.buffer && call->args[transfer.arg])) {
        export_refuse(exporter, "the trace does not say how large its pixels are");
        return;
    }
    enum arg_key key = call->function->params[transfer.arg].key;
    bool reads_framebuffer = call_id(call) == FN_glReadPixels || call_id(call) == FN_glReadnPixels;
    const struct gl_texture *texture = gl_call_texture(context, call);
    const struct object_info *info =
        info_of(exporter, OBJECT_gl_texture, texture ? &texture->object : NULL);
    const char *label = info->name;
    bool is_given = transfer.buffer || call->args[transfer.arg];
    if (!is_given && info->needs_zeros && transfer.sized && call_has(call, ARG_internalformat)) {
        uint64_t size = MAX(region_extent(&transfer.region), gl_extent(call, ARG_imageSize));
        export_pass(exporter, key, data_zeros(exporter, size, TYPE_U8)->ref);
    } else if (transfer.buffer || !is_given) {
        pass_offset(exporter, key);
    } else if (!transfer.packs) {
        export_pass_upload(exporter, key, transfer.region,
                           (struct data){.type = transfer.type, label, "pixels"});
    } else {
        pass_result(exporter, key, transfer.region, transfer.type, label);
        export_pass(exporter, ARG_bufSize, NUMBER(region_extent(&transfer.region)));
        if (reads_framebuffer && !context->read_framebuffer->object.name &&
            export_reads_unknown_pixels(exporter))
            leave_out_results(exporter);
        else if (!exporter->is_first_pass)
            export_leave_out_texels(exporter, map_get(&exporter->host_arrays, call->number),
                                    transfer.type == TYPE_VOID);
    }
}

static void prepare_contents(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    const struct gl_buffer *buffer = gl_call_buffer(context, call);
    const struct object_info *info =
        info_of(exporter, OBJECT_gl_buffer, buffer ? &buffer->object : NULL);
    enum type type = data_type(info->type, call_arg(call, ARG_offset));
    struct region region = region_linear(call_arg(call, ARG_size));
    if (!(call->function->flags & FUNCTION_HAS_OUTPUTS)) {
        export_pass_upload(exporter, ARG_data, region,
                           (struct data){.type = type, info->name, "data"});
        return;
    }
    pass_result(exporter, ARG_data, region, type, info->name);
    if (buffer)
        leave_out_unwritten(map_get(&exporter->host_arrays, call->number), buffer,
                            call_arg(call, ARG_offset));
}

static void emit_map(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    const struct gl_buffer *buffer = gl_call_buffer(context, call);
    if (!buffer) {
        export_refuse(exporter, "the trace lacks the call that made its buffer");
        return;
    }
    const struct object_info *info = info_of(exporter, OBJECT_gl_buffer, &buffer->object);
    struct region region = region_linear(call_arg_or(call, ARG_length, buffer->size));
    struct host_array *host = host_array_map(
        exporter, region, data_type(info->type, call_arg(call, ARG_offset)), info->name);
    leave_out_unwritten(host, buffer, call_arg(call, ARG_offset));
    EMIT("%s = %s;\nREQUIRE(%s);", host->variable->ref, export_invocation(exporter),
         host->variable->ref);
}

/* Returns true if the caller must still emit the call. */
static bool prepare_query(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    const struct object *query = object_find(exporter, OBJECT_gl_query, call_arg(call, ARG_id));
    bool is_repeatable = query && gl_query_is_repeatable(call, query->target);
    if (!call_has(call, ARG_params) || gl_context_buffer(context, GL_QUERY_BUFFER)) {
        if (!is_repeatable)
            export_refuse(exporter, "it stores a query's time, statistics or availability, which "
                                    "differ from run to run");
        pass_offset(exporter, ARG_params);
        return true;
    }
    /* Where the program saw that a result was available, the exported program waits for it. */
    if (call_arg(call, ARG_pname) == GL_QUERY_RESULT_AVAILABLE) {
        if (!elements_at(call_elements(call, ARG_params), 0))
            return false;
        export_pass(exporter, ARG_pname, "GL_QUERY_RESULT");
    }
    enum type type = call->function->params[function_param_index(call->function, ARG_params)].type;
    pass_result(exporter, ARG_params, region_linear(type_size(type)), type, "query");
    if (!is_repeatable)
        leave_out_results(exporter);
    return true;
}

static void prepare_draw(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    bool is_many = call_has(call, ARG_drawcount);
    struct payload *vertices =
        call_payload(call, PAYLOAD_UPLOAD, function_param_index(call->function, ARG_mode));
    if (vertices)
        export_point_arrays(exporter, context, vertices);
    if (call_has(call, ARG_indirect) && !gl_context_buffer(context, GL_DRAW_INDIRECT_BUFFER))
        export_pass_upload(exporter, ARG_indirect, region_linear(gl_draw_commands_size(call)),
                           (struct data){.noun = "commands"});
    else
        pass_offset(exporter, ARG_indirect);
    if (!call_has(call, ARG_indices))
        return;
    if (context->vertex_array->elements && !is_many)
        pass_offset(exporter, ARG_indices);
    else if (!is_many)
        export_pass_upload(
            exporter, ARG_indices, region_linear(gl_draw_indices_size(call, call->args)),
            (struct data){.type = gl_component_type(call_arg(call, ARG_type)), .noun = "indices"});
    else if (!context->vertex_array->elements)
        export_refuse(exporter, "its indices are in the program's memory; put them in a buffer");
}

static void pass_image(struct exporter *exporter, enum arg_key name, enum arg_key target)
{
    const struct call *call = exporter->call;
    export_pass(exporter, name,
                object_code(exporter, gl_image_kind(call_arg(call, target)), call_arg(call, name)));
}

/* gl.xml gives these a plain integer, though it is usually a constant. */
static void name_constants(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    int format = function_param_index(call->function, ARG_internalformat);
    if (format >= 0)
        exporter->args[format] = literal_argument(&exporter->script, FN_glTexStorage2D,
                                                  ARG_internalformat, call->args[format]);
    int param = function_param_index(call->function, ARG_param);
    if (param >= 0 && param_word_type(&call->function->params[param]) == TYPE_I32 &&
        call->function->flags & FUNCTION_TAKES_CONSTANT &&
        call_arg(call, ARG_pname) != GL_TEXTURE_MAX_LEVEL && call->args[param] >= GL_NEVER &&
        call->args[param] <= UINT16_MAX)
        exporter->args[param] =
            literal_argument(&exporter->script, FN_glTexParameteri, ARG_pname, call->args[param]);
}

/* Returns true if the caller must still emit the call. */
static bool prepare_by_function(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    switch (call_id(call)) {
    case FN_glBufferData:
    case FN_glBufferStorage:
    case FN_glBufferSubData:
    case FN_glGetBufferSubData:
    case FN_glNamedBufferData:
    case FN_glNamedBufferStorage:
    case FN_glNamedBufferSubData:
    case FN_glGetNamedBufferSubData:
        if (call_arg(call, ARG_data))
            prepare_contents(exporter, context);
        else if (exporter->zeroes_new_storage)
            export_pass(exporter, ARG_data,
                        data_zeros(exporter, call_arg(call, ARG_size), TYPE_U8)->ref);
        return true;
    case FN_glCopyImageSubData:
        pass_image(exporter, ARG_srcName, ARG_srcTarget);
        pass_image(exporter, ARG_dstName, ARG_dstTarget);
        return true;
    case FN_glGetQueryBufferObjectiv:
    case FN_glGetQueryBufferObjectuiv:
    case FN_glGetQueryBufferObjecti64v:
    case FN_glGetQueryBufferObjectui64v:
        return prepare_query(exporter, context);
    case FN_glBegin:
    case FN_glEnd:
    case FN_glEndList:
        exporter->gl.in_primitive = call_id(call) == FN_glBegin;
        return true;
    default:
        return !export_gl_program_call(exporter, context);
    }
}

static bool prepare(struct exporter *exporter, const struct gl_context *context)
{
    const struct call *call = exporter->call;
    name_constants(exporter);
    switch (gl_call_role(call)) {
    case GL_ROLE_TRANSFER:
        prepare_pixels(exporter, context);
        return true;
    case GL_ROLE_POINTER:
        if (gl_context_buffer(context, GL_ARRAY_BUFFER))
            pass_offset(exporter, ARG_pointer);
        else
            export_note_pointer(exporter, context);
        return true;
    case GL_ROLE_MAP:
        emit_map(exporter, context);
        return false;
    case GL_ROLE_QUERY_RESULT:
        return prepare_query(exporter, context);
    default:
        if (!(call->function->flags & FUNCTION_WORK))
            return prepare_by_function(exporter, context);
        if (exporter->is_first_pass)
            learn_from_accesses(exporter);
        if (call_has(call, ARG_mode))
            prepare_draw(exporter, context);
        return true;
    }
}

static void follow_objects(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    struct elements names;
    enum object_kind kind = gl_call_deletes(call, &names);
    for (size_t i = 0; i < names.count; i++)
        object_forget(exporter, kind, elements_at(names, i));
    struct object *query = NULL;
    if (call_id(call) == FN_glBeginQuery || call_id(call) == FN_glBeginQueryIndexed ||
        call_id(call) == FN_glQueryCounter)
        query = object_find(exporter, OBJECT_gl_query, call_arg(call, ARG_id));
    if (query)
        query->target = call_arg(call, ARG_target);
}

/* Where the program saw a fence signalled, however it asked, the exported program waits for it. */
static void await_fence(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    bool has_hung = call_id(call) == FN_glClientWaitSync && !(call->phase & CALL_RETURNS);
    if (call->error || !(has_hung || gl_call_saw_signal(call)) || !export_use_context(exporter))
        return;
    EMIT("wait_for(%s);", object_code(exporter, OBJECT_gl_sync, call->args[0]));
}

static void share_mappings(struct exporter *exporter)
{
    const gl_access_array *accesses = gl_model_accesses(exporter->model.gl, exporter->call);
    ARRAY_FOREACH (access, accesses) {
        const struct gl_mapping *mapping = access->buffer ? access->buffer->mapping : NULL;
        struct host_array *host = mapping ? map_get(&exporter->host_arrays, mapping->call) : NULL;
        if (host && access->flags & GL_ACCESS_WRITES && mapping->access & GL_MAP_WRITE_BIT &&
            mapping->access & GL_MAP_PERSISTENT_BIT)
            host_array_share(exporter, host);
    }
}

void export_gl_call(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    if (call_id(call) == FN_glObjectLabel && exporter->is_first_pass)
        learn_label(exporter);
    if (call_id(call) == FN_glClientWaitSync || call_id(call) == FN_glGetSynciv) {
        await_fence(exporter);
        return;
    }
    if (!gl_call_is_repeated(call, &exporter->script.scratch) || !export_use_context(exporter))
        return;
    const struct gl_context *context = gl_model_current(exporter->model.gl, call->thread);
    share_mappings(exporter);
    if (prepare(exporter, context))
        export_by_descriptor(exporter, NULL);
    if (gl_call_writes_surface(context, call) || gl_call_may_write_anything(call))
        export_note_drawing(exporter);
    export_zero_storage(exporter, context);
    if (exporter->is_first_pass)
        export_find_zeroed_textures(exporter);
    if (call->error)
        EMIT("glGetError(); /* that call fails, but does part of its work */");
    follow_objects(exporter);
}

void export_gl_returned(struct exporter *exporter)
{
    if (exporter->call->function->api != API_GL)
        export_window_call(exporter);
    const gl_completion_array *completions = gl_model_completions(exporter->model.gl);
    ARRAY_FOREACH (completion, completions) {
        struct host_array *host = map_get(&exporter->host_arrays, completion->mapping->call);
        if (host)
            host_array_reconcile(exporter, host, completion->range);
        if (host && host->area.origin != exporter->call->number)
            leave_out_unwritten(host, completion->mapping->buffer, completion->mapping->offset);
    }
}
