/* The state log's part for OpenGL's binding points: which object a call changes, and through which
 * bindings. */
#include "model/gl/objects/textures.h"
#include "model/snapshot/log.h"
#include "model/snapshot/purpose.h"
#include "proto/gl/roles.h"

enum { ANY_TARGET = -1 };

static void need_setting(const struct log_step *step, struct log_entry *entry,
                         const struct log_object *holder, uint64_t key)
{
    log_need(entry, map_get(&holder->settings, key));
    ARRAY_FOREACH (scope, &step->context->context->scopes)
        log_need(entry, map_get(&holder->settings, key + *scope));
}

void log_gl_need_binding(const struct log_step *step, struct log_entry *entry, uint64_t key)
{
    need_setting(step, entry, step->context, key);
}

void log_gl_set(const struct log_step *step, struct log_object *holder, uint64_t key,
                struct log_entry *entry)
{
    map_put(&holder->settings, key + step->context->context->scope, entry);
}

struct log_object *log_gl_through_vertex_array(const struct log_step *step, struct log_entry *entry)
{
    log_gl_need_binding(step, entry, BINDING(glBindVertexArray));
    return log_gl_bound(step, OBJECT_gl_vertex_array, step->state->vertex_array->object.name);
}

struct log_object *log_gl_through_feedback(const struct log_step *step, struct log_entry *entry)
{
    log_gl_need_binding(step, entry, BINDING(glBindTransformFeedback));
    return log_gl_bound(step, OBJECT_gl_transform_feedback, step->state->feedback->object.name);
}

struct log_object *log_gl_through_framebuffer(const struct log_step *step, struct log_entry *entry,
                                              bool reads)
{
    const struct gl_context *state = step->state;
    log_gl_need_binding(step, entry, BINDING(glBindFramebuffer, reads));
    return log_gl_bound(step, OBJECT_gl_framebuffer,
                        (reads ? state->read_framebuffer : state->draw_framebuffer)->object.name);
}

static struct log_object *through_buffer(const struct log_step *step, struct log_entry *entry,
                                         GLenum target)
{
    const struct gl_buffer *buffer = gl_context_buffer(step->state, target);
    need_setting(step, entry,
                 target == GL_ELEMENT_ARRAY_BUFFER ? log_gl_through_vertex_array(step, entry)
                                                   : step->context,
                 BINDING(glBindBuffer, target));
    return log_gl_bound(step, OBJECT_gl_buffer, buffer ? buffer->object.name : 0);
}

static struct log_object *through_texture(const struct log_step *step, struct log_entry *entry)
{
    const struct gl_texture *texture = gl_call_texture(step->state, step->call);
    uint32_t unit = gl_call_texture_unit(step->state, step->call);
    int target = gl_texture_target_index(call_arg(step->call, ARG_target));
    log_gl_need_binding(step, entry, BINDING(glActiveTexture));
    log_gl_need_binding(step, entry, BINDING(glBindTexture, unit, target));
    log_gl_need_binding(step, entry, BINDING(glBindTexture, unit, ANY_TARGET));
    return log_gl_bound(step, OBJECT_gl_texture, texture ? texture->object.name : 0);
}

struct log_object *log_gl_through_program(const struct log_step *step, struct log_entry *entry)
{
    const struct gl_context *state = step->state;
    const struct gl_program *program = gl_call_program(state, step->call);
    log_gl_need_binding(step, entry, BINDING(glUseProgram));
    if (!state->program && state->pipeline) {
        log_gl_need_binding(step, entry, BINDING(glBindProgramPipeline));
        log_need_settings(
            entry, log_gl_bound(step, OBJECT_gl_program_pipeline, state->pipeline->object.name));
    }
    return log_gl_bound(step, OBJECT_gl_program, program ? program->object.name : 0);
}

