#include "model/cl/allocations.h"

#include <CL/cl_ext.h>

#include "model/cl/state.h"

const struct cl_allocation_traits cl_allocation_traits[CL_ALLOCATION_TYPE_COUNT] = {
    [CL_COARSE_SVM] = {"SVM allocation", "coarse-grained SVM", FN_clSVMAlloc,
                       .host_access = CL_HOST_MAPS},
    [CL_FINE_SVM] = {"SVM allocation", "fine-grained SVM", FN_clSVMAlloc, CL_HOST_IS_DIRECT,
                     .needs_no_order = true},
    [CL_HOST_USM] = {"host allocation", "host USM", FN_clHostMemAllocINTEL, CL_HOST_IS_DIRECT,
                     CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, .is_usm = true},
    [CL_DEVICE_USM] = {"device allocation", "device USM", FN_clDeviceMemAllocINTEL, CL_HOST_COPIES,
                       CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, .is_usm = true},
    [CL_SHARED_USM] = {"shared allocation", "shared USM", FN_clSharedMemAllocINTEL,
                       CL_HOST_IS_DIRECT, CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
                       .is_usm = true},
};

enum cl_allocation_type cl_call_allocates(const struct call *call)
{
    if (call_id(call) == FN_clSVMAlloc)
        return call_arg(call, ARG_flags) & CL_MEM_SVM_FINE_GRAIN_BUFFER ? CL_FINE_SVM
                                                                        : CL_COARSE_SVM;
    for (enum cl_allocation_type type = CL_HOST_USM; type < CL_ALLOCATION_TYPE_COUNT; type++) {
        if (cl_allocation_traits[type].allocator == call_id(call))
            return type;
    }
    return CL_NO_ALLOCATION;
}

bool cl_function_allocates(enum function_id id)
{
    for (enum cl_allocation_type type = CL_COARSE_SVM; type < CL_ALLOCATION_TYPE_COUNT; type++) {
        if (cl_allocation_traits[type].allocator == id)
            return true;
    }
    return false;
}

struct elements cl_fill_pattern(const struct call *call)
{
    if (call_id(call) != FN_clEnqueueMemsetINTEL)
        return call_elements(call, ARG_pattern);
    return (struct elements){&call->args[function_param_index(call->function, ARG_value)], 1,
                             TYPE_VOID};
}

bool cl_exec_info_lists_pointers(const struct call *call)
{
    uint64_t name = call_arg(call, ARG_param_name);
    return name == CL_KERNEL_EXEC_INFO_SVM_PTRS || name == CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL;
}

enum cl_allocation_type cl_exec_info_indirect_type(const struct call *call)
{
    for (enum cl_allocation_type type = CL_HOST_USM; type < CL_ALLOCATION_TYPE_COUNT; type++) {
        if (cl_allocation_traits[type].indirect_access == call_arg(call, ARG_param_name))
            return type;
    }
    return CL_NO_ALLOCATION;
}

bool cl_model_has_allocations(const struct cl_model *model)
{
    return model->svm.count > 0;
}

struct cl_memory *cl_model_pointee(const struct cl_model *model, uint64_t pointer)
{
    return cl_model_svm(model, pointer) ?: cl_model_svm(model, pointer - 1);
}

void cl_kernel_set_exec_info(struct cl_model *model, const struct call *call)
{
    struct cl_kernel *kernel = cl_model_kernel(model, call_arg(call, ARG_kernel));
    struct elements bytes = call_elements(call, ARG_param_value);
    enum cl_allocation_type type = cl_exec_info_indirect_type(call);
    if (kernel && type && bytes.count >= sizeof(cl_bool)) {
        kernel->indirect_types &= ~(1U << type);
        kernel->indirect_types |= (type_load(TYPE_U32, bytes.data, 0) != CL_FALSE) << type;
    } else if (kernel && cl_exec_info_lists_pointers(call)) {
        bool is_svm = call_arg(call, ARG_param_name) == CL_KERNEL_EXEC_INFO_SVM_PTRS;
        cl_pointer_list *list = &kernel->listed[is_svm ? CL_LISTED_SVM : CL_LISTED_USM];
        list->count = 0;
        for (size_t i = 0; i < bytes.count / sizeof(uint64_t); i++)
            ARRAY_PUSH(list, type_load(TYPE_U64, bytes.data, i));
    }
}

void cl_kernel_find_pointers(const struct cl_model *model, struct cl_kernel *kernel,
                             const struct call *call)
{
    uint64_t argument = call_arg(call, ARG_arg_index);
    for (size_t i = kernel->embedded.count; i-- > 0;) {
        if (kernel->embedded.items[i].argument == argument)
            ARRAY_REMOVE(&kernel->embedded, i);
    }
    struct elements bytes = call_elements(call, ARG_arg_value);
    for (size_t i = 0; i < bytes.count / sizeof(uint64_t); i++) {
        uint64_t word = type_load(TYPE_U64, bytes.data, i);
        if (cl_model_pointee(model, word))
            ARRAY_PUSH(&kernel->embedded, (struct cl_embedded_pointer){argument, word});
    }
}

void cl_kernel_copy_pointers(struct cl_kernel *clone, const struct cl_kernel *original)
{
    ARRAY_FOREACH (embedded, &original->embedded)
        ARRAY_PUSH(&clone->embedded, *embedded);
    for (size_t i = 0; i < LENGTH_OF(original->listed); i++) {
        ARRAY_FOREACH (pointer, &original->listed[i])
            ARRAY_PUSH(&clone->listed[i], *pointer);
    }
    clone->indirect_types = original->indirect_types;
}

/* The specification names no flush, so a driver must see to that itself. */
static void await_commands(struct cl_model *model, const struct call *call,
                           const struct cl_history *history)
{
    cl_order_begin(&model->order, NULL, 0);
    if (!history->was_widened)
        cl_order_add_clock(&model->order, &history->frontier);
    ARRAY_FOREACH (stamp, &model->order.working) {
        struct cl_queue *queue = cl_model_queue(model, stamp->queue->queue_handle);
        if (queue)
            cl_timeline_flush(&queue->timeline, call->number);
    }
    cl_wait_begin(model, call);
}

void cl_allocation_free(struct cl_model *model, const struct call *call)
{
    struct cl_memory *allocation = cl_model_freed(model, call);
    if (!allocation)
        return;
    if (call->function->flags & FUNCTION_BLOCKS)
        await_commands(model, call, &allocation->storage->history);
    NOTIFY(model, svm_freed, model, call, allocation);
    model->last_release = call_mark(call);
    cl_svm_free(model, allocation);
}

struct cl_memory *cl_model_freed(const struct cl_model *model, const struct call *call)
{
    uint64_t address = call_arg(call, ARG_svm_pointer);
    struct cl_memory *allocation = cl_model_svm(model, address);
    /* USM's functions refuse a pointer into the middle, and another context's. */
    bool is_refused =
        allocation && call_id(call) != FN_clSVMFree &&
        (address != allocation->host_address || call_arg(call, ARG_context) != allocation->context);
    return is_refused ? NULL : allocation;
}
