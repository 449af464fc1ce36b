/* Events, and the ways in which the host learns that commands are complete. */
#include <CL/cl.h>

#include "model/cl/pending.h"
#include "model/cl/state.h"
#include "model/sharing/sharing.h"

struct cl_callback {
    struct call_mark call;
    cl_clock complete;
};

void cl_event_create(struct cl_model *model, const struct call *call, uint64_t handle,
                     const struct cl_thread *thread)
{
    if (!handle)
        return;
    struct cl_queue *queue = cl_model_queue(model, call_arg(call, ARG_command_queue));
    if (queue)
        queue->object.holds++;
    struct cl_event *event = cl_object_create(model, call, OBJECT_cl_event, handle, sizeof *event);
    event->queue = queue;
    event->is_user = !thread;
    event->stamp =
        thread ? thread->stamp : cl_order_create_user_event(&model->order, call_mark(call));
    if (thread && thread->ancestors.count)
        ARRAY_APPEND(&event->ancestors, thread->ancestors.items, thread->ancestors.count);
}

struct cl_object *cl_event_clear(struct cl_model *model, struct cl_event *event)
{
    if (event->is_user)
        cl_order_destroy_user_event(&model->order, event->stamp);
    ARRAY_FREE(&event->ancestors);
    return event->queue ? &event->queue->object : NULL;
}

void cl_event_join(struct cl_model *model, const struct cl_event *event)
{
    cl_order_add(&model->order, event->stamp);
    cl_order_add_clock(&model->order, &event->ancestors);
}

/* Makes the working clock that of the call's event. Returns NULL for an unknown event. */
static const struct cl_event *begin_with_event(struct cl_model *model, const struct call *call)
{
    const struct cl_event *event =
        cl_object_find(model, OBJECT_cl_event, call_arg(call, ARG_event));
    cl_order_begin(&model->order, NULL, 0);
    if (event)
        cl_event_join(model, event);
    return event;
}

static void note_failure(struct cl_model *model, const struct call *call)
{
    if (!model->failed_at)
        NOTIFY(model, command_failed, model, call);
    model->failed_at = model->last_call;
}

void cl_wait_succeed(struct cl_model *model, bool only_polled)
{
    cl_order_mark_complete(&model->order, only_polled);
    if (model->sharing)
        sharing_follow_cl_wait(model->sharing);
    ARRAY_FOREACH (transfer, &model->order.completed) {
        uint64_t call = (*transfer)->call.number;
        ARRAY_PUSH(&model->completions, (struct cl_completion){call, call <= model->failed_at});
        map_remove(&model->transfers, call);
        free(*transfer);
    }
    model->order.completed.count = 0;
}

void cl_user_event_set(struct cl_model *model, const struct call *call)
{
    const struct cl_event *event =
        cl_object_find(model, OBJECT_cl_event, call_arg(call, ARG_event));
    int32_t status = (int32_t)call_arg(call, ARG_execution_status);
    if (!event || !event->is_user || !event->stamp.chain->is_unset || status > CL_COMPLETE)
        return;
    if (status < CL_COMPLETE && event->stamp.chain->is_awaited)
        note_failure(model, call);
    NOTIFY(model, before_user_event_set, model);
    cl_order_set_user_event(&model->order, event->stamp);
    NOTIFY(model, after_user_event_set, model);
}

void cl_event_polled(struct cl_model *model, const struct call *call)
{
    int32_t status = cl_polled_status(call);
    const struct cl_event *event = status <= CL_COMPLETE ? begin_with_event(model, call) : NULL;
    if (!event || event->is_user)
        return;
    if (status < CL_COMPLETE)
        note_failure(model, call);
    cl_wait_succeed(model, true);
}

void cl_wait_begin(struct cl_model *model, const struct call *call)
{
    struct cl_thread *thread = cl_model_thread(model, call->thread);
    thread->wait = call_mark(call);
    thread->awaits_unknown = false;
    cl_order_save(&model->order, &thread->awaited, NULL);
    NOTIFY(model, wait_begins, model, thread);
}

