/* The state log's part for OpenGL's objects, bindings and settings. */
#include "model/gl/objects/textures.h"
#include "model/snapshot/log.h"
#include "model/snapshot/purpose.h"
#include "model/snapshot/uploads.h"
#include "proto/gl/roles.h"
#include "proto/rewrite/edit.h"

/* A binding point has a key by the function that usually sets it, whichever did. */
#define BINDING(function, ...) LOG_KEY(FUNCTION_COUNT, FN_##function, ##__VA_ARGS__)

enum { ANY_TARGET = -1 };

struct log_object *log_gl_owner(const struct log_object *context, enum object_kind kind)
{
    bool is_shared = kind != OBJECT_gl_vertex_array && kind != OBJECT_gl_framebuffer &&
                     kind != OBJECT_gl_program_pipeline && kind != OBJECT_gl_transform_feedback &&
                     kind != OBJECT_gl_query;
    return is_shared ? context->context->group : (struct log_object *)context;
}

/* What a binding holds, which may have been deleted, or be a default object. */
static struct log_object *bound(const struct log_step *step, enum object_kind kind, uint64_t name)
{
    struct log_object *owner = name ? log_gl_owner(step->context, kind) : step->context;
    return log_find(owner, kind, name) ?: log_create(step->log, owner, kind, name, NULL);
}

/* What an argument names. Any name may be bound without being generated, and only a shader or a
 * program keeps its name after it is deleted. */
