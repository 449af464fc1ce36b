/* Host regions, and the host's writes to them. */
#include <inttypes.h>

#include "replay/steps/state.h"

struct host_region *lowering_host(const struct trace_lowering *state, uint64_t origin)
{
    return map_get(&state->hosts, origin);
}

void lower_memory_step(struct call_lowering *lowering, enum step_kind kind,
                       struct host_region *host, struct payload *payload, struct range range)
{
    bool is_access = (kind == STEP_WRITE || kind == STEP_BASELINE || kind == STEP_SETTLE) &&
                     lowering->call->function->api == API_CL;
    bool has_begun = is_access && lower_cl_begin_access(lowering, host, range);
    lower_step(lowering, (struct lowered_step){kind, .memory = {host, payload, range}});
    if (has_begun)
        lower_cl_end_access(lowering, host);
}

struct host_region *lower_open_host(struct call_lowering *lowering, struct host_region wanted)
{
    if (!wanted.area.origin)
        wanted.area.origin = lowering->call->number;
    struct host_region *host = lowering_host(lowering->state, wanted.area.origin);
    if (host) {
        lower_refuse(lowering, "the trace has two calls with this number; record it anew");
        return host;
    }
    host = memory_copy(&wanted, sizeof wanted);
    map_put(&lowering->state->hosts, host->area.origin, host);
    lower_memory_step(lowering, STEP_OPEN, host, NULL, (struct range){0});
    if (host->contents && lowering->call->function->api == API_CL)
        lower_cl_relocate_contents(lowering, host);
    return host;
}

void lower_close_host(struct call_lowering *lowering, uint64_t origin)
{
    ARRAY_PUSH(&lowering->state->closing, origin);
}

struct host_region *lowering_host_for(struct call_lowering *lowering, const struct payload *payload)
{
    struct trace_lowering *state = lowering->state;
    struct host_region *host = lowering_host(state, payload->origin);
    if (!host) {
        if (!state->has_mentioned_missing_region)
            lower_remark(lowering, DEPARTS_FROM_RECORDING,
                         "call %" PRIu64 " was not replayed, so data that passes through "
                         "its memory is neither written nor compared",
                         payload->origin);
        state->has_mentioned_missing_region = true;
        return NULL;
    }
    uint64_t size = region_size(&host->region);
    if (payload->offset <= size && payload->size <= size - payload->offset &&
        (payload->role == PAYLOAD_READBACK || host->is_writable))
        return host;
    lower_refuse(lowering,
                 "the trace has %" PRIu64 " bytes at offset %" PRIu64 " that do not fit the "
                 "memory of call %" PRIu64,
                 payload->size, payload->offset, payload->origin);
    return NULL;
}

void lower_share_host(struct call_lowering *lowering, struct host_region *host)
{
    if (!host || !host->is_writable || host->is_shared)
        return;
    host->is_shared = true;
    lower_memory_step(lowering, STEP_BASELINE, host, NULL, range_at(0, region_size(&host->region)));
}

void lower_reconcile_host(struct call_lowering *lowering, uint64_t origin, struct range range)
{
    payload_index *index = &lowering->state->payloads;
    struct host_region *host = lowering_host(lowering->state, origin);
    if (!host || !host->is_shared || range.end > region_size(&host->region))
        return;
    if (!index->count)
        payload_index_fill(index, lowering->call);
    struct payload_search search = payload_search_begin(index, origin, range);
    for (struct payload *payload; (payload = payload_search_next(&search));) {
        if (payload_shows_shared_range(payload, range))
            lower_memory_step(lowering, STEP_SETTLE, host, payload, payload_range(payload));
    }
    lower_memory_step(lowering, STEP_BASELINE, host, NULL, range);
}

static void lower_ambiguous_write(struct call_lowering *lowering, struct host_region *host,
                                  struct payload *payload)
{
    const struct call *call = lowering->call;
    /* What came with the return was found by a wait, which has reconciled it. */
    if (host->is_shared && payload >= call->payloads + call->entry_payload_count)
        return;
    if (host->is_shared && host->trusts_device) {
        if (!lowering->state->has_mentioned_trust)
            lower_remark(lowering, DEPARTS_NOWHERE,
                         "shared memory changed while a command was running, which is taken for "
                         "its work; if the host wrote there, later results may differ");
        lowering->state->has_mentioned_trust = true;
        return;
    }
    if (host->is_shared)
        (call->function->api == API_CL ? lower_cl_finish : lower_gl_finish)(lowering);
    lower_memory_step(lowering, host->is_shared ? STEP_SETTLE : STEP_WRITE, host, payload,
                      payload_range(payload));
}

void lower_host_writes(struct call_lowering *lowering, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        struct payload *payload = &lowering->call->payloads[i];
        if (payload->role != PAYLOAD_HOST_WRITE && payload->role != PAYLOAD_AMBIGUOUS_WRITE)
            continue;
        struct host_region *host = lowering_host_for(lowering, payload);
        if (host && payload->role == PAYLOAD_HOST_WRITE)
            lower_memory_step(lowering, STEP_WRITE, host, payload, payload_range(payload));
        else if (host)
            lower_ambiguous_write(lowering, host, payload);
    }
}