void cl_wait_enter(struct cl_model *model, const struct call *call)
{
    struct cl_queue *queue = cl_model_queue(model, call_arg(call, ARG_command_queue));
    struct elements handles = call_elements(call, ARG_event_list);
    bool awaits_unknown = !queue && !handles.count;
    cl_order_begin(&model->order, queue ? &queue->timeline : NULL, CL_AFTER_EARLIER);
    if (queue) {
        /* Its own position covers the transfers of calls that had returned by now. */
        struct cl_chain *chain = queue->timeline.chain;
        cl_order_add(&model->order, (struct cl_stamp){chain, chain, call->number});
        cl_timeline_flush(&queue->timeline, call->number);
    }
    for (size_t i = 0; i < handles.count; i++) {
        const struct cl_event *event =
            cl_object_find(model, OBJECT_cl_event, elements_at(handles, i));
        awaits_unknown |= !event;
        if (event)
            cl_event_join(model, event);
        if (event && event->queue)
            cl_timeline_flush(&event->queue->timeline, call->number);
    }
    cl_wait_begin(model, call);
    cl_model_thread(model, call->thread)->awaits_unknown = awaits_unknown;
}

void cl_wait_return(struct cl_model *model, const struct call *call)
{
    struct cl_thread *thread = cl_model_thread(model, call->thread);
    if (thread->wait.number == call->number && cl_call_took_effect(call)) {
        if (call->error)
            note_failure(model, call);
        if (thread->awaits_unknown)
            cl_note_unknown_order(model, thread->wait);
        NOTIFY(model, wait_ends, model, thread);
        cl_order_begin(&model->order, NULL, 0);
        cl_order_add_clock(&model->order, &thread->awaited);
        cl_wait_succeed(model, false);
    }
    thread->wait = (struct call_mark){0};
}

static void callback_destroy(void *pointer)
{
    struct cl_callback *callback = pointer;
    if (callback)
        ARRAY_FREE(&callback->complete);
    free(callback);
}

void cl_callback_expect(struct cl_model *model, struct call_mark call)
{
    struct cl_callback *callback = memory_zeroed(sizeof *callback);
    callback->call = call;
    cl_order_save(&model->order, &callback->complete, NULL);
    callback_destroy(map_put(&model->callbacks, call.number, callback));
}

/* The program may release the event before its callback comes, so this keeps the clock. */
void cl_callback_request(struct cl_model *model, const struct call *call)
{
    cl_order_begin(&model->order, NULL, 0);
    if (call_id(call) == FN_clSetEventCallback &&
        call_arg(call, ARG_command_exec_callback_type) == CL_COMPLETE)
        begin_with_event(model, call);
    cl_callback_expect(model, call_mark(call));
    const struct cl_memory *memory = cl_model_memory(model, call_arg(call, ARG_memobj));
    if (memory)
        memory->storage->has_destructor = true;
    if (memory && !memory->parent)
        memory->storage->root_destructor = call->number;
}

void cl_callback_expect_deletion(struct cl_model *model, const struct cl_storage *storage)
{
    struct cl_callback *callback = map_get(&model->callbacks, storage->root_destructor);
    const cl_clock *commands = &storage->history.frontier;
    if (callback && commands->count && !storage->history.was_widened)
        ARRAY_APPEND(&callback->complete, commands->items, commands->count);
}

void cl_callback_cancel(struct cl_model *model, uint64_t call)
{
    callback_destroy(map_remove(&model->callbacks, call));
}

void cl_callback_begin(struct cl_model *model, const struct call *call)
{
    struct cl_callback *callback = map_remove(&model->callbacks, call_arg(call, ARG_origin));
    if (!callback)
        return;
    cl_model_thread(model, call->thread)->callback = callback->call;
    if ((int32_t)call_arg(call, ARG_execution_status) < CL_COMPLETE && callback->complete.count)
        note_failure(model, call);
    cl_order_begin(&model->order, NULL, 0);
    cl_order_add_clock(&model->order, &callback->complete);
    cl_wait_succeed(model, false);
    callback_destroy(callback);
}

void cl_waits_free(struct cl_model *model)
{
    ARRAY_FOREACH (thread, &model->threads) {
        ARRAY_FREE(&thread->ancestors);
        ARRAY_FREE(&thread->awaited);
    }
    ARRAY_FREE(&model->threads);
    map_free(&model->callbacks, callback_destroy);
    map_free(&model->transfers, NULL);
}
