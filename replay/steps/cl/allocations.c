/* The calls that make and free SVM and USM. USM stays what it is on a driver that has it, and is
 * otherwise the nearest that the driver has: see enum address_support. */
#include "model/cl/state.h"
#include "replay/steps/cl/state.h"

enum address_support lower_cl_support(struct call_lowering *lowering)
{
    return lowering->state->taker->address_support(lowering);
}

uint64_t lower_cl_own_queue(struct call_lowering *lowering, struct cl_allocation *allocation)
{
    if (!allocation->queue) {
        allocation->queue = lower_invent_name(lowering);
        LOWER_CALL(clCreateCommandQueue, .made = allocation->queue,
                   .args = {OBJECT(cl_context, allocation->context), OBJECT(cl_device, 1), WORD(0),
                            STATUS});
    }
    return allocation->queue;
}

static void release_own_queue(struct call_lowering *lowering, struct cl_allocation *allocation)
{
    if (allocation->queue)
        LOWER_CALL(clReleaseCommandQueue, .args = {OBJECT(cl_queue, allocation->queue)});
    allocation->queue = 0;
}

static enum address_support form_of(struct call_lowering *lowering, enum cl_allocation_type type)
{
    const struct cl_allocation_traits *traits = &cl_allocation_traits[type];
    enum address_support in_svm =
        traits->host_access == CL_HOST_IS_DIRECT ? ADDRESSES_FINE_SVM : ADDRESSES_COARSE_SVM;
    enum address_support support = traits->is_usm ? lower_cl_support(lowering) : in_svm;
    return support == ADDRESSES_FINE_SVM ? in_svm : support;
}

/* Programs chain many launches on USM without a wait, so the recorder sees values halfway. Written
 * again, those would spoil each word that later launches have put back. */
static struct host_region *open_allocation(struct call_lowering *lowering, enum host_place place,
                                           enum address_support form)
{
    const struct call *call = lowering->call;
    bool is_usm = cl_allocation_traits[cl_call_allocates(call)].is_usm;
    return lower_open_host(lowering,
                           (struct host_region){.place = place,
                                                .region = region_linear(call_arg(call, ARG_size)),
                                                .address = place == HOST_PROGRAM ? call->result : 0,
                                                .allocation = form,
                                                .trusts_device = is_usm,
                                                .is_storage = true,
                                                .is_writable = true});
}

/* The properties of USM are hints. A buffer is made at the return, which tells its address. */
static void lower_allocation(struct call_lowering *lowering, enum cl_allocation_type type)
{
    enum address_support form = form_of(lowering, type);
    lowering->state->cl->has_direct_memory |=
        cl_allocation_traits[type].host_access == CL_HOST_IS_DIRECT;
    if (form == ADDRESSES_BUFFERS) {
        lowering->has_own = false;
        return;
    }
    lower_pass(lowering, ARG_properties, argument_word(0));
    if (form != ADDRESSES_USM && cl_allocation_traits[type].is_usm) {
        lower_as(lowering, FN_clSVMAlloc);
        lower_pass(lowering, ARG_flags,
                   argument_word(CL_MEM_READ_WRITE |
                                 (form == ADDRESSES_FINE_SVM ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0)));
    }
    lowering->own.maps = open_allocation(lowering, HOST_MAPPED, form);
}

/* A queue of its own keeps the wait away from the program's commands. */
static void fill(struct call_lowering *lowering, struct host_region *host,
                 struct cl_allocation *allocation)
{
    struct argument queue = OBJECT(cl_queue, lower_cl_own_queue(lowering, allocation));
    struct argument size = WORD(region_size(&host->region));
    struct lowered_call call = {
        &functions[host->allocation == ADDRESSES_USM ? FN_clEnqueueMemFillINTEL
                                                     : FN_clEnqueueSVMMemFill],
        .may_fail = true, .args = {queue, argument_host(host, 0), argument_fill(1), WORD(1), size}};
    if (allocation->buffer)
        LOWER_CALL(clEnqueueFillBuffer, .args = {queue, OBJECT(cl_mem, allocation->buffer),
                                                 argument_fill(1), WORD(1), WORD(0), size});
    else
        lower_step(lowering, (struct lowered_step){STEP_CALL, .call = &call});
    LOWER_CALL(clFinish, .args = {queue});
    release_own_queue(lowering, allocation);
}

