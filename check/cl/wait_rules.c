/* Rules on waits that may never end. */
#include "check/cl/rules.h"
#include "check/observe.h"

/* The queue of a command that the thread awaits and that nothing has flushed, or NULL. */
static const struct cl_chain *unflushed_queue(struct cl_stamp awaited)
{
    bool is_unflushed = awaited.queue->flushed < awaited.position && !cl_stamp_is_known(awaited);
    return is_unflushed ? awaited.queue : NULL;
}

static struct cl_wait_state *wait_state(const struct cl_model *model,
                                        const struct cl_thread *thread)
{
    return &cl_checker_of(model)->waits[thread - model->threads.items];
}

void cl_check_flushes(struct cl_model *model, struct cl_thread *thread)
{
    struct cl_wait_state *state = wait_state(model, thread);
    if (state->flush_is_checked)
        return;
    state->flush_is_checked = true;
    ARRAY_FOREACH (stamp, &thread->awaited) {
        const struct cl_chain *queue = unflushed_queue(*stamp);
        if (!queue)
            continue;
        struct finding *finding = cl_report(model, CL_RULE_MISSING_FLUSH,
                                            (struct hazard){.severity = SEVERITY_WARNING,
                                                            .call = thread->wait,
                                                            .earlier = queue->first_unflushed,
                                                            .object = queue->queue_number});
        if (!finding)
            continue;
        const char *name = finding_object(finding, "queue", queue->queue_number, NULL, NULL);
        finding_summary(finding,
                        "%s may wait forever for a command in %s, which has had no clFlush",
                        call_mark_name(thread->wait), name);
        finding_detail(finding, "unflushed", queue->first_unflushed, " and what follows it");
        finding_fix(finding, "clFlush on %s before call %" PRIu64, name, thread->wait.number);
    }
}

static void check_callback(struct cl_model *model, const struct cl_thread *thread)
{
    struct finding *finding = cl_report(model, CL_RULE_BLOCKING_IN_CALLBACK,
                                        (struct hazard){.severity = SEVERITY_ERROR,
                                                        .call = thread->wait,
                                                        .earlier = thread->callback});
    if (!finding)
        return;
    finding_summary(finding, "%s blocks inside a callback, where it may hang the driver",
                    call_mark_name(thread->wait));
    finding_detail(finding, "callback of", thread->callback, "%s", "");
    finding_fix(finding,
                "use a non-blocking call with clFlush, or hand the work to another thread");
}

void cl_check_wait_entry(struct cl_model *model, struct cl_thread *thread)
{
    *wait_state(model, thread) = (struct cl_wait_state){0};
    if (thread->callback.number)
        check_callback(model, thread);
    void (*start_ticks)(void) = checker_options(cl_checker_of(model)->checker)->start_ticks;
    ARRAY_FOREACH (stamp, &thread->awaited) {
        if (start_ticks && (cl_stamp_is_unset_user_event(*stamp) || unflushed_queue(*stamp)))
            start_ticks();
    }
}

static void check_user_events(struct cl_model *model, const struct cl_thread *thread,
                              enum severity severity, const char *outcome)
{
    const struct cl_stamp *user_event = cl_clock_unset_user_event(&thread->awaited);
    if (!user_event)
        return;
    struct hazard hazard = {
        .severity = severity, .call = thread->wait, .earlier = user_event->chain->created};
    struct finding *finding = cl_report(model, CL_RULE_ENDLESS_WAIT, hazard);
    if (!finding)
        return;
    finding_summary(finding, "%s %s", call_mark_name(thread->wait), outcome);
    finding_detail(finding, "created by", hazard.earlier, "%s", "");
    finding_fix(finding,
                "clSetUserEventStatus on that event before call %" PRIu64
                ", or from another thread",
                thread->wait.number);
}

void cl_check_open_waits(struct cl_model *model)
{
    ARRAY_FOREACH (thread, &model->threads) {
        if (!thread->wait.number)
            continue;
        cl_check_flushes(model, thread);
        check_user_events(model, thread, SEVERITY_ERROR,
                          "never returns: it waits for a user event that is never set");
    }
}

void cl_check_stalls(struct cl_model *model)
{
    ARRAY_FOREACH (thread, &model->threads) {
        if (!thread->wait.number || ++wait_state(model, thread)->ticks != 2)
            continue;
        cl_check_flushes(model, thread);
        check_user_events(model, thread, SEVERITY_WARNING,
                          "has stalled: it waits for a user event that has not been set");
    }
}

static void check_event_release(struct cl_model *model, const struct call *call,
                                const struct cl_event *event)
{
    if (!event->is_user || !event->stamp.chain->is_awaited)
        return;
    struct hazard hazard = {
        .severity = SEVERITY_ERROR, .call = call_mark(call), .earlier = event->object.created};
    struct finding *finding = cl_report(model, CL_RULE_ENDLESS_WAIT, hazard);
    if (!finding)
        return;
    finding_summary(finding,
                    "%s drops the last reference to an unset user event, so the commands that wait "
                    "for it can never run",
                    call->function->name);
    finding_detail(finding, "created by", hazard.earlier, "%s", "");
    finding_fix(finding, "clSetUserEventStatus on that event before call %" PRIu64, call->number);
}

void cl_check_last_release(struct cl_model *model, const struct call *call,
                           const struct cl_object *object)
{
    if (object->kind == OBJECT_cl_event) {
        check_event_release(model, call, (const struct cl_event *)object);
        return;
    }
    const struct cl_chain *user_event = TAILQ_FIRST(&model->order.awaited_user_events);
    if (!user_event || object->holds || call->function->flags & FUNCTION_IMPLIED)
        return;
    struct finding *finding = cl_report(model, CL_RULE_EARLY_RELEASE,
                                        (struct hazard){.severity = SEVERITY_WARNING,
                                                        .call = call_mark(call),
                                                        .earlier = user_event->created,
                                                        .object = object->number});
    if (!finding)
        return;
    finding_summary(finding, "%s releases %s while commands wait for an unset user event",
                    call->function->name,
                    finding_object(finding, cl_object_noun(object), object->number, NULL, NULL));
    finding_detail(finding, "event of", user_event->created, "%s", "");
    finding_fix(finding, "clSetUserEventStatus on that event before call %" PRIu64, call->number);
}

void cl_repair_add(struct cl_model *model, const struct cl_chain *queue, bool only_flush)
{
    const struct cl_queue *object = cl_model_queue(model, queue->queue_handle);
    if (!object || !object->object.references || (!only_flush && cl_queue_is_held(object)))
        return;
    ARRAY_FOREACH (repair, &cl_checker_of(model)->repairs) {
        if (repair->queue == queue->queue_handle)
            return;
    }
    ARRAY_PUSH(&cl_checker_of(model)->repairs, (struct cl_repair){queue->queue_handle, only_flush});
}

void cl_repair_flushes(struct cl_model *model, const struct cl_thread *thread)
{
    ARRAY_FOREACH (stamp, &thread->awaited) {
        if (unflushed_queue(*stamp))
            cl_repair_add(model, stamp->queue, true);
    }
}
