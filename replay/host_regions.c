/* The host memory that stands for what the program read into, mapped or shared. */
#include <inttypes.h>
#include <sys/param.h>

#include "model/execution/device_writes.h"
#include "replay/state.h"

enum { INTERPRETER_SECONDS = 5 };

struct host_region *replay_host_region(struct replay *replay, uint64_t origin)
{
    return map_get(&replay->host_regions, origin);
}

struct host_region *replay_open_host_region(struct replay *replay, uint64_t origin)
{
    struct host_region *host = replay_host_region(replay, origin);
    if (!host) {
        host = memory_zeroed(sizeof *host);
        map_put(&replay->host_regions, origin, host);
    }
    return host;
}

void replay_close_host_region(struct replay *replay, uint64_t origin)
{
    ARRAY_PUSH(&replay->closing_host_regions, origin);
}

static void host_region_destroy(void *value)
{
    struct host_region *host = value;
    if (!host)
        return;
    ARRAY_FREE(&host->undefined);
    free(host->baseline);
    free(host);
}

void host_regions_close_pending(struct replay *replay)
{
    ARRAY_FOREACH (origin, &replay->closing_host_regions)
        host_region_destroy(map_remove(&replay->host_regions, *origin));
    replay->closing_host_regions.count = 0;
}

void host_regions_free(struct replay *replay)
{
    map_free(&replay->host_regions, host_region_destroy);
    map_free(&replay->device_writes, range_set_destroy);
    ARRAY_FREE(&replay->closing_host_regions);
}

/* The host region that holds the payload's range, with the payload loaded; otherwise NULL. */
static struct host_region *host_region_for(struct replay *replay, const struct call *call,
                                           struct payload *payload)
{
    struct host_region *host = replay_host_region(replay, payload->origin);
    if (!host || !host->base) {
        if (!replay->has_mentioned_missing_region) {
            replay_remark(replay,
                          "call %" PRIu64 " was not replayed, so data that passes through "
                          "its memory is neither written nor compared",
                          payload->origin);
        }
        replay->has_mentioned_missing_region = true;
        return NULL;
    }
    uint64_t size = region_size(&host->region);
    if (payload->offset > size || payload->size > size - payload->offset ||
        (payload->role != PAYLOAD_READBACK && !host->writable)) {
        replay_fail(replay,
                    "the trace has %" PRIu64 " bytes at offset %" PRIu64 " that do not fit the "
                    "memory of call %" PRIu64,
                    payload->size, payload->offset, payload->origin);
        return NULL;
    }
    return replay_load(replay, call, payload) ? host : NULL;
}

void host_region_share(struct host_region *host)
{
    if (host->writable && !host->baseline)
        host->baseline = memory_copy(host->base, region_size(&host->region));
}

/* The interpreter runs once, and only for a trace in which it matters who wrote a word. */
static bool device_should_have_written(struct replay *replay, const struct call *call,
                                       uint64_t origin, struct range word)
{
    const struct replay_options *options = replay->options;
    if (!replay->knows_device_writes && options->trace_path && options->progress) {
        char *error = NULL;
        struct trace *trace = trace_open(options->trace_path, &error);
        options->progress->is_interpreting = true;
        if (trace) {
            replay->device_writes = device_writes_find(trace, INTERPRETER_SECONDS);
            trace_close(trace);
        }
        options->progress->is_interpreting = false;
        free(error);
    }
    replay->knows_device_writes = true;
    const struct range_set *written =
        map_get(&replay->device_writes, result_key(call->number, origin));
    return written && !range_set_missing(written, word);
}

/* Words that this run's device has changed, or should have, are its own, whatever the recording saw
 * half done. Returns true if the payload changed any other word. */
static bool write_around_device(const struct invocation *invocation, const struct host_region *host,
                                const struct payload *payload)
{
    enum { WORD = 4 };
    unsigned char *memory = host->base;
    const unsigned char *data = payload->data;
    struct range all = {0, region_size(&host->region)};
    if (memcmp(memory + payload->offset, data, payload->size) == 0)
        return false;
    bool changed = false;
    PIECE_FOREACH (piece, payload_range(payload)) {
        struct range word = range_common(all, range_at(piece.start / WORD * WORD, WORD));
        piece = range_common(piece, word);
        const unsigned char *recorded = data + (piece.start - payload->offset);
        size_t size = piece.end - piece.start;
        if (memcmp(memory + piece.start, recorded, size) == 0 ||
            memcmp(memory + word.start, host->baseline + word.start, word.end - word.start) != 0 ||
            device_should_have_written(invocation->replay, invocation->call, payload->origin,
                                       piece))
            continue;
        changed = true;
        memcpy(memory + piece.start, recorded, size);
        memcpy(host->baseline + piece.start, recorded, size);
    }
    return changed;
}

