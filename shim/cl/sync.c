/* GPUSYNC_SYNC for OpenCL. */
#include "check/cl/repair.h"
#include "driver/cl/forcing.h"
#include "shim/cl/hooks.h"
#include "shim/live.h"

void cl_synchronise_queue(uint64_t handle, enum sync_mode mode)
{
    if (mode == SYNC_NONE || mode == SYNC_FIX)
        return;
    const struct cl_queue *queue = cl_model_queue(recorder_lock()->cl, handle);
    bool is_held = !queue || cl_queue_is_held(queue);
    recorder_unlock();
    if (mode == SYNC_FINISH && cl_is_in_callback())
        mode = SYNC_FLUSH; /* a callback must not block */
    recorder_insert(cl_sync_function(mode, is_held), &handle);
}

void cl_synchronise(struct frame *frame, enum sync_mode mode)
{
    if (!frame->call.error)
        cl_synchronise_queue(call_arg(&frame->call, ARG_command_queue), mode);
}

/* Makes what `waiter` gets from now on wait for all that `queue` has now. */
static bool order_queues(uint64_t queue, uint64_t waiter)
{
    uint64_t marker = 0;
    uint64_t list = word_from_pointer(&marker);
    if (recorder_insert(FN_clEnqueueMarkerWithWaitList, (uint64_t[]){queue, 0, 0, list}))
        return false;
    recorder_insert(FN_clFlush, &queue);
    uint64_t status =
        recorder_insert(FN_clEnqueueBarrierWithWaitList, (uint64_t[]){waiter, 1, list, 0});
    recorder_insert(FN_clReleaseEvent, &marker);
    return status == CL_SUCCESS;
}

static void add(struct frame *frame, struct cl_repair repair)
{
    uint64_t own_queue = call_arg(&frame->call, ARG_command_queue);
    enum function_id added = repair.only_flush ? FN_clFlush : FN_clEnqueueBarrierWithWaitList;
    bool succeeded;
    if (handle_is_implied(repair.queue) || handle_is_implied(own_queue))
        return;
    if (repair.only_flush || repair.queue == own_queue)
        succeeded = recorder_insert(added, (uint64_t[]){repair.queue, 0, 0, 0}) == CL_SUCCESS;
    else
        succeeded = order_queues(repair.queue, own_queue);
    if (succeeded) {
        recorder_lock();
        live_added(&frame->call, added, 0);
        recorder_unlock();
    }
}

void cl_repair(struct frame *frame)
{
    struct cl_repairs repairs = cl_check_repairs(recorder_lock()->cl, &frame->call);
    if (repairs.count)
        repairs.items =
            arena_copy(&frame->arena, repairs.items, repairs.count * sizeof *repairs.items);
    if (repairs.gl_finish)
        live_added(&frame->call, FN_glFinish, 0);
    recorder_unlock();
    if (repairs.gl_finish)
        recorder_insert(FN_glFinish, (uint64_t[]){0});
    for (size_t i = 0; i < repairs.count; i++)
        add(frame, repairs.items[i]);
}
