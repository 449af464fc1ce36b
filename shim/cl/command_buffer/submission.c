/* The plain calls that an enqueue of a command buffer stands for. Sync points become events.
 *
 * The commands are recorded before the driver has the buffer, as a plain command is: afterwards a
 * kernel may have changed host memory, or crashed the process. Only where the driver is expected to
 * refuse the buffer do they wait for its answer. */
#include "shim/cl/command_buffer/state.h"
#include "shim/session/settings.h"

enum { BUFFER_STATE = 0x1297, STATE_EXECUTABLE = 1, STATE_PENDING = 2 };

struct wait_list {
    uint64_t count;
    uint64_t events; /* their address */
};

/* Where the commands that were recorded to one queue run. */
struct route {
    uint64_t target; /* the program's queue */
    /* The same, unless that is in order and the commands are not. Then it is a queue of their own.
     */
    uint64_t queue;
    bool is_out_of_order; /* of `queue` */
    struct wait_list start;
};

struct submission {
    struct arena *arena;
    struct route *routes;
    size_t route_count; /* zero if the recorder cannot follow the buffer */
    bool crosses_queues;
    bool has_begun;
    bool has_end; /* a marker after all the commands */
    struct wait_list end;
    call_array releases;
};

/* For each command of one submission. */
struct progress {
    uint64_t event; /* zero if nothing needs it */
    bool is_awaited;
};

static struct wait_list programs_wait_list(const struct call *call)
{
    return (struct wait_list){call_arg(call, ARG_num_events_in_wait_list),
                              call_arg(call, ARG_event_wait_list)};
}

/* Returns false if the driver will refuse the queues. */
static bool find_routes(struct submission *submission, const struct command_buffer *buffer,
                        const struct call *call, const struct cl_model *model)
{
    const uint64_t *given = word_to_pointer(call_arg(call, ARG_queues));
    size_t count = buffer->queues.count;
    bool is_accepted = call_arg(call, ARG_num_queues) == (given ? count : 0);
    if (!is_accepted || (given && !memory_is_readable(given, count * sizeof *given)))
        given = NULL;
    submission->routes = arena_alloc(submission->arena, count * sizeof *submission->routes);
    for (size_t i = 0; i < count; i++) {
        const struct buffer_queue *recorded = &buffer->queues.items[i];
        uint64_t handle = given ? given[i] : recorded->handle;
        const struct cl_queue *queue = cl_model_queue(model, handle);
        if (!queue)
            return false;
        bool is_out_of_order = queue->timeline.out_of_order;
        submission->routes[i] =
            (struct route){handle, handle, is_out_of_order, programs_wait_list(call)};
        is_accepted &= !buffer->needs_same_order || is_out_of_order == recorded->is_out_of_order;
    }
    submission->route_count = count;
    submission->crosses_queues = count > 1;
    return is_accepted;
}

static uint64_t new_event(struct submission *submission)
{
    uint64_t event = command_buffer_new_handle();
    IMPLY(&submission->releases, clReleaseEvent, event);
    return event;
}

/* The address of a copy, or zero for no event. */
static uint64_t event_address(const struct submission *submission, uint64_t event)
{
    return event ? word_from_pointer(arena_copy(submission->arena, &event, sizeof event)) : 0;
}

