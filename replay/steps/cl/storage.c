/* The calls that make and free buffers, images and SVM. */
#include "replay/steps/cl/state.h"

enum {
    STANDARD_MEM_FLAGS = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY |
                         CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR |
                         CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS |
                         CL_MEM_KERNEL_READ_AND_WRITE
};

/* NULL unless the call has one. */
static cl_image_desc *pass_description(struct call_lowering *lowering)
{
    const struct argument *recorded = lowered_argument(&lowering->own, ARG_image_desc);
    if (!recorded || recorded->kind != ARGUMENT_ELEMENTS)
        return NULL;
    cl_image_desc *description = arena_copy(lowering->arena, recorded->data, sizeof *description);
    lower_pass(lowering, ARG_image_desc, (struct argument){ARGUMENT_IMAGE, .data = description});
    return description;
}

/* Contents given at creation need no queue, and so order nothing. */
static void pass_packed(struct call_lowering *lowering, cl_image_desc *description,
                        struct argument contents)
{
    if (description)
        description->image_row_pitch = description->image_slice_pitch = 0;
    lower_pass(lowering, ARG_image_row_pitch, argument_word(0));
    lower_pass(lowering, ARG_image_slice_pitch, argument_word(0));
    lower_pass(lowering, ARG_flags,
               argument_word(lowered_word(&lowering->own, ARG_flags) | CL_MEM_COPY_HOST_PTR));
    lower_pass(lowering, ARG_host_ptr, contents);
}

static void pass_host_memory(struct call_lowering *lowering, struct region region)
{
    uint64_t address = call_arg(lowering->call, ARG_host_ptr);
    bool is_svm = cl_model_svm(lowering_cl_model(lowering), address);
    struct payload *contents =
        is_svm ? NULL : lower_find_upload(lowering, ARG_host_ptr, region_size(&region));
    if (!lowering->has_own)
        return;
    struct host_region *host = lower_cl_open_at(
        lowering,
        (struct host_region){
            .region = region, .address = address, .is_storage = true, .is_writable = true});
    if (contents)
        lower_memory_step(lowering, STEP_WRITE, host, contents, range_at(0, contents->size));
    lower_pass(lowering, ARG_host_ptr, argument_host(host, 0));
}

static void lower_creation(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    uint64_t flags = call_arg(call, ARG_flags) & STANDARD_MEM_FLAGS;
    /* The core defines no property of memory objects, so the older functions do as well. */
    if (elements_at(call_elements(call, ARG_properties), 0))
        lower_refuse(lowering,
                     "the object's properties belong to an extension that cannot be recorded");
    else if (call_has(call, ARG_properties))
        lower_as(lowering, call_has(call, ARG_size) ? FN_clCreateBuffer : FN_clCreateImage);
    lower_pass(lowering, ARG_flags, argument_word(flags));
    cl_image_desc *description = pass_description(lowering);
    struct region region;
    if ((description && description->buffer) ||
        !cl_model_host_region(lowering_cl_model(lowering), call, &region))
        return;
    struct region packed = region_linear(region_size(&region));
    if (flags & CL_MEM_USE_HOST_PTR)
        pass_host_memory(lowering, region);
    else if (flags & CL_MEM_COPY_HOST_PTR)
        pass_packed(lowering, description, argument_upload(lowering, ARG_host_ptr, packed));
    else if (lower_wants_fill(lowering, OBJECT_cl_mem, 0))
        pass_packed(lowering, description, argument_fill(packed.row_size));
}

static void pass_fill_color(struct call_lowering *lowering)
{
    struct elements recorded = call_elements(lowering->call, ARG_fill_color);
    unsigned char color[sizeof(cl_float4)] = {0};
    if (!recorded.count || recorded.count > sizeof color)
        return;
    memcpy(color, recorded.data, recorded.count);
    lower_pass(lowering, ARG_fill_color, argument_array(lowering, TYPE_VOID, color, sizeof color));
}

