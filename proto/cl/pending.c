#include "proto/cl/pending.h"

#include <CL/cl.h>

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

bool cl_call_blocks(const struct call *call)
{
    static const enum arg_key choices[] = {ARG_blocking_read, ARG_blocking_write, ARG_blocking_map,
                                           ARG_blocking_copy};
    if (!(call->function->flags & FUNCTION_BLOCKS))
        return false;
    for (size_t i = 0; i < LENGTH_OF(choices); i++) {
        if (!call_arg_or(call, choices[i], CL_TRUE))
            return false;
    }
    return true;
}

struct cl_pending *cl_pending_add(struct cl_pending_list *transfers, uint64_t call, bool fills_host)
{
    ARRAY_PUSH(transfers, (struct cl_pending){.call = call, .fills_host = fills_host});
    return &transfers->items[transfers->count - 1];
}

void cl_pending_place(struct cl_pending *transfer, uint64_t address, struct region region)
{
    transfer->region = region;
    transfer->begin = address;
    if (__builtin_add_overflow(address, region_extent(&region), &transfer->end))
        transfer->end = address;
}

static int compare_call(const void *key, const void *item)
{
    uint64_t call = *(const uint64_t *)key;
    uint64_t other = ((const struct cl_pending *)item)->call;
    return (call > other) - (call < other);
}

struct cl_pending *cl_pending_find(const struct cl_pending_list *transfers, uint64_t call)
{
    if (!transfers->count)
        return NULL;
    struct cl_pending *found =
        bsearch(&call, transfers->items, transfers->count, sizeof *found, compare_call);
    return found && !found->ended ? found : NULL;
}

void cl_pending_sweep(struct cl_pending_list *transfers)
{
    size_t kept = 0;
    ARRAY_FOREACH (transfer, transfers) {
        if (!transfer->ended)
            transfers->items[kept++] = *transfer;
    }
    transfers->count = kept;
}

bool cl_pending_may_fill(const struct cl_pending_list *transfers, uint64_t begin, uint64_t end)
{
    ARRAY_FOREACH (transfer, transfers) {
        if (transfer->fills_host && cl_pending_overlaps(transfer, begin, end))
            return true;
    }
    return false;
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
    ARRAY_FOREACH (transfer, transfers) {
        if (!transfer->fills_host || !cl_pending_overlaps(transfer, address, address + limit))
            continue;
        uint64_t run = transfer->begin > address
                           ? transfer->begin - address
                           : run_in_region(&transfer->region, address - transfer->begin, filled);
        if (run && run < limit)
            limit = run;
        if (*filled)
            break;
    }
    return limit;
}
