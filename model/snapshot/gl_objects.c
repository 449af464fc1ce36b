/* The state log's part for OpenGL's objects and their settings. */
#include "model/snapshot/log.h"
#include "model/snapshot/purpose.h"
#include "model/snapshot/uploads.h"
#include "proto/gl/roles.h"
#include "proto/rewrite/edit.h"

struct log_object *log_gl_owner(const struct log_object *context, enum object_kind kind)
{
    bool is_shared = kind != OBJECT_gl_vertex_array && kind != OBJECT_gl_framebuffer &&
                     kind != OBJECT_gl_program_pipeline && kind != OBJECT_gl_transform_feedback &&
                     kind != OBJECT_gl_query;
    return is_shared ? context->context->group : (struct log_object *)context;
}

struct log_object *log_gl_bound(const struct log_step *step, enum object_kind kind, uint64_t name)
{
    struct log_object *owner = name ? log_gl_owner(step->context, kind) : step->context;
    return log_find(owner, kind, name) ?: log_create(step->log, owner, kind, name, NULL);
}

/* Any name may be bound without being generated, and only a shader or a
 * program keeps its name after it is deleted. */
struct log_object *log_gl_named(const struct log_step *step, enum object_kind kind, uint64_t name)
{
    struct log_object *object = log_gl_bound(step, kind, name);
    if (!object->deleter || kind == OBJECT_gl_shader || kind == OBJECT_gl_program)
        return object;
    return log_create(step->log, log_gl_owner(step->context, kind), kind, name, NULL);
}

static struct log_entry *in_context(const struct log_step *step, struct log_entry *entry)
{
    const struct log_context *context = step->context->context;
    log_need(entry, step->log->threads[step->call->thread].made_current);
    for (size_t i = 0; i < LENGTH_OF(context->pushes); i++) {
        if (context->pushes[i].count)
            log_need(entry, context->pushes[i].items[context->pushes[i].count - 1].entry);
    }
    return entry;
}

struct log_entry *log_gl_add(const struct log_step *step, const struct call *call,
                             bool with_uploads)
{
    struct log_entry *entry = in_context(step, log_add(step->log, call, with_uploads));
    log_gl_add_to_list(step, entry);
    PARAM_FOREACH(param, call)
    {
        struct elements names = log_handles(call, param);
        if (param->object == OBJECT_cl_event)
            log_need(entry, log_find(step->log->process, param->object, elements_at(names, 0)));
        for (size_t i = 0; i < names.count; i++) {
            struct log_object *object =
                elements_at(names, i) ? log_gl_named(step, param->object, elements_at(names, i))
                                      : NULL;
            log_need(entry, object);
            /* A generated name becomes an object only by its first use. */
            if (object && !object->is_used)
                log_need(object, entry);
            if (object)
                object->is_used = true;
        }
    }
    return entry;
}

void log_gl_keep_for_good(const struct log_step *step, struct log_entry *entry)
{
    log_need_settings(step->context, step->context);
    map_free(&step->context->settings, NULL);
    log_need(step->context, entry);
}

/* No driver need give back a compressed image, so its uploads stay. */
static bool is_compressed_upload(const struct call *call)
{
    return call_has(call, ARG_imageSize);
}

static uint64_t keep_upload(const struct log_step *step, struct log_object *texture)
{
    const struct call *call = step->call;
    if (gl_context_buffer(step->state, GL_PIXEL_UNPACK_BUFFER))
        texture->uploads = UPLOADS_PARTLY_KEPT;
    else if (texture->uploads == UPLOADS_DROPPED)
        texture->uploads = UPLOADS_KEPT;
    if (!call_has(call, ARG_xoffset))
        return 0;
    return LOG_KEY(call_arg(call, ARG_xoffset), call_arg(call, ARG_yoffset),
                   call_arg(call, ARG_zoffset), call_arg(call, ARG_width),
                   call_arg(call, ARG_height), call_arg(call, ARG_depth));
}

static void add_setting(const struct log_step *step)
{
    const struct call *call = step->call;
    const struct gl_storage *storage = gl_call_allocated_storage(step->state, call);
    struct log_entry *entry = log_gl_add(step, call, !storage || is_compressed_upload(call));
    struct log_object *subject = log_gl_find_subject(step, entry);
    uint64_t key = log_key_of(call) + log_gl_need_other_state(step, entry);
    log_need(entry, subject);
    if (storage) {
        entry->allocated = subject;
        entry->root = storage->id;
    }
    if (is_compressed_upload(call))
        key += keep_upload(step, subject);
    log_gl_set(step, subject, key, entry);
    log_gl_note_binding(step, entry, subject);
    if (call->function->bound == BOUND_VERTEX)
        log_gl_note_current(step, key + step->context->context->scope, entry);
}

static void add_change(const struct log_step *step)
{
    struct log_entry *entry = log_gl_add(step, step->call, true);
    struct log_object *subject = log_gl_find_subject(step, entry);
    /* As glShaderBinary, which has a list. */
    PARAM_FOREACH(param, step->call)
    {
        struct elements names = log_handles(step->call, param);
        for (size_t i = 0; param->passing == PASS_IN && i < names.count; i++)
            log_need(subject = log_gl_named(step, param->object, elements_at(names, i)), entry);
    }
    if (subject == step->context)
        log_gl_keep_for_good(step, entry);
    else
        log_need(subject, entry);
}

