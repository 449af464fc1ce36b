/* The calls that take pointers into allocations, in the form that those have for the driver. */
#include <CL/cl_ext.h>

#include "replay/steps/cl/state.h"

static void pass_pointer(struct call_lowering *lowering, enum arg_key key)
{
    const struct call *call = lowering->call;
    lower_pass(lowering, key,
               lower_cl_svm_pointer(lowering, call_arg(call, key), call_arg(call, ARG_size)));
}

static void pass_migrated(struct call_lowering *lowering)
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

static void refuse_without_svm(struct call_lowering *lowering, const char *what)
{
    lower_refuse(lowering, "%s, which needs a driver with USM or SVM", what);
}

/* The buffer that stands for the allocation which an argument points into, or 0. */
static uint64_t buffer_behind(const struct call_lowering *lowering, const struct argument *pointer)
{
    const struct cl_allocation *allocation =
        pointer && pointer->kind == ARGUMENT_HOST
            ? map_get(&lowering->state->cl->allocations, pointer->host->area.origin)
            : NULL;
    return allocation ? allocation->buffer : 0;
}

static void pass_buffer(struct call_lowering *lowering, enum arg_key buffer, enum arg_key offset,
                        const struct argument *pointer)
{
    lower_pass(lowering, buffer, (struct argument)OBJECT(cl_mem, buffer_behind(lowering, pointer)));
    lower_pass(lowering, offset, argument_word(pointer->word));
}

static void copy_with_buffers(struct call_lowering *lowering)
{
    struct argument source = *lowered_argument(&lowering->own, ARG_src_ptr);
    struct argument target = *lowered_argument(&lowering->own, ARG_dst_ptr);
    struct argument blocks = *lowered_argument(&lowering->own, ARG_blocking_copy);
    bool reads = buffer_behind(lowering, &source), writes = buffer_behind(lowering, &target);
    if (!lowered_word(&lowering->own, ARG_size)) {
        lower_as(lowering, FN_clEnqueueMarkerWithWaitList);
    } else if (reads && writes) {
        lower_as(lowering, FN_clEnqueueCopyBuffer);
        pass_buffer(lowering, ARG_src_buffer, ARG_src_offset, &source);
        pass_buffer(lowering, ARG_dst_buffer, ARG_dst_offset, &target);
    } else if (reads || writes) {
        lower_as(lowering, reads ? FN_clEnqueueReadBuffer : FN_clEnqueueWriteBuffer);
        pass_buffer(lowering, ARG_buffer, ARG_offset, reads ? &source : &target);
        lower_pass(lowering, ARG_ptr, reads ? target : source);
        lower_pass(lowering, reads ? ARG_blocking_read : ARG_blocking_write, blocks);
    } else {
        refuse_without_svm(lowering, "the call copies within the program's own memory");
    }
}

static void lower_with_buffers(struct call_lowering *lowering)
{
    struct lowered_call before = lowering->own;
    const struct argument *pointer =
        lowered_argument(&before, ARG_arg_value) ?: lowered_argument(&before, ARG_svm_ptr);
    if (!pointer) {
        copy_with_buffers(lowering);
    } else if (before.function->flags & FUNCTION_WORK) {
        lower_as(lowering, FN_clEnqueueFillBuffer);
        pass_buffer(lowering, ARG_buffer, ARG_offset, pointer);
    } else if (pointer->word) {
        refuse_without_svm(lowering, "the argument points into the middle of an allocation");
    } else {
        lower_as(lowering, FN_clSetKernelArg);
        lower_pass(lowering, ARG_arg_size, argument_word(sizeof(cl_mem)));
        lower_pass(lowering, ARG_arg_value,
                   argument_one_object(lowering, OBJECT_cl_mem, buffer_behind(lowering, pointer)));
    }
}

