/* The lifetime of command buffers, and the way of each call to the part that follows it. */
#include "generated/cl.pb-c.h"
#include "shim/cl/command_buffer/command_buffer.h"
#include "shim/cl/command_buffer/state.h"
#include "shim/hook/unknown.h"
#include "shim/intercept.h"
#include "shim/session/settings.h"

static struct map buffers; /* by handle */
static uint64_t handles_made;

/* Of the one platform whose functions have wrappers. */
static _Atomic uint64_t wrapped_platform;
static _Atomic cl_version wrapped_revision;
static void *_Atomic wrapped_get_info;

struct command_buffer *command_buffer_of(const struct call *call)
{
    return map_get(&buffers, call_arg(call, ARG_command_buffer));
}

uint64_t command_buffer_new_handle(void)
{
    return IMPLIED_HANDLES + ++handles_made;
}

void command_buffer_imply(struct frame *frame, call_array *calls)
{
    ARRAY_FOREACH (call, calls)
        recorder_imply(frame, call);
    ARRAY_FREE(calls);
}

static struct cl_command_buffer_revisions revisions_of_platform(cl_platform_id platform)
{
    enum { MAX_DEVICES = 64 };
    cl_device_id devices[MAX_DEVICES] = {0};
    struct cl_command_buffer_revisions revisions = {0};
    REAL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, NULL);
    for (size_t i = 0; i < MAX_DEVICES && devices[i] && !revisions.mutable_dispatch; i++) {
        struct cl_command_buffer_revisions own =
            cl_command_buffer_revisions(REAL(clGetDeviceInfo), devices[i]);
        revisions = own.base ? own : revisions;
    }
    return revisions;
}

void *cl_command_buffer_substitute(const struct function *function, uint64_t platform,
                                   void *address)
{
    struct cl_command_buffer_revisions revisions = revisions_of_platform(word_to_pointer(platform));
    const struct function *form = cl_command_buffer_form(function, revisions);
    void *given = form ? lookup_wrap(form, address) : unknown_stub(function->name, address);
    if (given == wrappers[FN_clCreateCommandBufferKHR]) {
        wrapped_platform = platform;
        wrapped_revision = revisions.base;
        wrapped_get_info = REAL(clGetExtensionFunctionAddressForPlatform)(
            word_to_pointer(platform), functions[FN_clGetCommandBufferInfoKHR].name);
    }
    return given;
}

static void attach_origin(struct frame *frame)
{
    Pb__ClNote note = PB__CL_NOTE__INIT;
    note.command_buffer_revision = wrapped_revision;
    note.command_buffer_platform =
        cl_ask(frame, FN_clGetPlatformInfo, (uint64_t[]){wrapped_platform, CL_PLATFORM_NAME}, NULL);
    frame_attach_note(frame, &note.base);
}

static struct command_buffer *describe(struct frame *frame, uint64_t queue)
{
    const uint64_t *context =
        cl_ask(frame, FN_clGetCommandQueueInfo, (uint64_t[]){queue, CL_QUEUE_CONTEXT}, NULL);
    struct command_buffer buffer = {
        .references = 1,
        .is_simultaneous = cl_command_buffer_is_simultaneous(&frame->call),
        .needs_same_order = wrapped_revision < CL_MAKE_VERSION(0, 9, 7),
        .context = *context,
        .get_info = wrapped_get_info,
    };
    return memory_copy(&buffer, sizeof buffer);
}

/* `buffer` may be NULL. */
static void destroy(struct command_buffer *buffer, call_array *calls)
{
    if (!buffer)
        return;
    ARRAY_FOREACH (command, &buffer->commands)
        command_destroy(*command, calls);
    ARRAY_FOREACH (queue, &buffer->queues)
        IMPLY(calls, clReleaseCommandQueue, queue->handle);
    ARRAY_FREE(&buffer->commands);
    ARRAY_FREE(&buffer->queues);
    map_free(&buffer->by_sync_point, NULL);
    map_free(&buffer->by_mutable_handle, NULL);
    free(buffer);
}

