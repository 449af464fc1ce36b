/* GPUSYNC_TIMES for OpenCL: every queue profiles, and every command gets an event. */
#include "model/cl/pending.h"
#include "shim/cl/hooks.h"

/* Between waits, events are polled once there are this many more than twice those left before. */
enum { POLL_INTERVAL = 256 };

struct timed {
    uint64_t call;
    cl_event event; /* retained */
};

typedef ARRAY(struct timed) timed_array;

/* Protected by the recorder's lock. */
static timed_array running;
static size_t left_by_last_poll;

static const uint64_t *with_profiling(struct frame *frame)
{
    struct elements given = call_elements(&frame->call, ARG_properties);
    uint64_t *list = arena_alloc(&frame->arena, (given.count + 3) * sizeof *list);
    size_t count = 2;
    list[0] = CL_QUEUE_PROPERTIES;
    list[1] = CL_QUEUE_PROFILING_ENABLE;
    for (size_t i = 0; i + 1 < given.count; i += 2) {
        if (elements_at(given, i) == CL_QUEUE_PROPERTIES) {
            list[1] |= elements_at(given, i + 1);
        } else {
            list[count++] = elements_at(given, i);
            list[count++] = elements_at(given, i + 1);
        }
    }
    return list;
}

/* The position of the event of a call that gives the device work, or -1. */
static int event_index(const struct frame *frame)
{
    bool works = frame->call.function->flags & (FUNCTION_WORK | FUNCTION_EXPANDED);
    return works ? cl_arg_index(frame, ARG_event) : -1;
}

void cl_times_prepare(struct frame *frame, uint64_t *args)
{
    const struct call *call = &frame->call;
    int event = event_index(frame);
    if (call_id(call) == FN_clCreateCommandQueue)
        args[cl_arg_index(frame, ARG_properties)] |= CL_QUEUE_PROFILING_ENABLE;
    else if (call_id(call) == FN_clCreateCommandQueueWithProperties)
        args[cl_arg_index(frame, ARG_properties)] = word_from_pointer(with_profiling(frame));
    else if (event >= 0 && !args[event] && call_id(call) != FN_clEnqueueMarker)
        args[event] = word_from_pointer(arena_alloc(&frame->arena, sizeof(cl_event)));
}

void cl_times_follow(struct frame *frame, const uint64_t *args)
{
    const struct call *call = &frame->call;
    int index = event_index(frame);
    if (index < 0 || !args[index] || call->error)
        return;
    struct timed timed = {call->number, *(cl_event *)word_to_pointer(args[index])};
    if (call->args[index])
        REAL(clRetainEvent)(timed.event);
    recorder_lock();
    ARRAY_PUSH(&running, timed);
    recorder_unlock();
}

/* False if the command has not ended. */
static bool record_time(struct timed timed)
{
    cl_int status = CL_COMPLETE;
    REAL(clGetEventInfo)
    (timed.event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    if (status > CL_COMPLETE)
        return false;
    uint64_t args[] = {timed.call, 0, 0};
    __typeof__(&clGetEventProfilingInfo) ask = REAL(clGetEventProfilingInfo);
    if (ask(timed.event, CL_PROFILING_COMMAND_START, sizeof *args, &args[1], NULL) == CL_SUCCESS &&
        ask(timed.event, CL_PROFILING_COMMAND_END, sizeof *args, &args[2], NULL) == CL_SUCCESS)
        recorder_observe(FN_clDeviceTime, args);
    REAL(clReleaseEvent)(timed.event);
    return true;
}

void cl_times_collect(struct frame *frame)
{
    bool has_waited = frame->call.function->flags & FUNCTION_BLOCKS && cl_call_blocks(&frame->call);
    timed_array taken = {0};
    recorder_lock();
    if (has_waited || running.count > 2 * left_by_last_poll + POLL_INTERVAL) {
        taken = running;
        running = (timed_array){0};
    }
    recorder_unlock();
    if (!taken.items)
        return;
    size_t kept = 0;
    ARRAY_FOREACH (timed, &taken) {
        if (!record_time(*timed))
            taken.items[kept++] = *timed;
    }
    recorder_lock();
    ARRAY_APPEND(&running, taken.items, kept);
    left_by_last_poll = kept;
    recorder_unlock();
    ARRAY_FREE(&taken);
}

void cl_times_forget(void)
{
    running = (timed_array){0};
}