static bool points_into_usm(const struct call_lowering *lowering)
{
    static const enum arg_key keys[] = {ARG_arg_value, ARG_svm_ptr, ARG_src_ptr, ARG_dst_ptr};
    for (size_t i = 0; i < LENGTH_OF(keys); i++) {
        const struct cl_memory *memory =
            cl_model_pointee(lowering_cl_model(lowering), call_arg(lowering->call, keys[i]));
        if (memory && cl_traits_of(memory)->is_usm)
            return true;
    }
    return false;
}

/* `own` has the function of SVM so far. Intel's runtimes take USM there too. */
static void choose_function(struct call_lowering *lowering, enum function_id of_usm)
{
    const struct function *recorded = lowering->call->function;
    bool is_of_usm =
        recorded->id != lowering->own.function->id && !(recorded->flags & FUNCTION_IMPLIED);
    if (!lowering->has_own || !(is_of_usm || points_into_usm(lowering)))
        return;
    enum address_support support = lower_cl_support(lowering);
    if (support == ADDRESSES_USM)
        lowering->own.function = &functions[of_usm];
    else if (support == ADDRESSES_BUFFERS)
        lower_with_buffers(lowering);
}

static void lower_fill(struct call_lowering *lowering)
{
    struct elements pattern = cl_fill_pattern(lowering->call);
    if (call_id(lowering->call) == FN_clEnqueueMemsetINTEL) {
        lower_as(lowering, FN_clEnqueueSVMMemFill);
        lower_pass(lowering, ARG_pattern, argument_array(lowering, TYPE_VOID, pattern.data, 1));
        lower_pass(lowering, ARG_pattern_size, argument_word(1));
    }
    pass_pointer(lowering, ARG_svm_ptr);
    choose_function(lowering, FN_clEnqueueMemFillINTEL);
}

static bool has_usm(const struct cl_kernel *kernel)
{
    return kernel && (kernel->indirect_types || kernel->listed[CL_LISTED_USM].count);
}

/* Fills in the last two arguments of a clSetKernelExecInfo. False if there is nothing to list. */
static bool list_allocations(struct call_lowering *lowering, struct elements addresses,
                             struct argument args[2])
{
    struct argument *pointers = arena_alloc(lowering->arena, addresses.count * sizeof *pointers);
    size_t count = 0;
    for (size_t i = 0; i < addresses.count; i++) {
        const struct cl_memory *memory =
            cl_model_pointee(lowering_cl_model(lowering), elements_at(addresses, i));
        if (memory)
            pointers[count++] = lower_cl_svm_pointer(lowering, memory->host_address, 0);
    }
    args[0] = argument_word(count * sizeof(void *));
    args[1] = argument_pointers(lowering, pointers, count);
    return count > 0;
}

/* Other settings change no result. */
static void lower_exec_info(struct call_lowering *lowering)
{
    enum { SIZE = 2 };
    const struct call *call = lowering->call;
    struct elements bytes = call_elements(call, ARG_param_value);
    bool is_svm = call_arg(call, ARG_param_name) == CL_KERNEL_EXEC_INFO_SVM_PTRS;
    bool is_kept = (cl_exec_info_lists_pointers(call) || cl_exec_info_indirect_type(call)) &&
                   (is_svm || lower_cl_support(lowering) == ADDRESSES_USM);
    if (is_kept && cl_exec_info_lists_pointers(call))
        is_kept = list_allocations(
            lowering, (struct elements){bytes.data, bytes.count / sizeof(void *), TYPE_POINTER},
            &lowering->own.args[SIZE]);
    lowering->own.may_fail = !is_svm;
    lowering->has_own &= is_kept;
}