static void create(struct frame *frame, call_array *calls)
{
    struct elements queues = call_elements(&frame->call, ARG_queues);
    if (frame->call.error || !queues.count)
        return;
    struct command_buffer *buffer = describe(frame, elements_at(queues, 0));
    const struct cl_model *model = recorder_lock()->cl;
    for (size_t i = 0; i < queues.count; i++) {
        uint64_t handle = elements_at(queues, i);
        const struct cl_queue *queue = cl_model_queue(model, handle);
        ARRAY_PUSH(&buffer->queues,
                   (struct buffer_queue){handle,
                                         .is_out_of_order = queue && queue->timeline.out_of_order});
        IMPLY(calls, clRetainCommandQueue, handle);
    }
    destroy(map_put(&buffers, frame->call.result, buffer), calls);
    recorder_unlock();
}

/* Before the driver, which may give the handle to another thread, or free what the buffer holds. */
static void release(const struct call *call, call_array *calls)
{
    recorder_lock();
    struct command_buffer *buffer = command_buffer_of(call);
    if (buffer && --buffer->references == 0)
        destroy(map_remove(&buffers, call_arg(call, ARG_command_buffer)), calls);
    recorder_unlock();
}

static void change(const struct call *call, call_array *calls)
{
    const struct cl_model *model = recorder_lock()->cl;
    struct command_buffer *buffer = command_buffer_of(call);
    if (buffer && !command_add(buffer, call, model, calls) && !call->error) {
        buffer->references += call_id(call) == FN_clRetainCommandBufferKHR;
        buffer->is_opaque |= call->function->flags & FUNCTION_UNSUPPORTED;
        if (call_id(call) == FN_clUpdateMutableCommandsKHR)
            commands_update(buffer, call, calls);
    }
    recorder_unlock();
}

static void prepare(struct frame *frame)
{
    call_array calls = {0};
    if (settings.portable)
        cl_limits_choose_group(&frame->call, arena_alloc(&frame->arena, sizeof(size_t[3])));
    if (call_id(&frame->call) == FN_clEnqueueCommandBufferKHR)
        submission_before(frame);
    else if (call_id(&frame->call) == FN_clCreateCommandBufferKHR)
        attach_origin(frame);
    else if (call_id(&frame->call) == FN_clReleaseCommandBufferKHR)
        release(&frame->call, &calls);
    command_buffer_imply(frame, &calls);
}

static void recorded(struct frame *frame)
{
    call_array calls = {0};
    if (call_id(&frame->call) == FN_clEnqueueCommandBufferKHR)
        submission_after(frame);
    else if (call_id(&frame->call) == FN_clCreateCommandBufferKHR)
        create(frame, &calls);
    else
        change(&frame->call, &calls);
    command_buffer_imply(frame, &calls);
}

static void enter_as_plain(struct frame *frame, struct model *model)
{
    cl_hooks.entering(frame, model);
}

static void run_as_plain(struct frame *frame)
{
    cl_hooks.run(frame);
}

static void run_unrecorded_as_plain(struct frame *frame)
{
    cl_hooks.run_unrecorded(frame);
}

static void leave_as_plain(struct frame *frame, struct model *model)
{
    cl_hooks.leaving(frame, model);
}

const struct api_hooks cl_expanded_hooks = {
    .prepare = prepare,
    .entering = enter_as_plain,
    .run = run_as_plain,
    .recorded = recorded,
    .run_unrecorded = run_unrecorded_as_plain,
};

static void run_implied(struct frame *frame)
{
    if (frame->call.function->flags & FUNCTION_WORK && !frame->call.error &&
        sync_plan_at(&settings.sync, frame->call.number) == SYNC_FIX)
        cl_repair(frame);
}

const struct api_hooks cl_implied_hooks = {
    .entering = enter_as_plain,
    .run = run_implied,
    .leaving = leave_as_plain,
};

void cl_command_buffers_forget(void)
{
    buffers = (struct map){0};
}
