/* The calls that make buffers and images, and the end of any storage. */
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

/* The host may write such memory while a command does, and the trace cannot tell them apart. */
static void share_direct_memory(struct call_lowering *lowering)
{
    struct cl_accesses accesses = cl_model_accesses(lowering_cl_model(lowering), lowering->call);
    for (size_t i = 0; i < accesses.count; i++) {
        const struct cl_memory *root = accesses.items[i].memory->root;
        if (cl_memory_is_direct(root))
            lower_share_host(lowering, lowering_host(lowering->state, root->object.created.number));
    }
}

void lower_cl_storage_call(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    if (lowering->state->cl->has_direct_memory && call->function->flags & FUNCTION_WORK)
        share_direct_memory(lowering);
    if (cl_call_takes_host_memory(call))
        lower_creation(lowering);
    else if (call_id(call) == FN_clEnqueueFillImage ||
             (call->function->flags & FUNCTION_EXPANDED && call_has(call, ARG_fill_color)))
        pass_fill_color(lowering);
    lower_cl_allocation_call(lowering);
    lower_cl_pointer_call(lowering);
}

void lower_cl_storage_return(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    lower_cl_pointer_return(lowering);
    lower_cl_begin_readbacks(lowering);
    /* The recorder reads direct memory just when the host has waited for its commands. */
    for (size_t i = 0; lowering->state->cl->has_direct_memory && i < call->payload_count; i++) {
        const struct payload *payload = &call->payloads[i];
        if (payload->role == PAYLOAD_READBACK)
            lower_reconcile_host(lowering, payload->origin, payload_range(payload));
    }
    lower_cl_allocation_return(lowering);
    if (call->error && cl_call_takes_host_memory(call))
        lower_close_host(lowering, call->number);
}

void lower_cl_ended_storage(struct call_lowering *lowering)
{
    const struct cl_areas *mappings = &lowering->state->cl->mappings;
    struct cl_ended ended = cl_model_ended(lowering_cl_model(lowering));
    for (size_t i = 0; i < ended.count; i++) {
        lower_close_host(lowering, ended.items[i]);
        lower_cl_end_allocation(lowering, ended.items[i]);
        for (struct cl_area *mapping; (mapping = cl_area_on_root(mappings, ended.items[i]));)
            lower_cl_end_mapping(lowering, mapping);
    }
}