static void divert(struct submission *submission, struct route *route, uint64_t context,
                   const struct cl_model *model, call_array *calls)
{
    uint64_t gate = event_address(submission, new_event(submission));
    IMPLY(calls, clEnqueueMarkerWithWaitList, route->target, route->start.count,
          route->start.events, gate);
    IMPLY(calls, clFlush, route->target);
    IMPLY(calls, clCreateCommandQueue, context, cl_model_queue(model, route->target)->device,
          CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    route->queue = calls->items[calls->count - 1].result = command_buffer_new_handle();
    route->is_out_of_order = submission->crosses_queues = true;
    route->start = (struct wait_list){1, gate};
    IMPLY(&submission->releases, clReleaseCommandQueue, route->queue);
}

/* Whether a later command on `queue` comes after the command without an event. */
static bool queue_orders(const struct submission *submission, const struct command *command,
                         uint64_t queue)
{
    const struct route *route = &submission->routes[command->queue];
    return route->queue == queue && !route->is_out_of_order;
}

/* Adds the command's event to `list`, which has room, unless `queue` needs none. */
static void await(struct submission *submission, struct progress *progress,
                  const struct command *command, uint64_t queue, struct wait_list *list)
{
    progress += command->index;
    progress->is_awaited = true;
    if (queue_orders(submission, command, queue))
        return;
    if (!progress->event)
        progress->event = new_event(submission);
    ((uint64_t *)word_to_pointer(list->events))[list->count++] = progress->event;
}

static struct wait_list room_for(const struct submission *submission, size_t events)
{
    return (struct wait_list){
        0, word_from_pointer(arena_alloc(submission->arena, events * sizeof(uint64_t)))};
}

static struct call plain_call(const struct submission *submission, const struct command *command,
                              struct wait_list waits, uint64_t event)
{
    struct call call = command->call;
    for (size_t i = 0; i < MAX_ARGS; i++) {
        const byte_array *pointee = &command->pointees[i];
        if (pointee->count)
            call.args[i] =
                word_from_pointer(arena_copy(submission->arena, pointee->items, pointee->count));
    }
    call_set(&call, ARG_command_queue, submission->routes[command->queue].queue);
    call_set(&call, ARG_num_events_in_wait_list, waits.count);
    call_set(&call, ARG_event_wait_list, waits.count ? waits.events : 0);
    call_set(&call, ARG_event, event_address(submission, event));
    return call;
}

/* Returns each command's wait list, and sets the one that covers them all. */
static struct wait_list *connect_commands(struct submission *submission,
                                          const struct command_buffer *buffer,
                                          struct progress *progress)
{
    size_t count = buffer->commands.count;
    struct wait_list *waits = arena_alloc(submission->arena, count * sizeof *waits);
    bool has_work = false;
    submission->end = room_for(submission, count);
    for (size_t i = count; i-- > 0;) {
        const struct command *command = buffer->commands.items[i];
        const struct route *route = &submission->routes[command->queue];
        if (command->call.error || command_is_void(command))
            continue;
        has_work = true;
        if (submission->has_end && !progress[i].is_awaited)
            await(submission, progress, command, submission->routes->target, &submission->end);
        waits[i] = command->after.count ? room_for(submission, command->after.count) : route->start;
        ARRAY_FOREACH (earlier, &command->after)
            await(submission, progress, *earlier, route->queue, &waits[i]);
    }
    if (!has_work) {
        submission->end = submission->routes->start;
        submission->has_end |= submission->end.count > 0;
    }
    return waits;
}

static void begin(struct submission *submission, const struct command_buffer *buffer,
                  const struct call *call, const struct cl_model *model, call_array *calls)
{
    submission->has_begun = true;
    for (size_t i = 0; i < submission->route_count; i++) {
        if (buffer->queues.items[i].is_out_of_order && !submission->routes[i].is_out_of_order)
            divert(submission, &submission->routes[i], buffer->context, model, calls);
    }
    size_t count = buffer->commands.count;
    struct progress *progress = arena_alloc(submission->arena, count * sizeof *progress);
    submission->has_end = submission->crosses_queues || call_arg(call, ARG_event);
    struct wait_list *waits = connect_commands(submission, buffer, progress);
    for (size_t i = 0; i < count; i++) {
        const struct command *command = buffer->commands.items[i];
        bool is_barrier = call_id(&command->call) == FN_clEnqueueMarkerWithWaitList;
        if (!is_barrier || waits[i].count || progress[i].event)
            ARRAY_PUSH(calls, plain_call(submission, command, waits[i], progress[i].event));
    }
    for (size_t i = 0; submission->crosses_queues && i < submission->route_count; i++)
        IMPLY(calls, clFlush, submission->routes[i].queue);
}

/* The rules then see what the refusal leaves undone. */
static void fail(const struct submission *submission, const struct command_buffer *buffer,
                 const struct call *call, call_array *calls)
{
    ARRAY_FOREACH (command, &buffer->commands) {
        struct call plain = plain_call(submission, *command, (struct wait_list){0}, 0);
        plain.site = call->site;
        plain.error = call->error;
        plain.result = call->result;
        if (plain.function->flags & FUNCTION_WORK)
            ARRAY_PUSH(calls, plain);
    }
}

static void end(struct submission *submission, const struct call *call, call_array *calls)
{
    uint64_t event = call->error ? 0 : call_arg(call, ARG_event);
    struct wait_list waits = submission->end;
    if (submission->has_end)
        IMPLY(calls, clEnqueueMarkerWithWaitList, submission->routes->target, waits.count,
              waits.count ? waits.events : 0, event);
    ARRAY_FOREACH (release, &submission->releases)
        ARRAY_PUSH(calls, *release);
    ARRAY_FREE(&submission->releases);
}

/* A buffer is refused before it is finalised, and by early revisions while it is still pending. */
static bool is_executable(const struct call *call)
{
    recorder_lock();
    const struct command_buffer *buffer = command_buffer_of(call);
    void *get_info = buffer ? buffer->get_info : NULL;
    bool is_simultaneous = buffer && buffer->is_simultaneous;
    recorder_unlock();
    cl_uint state = STATE_EXECUTABLE;
    if (get_info)
        function_invoke(&functions[FN_clGetCommandBufferInfoKHR], get_info,
                        (uint64_t[]){call_arg(call, ARG_command_buffer), BUFFER_STATE, sizeof state,
                                     word_from_pointer(&state), 0});
    return state == STATE_EXECUTABLE || (state == STATE_PENDING && is_simultaneous);
}

void submission_before(struct frame *frame)
{
    const struct call *call = &frame->call;
    struct submission *submission = frame->state = arena_alloc(&frame->arena, sizeof *submission);
    struct wait_list waits = programs_wait_list(call);
    bool is_accepted = is_executable(call) && !waits.count == !waits.events;
    call_array calls = {0};
    submission->arena = &frame->arena;
    const struct cl_model *model = recorder_lock()->cl;
    const struct command_buffer *buffer = command_buffer_of(call);
    if (buffer && !buffer->is_opaque && find_routes(submission, buffer, call, model) && is_accepted)
        begin(submission, buffer, call, model, &calls);
    recorder_unlock();
    command_buffer_imply(frame, &calls);
}

void submission_after(struct frame *frame)
{
    const struct call *call = &frame->call;
    struct submission *submission = frame->state;
    call_array calls = {0};
    const struct cl_model *model = recorder_lock()->cl;
    const struct command_buffer *buffer = command_buffer_of(call);
    if (buffer && submission->route_count && !submission->has_begun) {
        if (call->error)
            fail(submission, buffer, call, &calls);
        else
            begin(submission, buffer, call, model, &calls);
    }
    recorder_unlock();
    /* The trace lacks commands that ran, or has some that did not. */
    if (submission->has_begun == (call->error != 0))
        IMPLY(&calls, clEnqueueUnknown, call_arg(call, ARG_command_buffer),
              call_arg(call, ARG_event_wait_list));
    if (submission->has_begun)
        end(submission, call, &calls);
    command_buffer_imply(frame, &calls);
    for (size_t i = 0; !call->error && i < submission->route_count; i++)
        cl_synchronise_queue(submission->routes[i].target,
                             sync_plan_at(&settings.sync, call->number));
}