static void finish_allocation(struct call_lowering *lowering, enum cl_allocation_type type)
{
    const struct call *call = lowering->call;
    enum address_support form = form_of(lowering, type);
    struct cl_allocation allocation = {call_arg(call, ARG_context),
                                       .needs_map = cl_allocation_traits[type].is_usm &&
                                                    form <= ADDRESSES_COARSE_SVM};
    struct host_region *host = lowering->has_own ? lowering->own.maps : NULL;
    if (host) {
        host->address = call->result;
        lower_memory_step(lowering, STEP_MAPPED, host, NULL, (struct range){0});
    } else if (form == ADDRESSES_BUFFERS && !lowering->is_left_out) {
        host = open_allocation(lowering, HOST_PROGRAM, form);
        allocation.buffer = lower_invent_name(lowering);
        LOWER_CALL(clCreateBuffer, .made = allocation.buffer,
                   .args = {OBJECT(cl_context, allocation.context), WORD(CL_MEM_USE_HOST_PTR),
                            WORD(region_size(&host->region)), argument_host(host, 0), STATUS});
    }
    if (host && lower_wants_fill(lowering, OBJECT_cl_mem, 0))
        fill(lowering, host, &allocation);
    if (host && allocation.needs_map)
        free(map_put(&lowering->state->cl->allocations, call->number,
                     memory_copy(&allocation, sizeof allocation)));
}

/* NULL unless an allocation starts at the address. */
static const struct cl_memory *allocation_at(const struct call_lowering *lowering, uint64_t address)
{
    const struct cl_memory *memory = cl_model_svm(lowering_cl_model(lowering), address);
    return memory && memory->host_address == address ? memory : NULL;
}

static struct host_region *host_of(const struct call_lowering *lowering,
                                   const struct cl_memory *memory)
{
    return memory ? lowering_host(lowering->state, memory->object.created.number) : NULL;
}

/* In rusticl 22.3, a clFinish that directly follows a clFlush does not wait. */
static void finish_queue(struct call_lowering *lowering, uint64_t name)
{
    if (lower_cl_support(lowering) == ADDRESSES_BUFFERS)
        LOWER_CALL(clEnqueueMarkerWithWaitList, .args = {OBJECT(cl_queue, name)});
    LOWER_CALL(clFinish, .args = {OBJECT(cl_queue, name)});
}

/* Returns false if some of its commands cannot be waited for. */
static bool await_commands(struct call_lowering *lowering, const struct cl_memory *memory)
{
    bool is_idle = true;
    ARRAY_FOREACH (stamp, &memory->storage->history.frontier) {
        uint64_t name = stamp->queue->queue_handle;
        const struct cl_queue *queue = cl_model_queue(lowering_cl_model(lowering), name);
        if (cl_stamp_is_known(*stamp))
            continue;
        if (queue && queue->object.references && !cl_queue_is_held(queue))
            finish_queue(lowering, name);
        else
            is_idle = false;
    }
    return is_idle;
}

static void lower_free(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const struct cl_memory *memory = allocation_at(lowering, call_arg(call, ARG_svm_pointer));
    struct host_region *host = host_of(lowering, memory);
    bool may_be_in_use =
        host && call->function->flags & FUNCTION_BLOCKS && !await_commands(lowering, memory);
    if (host && host->allocation != ADDRESSES_USM)
        lower_as(lowering, FN_clSVMFree);
    lower_pass(lowering, ARG_svm_pointer, argument_host(host, 0));
    /* A buffer goes when the model has seen its allocation end. */
    lowering->has_own = host && host->allocation != ADDRESSES_BUFFERS &&
                        (host->allocation == ADDRESSES_USM || !may_be_in_use);
}

/* A callback frees the memory by calls that the trace holds, so only the command's event is left.
 */
static void lower_enqueued_free(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    struct elements addresses = call_elements(call, ARG_svm_pointers);
    struct argument *pointers = arena_alloc(lowering->arena, addresses.count * sizeof *pointers);
    size_t count = 0;
    for (size_t i = 0; i < addresses.count && !call_arg(call, ARG_pfn_free_func); i++) {
        pointers[count] =
            argument_host(host_of(lowering, allocation_at(lowering, elements_at(addresses, i))), 0);
        count += pointers[count].host && pointers[count].host->allocation != ADDRESSES_BUFFERS;
    }
    lower_pass(lowering, ARG_num_svm_pointers, argument_word(count));
    lower_pass(lowering, ARG_svm_pointers, argument_pointers(lowering, pointers, count));
    if (!count)
        lower_as(lowering, FN_clEnqueueMarkerWithWaitList);
}

void lower_cl_allocation_call(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    enum cl_allocation_type type = cl_call_allocates(call);
    if (type)
        lower_allocation(lowering, type);
    else if (cl_call_frees_allocation(call))
        lower_free(lowering);
    else if (call_id(call) == FN_clEnqueueSVMFree)
        lower_enqueued_free(lowering);
}

void lower_cl_allocation_return(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    enum cl_allocation_type type = cl_call_allocates(call);
    if (type && call->error)
        lower_close_host(lowering, call->number);
    else if (type)
        finish_allocation(lowering, type);
}

void lower_cl_end_allocation(struct call_lowering *lowering, uint64_t origin)
{
    struct cl_allocation *allocation = map_remove(&lowering->state->cl->allocations, origin);
    if (!allocation)
        return;
    release_own_queue(lowering, allocation);
    if (allocation->buffer)
        LOWER_CALL(clReleaseMemObject, .args = {OBJECT(cl_mem, allocation->buffer)});
    free(allocation);
}
