/* Queues, and the way of a command from its entry to its return. */
#include <CL/cl.h>

#include "model/cl/state.h"
#include "model/sharing/sharing.h"

static uint64_t queue_properties(const struct call *call)
{
    if (call_id(call) == FN_clCreateCommandQueue)
        return call_arg(call, ARG_properties);
    struct elements list = call_elements(call, ARG_properties);
    for (size_t i = 0; i < list.count; i += 2) {
        if (elements_at(list, i) == CL_QUEUE_PROPERTIES)
            return elements_at(list, i + 1);
    }
    return 0;
}

void cl_queue_create(struct cl_model *model, const struct call *call)
{
    if (!call->result)
        return;
    struct cl_queue *queue =
        cl_object_create(model, call, OBJECT_cl_queue, call->result, sizeof *queue);
    queue->device = call_arg(call, ARG_device);
    cl_timeline_init(&model->order, &queue->timeline);
    queue->timeline.out_of_order = queue_properties(call) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    queue->timeline.chain->queue_handle = call->result;
    queue->timeline.chain->queue_number = queue->object.number;
    if (queue->object.number == 1)
        model->first_device = queue->device;
    model->has_several_devices |= queue->device != model->first_device;
}

/* A change of order waits for the queue's commands. */
void cl_queue_set_property(struct cl_model *model, const struct call *call)
{
    struct cl_queue *queue = cl_model_queue(model, call_arg(call, ARG_command_queue));
    bool enable = call_arg(call, ARG_enable);
    if (!queue || !(call_arg(call, ARG_properties) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) ||
        queue->timeline.out_of_order == enable)
        return;
    cl_order_begin(&model->order, &queue->timeline, CL_AFTER_EARLIER);
    cl_wait_succeed(model, false);
    queue->timeline.out_of_order = enable;
}

bool cl_queue_is_held(const struct cl_queue *queue)
{
    return cl_clock_unset_user_event(&queue->timeline.foreign) != NULL;
}

void cl_command_begin(struct cl_model *model)
{
    const struct cl_command *command = &model->command;
    cl_order_begin(&model->order, &command->queue->timeline, command->placement);
    ARRAY_FOREACH (event, &command->waits)
        cl_event_join(model, *event);
    if (command->role == CL_ROLE_ACQUIRE && model->sharing)
        sharing_join_releases(model->sharing);
}

static void decode(struct cl_model *model, const struct call *call)
{
    if (!model->command_is_fresh || model->command.call.number != call->number)
        cl_command_decode(model, call);
}

struct cl_accesses cl_model_accesses(struct cl_model *model, const struct call *call)
{
    if (!cl_call_is_enqueue(call))
        return (struct cl_accesses){0};
    if (!model->command_is_staged || model->command.call.number != call->number) {
        /* The call's entry, which comes next, would do the same. */
        if (model->command_is_staged)
            cl_command_submit(model);
        decode(model, call);
        model->command_is_fresh = true;
    }
    return (struct cl_accesses){model->command.accesses.items, model->command.accesses.count};
}

void cl_enqueue_enter(struct cl_model *model, const struct call *call)
{
    decode(model, call);
    struct cl_command *command = &model->command;
    if (!command->queue)
        return;
    model->command_is_staged = true;
    if (command->blocks) {
        cl_timeline_flush(&command->queue->timeline, call->number);
        cl_command_begin(model);
        cl_wait_begin(model, call);
    }
}

static void free_allocations(struct cl_model *model)
{
    const struct cl_command *command = &model->command;
    if (!command->frees_at_once) {
        cl_callback_expect(model, command->call);
        return;
    }
    model->last_release = command->call;
    /* The list may name an allocation twice. */
    ARRAY_FOREACH (access, &command->accesses)
        access->memory->object.holds++;
    ARRAY_FOREACH (access, &command->accesses) {
        cl_svm_free(model, access->memory);
        cl_object_drop(model, &access->memory->object);
    }
}

static void keep_for_return(struct cl_model *model, struct cl_thread *thread, struct cl_stamp stamp)
{
    const struct cl_command *command = &model->command;
    thread->submitted = command->call.number;
    thread->stamp = stamp;
    thread->has_event = command->has_event;
    if (command->has_event)
        cl_order_save(&model->order, &thread->ancestors, stamp.chain);
    if (command->blocks)
        cl_order_save(&model->order, &thread->awaited, NULL);
    thread->transfer.call.number = 0;
    if (command->has_host_memory)
        thread->transfer = (struct cl_transfer){.stamp = stamp, .call = command->call};
    thread->is_mapping = command->role == CL_ROLE_MAP && command->accesses.count;
    if (thread->is_mapping)
        thread->mapped = command->accesses.items[0].stored;
}

void cl_command_submit(struct cl_model *model)
{
    struct cl_command *command = &model->command;
    struct cl_thread *thread = cl_model_thread(model, command->thread);
    model->command_is_staged = model->command_is_fresh = false;
    model->has_unknown_effects |= command->has_unknown_effects;
    if (command->has_unknown_order)
        cl_note_unknown_order(model, command->call);

    cl_command_begin(model);
    struct cl_stamp stamp = cl_order_submit(&model->order, &command->queue->timeline,
                                            command->placement, command->call);
    keep_for_return(model, thread, stamp);
    if (command->role != CL_ROLE_NONE)
        NOTIFY(model, submitted, model, thread);
    bool is_all_written = command->role != CL_ROLE_MIGRATION;
    bool is_kernel_or_copy = command->role == CL_ROLE_KERNEL || command->accesses.count > 1;
    ARRAY_FOREACH (access, &command->accesses) {
        struct cl_storage *storage = access->memory->storage;
        cl_history_advance(&storage->history, &model->order, stamp);
        is_all_written &= !storage->writes->unwritten_levels;
        storage->writes->has_results |= is_kernel_or_copy && access->mode & CL_ACCESS_WRITES;
    }
    if (model->sharing)
        sharing_submit(model->sharing, stamp);
    if (!is_all_written && !cl_role_hands_over(command->role))
        cl_contents_apply(model, command);
    if (command->unmapped)
        cl_mapping_destroy(model, command->unmapped);
    if (command->role == CL_ROLE_FREE)
        free_allocations(model);
}

static void await_transfer(struct cl_model *model, struct cl_thread *thread)
{
    thread->transfer.returned_at = model->last_call;
    struct cl_transfer *transfer = memory_copy(&thread->transfer, sizeof *transfer);
    cl_order_await(transfer);
    if (cl_model_is_observed(model))
        map_put(&model->transfers, transfer->call.number, transfer);
}

void cl_enqueue_return(struct cl_model *model, const struct call *call)
{
    struct cl_thread *thread = cl_model_thread(model, call->thread);
    if (thread->submitted != call->number) {
        thread->wait = (struct call_mark){0};
        if (!call->error) {
            model->has_unknown_effects = true;
            cl_note_unknown_order(model, call_mark(call));
        }
        return;
    }
    thread->submitted = 0;
    if (!call->error && thread->is_mapping)
        cl_mapping_create(model, call, thread);
    if (thread->has_event)
        cl_event_create(model, call, elements_at(call_elements(call, ARG_event), 0), thread);

    if (thread->wait.number == call->number) {
        cl_wait_return(model, call);
        if (cl_call_took_effect(call))
            ARRAY_PUSH(&model->completions, (struct cl_completion){call->number, call->error != 0});
    } else if (!call->error && thread->transfer.call.number) {
        await_transfer(model, thread);
    }
}
