/* Devices differ in the offsets that they allow a sub-buffer. Where this device refuses an offset,
 * a buffer stands in for the sub-buffer. What a command touches is copied from the parent before
 * the command, and back afterwards. */
#include <limits.h>

#include "replay/cl/replay.h"

struct cl_copy {
    cl_mem stand_in, parent;
    size_t offset; /* in the stand-in */
    size_t parent_offset;
    size_t size;
    bool before, after;
};

static bool is_misaligned(const struct cl_replay *cl, const struct call *call,
                          cl_buffer_region *region)
{
    struct elements info = call_elements(call, ARG_buffer_create_info);
    uint64_t alignment = cl_driver_value(&cl->driver, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / CHAR_BIT;
    if (info.count != sizeof *region || !alignment)
        return false;
    memcpy(region, info.data, sizeof *region);
    return region->origin % alignment != 0;
}

static void prepare_creation(struct cl_replay *cl, struct invocation *invocation)
{
    cl_buffer_region region;
    if (is_misaligned(cl, invocation->call, &region)) {
        cl_context context = cl_context_of(cl, cl_actual(invocation, ARG_buffer));
        cl_substitute(
            invocation, FN_clCreateBuffer,
            (uint64_t[]){word_from_pointer(context), CL_MEM_READ_WRITE, region.size, 0, 0});
    }
}

static void finish_creation(struct cl_replay *cl, const struct call *call)
{
    struct cl_handle *handle = cl_handle(cl, OBJECT_cl_mem, call->result);
    const struct cl_handle *parent = cl_handle(cl, OBJECT_cl_mem, call_arg(call, ARG_buffer));
    if (!handle || !parent)
        return;
    handle->parent = word_to_pointer(parent->actual);
    DRIVER(cl, clRetainMemObject)(handle->parent);
    cl->has_stand_ins = true;
}

void cl_stand_ins_finish(struct cl_replay *cl, struct invocation *invocation)
{
    const struct cl_plan *plan = invocation->state;
    if (call_id(invocation->call) == FN_clCreateSubBuffer && plan && cl_succeeded(invocation))
        finish_creation(cl, invocation->call);
}

void cl_stand_ins_admit(struct cl_replay *cl, struct invocation *invocation)
{
    if (call_id(invocation->call) != FN_clReleaseMemObject)
        return;
    const struct cl_memory *memory = cl_model_memory(cl->model, invocation->call->args[0]);
    for (; memory && memory->object.references + memory->object.holds == 1;
         memory = memory->parent) {
        struct cl_handle *handle = cl_handle(cl, OBJECT_cl_mem, memory->object.handle);
        if (handle && handle->parent) {
            DRIVER(cl, clReleaseMemObject)(handle->parent);
            handle->parent = NULL;
        }
    }
}

static bool plan_copy(const struct cl_replay *cl, const struct call *call,
                      const struct cl_access *access, struct cl_copy *copy)
{
    const struct cl_memory *memory = access->memory;
    while (memory && memory->kind != CL_KIND_SUB_BUFFER)
        memory = memory->parent;
    const struct cl_handle *handle =
        memory ? cl_handle(cl, OBJECT_cl_mem, memory->object.handle) : NULL;
    if (!handle || !handle->parent)
        return false;
    *copy = (struct cl_copy){
        .stand_in = word_to_pointer(handle->actual),
        .parent = handle->parent,
        .offset = access->stored.skip - memory->offset,
        .parent_offset = access->stored.skip - memory->parent->offset,
        .size = region_extent(&access->stored) - access->stored.skip,
        .before = call_id(call) != FN_clEnqueueUnmapMemObject,
        .after = access->mode & CL_ACCESS_WRITES && !cl_call_maps(call),
    };
    return true;
}

void cl_stand_ins_prepare(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    if (call_id(call) == FN_clCreateSubBuffer)
        prepare_creation(cl, invocation);
    if (!cl->has_stand_ins || !(call->function->flags & FUNCTION_WORK))
        return;
    struct cl_accesses accesses = cl_model_accesses(cl->model, call);
    struct cl_plan *plan = cl_plan(invocation);
    plan->copies = arena_alloc(&invocation->arena, accesses.count * sizeof *plan->copies);
    for (size_t i = 0; i < accesses.count; i++)
        plan->copy_count +=
            plan_copy(cl, call, &accesses.items[i], &plan->copies[plan->copy_count]);
}

/* Commands that each wait for the one before. The first waits for the program's list. */
struct sequence {
    const struct cl_replay *cl;
    cl_command_queue queue;
    cl_uint count;
    const cl_event *list;
    cl_event last;
};

static void sequence_advance(struct sequence *sequence, cl_event event)
{
    if (sequence->last)
        DRIVER(sequence->cl, clReleaseEvent)(sequence->last);
    sequence->last = event;
    sequence->count = 1;
    sequence->list = &sequence->last;
}

static cl_int sequence_copy(struct sequence *sequence, cl_mem from, size_t from_offset, cl_mem to,
                            size_t to_offset, size_t size)
{
    cl_event event;
    cl_int error =
        DRIVER(sequence->cl, clEnqueueCopyBuffer)(sequence->queue, from, to, from_offset, to_offset,
                                                  size, sequence->count, sequence->list, &event);
    if (!error)
        sequence_advance(sequence, event);
    return error;
}

static cl_int sequence_command(struct sequence *sequence, struct invocation *invocation)
{
    cl_event event = NULL;
    *invocation_arg(invocation, ARG_num_events_in_wait_list) = sequence->count;
    cl_pass(invocation, ARG_event_wait_list, sequence->list);
    cl_pass(invocation, ARG_event, &event);
    cl_execute(sequence->cl, invocation);
    if (!invocation->error)
        sequence_advance(sequence, event);
    return invocation->error;
}

void cl_execute_with_copies(const struct cl_replay *cl, struct invocation *invocation)
{
    const struct cl_plan *plan = invocation->state;
    const struct cl_copy *end = plan->copies + plan->copy_count;
    cl_event *wanted = cl_actual(invocation, ARG_event);
    struct sequence sequence = {cl, cl_actual(invocation, ARG_command_queue),
                                (cl_uint)*invocation_arg(invocation, ARG_num_events_in_wait_list),
                                cl_actual(invocation, ARG_event_wait_list), NULL};
    cl_int error = CL_SUCCESS;
    for (const struct cl_copy *copy = plan->copies; !error && copy < end; copy++) {
        if (copy->before)
            error = sequence_copy(&sequence, copy->parent, copy->parent_offset, copy->stand_in,
                                  copy->offset, copy->size);
    }
    if (!error)
        error = sequence_command(&sequence, invocation);
    for (const struct cl_copy *copy = plan->copies; !error && copy < end; copy++) {
        if (copy->after)
            error = sequence_copy(&sequence, copy->stand_in, copy->offset, copy->parent,
                                  copy->parent_offset, copy->size);
    }
    if (!error && cl_call_blocks(invocation->call))
        error = DRIVER(cl, clWaitForEvents)(1, &sequence.last);
    invocation->error = error;
    cl_pass(invocation, ARG_event, wanted);
    if (wanted && !error)
        *wanted = sequence.last;
    else
        sequence_advance(&sequence, NULL);
}
