/* What must surround the host's use of a region: a map, if the driver lacks what the recorded one
 * allowed, and the recorded form of the pointers in it. */
#include "replay/steps/cl/state.h"

enum { POINTER_SIZE = sizeof(uint64_t) };

static bool holds_pointers(const struct call_lowering *lowering, const struct host_region *host)
{
    return lowering->state->stores_pointers && !host->has_own_pitches &&
           region_is_packed(&host->region);
}

static void map_allocation(struct call_lowering *lowering, struct host_region *host,
                           struct cl_allocation *allocation)
{
    struct argument queue = OBJECT(cl_queue, lower_cl_own_queue(lowering, allocation));
    struct range range = host->accessed;
    struct argument flags = WORD(CL_MAP_READ | CL_MAP_WRITE), size = WORD(range.end - range.start);
    if (allocation->buffer)
        LOWER_CALL(clEnqueueMapBuffer,
                   .args = {queue, OBJECT(cl_mem, allocation->buffer), WORD(CL_TRUE), flags,
                            WORD(range.start), size, [9] = STATUS});
    else
        LOWER_CALL(clEnqueueSVMMap,
                   .args = {queue, WORD(CL_TRUE), flags, argument_host(host, range.start), size});
}

static void unmap_allocation(struct call_lowering *lowering, struct host_region *host,
                             const struct cl_allocation *allocation)
{
    struct argument queue = OBJECT(cl_queue, allocation->queue);
    struct argument pointer = argument_host(host, host->accessed.start);
    if (allocation->buffer)
        LOWER_CALL(clEnqueueUnmapMemObject,
                   .args = {queue, OBJECT(cl_mem, allocation->buffer), pointer});
    else
        LOWER_CALL(clEnqueueSVMUnmap, .args = {queue, pointer});
    LOWER_CALL(clFinish, .args = {queue});
}

/* NULL unless the region is an allocation that the host must map. */
static struct cl_allocation *needing_map(const struct call_lowering *lowering,
                                         const struct host_region *host)
{
    struct cl_allocation *allocation =
        map_get(&lowering->state->cl->allocations, host->area.origin);
    return allocation && allocation->needs_map ? allocation : NULL;
}

bool lower_cl_begin_access(struct call_lowering *lowering, struct host_region *host,
                           struct range range)
{
    struct cl_allocation *allocation = needing_map(lowering, host);
    bool was_accessed = !range_is_empty(host->accessed);
    if (!(allocation || holds_pointers(lowering, host)) || range_is_empty(range) ||
        (was_accessed && range_covers(host->accessed, range)))
        return false;
    if (was_accessed)
        range = range_hull(range, host->accessed);
    lower_cl_end_access(lowering, host);
    /* The host may have changed half of a pointer. */
    range = (struct range){range.start & -POINTER_SIZE,
                           range_at(range.end, -range.end % POINTER_SIZE).end};
    host->accessed = range_common(range, range_at(0, region_size(&host->region)));
    if (range_is_empty(host->accessed))
        return false;
    if (allocation)
        map_allocation(lowering, host, allocation);
    if (holds_pointers(lowering, host))
        lower_memory_step(lowering, STEP_RESTORE_POINTERS, host, NULL, host->accessed);
    return !was_accessed;
}

void lower_cl_end_access(struct call_lowering *lowering, struct host_region *host)
{
    if (!host || range_is_empty(host->accessed))
        return;
    const struct cl_allocation *allocation = needing_map(lowering, host);
    if (holds_pointers(lowering, host))
        lower_memory_step(lowering, STEP_RELOCATE_POINTERS, host, NULL, host->accessed);
    if (allocation)
        unmap_allocation(lowering, host, allocation);
    host->accessed = (struct range){0};
}

static bool needs_accesses(const struct trace_lowering *state)
{
    return state->stores_pointers || state->cl->allocations.count;
}

void lower_cl_begin_readbacks(struct call_lowering *lowering)
{
    if (!needs_accesses(lowering->state))
        return;
    /* One access for each region, since growing one would take it through all its steps again. */
    struct map hulls = {0};
    PAYLOAD_FOREACH (payload, lowering->call) {
        if (payload->role != PAYLOAD_READBACK || !lowering_host(lowering->state, payload->origin))
            continue;
        struct range range = range_at(payload->offset, payload->size);
        struct range *hull = map_get(&hulls, payload->origin);
        if (hull)
            *hull = range_hull(*hull, range);
        else
            map_put(&hulls, payload->origin, arena_copy(lowering->arena, &range, sizeof range));
    }
    PAYLOAD_FOREACH (payload, lowering->call) {
        const struct range *hull = map_remove(&hulls, payload->origin);
        if (hull)
            lower_cl_begin_access(lowering, lowering_host(lowering->state, payload->origin), *hull);
    }
    map_free(&hulls, NULL);
}

void lower_cl_end_readbacks(struct call_lowering *lowering)
{
    for (size_t i = 0; needs_accesses(lowering->state) && i < lowering->call->payload_count; i++)
        lower_cl_end_access(lowering,
                            lowering_host(lowering->state, lowering->call->payloads[i].origin));
}

void lower_cl_relocate_contents(struct call_lowering *lowering, struct host_region *host)
{
    if (holds_pointers(lowering, host))
        lower_memory_step(lowering, STEP_RELOCATE_POINTERS, host, NULL,
                          range_at(0, region_size(&host->region)));
}
