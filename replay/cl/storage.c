#include <inttypes.h>

#include "replay/cl/replay.h"

static bool fits_device(struct cl_replay *cl, uint64_t size)
{
    uint64_t limit = cl_driver_value(&cl->driver, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    if (size > limit)
        replay_fail(cl->replay,
                    "the call needs %" PRIu64
                    " bytes, and CL_DEVICE_MAX_MEM_ALLOC_SIZE on %s is %" PRIu64,
                    size, cl->driver.name, limit);
    return size <= limit;
}

/* The driver's copy of the call's cl_image_desc, or NULL. */
static cl_image_desc *image_description(struct invocation *invocation)
{
    return call_has(invocation->call, ARG_image_desc) ? cl_actual(invocation, ARG_image_desc)
                                                      : NULL;
}

static void pass_packed(struct invocation *invocation, const void *contents)
{
    cl_image_desc *description = image_description(invocation);
    if (description)
        description->image_row_pitch = description->image_slice_pitch = 0;
    if (call_has(invocation->call, ARG_image_row_pitch))
        *invocation_arg(invocation, ARG_image_row_pitch) = 0;
    if (call_has(invocation->call, ARG_image_slice_pitch))
        *invocation_arg(invocation, ARG_image_slice_pitch) = 0;
    *invocation_arg(invocation, ARG_flags) |= CL_MEM_COPY_HOST_PTR;
    cl_pass(invocation, ARG_host_ptr, contents);
}

/* Contents given at creation need no queue, and so order nothing. */
static void pass_fill(struct cl_replay *cl, struct invocation *invocation, uint64_t size)
{
    void *contents = invocation_alloc(invocation, size);
    uint8_t fill = replay_fill(cl->replay);
    if (contents && fill)
        memset(contents, fill, size);
    pass_packed(invocation, contents);
}

static void pass_host_memory(struct cl_replay *cl, struct invocation *invocation,
                             struct region region)
{
    const struct call *call = invocation->call;
    uint64_t address = call_arg(call, ARG_host_ptr);
    void *base = cl_host_pointer(cl, address, region_extent(&region));
    cl_pass(invocation, ARG_host_ptr, base);
    if (!base || cl_model_svm(cl->model, address))
        return;
    const void *contents = invocation_upload(invocation, ARG_host_ptr, region_size(&region));
    if (contents)
        region_scatter(&region, base, 0, region_size(&region), contents);
    cl_open_host_region(cl, call, base, region)->writable = true;
}

/* False if the image takes its storage from another object. */
static bool prepare_image_parent(struct cl_replay *cl, struct invocation *invocation)
{
    cl_image_desc *description = image_description(invocation);
    if (!description || !description->buffer)
        return true;
    const struct cl_handle *parent =
        cl_handle(cl, OBJECT_cl_mem, word_from_pointer(description->buffer));
    description->buffer = parent ? word_to_pointer(parent->actual) : NULL;
    return false;
}

/* The core defines no property of memory objects, so the older functions do as well. */
static void drop_properties(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    if (elements_at(call_elements(call, ARG_properties), 0))
        replay_fail(cl->replay,
                    "the object's properties belong to an extension that cannot be recorded");
    invocation->args[1] = invocation->args[0];
    cl_substitute(invocation, call_has(call, ARG_size) ? FN_clCreateBuffer : FN_clCreateImage,
                  invocation->args + 1);
}

static void prepare_creation(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    uint64_t flags = *invocation_arg(invocation, ARG_flags) &= CL_STANDARD_MEM_FLAGS;
    struct region region;
    if (prepare_image_parent(cl, invocation) && cl_model_host_region(cl->model, call, &region) &&
        fits_device(cl, region_size(&region))) {
        if (flags & CL_MEM_USE_HOST_PTR)
            pass_host_memory(cl, invocation, region);
        else if (flags & CL_MEM_COPY_HOST_PTR)
            pass_packed(invocation,
                        invocation_upload(invocation, ARG_host_ptr, region_size(&region)));
        else
            pass_fill(cl, invocation, region_size(&region));
    }
    if (call_has(call, ARG_properties))
        drop_properties(cl, invocation);
}

static void prepare_svm_allocation(struct cl_replay *cl, const struct call *call)
{
    uint64_t offered = cl_driver_value(&cl->driver, CL_DEVICE_SVM_CAPABILITIES);
    uint64_t flags = call_arg(call, ARG_flags);
    const char *lacking = NULL;
    if (!(offered & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER))
        lacking = "shared virtual memory";
    else if (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER && !(offered & CL_DEVICE_SVM_FINE_GRAIN_BUFFER))
        lacking = "fine-grained SVM";
    else if (flags & CL_MEM_SVM_ATOMICS && !(offered & CL_DEVICE_SVM_ATOMICS))
        lacking = "SVM atomics";
    if (lacking)
        replay_fail(cl->replay, "the call needs %s, which %s lacks", lacking, cl->driver.name);
    else
        fits_device(cl, call_arg(call, ARG_size));
}

static void translate_svm(struct cl_replay *cl, struct invocation *invocation, enum arg_key key)
{
    uint64_t address = call_arg(invocation->call, key);
    if (address)
        cl_pass(invocation, key, cl_svm_pointer(cl, address, call_arg(invocation->call, ARG_size)));
}

static void translate_svm_list(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    void **pointers = cl_actual(invocation, ARG_svm_pointers);
    for (size_t i = 0; pointers && i < call_arg(call, ARG_num_svm_pointers); i++) {
        if (pointers[i])
            pointers[i] = cl_svm_pointer(cl, word_from_pointer(pointers[i]),
                                         elements_at(call_elements(call, ARG_sizes), i));
    }
}

/* The model has forgotten what a call frees by now, and tells only which calls had made it. */
static void pass_freed_svm(struct cl_replay *cl, struct invocation *invocation)
{
    struct cl_ended ended = cl_model_ended(cl->model);
    void **pointers = arena_alloc(&invocation->arena, (ended.count + 1) * sizeof *pointers);
    size_t count = 0;
    for (size_t i = 0; i < ended.count; i++)
        count += (pointers[count] = map_get(&cl->svm, ended.items[i])) != NULL;
    if (call_id(invocation->call) == FN_clSVMFree) {
        cl_pass(invocation, ARG_svm_pointer, pointers[0]);
        invocation->skip = !count;
    } else if (count) {
        *invocation_arg(invocation, ARG_num_svm_pointers) = count;
        cl_pass(invocation, ARG_svm_pointers, pointers);
    } else {
        /* Its callback frees the memory, by calls that the trace holds. */
        uint64_t *rest = invocation_arg(invocation, ARG_user_data);
        *rest = *invocation_arg(invocation, ARG_command_queue);
        cl_substitute(invocation, FN_clEnqueueMarkerWithWaitList, rest);
    }
}

static void prepare_fill_color(struct invocation *invocation)
{
    struct elements recorded = call_elements(invocation->call, ARG_fill_color);
    void *color = arena_alloc(&invocation->arena, sizeof(cl_float4));
    if (recorded.count && recorded.count <= sizeof(cl_float4))
        cl_pass(invocation, ARG_fill_color, memcpy(color, recorded.data, recorded.count));
}

static void share_fine_grained(struct cl_replay *cl, const struct call *call)
{
    struct cl_accesses accesses = cl_model_accesses(cl->model, call);
    for (size_t i = 0; i < accesses.count; i++) {
        uint64_t origin = cl_fine_grained_origin(&accesses.items[i]);
        struct host_region *host = origin ? replay_host_region(cl->replay, origin) : NULL;
        if (host)
            host_region_share(host);
    }
}

/* The recorder reads fine-grained SVM just when the host has waited for its commands. */
static void reconcile_fine_grained(struct invocation *invocation)
{
    PAYLOAD_FOREACH (payload, invocation->call) {
        if (payload->role == PAYLOAD_READBACK)
            replay_reconcile_host_region(invocation, payload->origin,
                                         range_at(payload->offset, payload->size));
    }
}

void cl_storage_prepare(struct cl_replay *cl, struct invocation *invocation)
{
    if (cl->svm.count && invocation->call->function->flags & FUNCTION_WORK)
        share_fine_grained(cl, invocation->call);
    if (cl_call_takes_host_memory(invocation->call))
        prepare_creation(cl, invocation);
    switch (call_id(invocation->call)) {
    case FN_clEnqueueFillImage:
        prepare_fill_color(invocation);
        break;
    case FN_clSVMAlloc:
        prepare_svm_allocation(cl, invocation->call);
        break;
    case FN_clSetKernelArgSVMPointer:
        translate_svm(cl, invocation, ARG_arg_value);
        break;
    case FN_clEnqueueSVMMemFill:
    case FN_clEnqueueSVMMap:
    case FN_clEnqueueSVMUnmap:
        translate_svm(cl, invocation, ARG_svm_ptr);
        break;
    case FN_clEnqueueSVMMigrateMem:
        translate_svm_list(cl, invocation);
        break;
    case FN_clSVMFree:
    case FN_clEnqueueSVMFree:
        pass_freed_svm(cl, invocation);
        break;
    default:
        break;
    }
}

/* A queue of its own keeps the wait away from the program's commands. */
static void fill_svm(struct cl_replay *cl, cl_context context, void *base, size_t size)
{
    cl_command_queue queue = DRIVER(cl, clCreateCommandQueue)(context, cl->driver.device, 0, NULL);
    if (!queue)
        return;
    DRIVER(cl, clEnqueueSVMMemFill)
    (queue, base, &(uint8_t){replay_fill(cl->replay)}, 1, size, 0, NULL, NULL);
    DRIVER(cl, clFinish)(queue);
    DRIVER(cl, clReleaseCommandQueue)(queue);
}

static void finish_svm_allocation(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    void *base = word_to_pointer(invocation->result);
    uint64_t size = call_arg(call, ARG_size);
    fill_svm(cl, cl_actual(invocation, ARG_context), base, size);
    map_put(&cl->svm, call->number, base);
    cl_open_host_region(cl, call, base, region_linear(size))->writable = true;
}

void cl_storage_finish(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    if (cl->svm.count)
        reconcile_fine_grained(invocation);
    if (call_id(call) == FN_clSVMAlloc && cl_succeeded(invocation))
        finish_svm_allocation(cl, invocation);
    else if (cl_call_takes_host_memory(call) && !cl_succeeded(invocation))
        replay_close_host_region(cl->replay, call->number);
}

void cl_storage_forget_ended(struct cl_replay *cl)
{
    struct cl_ended ended = cl_model_ended(cl->model);
    for (size_t i = 0; i < ended.count; i++) {
        map_remove(&cl->svm, ended.items[i]);
        replay_close_host_region(cl->replay, ended.items[i]);
        for (struct cl_area *mapping; (mapping = cl_area_on_root(&cl->mappings, ended.items[i]));)
            cl_end_mapping(cl, mapping);
    }
}