static void add_creation(const struct log_step *step)
{
    const struct call *call = step->call;
    enum object_kind kind = function_result(call->function)->object;
    if (kind)
        log_create(step->log, log_gl_owner(step->context, kind), kind, call->result,
                   log_gl_add(step, call, false));
    PARAM_FOREACH(param, call)
    {
        struct elements names = log_handles(call, param);
        for (size_t i = 0; param->passing == PASS_OUT && i < names.count; i++) {
            uint64_t name = elements_at(names, i);
            log_create(step->log, log_gl_owner(step->context, param->object), param->object, name,
                       in_context(step, log_add_for_one(step->log, call, param, name)));
        }
    }
}

static void delete_object(const struct log_step *step, const struct param *param, uint64_t name)
{
    enum object_kind kind = param->object;
    struct log_object *object = log_find(log_gl_owner(step->context, kind), kind, name);
    if (!name || !object || object->deleter)
        return;
    object->deleter = in_context(step, log_add_for_one(step->log, step->call, param, name));
    /* It is detached only from the containers that are bound. */
    if (kind == OBJECT_gl_buffer)
        log_gl_through_vertex_array(step, object->deleter);
    for (int reads = 0; reads < 2 && (kind == OBJECT_gl_texture || kind == OBJECT_gl_renderbuffer);
         reads++)
        log_gl_through_framebuffer(step, object->deleter, reads);
}

void log_gl_delete(const struct log_step *step)
{
    if (step->call->function->bound == BOUND_BUFFER) /* an unmap, which the model follows */
        return;
    PARAM_FOREACH(param, step->call)
    {
        struct elements names = log_handles(step->call, param);
        for (size_t i = 0; i < names.count; i++)
            delete_object(step, param, elements_at(names, i));
    }
}

static void add_label(const struct log_step *step)
{
    GLenum identifier = call_arg(step->call, ARG_identifier);
    enum object_kind kind = identifier == GL_BUFFER         ? OBJECT_gl_buffer
                            : identifier == GL_TEXTURE      ? OBJECT_gl_texture
                            : identifier == GL_RENDERBUFFER ? OBJECT_gl_renderbuffer
                            : identifier == GL_PROGRAM      ? OBJECT_gl_program
                                                            : OBJECT_none;
    if (kind)
        log_gl_set(step, log_gl_named(step, kind, call_arg(step->call, ARG_name)),
                   log_key_of(step->call), log_gl_add(step, step->call, false));
}

static void add_mapping(const struct log_step *step)
{
    struct log_entry *entry = log_gl_add(step, step->call, false);
    log_need(entry, log_gl_find_subject(step, entry));
    /* The snapshot has what was written since. */
    if (call_has(step->call, ARG_length))
        call_set(&entry->call, ARG_access,
                 call_arg(step->call, ARG_access) &
                     ~(uint64_t)(GL_MAP_INVALIDATE_BUFFER_BIT | GL_MAP_INVALIDATE_RANGE_BIT));
    map_put(&step->log->mappings, step->call->number, entry);
}

/* The checker expects more of a program that has never flushed its mapping. */
static void note_flush(const struct log_step *step)
{
    const struct gl_buffer *buffer = gl_call_buffer(step->state, step->call);
    struct log_entry *map =
        buffer && buffer->mapping ? map_get(&step->log->mappings, buffer->mapping->call) : NULL;
    if (!map || map->is_flushed)
        return;
    struct log_entry *entry = log_gl_add(step, step->call, false);
    log_gl_find_subject(step, entry);
    log_need(map, entry);
    map->is_flushed = true;
}

static void note_copy_of_image(const struct log_step *step)
{
    if (call_arg(step->call, ARG_dstTarget) != GL_RENDERBUFFER)
        log_gl_bound(step, OBJECT_gl_texture, call_arg(step->call, ARG_dstName))->uploads =
            UPLOADS_PARTLY_KEPT;
}

/* Returns false for a call that its purpose says enough about. */
static bool follow_special(const struct log_step *step)
{
    switch (call_id(step->call)) {
    case FN_glObjectLabel:
        add_label(step);
        return true;
    case FN_glCopyImageSubData:
        note_copy_of_image(step);
        return false;
    default:
        return log_gl_follow_counts(step) || log_gl_follow_stacks(step);
    }
}

void log_gl_return(const struct log_step *step)
{
    const struct call *call = step->call;
    enum function_effect effect = call->function->effect;
    enum purpose purpose = purpose_of(call);
    if ((step->state->listing.open && log_gl_compile(step)) || follow_special(step))
        return;
    bool is_command = purpose == PURPOSE_ACTION || effect == EFFECT_TRANSIENT;
    if ((is_command && !(call->function->flags & FUNCTION_BLOCKS)) || call_has(call, ARG_data) ||
        call_has(call, ARG_pixels))
        step->context->context->last_command = call->number;
    if (gl_call_role(call) == GL_ROLE_MAP)
        add_mapping(step);
    else if (gl_call_role(call) == GL_ROLE_FLUSH_MAPPING)
        note_flush(step);
    else if (purpose == PURPOSE_CREATOR)
        add_creation(step);
    else if (is_compressed_upload(call) && !call_has(call, ARG_internalformat) &&
             gl_context_buffer(step->state, GL_PIXEL_UNPACK_BUFFER))
        keep_upload(step, log_gl_find_subject(step, NULL));
    else if (is_compressed_upload(call) ||
             (purpose >= PURPOSE_SETTER && effect != EFFECT_SYNCHRONISES))
        add_setting(step);
    else if (purpose == PURPOSE_STATE_CHANGE && !is_command)
        add_change(step);
    else if (is_command && step->state->listing.open)
        log_gl_add(step, call, true);
}