static void lower_svm_allocation(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    lowering->own.maps = lower_open_host(
        lowering, (struct host_region){.place = HOST_MAPPED,
                                       .region = region_linear(call_arg(call, ARG_size)),
                                       .is_storage = true,
                                       .is_writable = true});
    lowering->state->cl->has_fine_grained_svm |=
        (call_arg(call, ARG_flags) & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0;
}

static void pass_svm(struct call_lowering *lowering, enum arg_key key)
{
    const struct call *call = lowering->call;
    lower_pass(lowering, key,
               lower_cl_svm_pointer(lowering, call_arg(call, key), call_arg(call, ARG_size)));
}

static void pass_migrated_svm(struct call_lowering *lowering)
{
    const struct argument *recorded = lowered_argument(&lowering->own, ARG_svm_pointers);
    struct elements sizes = call_elements(lowering->call, ARG_sizes);
    if (recorded->kind != ARGUMENT_ELEMENTS)
        return;
    struct argument *pointers = arena_alloc(lowering->arena, recorded->count * sizeof *pointers);
    for (size_t i = 0; i < recorded->count; i++)
        pointers[i] = lower_cl_svm_pointer(lowering, elements_at(argument_elements(recorded), i),
                                           elements_at(sizes, i));
    lower_pass(lowering, ARG_svm_pointers, argument_pointers(lowering, pointers, recorded->count));
}

/* NULL unless an allocation starts at the address. */
static struct host_region *svm_at(const struct call_lowering *lowering, uint64_t address)
{
    const struct cl_memory *svm = cl_model_svm(lowering_cl_model(lowering), address);
    return svm && svm->host_address == address
               ? lowering_host(lowering->state, svm->object.created.number)
               : NULL;
}

static void lower_svm_free(struct call_lowering *lowering)
{
    struct host_region *host = svm_at(lowering, call_arg(lowering->call, ARG_svm_pointer));
    lower_pass(lowering, ARG_svm_pointer, argument_host(host, 0));
    lowering->has_own = host != NULL;
}

/* A callback frees the memory by calls that the trace holds, so only the command's event is left.
 */
static void lower_enqueued_svm_free(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    struct elements addresses = call_elements(call, ARG_svm_pointers);
    struct argument *pointers = arena_alloc(lowering->arena, addresses.count * sizeof *pointers);
    size_t count = 0;
    for (size_t i = 0; i < addresses.count && !call_arg(call, ARG_pfn_free_func); i++) {
        pointers[count] = argument_host(svm_at(lowering, elements_at(addresses, i)), 0);
        count += pointers[count].host != NULL;
    }
    lower_pass(lowering, ARG_num_svm_pointers, argument_word(count));
    lower_pass(lowering, ARG_svm_pointers, argument_pointers(lowering, pointers, count));
    if (!count)
        lower_as(lowering, FN_clEnqueueMarkerWithWaitList);
}

/* The host may write fine-grained SVM while a command does, and the trace cannot tell them apart.
 */
static void share_fine_grained(struct call_lowering *lowering)
{
    struct cl_accesses accesses = cl_model_accesses(lowering_cl_model(lowering), lowering->call);
    for (size_t i = 0; i < accesses.count; i++) {
        const struct cl_memory *root = accesses.items[i].memory->root;
        if (root->flags & CL_MEM_SVM_FINE_GRAIN_BUFFER)
            lower_share_host(lowering, lowering_host(lowering->state, root->object.created.number));
    }
}

void lower_cl_storage_call(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    if (lowering->state->cl->has_fine_grained_svm && call->function->flags & FUNCTION_WORK)
        share_fine_grained(lowering);
    if (cl_call_takes_host_memory(call))
        lower_creation(lowering);
    switch (call_id(call)) {
    case FN_clEnqueueFillImage:
        pass_fill_color(lowering);
        break;
    case FN_clSVMAlloc:
        lower_svm_allocation(lowering);
        break;
    case FN_clSetKernelArgSVMPointer:
        pass_svm(lowering, ARG_arg_value);
        break;
    case FN_clEnqueueSVMMemFill:
    case FN_clEnqueueSVMMap:
    case FN_clEnqueueSVMUnmap:
        pass_svm(lowering, ARG_svm_ptr);
        break;
    case FN_clEnqueueSVMMigrateMem:
        pass_migrated_svm(lowering);
        break;
    case FN_clSVMFree:
        lower_svm_free(lowering);
        break;
    case FN_clEnqueueSVMFree:
        lower_enqueued_svm_free(lowering);
        break;
    default:
        break;
    }
}

/* A queue of its own keeps the wait away from the program's commands. */
static void fill_svm(struct call_lowering *lowering, struct host_region *host)
{
    uint64_t queue = lower_invent_name(lowering);
    LOWER_CALL(clCreateCommandQueue, .made = queue,
               .args = {OBJECT(cl_context, call_arg(lowering->call, ARG_context)),
                        OBJECT(cl_device, 1), WORD(0), STATUS});
    LOWER_CALL(clEnqueueSVMMemFill, .may_fail = true,
               .args = {OBJECT(cl_queue, queue), argument_host(host, 0), argument_fill(1), WORD(1),
                        WORD(region_size(&host->region))});
    LOWER_CALL(clFinish, .args = {OBJECT(cl_queue, queue)});
    LOWER_CALL(clReleaseCommandQueue, .args = {OBJECT(cl_queue, queue)});
}

static void finish_svm_allocation(struct call_lowering *lowering)
{
    struct host_region *host = lowering->own.maps;
    host->address = lowering->call->result;
    lower_memory_step(lowering, STEP_MAPPED, host, NULL, (struct range){0});
    if (lower_wants_fill(lowering, OBJECT_cl_mem, 0))
        fill_svm(lowering, host);
}

void lower_cl_storage_return(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    bool allocates = call_id(call) == FN_clSVMAlloc;
    /* The recorder reads fine-grained SVM just when the host has waited for its commands. */
    for (size_t i = 0; lowering->state->cl->has_fine_grained_svm && i < call->payload_count; i++) {
        const struct payload *payload = &call->payloads[i];
        if (payload->role == PAYLOAD_READBACK)
            lower_reconcile_host(lowering, payload->origin, payload_range(payload));
    }
    if (allocates && lowering->has_own && !call->error)
        finish_svm_allocation(lowering);
    else if (call->error && (allocates || cl_call_takes_host_memory(call)))
        lower_close_host(lowering, call->number);
}

void lower_cl_ended_storage(struct call_lowering *lowering)
{
    const struct cl_areas *mappings = &lowering->state->cl->mappings;
    struct cl_ended ended = cl_model_ended(lowering_cl_model(lowering));
    for (size_t i = 0; i < ended.count; i++) {
        lower_close_host(lowering, ended.items[i]);
        for (struct cl_area *mapping; (mapping = cl_area_on_root(mappings, ended.items[i]));)
            lower_cl_end_mapping(lowering, mapping);
    }
}