static struct log_object *named(const struct log_step *step, enum object_kind kind, uint64_t name)
{
    struct log_object *object = bound(step, kind, name);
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
                elements_at(names, i) ? named(step, param->object, elements_at(names, i)) : NULL;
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

void log_gl_need_setting(const struct log_step *step, struct log_entry *entry,
                         const struct log_object *holder, uint64_t key)
{
    log_need(entry, map_get(&holder->settings, key));
    ARRAY_FOREACH (scope, &step->context->context->scopes)
        log_need(entry, map_get(&holder->settings, key + *scope));
}

static void need_binding(const struct log_step *step, struct log_entry *entry, uint64_t key)
{
    log_gl_need_setting(step, entry, step->context, key);
}

static void set(const struct log_step *step, struct log_object *holder, uint64_t key,
                struct log_entry *entry)
{
    map_put(&holder->settings, key + step->context->context->scope, entry);
}

void log_gl_keep_for_good(const struct log_step *step, struct log_entry *entry)
{
    log_need_settings(step->context, step->context);
    map_free(&step->context->settings, NULL);
    log_need(step->context, entry);
}

/* Each of these makes the entry need a binding, and returns what is bound there. */

static struct log_object *through_vertex_array(const struct log_step *step, struct log_entry *entry)
{
    need_binding(step, entry, BINDING(glBindVertexArray));
    return bound(step, OBJECT_gl_vertex_array, step->state->vertex_array->object.name);
}

static struct log_object *through_feedback(const struct log_step *step, struct log_entry *entry)
{
    need_binding(step, entry, BINDING(glBindTransformFeedback));
    return bound(step, OBJECT_gl_transform_feedback, step->state->feedback->object.name);
}

static struct log_object *through_framebuffer(const struct log_step *step, struct log_entry *entry,
                                              bool reads)
{
    const struct gl_context *state = step->state;
    need_binding(step, entry, BINDING(glBindFramebuffer, reads));
    return bound(step, OBJECT_gl_framebuffer,
                 (reads ? state->read_framebuffer : state->draw_framebuffer)->object.name);
}

static struct log_object *through_buffer(const struct log_step *step, struct log_entry *entry,
                                         GLenum target)
{
    const struct gl_buffer *buffer = gl_context_buffer(step->state, target);
    log_gl_need_setting(step, entry,
                        target == GL_ELEMENT_ARRAY_BUFFER ? through_vertex_array(step, entry)
                                                          : step->context,
                        BINDING(glBindBuffer, target));
    return bound(step, OBJECT_gl_buffer, buffer ? buffer->object.name : 0);
}

static struct log_object *through_texture(const struct log_step *step, struct log_entry *entry)
{
    const struct gl_texture *texture = gl_call_texture(step->state, step->call);
    uint32_t unit = gl_call_texture_unit(step->state, step->call);
    int target = gl_texture_target_index(call_arg(step->call, ARG_target));
    need_binding(step, entry, BINDING(glActiveTexture));
    need_binding(step, entry, BINDING(glBindTexture, unit, target));
    need_binding(step, entry, BINDING(glBindTexture, unit, ANY_TARGET));
    return bound(step, OBJECT_gl_texture, texture ? texture->object.name : 0);
}

static struct log_object *through_program(const struct log_step *step, struct log_entry *entry)
{
    const struct gl_context *state = step->state;
    const struct gl_program *program = gl_call_program(state, step->call);
    need_binding(step, entry, BINDING(glUseProgram));
    if (!state->program && state->pipeline) {
        need_binding(step, entry, BINDING(glBindProgramPipeline));
        log_need_settings(entry,
                          bound(step, OBJECT_gl_program_pipeline, state->pipeline->object.name));
    }
    return bound(step, OBJECT_gl_program, program ? program->object.name : 0);
}

/* The object whose state the call changes: one that it names, a bound one, or else the context. */
static struct log_object *find_subject(const struct log_step *step, struct log_entry *entry)
{
    const struct call *call = step->call;
    const struct function *function = call->function;
    GLenum target = call_arg(call, ARG_target);
    enum purpose purpose = purpose_of(call);
    if (purpose == PURPOSE_BIND && target == GL_ELEMENT_ARRAY_BUFFER)
        return through_vertex_array(step, entry);
    if (target == GL_TRANSFORM_FEEDBACK_BUFFER &&
        (call_has(call, ARG_index) || call_has(call, ARG_first)))
        return through_feedback(step, entry);
    if (purpose >= PURPOSE_BIND)
        return step->context;
    if (function->param_count && function->params[0].object)
        return named(step, function->params[0].object, call->args[0]);
    if (target == GL_FRAMEBUFFER || target == GL_DRAW_FRAMEBUFFER || target == GL_READ_FRAMEBUFFER)
        return through_framebuffer(step, entry, target == GL_READ_FRAMEBUFFER);
    if (target == GL_RENDERBUFFER && step->state->renderbuffer) {
        need_binding(step, entry, BINDING(glBindRenderbuffer));
        return bound(step, OBJECT_gl_renderbuffer, step->state->renderbuffer->object.name);
    }
    switch (function->bound) {
    case BOUND_BUFFER:
        return through_buffer(step, entry, target);
    case BOUND_TEXTURE:
        return through_texture(step, entry);
    case BOUND_PROGRAM:
        return through_program(step, entry);
    case BOUND_VERTEX_ARRAY:
        return through_vertex_array(step, entry);
    case BOUND_DRAW_FRAMEBUFFER:
    case BOUND_READ_FRAMEBUFFER:
        return through_framebuffer(step, entry, function->bound == BOUND_READ_FRAMEBUFFER);
    default:
        return step->context;
    }
}

/* Lets the calls that go through a binding point find the entry. */
static void note_binding(const struct log_step *step, struct log_entry *entry,
                         struct log_object *subject)
{
    const struct call *call = step->call;
    struct log_object *context = step->context;
    GLenum target = call_arg(call, ARG_target);
    switch (call_id(call)) {
    case FN_glBindBuffer:
    case FN_glBindBufferBase:
    case FN_glBindBufferRange:
        set(step, target == GL_ELEMENT_ARRAY_BUFFER ? subject : context,
            BINDING(glBindBuffer, target), entry);
        break;
    case FN_glBindTexture:
        set(step, context,
            BINDING(glBindTexture, gl_call_texture_unit(step->state, call),
                    gl_texture_target_index(target)),
            entry);
        break;
    case FN_glBindTextureUnit:
    case FN_glBindTextures:
        for (uint64_t i = 0; i < call_arg_or(call, ARG_count, 1) && i < GL_MODEL_BINDINGS; i++)
            set(step, context, BINDING(glBindTexture, call->args[0] + i, ANY_TARGET), entry);
        break;
    case FN_glBindFramebuffer:
        if (target != GL_READ_FRAMEBUFFER)
            set(step, context, BINDING(glBindFramebuffer, false), entry);
        if (target != GL_DRAW_FRAMEBUFFER)
            set(step, context, BINDING(glBindFramebuffer, true), entry);
        break;
    case FN_glUseProgram:
    case FN_glClientActiveTexture:
        set(step, context, LOG_KEY(FUNCTION_COUNT, call_id(call)), entry);
        break;
    default:
        if (purpose_of(call) == PURPOSE_SELECTOR)
            set(step, context, LOG_KEY(FUNCTION_COUNT, call_id(call)), entry);
    }
}

/* A unit has a binding for each target, which a call that binds by name does not show. */
static uint64_t hash_of_targets(const struct log_step *step)
{
    uint64_t hash = 0;
    PARAM_FOREACH(param, step->call)
    {
        struct elements names = log_handles(step->call, param);
        for (size_t i = 0; i < names.count; i++) {
            const struct gl_texture *texture =
                (void *)gl_context_object(step->state, GL_KIND_TEXTURE, elements_at(names, i));
            hash = LOG_KEY(hash, texture ? texture->target : 0);
        }
    }
    return hash;
}

/* Returns what the state that it needs adds to the call's key. */
static uint64_t need_other_state(const struct log_step *step, struct log_entry *entry)
{
    const struct call *call = step->call;
    const struct function *function = call->function;
    if (gl_call_role(call) == GL_ROLE_POINTER && !call_has(call, ARG_buffer))
        through_buffer(step, entry, GL_ARRAY_BUFFER);
    if (function->bound == BOUND_TEXTURE && call_arg(call, ARG_buffer))
        log_need_settings(entry, named(step, OBJECT_gl_buffer, call_arg(call, ARG_buffer)));
    if (call_id(call) == FN_glUniformSubroutinesuiv)
        through_program(step, entry);
    if (call_has(call, ARG_light) || call_has(call, ARG_plane) || call_has(call, ARG_coord))
        log_gl_need_modelview(step, entry);
    if (call_id(call) == FN_glBindTextureUnit || call_id(call) == FN_glBindTextures)
        return hash_of_targets(step);
    if (function->bound == BOUND_UNIT) {
        need_binding(step, entry, BINDING(glActiveTexture));
        return step->state->active_texture;
    }
    if (function->bound == BOUND_VERTEX_ARRAY) {
        need_binding(step, entry, BINDING(glClientActiveTexture));
        return step->state->client_texture;
    }
    return 0;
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
    struct log_object *subject = find_subject(step, entry);
    uint64_t key = log_key_of(call) + need_other_state(step, entry);
    log_need(entry, subject);
    if (storage) {
        entry->allocated = subject;
        entry->root = storage->id;
    }
    if (is_compressed_upload(call))
        key += keep_upload(step, subject);
    set(step, subject, key, entry);
    note_binding(step, entry, subject);
    if (call->function->bound == BOUND_VERTEX)
        log_gl_note_current(step, key + step->context->context->scope, entry);
}

static void add_change(const struct log_step *step)
{
    struct log_entry *entry = log_gl_add(step, step->call, true);
    struct log_object *subject = find_subject(step, entry);
    /* As glShaderBinary, which has a list. */
    PARAM_FOREACH(param, step->call)
    {
        struct elements names = log_handles(step->call, param);
        for (size_t i = 0; param->passing == PASS_IN && i < names.count; i++)
            log_need(subject = named(step, param->object, elements_at(names, i)), entry);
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
        through_vertex_array(step, object->deleter);
    for (int reads = 0; reads < 2 && (kind == OBJECT_gl_texture || kind == OBJECT_gl_renderbuffer);
         reads++)
        through_framebuffer(step, object->deleter, reads);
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
        set(step, named(step, kind, call_arg(step->call, ARG_name)), log_key_of(step->call),
            log_gl_add(step, step->call, false));
}

static void add_mapping(const struct log_step *step)
{
    struct log_entry *entry = log_gl_add(step, step->call, false);
    log_need(entry, find_subject(step, entry));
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
    find_subject(step, entry);
    log_need(map, entry);
    map->is_flushed = true;
}

/* A query and a transform feedback object keep the last call that began to count for them. */
#define KEY_OF_COUNT 0

static struct log_object *counting_object(const struct log_step *step)
{
    int index = function_param_index(step->call->function, ARG_id);
    enum object_kind kind = index < 0 ? OBJECT_none : step->call->function->params[index].object;
    return kind == OBJECT_gl_query || kind == OBJECT_gl_transform_feedback
               ? bound(step, kind, step->call->args[index])
               : NULL;
}

uint64_t state_log_count_origin(const struct state_log *log, const struct call *call)
{
    struct log_step step = {(struct state_log *)log, call, NULL,
                            log->threads[call->thread].context};
    bool uses_count = call->function->flags & (FUNCTION_WORK | FUNCTION_BLOCKS) ||
                      call_has(call, ARG_buffer) || call_id(call) == FN_glBeginConditionalRender;
    const struct log_object *object =
        uses_count && step.context && call->function->api == API_GL ? counting_object(&step) : NULL;
    const struct log_entry *entry = object ? map_get(&object->settings, KEY_OF_COUNT) : NULL;
    return entry ? entry->call.number : 0;
}

static uint64_t key_of_bracket(const struct log_step *step, enum function_id begin)
{
    return LOG_KEY(begin, call_arg(step->call, ARG_target), call_arg(step->call, ARG_index));
}

static struct log_entry *open_bracket(const struct log_step *step, enum function_id begin)
{
    struct log_entry *entry = log_gl_add(step, step->call, false);
    step->log->open_brackets +=
        !map_put(&step->context->settings, key_of_bracket(step, begin), entry);
    return entry;
}

static void close_bracket(const struct log_step *step, enum function_id begin)
{
    struct log_entry *entry = log_gl_add(step, step->call, false);
    struct log_entry *opening = map_remove(&step->context->settings, key_of_bracket(step, begin));
    step->log->open_brackets -= step->log->open_brackets > 0;
    /* Without one, that has been kept for good. */
    log_need(opening ? (void *)opening : step->context, entry);
    if (begin == FN_glBeginTransformFeedback)
        through_feedback(step, entry);
}

static void begin_feedback(const struct log_step *step)
{
    struct log_entry *entry = open_bracket(step, FN_glBeginTransformFeedback);
    struct log_object *feedback = through_feedback(step, entry);
    through_program(step, entry);
    map_remove(&feedback->settings, KEY_OF_COUNT);
    log_need_settings(entry, feedback);
    map_put(&feedback->settings, KEY_OF_COUNT, entry);
}

static void note_copy_of_image(const struct log_step *step)
{
    if (call_arg(step->call, ARG_dstTarget) != GL_RENDERBUFFER)
        bound(step, OBJECT_gl_texture, call_arg(step->call, ARG_dstName))->uploads =
            UPLOADS_PARTLY_KEPT;
}

/* Returns false for a call that its purpose says enough about. */
static bool follow_special(const struct log_step *step)
{
    switch (call_id(step->call)) {
    case FN_glObjectLabel:
        add_label(step);
        return true;
    case FN_glBeginQuery:
    case FN_glBeginQueryIndexed:
    case FN_glQueryCounter: {
        struct log_entry *entry = call_id(step->call) == FN_glQueryCounter
                                      ? log_gl_add(step, step->call, false)
                                      : open_bracket(step, FN_glBeginQuery);
        map_put(&counting_object(step)->settings, KEY_OF_COUNT, entry);
        return true;
    }
    case FN_glEndQuery:
    case FN_glEndQueryIndexed:
        close_bracket(step, FN_glBeginQuery);
        return true;
    case FN_glBeginConditionalRender:
        log_need_settings(open_bracket(step, FN_glBeginConditionalRender), counting_object(step));
        return true;
    case FN_glEndConditionalRender:
        close_bracket(step, FN_glBeginConditionalRender);
        return true;
    case FN_glBeginTransformFeedback:
        begin_feedback(step);
        return true;
    case FN_glEndTransformFeedback:
        close_bracket(step, FN_glBeginTransformFeedback);
        return true;
    case FN_glCopyImageSubData:
        note_copy_of_image(step);
        return false;
    default:
        return log_gl_follow_stacks(step);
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
        keep_upload(step, find_subject(step, NULL));
    else if (is_compressed_upload(call) ||
             (purpose >= PURPOSE_SETTER && effect != EFFECT_SYNCHRONISES))
        add_setting(step);
    else if (purpose == PURPOSE_STATE_CHANGE && !is_command)
        add_change(step);
    else if (is_command && step->state->listing.open)
        log_gl_add(step, call, true);
}