struct log_object *log_gl_find_subject(const struct log_step *step, struct log_entry *entry)
{
    const struct call *call = step->call;
    const struct function *function = call->function;
    GLenum target = call_arg(call, ARG_target);
    enum purpose purpose = purpose_of(call);
    if (purpose == PURPOSE_BIND && target == GL_ELEMENT_ARRAY_BUFFER)
        return log_gl_through_vertex_array(step, entry);
    if (target == GL_TRANSFORM_FEEDBACK_BUFFER &&
        (call_has(call, ARG_index) || call_has(call, ARG_first)))
        return log_gl_through_feedback(step, entry);
    if (purpose >= PURPOSE_BIND)
        return step->context;
    if (function->param_count && function->params[0].object)
        return log_gl_named(step, function->params[0].object, call->args[0]);
    if (target == GL_FRAMEBUFFER || target == GL_DRAW_FRAMEBUFFER || target == GL_READ_FRAMEBUFFER)
        return log_gl_through_framebuffer(step, entry, target == GL_READ_FRAMEBUFFER);
    if (target == GL_RENDERBUFFER && step->state->renderbuffer) {
        log_gl_need_binding(step, entry, BINDING(glBindRenderbuffer));
        return log_gl_bound(step, OBJECT_gl_renderbuffer, step->state->renderbuffer->object.name);
    }
    switch (function->bound) {
    case BOUND_BUFFER:
        return through_buffer(step, entry, target);
    case BOUND_TEXTURE:
        return through_texture(step, entry);
    case BOUND_PROGRAM:
        return log_gl_through_program(step, entry);
    case BOUND_VERTEX_ARRAY:
        return log_gl_through_vertex_array(step, entry);
    case BOUND_DRAW_FRAMEBUFFER:
    case BOUND_READ_FRAMEBUFFER:
        return log_gl_through_framebuffer(step, entry, function->bound == BOUND_READ_FRAMEBUFFER);
    default:
        return step->context;
    }
}

void log_gl_note_binding(const struct log_step *step, struct log_entry *entry,
                         struct log_object *subject)
{
    const struct call *call = step->call;
    struct log_object *context = step->context;
    GLenum target = call_arg(call, ARG_target);
    switch (call_id(call)) {
    case FN_glBindBuffer:
    case FN_glBindBufferBase:
    case FN_glBindBufferRange:
        log_gl_set(step, target == GL_ELEMENT_ARRAY_BUFFER ? subject : context,
                   BINDING(glBindBuffer, target), entry);
        break;
    case FN_glBindTexture:
        log_gl_set(step, context,
                   BINDING(glBindTexture, gl_call_texture_unit(step->state, call),
                           gl_texture_target_index(target)),
                   entry);
        break;
    case FN_glBindTextureUnit:
    case FN_glBindTextures:
        for (uint64_t i = 0; i < call_arg_or(call, ARG_count, 1) && i < GL_MODEL_BINDINGS; i++)
            log_gl_set(step, context, BINDING(glBindTexture, call->args[0] + i, ANY_TARGET), entry);
        break;
    case FN_glBindFramebuffer:
        if (target != GL_READ_FRAMEBUFFER)
            log_gl_set(step, context, BINDING(glBindFramebuffer, false), entry);
        if (target != GL_DRAW_FRAMEBUFFER)
            log_gl_set(step, context, BINDING(glBindFramebuffer, true), entry);
        break;
    case FN_glUseProgram:
    case FN_glClientActiveTexture:
    case FN_glMatrixMode:
        log_gl_set(step, context, BINDING_OF(call_id(call)), entry);
        break;
    default:
        if (purpose_of(call) == PURPOSE_SELECTOR)
            log_gl_set(step, context, BINDING_OF(call_id(call)), entry);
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

uint64_t log_gl_need_other_state(const struct log_step *step, struct log_entry *entry)
{
    const struct call *call = step->call;
    const struct function *function = call->function;
    if (gl_call_role(call) == GL_ROLE_POINTER && !call_has(call, ARG_buffer))
        through_buffer(step, entry, GL_ARRAY_BUFFER);
    if (function->bound == BOUND_TEXTURE && call_arg(call, ARG_buffer))
        log_need_settings(entry, log_gl_named(step, OBJECT_gl_buffer, call_arg(call, ARG_buffer)));
    if (call_id(call) == FN_glUniformSubroutinesuiv)
        log_gl_through_program(step, entry);
    if (call_has(call, ARG_light) || call_has(call, ARG_plane) || call_has(call, ARG_coord))
        log_gl_need_modelview(step, entry);
    if (call_id(call) == FN_glBindTextureUnit || call_id(call) == FN_glBindTextures)
        return hash_of_targets(step);
    if (function->bound == BOUND_UNIT) {
        log_gl_need_binding(step, entry, BINDING(glActiveTexture));
        return step->state->active_texture;
    }
    if (function->bound == BOUND_VERTEX_ARRAY) {
        log_gl_need_binding(step, entry, BINDING(glClientActiveTexture));
        return step->state->client_texture;
    }
    return 0;
}