/* SVM has no access by type, so a launch lists all that it uses. */
static void prepare_launch(struct call_lowering *lowering)
{
    struct cl_model *model = lowering_cl_model(lowering);
    uint64_t name = call_arg(lowering->call, ARG_kernel);
    const struct cl_kernel *kernel = cl_model_kernel(model, name);
    if (!kernel)
        return;
    bool may_follow = lowering->state->stores_pointers && !kernel->routine->keeps_to_arguments;
    if (!(kernel->embedded.count || has_usm(kernel) || may_follow) ||
        lower_cl_support(lowering) == ADDRESSES_USM)
        return;
    struct cl_accesses accesses = cl_model_accesses(model, lowering->call);
    uint64_t *addresses = arena_alloc(lowering->arena, accesses.count * sizeof *addresses);
    bool is_indirect = false;
    for (size_t i = 0; i < accesses.count; i++) {
        const struct cl_memory *memory = accesses.items[i].memory;
        addresses[i] = memory->allocation ? memory->host_address : 0;
        is_indirect |= accesses.items[i].argument == CL_NO_ARGUMENT || (may_follow && addresses[i]);
    }
    struct argument list[2];
    if (is_indirect && lower_cl_support(lowering) == ADDRESSES_BUFFERS)
        refuse_without_svm(lowering, "the kernel may follow pointers in data");
    else if (list_allocations(lowering, (struct elements){addresses, accesses.count, TYPE_U64},
                              list))
        LOWER_CALL(clSetKernelExecInfo, .may_fail = true,
                   .args = {OBJECT(cl_kernel, name), WORD(CL_KERNEL_EXEC_INFO_SVM_PTRS), list[0],
                            list[1]});
}

static void mark_data(struct call_lowering *lowering)
{
    static const enum arg_key keys[] = {ARG_ptr, ARG_src_ptr, ARG_host_ptr, ARG_pattern};
    struct lowered_call *own = &lowering->own;
    for (size_t i = 0; i < LENGTH_OF(keys); i++) {
        int arg = function_param_index(own->function, keys[i]);
        struct argument *data = arg < 0 ? NULL : &own->args[arg];
        if (data && (data->kind == ARGUMENT_UPLOAD || data->kind == ARGUMENT_ELEMENTS))
            data->has_pointers = argument_data_size(data) >= sizeof(void *);
    }
}

bool lower_cl_embeds_pointer(const struct call_lowering *lowering, const struct argument *value)
{
    const struct cl_model *model = lowering_cl_model(lowering);
    for (size_t i = 0; cl_model_has_allocations(model) && i < value->count / sizeof(void *); i++) {
        if (cl_model_pointee(model, type_load(TYPE_POINTER, value->data, i)))
            return true;
    }
    return false;
}

void lower_cl_pointer_call(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    switch (call_id(call)) {
    case FN_clSetKernelArgSVMPointer:
        pass_pointer(lowering, ARG_arg_value);
        choose_function(lowering, FN_clSetKernelArgMemPointerINTEL);
        break;
    case FN_clEnqueueSVMMemcpy:
        choose_function(lowering, FN_clEnqueueMemcpyINTEL);
        break;
    case FN_clEnqueueSVMMemFill:
    case FN_clEnqueueMemsetINTEL:
        lower_fill(lowering);
        break;
    case FN_clEnqueueSVMMap:
    case FN_clEnqueueSVMUnmap:
        pass_pointer(lowering, ARG_svm_ptr);
        break;
    case FN_clEnqueueSVMMigrateMem:
        pass_migrated(lowering);
        break;
    /* Each driver accepts other hints, so only their events are left. */
    case FN_clEnqueueMigrateMemINTEL:
    case FN_clEnqueueMemAdviseINTEL:
        lower_as(lowering, FN_clEnqueueMarkerWithWaitList);
        break;
    case FN_clSetKernelExecInfo:
        lower_exec_info(lowering);
        break;
    case FN_clEnqueueNDRangeKernel:
    case FN_clEnqueueTask:
        prepare_launch(lowering);
        break;
    default:
        break;
    }
    if (lowering->state->stores_pointers)
        mark_data(lowering);
}

void lower_cl_pointer_return(struct call_lowering *lowering)
{
    /* A copy between buffers cannot block. */
    if (lowering->has_own && lowering->own.function->id == FN_clEnqueueCopyBuffer &&
        call_arg(lowering->call, ARG_blocking_copy))
        lower_cl_finish(lowering);
}
