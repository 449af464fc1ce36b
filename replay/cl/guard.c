/* Guards the buffers that a kernel takes: see replay/guard.h. */
#include "replay/guard.h"

#include "replay/cl/replay.h"

struct cl_guard {
    struct cl_guard *next;
    struct guarded *guarded;
    cl_uint argument;
    cl_mem own;    /* what the program passed */
    cl_mem root;   /* what holds its bytes, */
    size_t offset; /* and where */
    cl_mem padded;
    cl_mem inner;
};

static cl_int pass_argument(const struct cl_replay *cl, struct invocation *invocation,
                            cl_uint argument, cl_mem memory)
{
    return DRIVER(cl, clSetKernelArg)(cl_actual(invocation, ARG_kernel), argument, sizeof(cl_mem),
                                      &memory);
}

static cl_int install_guard(const struct cl_replay *cl, struct invocation *invocation,
                            struct cl_guard *guard)
{
    cl_command_queue queue = cl_actual(invocation, ARG_command_queue);
    cl_buffer_region middle = {PAD_SIZE, guard->guarded->size};
    cl_int error = CL_SUCCESS;
    guard->padded = guard->guarded->kept[0];
    guard->inner = guard->guarded->kept[1];
    if (!guard->padded)
        guard->padded =
            DRIVER(cl, clCreateBuffer)(cl_context_of(cl, guard->root), CL_MEM_READ_WRITE,
                                       middle.size + 2 * middle.origin, NULL, &error);
    if (!guard->inner && !error)
        guard->inner = DRIVER(cl, clCreateSubBuffer)(guard->padded, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                                     &middle, &error);
    for (size_t pad = 0; pad < 2 && !error && !guard->guarded->are_pads_intact; pad++)
        error = DRIVER(cl, clEnqueueWriteBuffer)(queue, guard->padded, CL_TRUE,
                                                 pad * (PAD_SIZE + middle.size), PAD_SIZE,
                                                 guard->guarded->pads[pad], 0, NULL, NULL);
    if (!error)
        error = DRIVER(cl, clEnqueueCopyBuffer)(queue, guard->root, guard->padded, guard->offset,
                                                PAD_SIZE, middle.size, 0, NULL, NULL);
    return error ? error : pass_argument(cl, invocation, guard->argument, guard->inner);
}

static void release(const struct cl_replay *cl, const struct cl_guard *guard)
{
    if (guard->guarded->is_kept) {
        guard->guarded->kept[0] = guard->padded;
        guard->guarded->kept[1] = guard->inner;
        return;
    }
    if (guard->inner)
        DRIVER(cl, clReleaseMemObject)(guard->inner);
    if (guard->padded)
        DRIVER(cl, clReleaseMemObject)(guard->padded);
}

/* False if the driver cannot copy the buffer. */
static bool add_guard(struct cl_replay *cl, struct invocation *invocation,
                      const struct access *access)
{
    const struct cl_memory *memory = access->cl->memory;
    const struct cl_kernel *kernel =
        cl_model_kernel(cl->model, call_arg(invocation->call, ARG_kernel));
    struct cl_plan *plan = cl_plan(invocation);
    struct cl_guard guard = {
        .next = plan->guards,
        .guarded = guard_create(invocation, access, memory->size, "kernel", kernel->routine->name),
        .argument = access->cl->argument,
        .own = cl_actual_memory(cl, memory),
        .root = cl_actual_memory(cl, memory->root),
        .offset = memory->offset,
    };
    if (!guard.own || !guard.root || install_guard(cl, invocation, &guard) != CL_SUCCESS) {
        release(cl, &guard);
        return false;
    }
    plan->guards = arena_copy(&invocation->arena, &guard, sizeof guard);
    return true;
}

/* After a drain, only a user event can leave a wait open. */
static bool has_open_wait(const struct cl_replay *cl, struct invocation *invocation)
{
    const cl_event *events = cl_actual(invocation, ARG_event_wait_list);
    for (size_t i = 0; events && i < *invocation_arg(invocation, ARG_num_events_in_wait_list);
         i++) {
        cl_int status = CL_QUEUED;
        DRIVER(cl, clGetEventInfo)
        (events[i], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
        if (status != CL_COMPLETE)
            return true;
    }
    return false;
}

void cl_guards_prepare(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    const struct cl_queue *queue = cl_model_queue(cl->model, call_arg(call, ARG_command_queue));
    if (!queue || !call_has(call, ARG_event_wait_list) ||
        !cl_model_kernel(cl->model, call_arg(call, ARG_kernel)) || invocation->skip)
        return;
    cl_drain(cl);
    if (cl_queue_is_held(queue) || has_open_wait(cl, invocation)) {
        guard_mention_gap(cl->replay, "a kernel that waits for a user event");
        return;
    }
    access_array accesses = {0};
    accesses_collect(&accesses, replay_model(cl->replay), NULL, call);
    ARRAY_FOREACH (access, &accesses) {
        if (access->cl->memory->kind > CL_KIND_SUB_BUFFER || access->binding < 0)
            continue;
        if (guard_is_aliased(&accesses, access))
            guard_mention_gap(cl->replay, "a buffer that a kernel takes twice");
        else if (!add_guard(cl, invocation, access))
            guard_mention_gap(cl->replay, "a buffer that the driver cannot copy");
    }
    ARRAY_FREE(&accesses);
    DRIVER(cl, clFinish)(cl_actual(invocation, ARG_command_queue));
}

void cl_guards_finish(struct cl_replay *cl, struct invocation *invocation)
{
    const struct cl_plan *plan = invocation->state;
    if (!plan || !plan->guards)
        return;
    cl_command_queue queue = cl_actual(invocation, ARG_command_queue);
    DRIVER(cl, clFinish)(queue);
    for (const struct cl_guard *guard = plan->guards; guard; guard = guard->next) {
        struct guarded *guarded = guard->guarded;
        for (size_t pad = 0; pad < 2; pad++)
            DRIVER(cl, clEnqueueReadBuffer)
        (queue, guard->padded, CL_FALSE, pad * (PAD_SIZE + guarded->size), PAD_SIZE,
         guarded->pads[pad], 0, NULL, NULL);
        DRIVER(cl, clEnqueueCopyBuffer)
        (queue, guard->padded, guard->root, PAD_SIZE, guard->offset, guarded->size, 0, NULL, NULL);
    }
    DRIVER(cl, clFinish)(queue);
    for (const struct cl_guard *guard = plan->guards; guard; guard = guard->next) {
        guard_check(invocation, guard->guarded);
        pass_argument(cl, invocation, guard->argument, guard->own);
        release(cl, guard);
    }
}
