#include "model/cl/pending.h"

#include <CL/cl.h>

#include "base/memory.h"

struct cl_host_args cl_host_args(const struct call *call)
{
    switch (call_id(call)) {
    case FN_clEnqueueReadBuffer:
    case FN_clEnqueueReadBufferRect:
    case FN_clEnqueueReadImage:
        return (struct cl_host_args){.target = ARG_ptr};
    case FN_clEnqueueWriteBuffer:
    case FN_clEnqueueWriteBufferRect:
    case FN_clEnqueueWriteImage:
        return (struct cl_host_args){.source = ARG_ptr};
    case FN_clEnqueueSVMMemcpy:
        return (struct cl_host_args){ARG_src_ptr, ARG_dst_ptr};
    default:
        return (struct cl_host_args){0};
    }
}

const struct cl_memory *cl_call_subject(const struct cl_model *model, const struct call *call)
{
    uint64_t address = call_arg_or(call, ARG_svm_ptr, call_arg(call, ARG_src_ptr));
    if (address)
        return cl_model_svm(model, address);
    return cl_model_memory(model, call_arg_or(call, ARG_buffer, call_arg(call, ARG_image)));
}

bool cl_call_maps(const struct call *call)
{
    enum function_id id = call_id(call);
    return id == FN_clEnqueueMapBuffer || id == FN_clEnqueueMapImage || id == FN_clEnqueueSVMMap;
}

uint64_t cl_map_flags_of(const struct call *call)
{
    uint64_t flags = call_arg_or(call, ARG_map_flags, call_arg(call, ARG_flags));
    return flags ? flags : CL_MAP_READ | CL_MAP_WRITE;
}

int cl_blocking_arg(const struct call *call)
{
    static const enum arg_key choices[] = {ARG_blocking_read, ARG_blocking_write, ARG_blocking_map,
                                           ARG_blocking_copy};
    int arg = -1;
    for (size_t i = 0; arg < 0 && i < LENGTH_OF(choices); i++)
        arg = function_param_index(call->function, choices[i]);
    return arg;
}

bool cl_call_blocks(const struct call *call)
{
    if (!(call->function->flags & FUNCTION_BLOCKS))
        return false;
    int arg = cl_blocking_arg(call);
    return arg < 0 || call->args[arg];
}

int32_t cl_polled_status(const struct call *call)
{
    uint64_t name = call_arg(call, ARG_param_name);
    struct elements bytes = call_elements(call, ARG_param_value);
    if (call_id(call) == FN_clGetEventInfo && name == CL_EVENT_COMMAND_EXECUTION_STATUS &&
        bytes.count >= sizeof(cl_int))
        return (int32_t)type_load(TYPE_I32, bytes.data, 0);
    /* Only a complete command has an end. A driver without timers answers zero at any time. */
    bool has_ended = call_id(call) == FN_clGetEventProfilingInfo &&
                     (name == CL_PROFILING_COMMAND_END || name == CL_PROFILING_COMMAND_COMPLETE) &&
                     bytes.count >= sizeof(cl_ulong) && type_load(TYPE_U64, bytes.data, 0);
    return has_ended ? CL_COMPLETE : CL_QUEUED;
}

struct cl_pending *cl_pending_add(struct cl_pending_list *transfers, uint64_t call, bool fills_host)
{
    cl_pending_remove(transfers, call);
    struct cl_pending *transfer = memory_zeroed(sizeof *transfer);
    transfer->call = call;
    transfer->fills_host = fills_host;
    map_put(&transfers->by_call, call, transfer);
    return transfer;
}

void cl_pending_place(struct cl_pending_list *transfers, struct cl_pending *transfer,
                      uint64_t address, struct region region)
{
    cl_pending_unplace(transfers, transfer);
    transfer->region = region;
    transfer->addresses.range.start = address;
    if (__builtin_add_overflow(address, region_extent(&region), &transfer->addresses.range.end))
        transfer->addresses.range.end = address;
    if (cl_pending_is_placed(transfer))
        range_tree_add(&transfers->placed[transfer->fills_host], &transfer->addresses);
}

void cl_pending_unplace(struct cl_pending_list *transfers, struct cl_pending *transfer)
{
    if (cl_pending_is_placed(transfer))
        range_tree_remove(&transfers->placed[transfer->fills_host], &transfer->addresses);
    transfer->addresses.range.end = transfer->addresses.range.start;
}

void cl_pending_remove(struct cl_pending_list *transfers, uint64_t call)
{
    struct cl_pending *transfer = map_remove(&transfers->by_call, call);
    if (transfer)
        cl_pending_unplace(transfers, transfer);
    free(transfer);
}

void cl_pending_free(struct cl_pending_list *transfers)
{
    map_free(&transfers->by_call, free);
    *transfers = (struct cl_pending_list){0};
}

struct cl_pending *cl_pending_next(const struct cl_pending_list *transfers, bool fills_host,
                                   struct range range, const struct cl_pending *previous)
{
    struct range_node *found = range_tree_next(&transfers->placed[fills_host], range,
                                               previous ? &previous->addresses : NULL);
    return found ? RANGE_NODE_OWNER(found, struct cl_pending, addresses) : NULL;
}

bool cl_pending_may_fill(const struct cl_pending_list *transfers, struct range range)
{
    return cl_pending_next(transfers, true, range, NULL) != NULL;
}

/* As cl_pending_run(), for one region and an offset below its extent. */
static uint64_t run_in_region(const struct region *region, uint64_t offset, bool *inside)
{
    *inside = false;
    if (offset < region->skip)
        return region->skip - offset;
    offset -= region->skip;
    uint64_t in_slice =
        region->slices > 1 && region->slice_pitch ? offset % region->slice_pitch : offset;
    uint64_t row = region->rows > 1 && region->row_pitch ? in_slice / region->row_pitch : 0;
    uint64_t column = in_slice - row * region->row_pitch;
    *inside = row < region->rows && column < region->row_size;
    if (*inside)
        return region->row_size - column;
    return row + 1 < region->rows ? region->row_pitch - column : region->slice_pitch - in_slice;
}

uint64_t cl_pending_run(const struct cl_pending_list *transfers, uint64_t address, uint64_t limit,
                        bool *filled)
{
    *filled = false;
    CL_PENDING_FOREACH (transfer, transfers, true, range_at(address, limit)) {
        uint64_t start = transfer->addresses.range.start;
        uint64_t run = start > address ? start - address
                                       : run_in_region(&transfer->region, address - start, filled);
        if (run && run < limit)
            limit = run;
        if (*filled)
            break;
    }
    return limit;
}
