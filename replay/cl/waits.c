/* A poll or a callback told the program that work was complete. The replay gets there by waiting.
 */
#include <semaphore.h>
#include <time.h>

#include "replay/cl/replay.h"

/* A driver may put off deleting an object for as long as it likes. */
enum { DELETION_SECONDS = 5 };

static void *actual_of(const struct cl_replay *cl, const struct call *call, enum object_kind kind,
                       enum arg_key key)
{
    const struct cl_handle *handle = cl_handle(cl, kind, call_arg(call, key));
    return handle ? word_to_pointer(handle->actual) : NULL;
}

static void await_event(struct cl_replay *cl, const struct call *call)
{
    cl_event event = actual_of(cl, call, OBJECT_cl_event, ARG_event);
    if (event && DRIVER(cl, clRetainEvent)(event) == CL_SUCCESS)
        map_put(&cl->awaited_events, call->number, event);
}

static void wait_for_event(struct cl_replay *cl, const struct call *call)
{
    cl_event event = map_remove(&cl->awaited_events, call_arg(call, ARG_origin));
    if (!event)
        return;
    if (call_arg(call, ARG_execution_status) == CL_COMPLETE)
        DRIVER(cl, clWaitForEvents)(1, &event);
    DRIVER(cl, clReleaseEvent)(event);
}

static void CL_CALLBACK post(cl_mem memory, void *semaphore)
{
    (void)memory;
    sem_post(semaphore);
}

static void await_deletion(struct cl_replay *cl, const struct call *call)
{
    cl_mem memory = actual_of(cl, call, OBJECT_cl_mem, ARG_memobj);
    sem_t *deleted = memory_zeroed(sizeof *deleted);
    sem_init(deleted, 0, 0);
    if (memory && DRIVER(cl, clSetMemObjectDestructorCallback)(memory, post, deleted) == CL_SUCCESS)
        map_put(&cl->awaited_deletions, call->number, deleted);
    else
        free(deleted);
}

static void note_release(struct cl_replay *cl, const struct call *call)
{
    const struct cl_memory *memory = cl_model_memory(cl->model, call_arg(call, ARG_memobj));
    struct cl_handle *handle = cl_handle(cl, OBJECT_cl_mem, call_arg(call, ARG_memobj));
    if (memory && handle)
        handle->was_released_idle = cl_memory_is_idle(memory) && !memory->object.holds;
}

/* All that a deletion tells is that the object's commands are complete, which the host may know
 * already. */
static void wait_for_deletion(struct cl_replay *cl, const struct call *call)
{
    const struct cl_handle *handle = cl_handle(cl, OBJECT_cl_mem, call_arg(call, ARG_memobj));
    sem_t *deleted = map_remove(&cl->awaited_deletions, call_arg(call, ARG_origin));
    struct timespec limit = {0};
    if (handle && !handle->was_released_idle)
        limit.tv_sec = time(NULL) + DELETION_SECONDS;
    if (deleted && sem_timedwait(deleted, &limit) == 0)
        free(deleted);
}

static void wait_for_polled(struct cl_replay *cl, const struct call *call)
{
    cl_event event = actual_of(cl, call, OBJECT_cl_event, ARG_event);
    if (event)
        DRIVER(cl, clWaitForEvents)(1, &event);
}

static void wait_for_svm_free(struct cl_replay *cl, const struct call *call)
{
    const struct cl_queue *queue = cl_model_queue(cl->model, call_arg(call, ARG_command_queue));
    if (queue && !cl_queue_is_held(queue))
        DRIVER(cl, clFinish)(actual_of(cl, call, OBJECT_cl_queue, ARG_command_queue));
}

/* A callback may come before the call that sets it returns. */
void cl_waits_choose(struct cl_replay *cl, struct invocation *invocation)
{
    if (invocation->skip)
        return;
    switch (call_id(invocation->call)) {
    case FN_clSetEventCallback:
        await_event(cl, invocation->call);
        invocation->skip = true;
        break;
    case FN_clSetMemObjectDestructorCallback:
        await_deletion(cl, invocation->call);
        invocation->skip = true;
        break;
    case FN_clReleaseMemObject:
        note_release(cl, invocation->call);
        break;
    default:
        break;
    }
}

void cl_waits_finish(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    if (call->error)
        return;
    switch (call_id(call)) {
    case FN_clGetEventInfo:
    case FN_clGetEventProfilingInfo:
        if (cl_polled_status(call) == CL_COMPLETE)
            wait_for_polled(cl, call);
        break;
    case FN_clOnEvent:
        wait_for_event(cl, call);
        break;
    case FN_clOnSVMFree:
        wait_for_svm_free(cl, call);
        break;
    case FN_clOnMemObjectDestroyed:
        wait_for_deletion(cl, call);
        break;
    default:
        break;
    }
}
