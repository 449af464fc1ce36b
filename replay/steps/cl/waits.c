/* A poll or a callback told the program that work was complete. The steps get there by waiting. */
#include "replay/steps/cl/state.h"

#define BY_CALLBACK "a callback told of this"

/* The program may release the event before its callback comes, and still use it in there. */
static void retain_event(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    uint64_t event = call_arg(call, ARG_event);
    if (call_arg(call, ARG_command_exec_callback_type) != CL_COMPLETE ||
        !cl_model_object(lowering_cl_model(lowering), event))
        return;
    LOWER_CALL(clRetainEvent, .args = {OBJECT(cl_event, event)});
    map_put(&lowering->state->cl->awaited_events, call->number, word_to_pointer(event));
}

static void note_release(struct call_lowering *lowering)
{
    uint64_t name = call_arg(lowering->call, ARG_memobj);
    const struct cl_memory *memory = cl_model_memory(lowering_cl_model(lowering), name);
    if (!memory)
        return;
    bool is_idle = cl_memory_is_idle(memory) && !memory->object.holds;
    map_put(&lowering->state->cl->memories, name,
            word_to_pointer(is_idle ? MEMORY_RELEASED_IDLE : MEMORY_IN_USE));
}

/* A callback may come before the call that sets it returns. */
void lower_cl_wait_call(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    switch (call_id(call)) {
    case FN_clSetEventCallback:
        retain_event(lowering);
        lowering->has_own = false;
        break;
    case FN_clSetMemObjectDestructorCallback:
        lower_step(lowering,
                   (struct lowered_step){STEP_WATCH_DELETION,
                                         .object = {call_arg(call, ARG_memobj), call->number}});
        lowering->has_own = false;
        break;
    case FN_clReleaseMemObject:
        note_release(lowering);
        break;
    default:
        break;
    }
}

static void wait_for_event(struct call_lowering *lowering, uint64_t event, const char *why)
{
    LOWER_CALL(clWaitForEvents, .may_fail = true, .why = why,
               .args = {WORD(1), argument_one_object(lowering, OBJECT_cl_event, event)});
}

static void wait_for_callback(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    uint64_t event = word_from_pointer(
        map_get(&lowering->state->cl->awaited_events, call_arg(call, ARG_origin)));
    if (event && call_arg(call, ARG_execution_status) == CL_COMPLETE)
        wait_for_event(lowering, event, BY_CALLBACK);
}

static void release_event(struct call_lowering *lowering)
{
    uint64_t event = word_from_pointer(
        map_remove(&lowering->state->cl->awaited_events, call_arg(lowering->call, ARG_origin)));
    if (event)
        LOWER_CALL(clReleaseEvent, .args = {OBJECT(cl_event, event)});
}

/* Only its callback can poll an event that the program has released, and it has been waited for. */
static void wait_for_polled(struct call_lowering *lowering)
{
    uint64_t name = call_arg(lowering->call, ARG_event);
    const struct cl_object *event = cl_model_object(lowering_cl_model(lowering), name);
    if (event && event->references && cl_polled_status(lowering->call) == CL_COMPLETE)
        wait_for_event(lowering, name, "a poll told of this");
}

/* All that a deletion tells is that the object's commands are complete, which the host may know
 * already. */
static void wait_for_deletion(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    uint64_t name = call_arg(call, ARG_memobj);
    if (word_from_pointer(map_get(&lowering->state->cl->memories, name)) == MEMORY_IN_USE)
        lower_step(lowering, (struct lowered_step){STEP_AWAIT_DELETION,
                                                   .object = {name, call_arg(call, ARG_origin)}});
}

void lower_cl_finish(struct call_lowering *lowering)
{
    uint64_t name = call_arg(lowering->call, ARG_command_queue);
    const struct cl_queue *queue = cl_model_queue(lowering_cl_model(lowering), name);
    if (queue && !cl_queue_is_held(queue))
        LOWER_CALL(clFinish, .may_fail = true, .args = {OBJECT(cl_queue, name)});
}

void lower_cl_wait_return(struct call_lowering *lowering)
{
    switch (call_id(lowering->call)) {
    case FN_clGetEventInfo:
    case FN_clGetEventProfilingInfo:
        wait_for_polled(lowering);
        break;
    case FN_clOnEvent:
        wait_for_callback(lowering);
        break;
    case FN_clOnCallbackReturn:
        release_event(lowering);
        break;
    case FN_clOnSVMFree:
        lower_cl_finish(lowering);
        break;
    case FN_clOnMemObjectDestroyed:
        wait_for_deletion(lowering);
        break;
    default:
        break;
    }
}