static void mention_ambiguity(struct replay *replay)
{
    if (!replay->has_mentioned_ambiguity) {
        replay_remark(replay, "either the host or the device wrote some mapped bytes here; the "
                              "replay writes those that the interpreter cannot explain, which can "
                              "hide a difference");
    }
    replay->has_mentioned_ambiguity = true;
}

void replay_reconcile_host_region(struct invocation *invocation, uint64_t origin,
                                  struct range range)
{
    struct replay *replay = invocation->replay;
    struct host_region *host = replay_host_region(replay, origin);
    if (!host || !host->baseline || range.end > region_size(&host->region))
        return;
    if (!invocation->payloads.count)
        payload_index_fill(&invocation->payloads, invocation->call);
    struct payload_search search = payload_search_begin(&invocation->payloads, origin, range);
    for (struct payload *payload; (payload = payload_search_next(&search));) {
        if (payload_shows_shared_range(payload, range) &&
            host_region_for(replay, invocation->call, payload) &&
            write_around_device(invocation, host, payload))
            mention_ambiguity(replay);
    }
    memcpy(host->baseline + range.start, (char *)host->base + range.start, range.end - range.start);
}

void host_regions_apply_writes(struct invocation *invocation, const struct backend_instance *api,
                               size_t first, size_t end)
{
    struct replay *replay = invocation->replay;
    struct call *call = invocation->call;
    for (struct payload *payload = call->payloads + first; payload < call->payloads + end;
         payload++) {
        if (payload->role != PAYLOAD_HOST_WRITE && payload->role != PAYLOAD_AMBIGUOUS_WRITE)
            continue;
        const struct host_region *host = host_region_for(replay, call, payload);
        if (!host)
            continue;
        if (host->baseline && payload->role == PAYLOAD_AMBIGUOUS_WRITE) {
            /* What came with the return was found by a wait, which has reconciled it. */
            if (payload >= call->payloads + call->entry_payload_count)
                continue;
            api->backend->synchronise(api->self, invocation, SYNC_FINISH);
            write_around_device(invocation, host, payload);
        } else {
            region_scatter(&host->region, host->base, payload->offset, payload->size,
                           payload->data);
            if (host->baseline)
                memcpy(host->baseline + payload->offset, payload->data, payload->size);
        }
        if (payload->role == PAYLOAD_AMBIGUOUS_WRITE)
            mention_ambiguity(replay);
    }
}

/* `actual` is this run's form of the whole readback. Returns the size of the part. */
static uint64_t take_part(struct invocation *invocation, const struct payload *readback,
                          const char *actual, struct range range)
{
    if (range_is_empty(range))
        return 0;
    struct payload part = *readback;
    uint64_t skip = range.start - readback->offset;
    part.offset = range.start;
    part.size = range.end - range.start;
    part.data = actual + skip;
    invocation->differs |= memcmp(part.data, (const char *)readback->data + skip, part.size) != 0;
    ARRAY_PUSH(&invocation->results, part);
    return part.size;
}

void host_regions_compare(struct invocation *invocation, struct payload *readback)
{
    struct replay *replay = invocation->replay;
    const struct host_region *host = host_region_for(replay, invocation->call, readback);
    if (!host)
        return;
    const void *actual = (const char *)host->base + host->region.skip + readback->offset;
    if (!region_is_packed(&host->region)) {
        void *packed = arena_alloc(&invocation->arena, readback->size);
        region_gather(&host->region, host->base, readback->offset, readback->size, packed);
        actual = packed;
    }
    struct range rest = range_at(readback->offset, readback->size);
    uint64_t defined = 0;
    ARRAY_FOREACH (span, &host->undefined) {
        defined +=
            take_part(invocation, readback, actual, range_common(rest, range_at(0, span->offset)));
        rest.start = MAX(rest.start, span->offset + span->size);
    }
    defined += take_part(invocation, readback, actual, rest);
    const struct replay_observer *observer = &replay->options->observer;
    observer->compared(observer->user, readback->size, readback->size - defined);
}
