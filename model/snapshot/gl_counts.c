/* The state log's part for what counts draws: queries, conditional rendering and transform
 * feedback. It keeps the last calls that began and ended each, without the draws between them. */
#include "model/snapshot/log.h"

/* A query and a transform feedback object keep the last call that began to count for them. */
#define KEY_OF_COUNT 0

static struct log_object *counting_object(const struct log_step *step)
{
    int index = function_param_index(step->call->function, ARG_id);
    enum object_kind kind = index < 0 ? OBJECT_none : step->call->function->params[index].object;
    return kind == OBJECT_gl_query || kind == OBJECT_gl_transform_feedback
               ? log_gl_bound(step, kind, step->call->args[index])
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
        log_gl_through_feedback(step, entry);
}

static void begin_feedback(const struct log_step *step)
{
    struct log_entry *entry = open_bracket(step, FN_glBeginTransformFeedback);
    struct log_object *feedback = log_gl_through_feedback(step, entry);
    log_gl_through_program(step, entry);
    map_remove(&feedback->settings, KEY_OF_COUNT);
    log_need_settings(entry, feedback);
    map_put(&feedback->settings, KEY_OF_COUNT, entry);
}

bool log_gl_follow_counts(const struct log_step *step)
{
    switch (call_id(step->call)) {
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
    default:
        return false;
    }
}
