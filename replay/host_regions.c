/* The host memory that stands for what the program read into, mapped or shared. */
#include <inttypes.h>
#include <sys/param.h>

#include "replay/state.h"

struct window *replay_window(struct replay *replay, uint64_t origin)
{
    return map_get(&replay->windows, origin);
}

struct window *replay_open_window(struct replay *replay, uint64_t origin)
{
    struct window *window = replay_window(replay, origin);
    if (!window) {
        window = memory_zeroed(sizeof *window);
        map_put(&replay->windows, origin, window);
    }
    return window;
}

void replay_close_window(struct replay *replay, uint64_t origin)
{
    ARRAY_PUSH(&replay->closing_windows, origin);
}

static void window_destroy(void *value)
{
    struct window *window = value;
    if (!window)
        return;
    ARRAY_FREE(&window->undefined);
    free(window->settled);
    free(window);
}

void windows_close_pending(struct replay *replay)
{
    ARRAY_FOREACH (origin, &replay->closing_windows)
        window_destroy(map_remove(&replay->windows, *origin));
    replay->closing_windows.count = 0;
}

void windows_free(struct replay *replay)
{
    map_free(&replay->windows, window_destroy);
    ARRAY_FREE(&replay->closing_windows);
}

/* The window that holds the payload's range, with the payload loaded; otherwise NULL. */
static struct window *window_for(struct replay *replay, const struct call *call,
                                 struct payload *payload)
{
    struct window *window = replay_window(replay, payload->origin);
    if (!window || !window->base) {
        if (!replay->has_mentioned_missing_window) {
            replay_remark(replay,
                          "call %" PRIu64 " was not replayed, so data that passes through "
                          "its memory is neither written nor compared",
                          payload->origin);
        }
        replay->has_mentioned_missing_window = true;
        return NULL;
    }
    uint64_t size = region_size(&window->region);
    if (payload->offset > size || payload->size > size - payload->offset ||
        (payload->role != PAYLOAD_READBACK && !window->writable)) {
        replay_fail(replay,
                    "the trace has %" PRIu64 " bytes at offset %" PRIu64 " that do not fit the "
                    "memory of call %" PRIu64,
                    payload->size, payload->offset, payload->origin);
        return NULL;
    }
    return replay_load(replay, call, payload) ? window : NULL;
}

void replay_window_lend(struct window *window)
{
    if (window->writable && !window->settled)
        window->settled = memory_copy(window->base, region_size(&window->region));
}

/* Bytes that this run's device has changed are its own, whatever the recording saw half done.
 * Returns whether it changed any others. */
static bool write_around_device(const struct window *window, const struct payload *payload)
{
    enum { WORD = 4 };
    unsigned char *memory = window->base;
    const unsigned char *data = payload->data;
    uint64_t total = region_size(&window->region);
    if (memcmp(memory + payload->offset, data, payload->size) == 0)
        return false;
    bool changed = false;
    for (uint64_t at = payload->offset, end = at + payload->size, next; at < end; at = next) {
        uint64_t word = at - at % WORD;
        next = word + WORD < end ? word + WORD : end;
        size_t size = total - word < WORD ? total - word : WORD;
        if (memcmp(memory + word, window->settled + word, size) != 0)
            continue;
        changed |= memcmp(memory + at, data + (at - payload->offset), next - at) != 0;
        memcpy(memory + at, data + (at - payload->offset), next - at);
        memcpy(window->settled + at, data + (at - payload->offset), next - at);
    }
    return changed;
}

static void mention_ambiguity(struct replay *replay)
{
    if (!replay->has_mentioned_ambiguity) {
        replay_remark(replay, "either the host or the device wrote some mapped bytes here; the "
                              "replay waits and writes them, which can hide a difference");
    }
    replay->has_mentioned_ambiguity = true;
}

void replay_window_settle(struct invocation *invocation, uint64_t origin, struct range range)
{
    struct replay *replay = invocation->replay;
    struct window *window = replay_window(replay, origin);
    if (!window || !window->settled || range.end > region_size(&window->region))
        return;
    if (!invocation->payloads.count)
        payload_index_fill(&invocation->payloads, invocation->call);
    struct payload_search search = payload_search_begin(&invocation->payloads, origin, range);
    for (struct payload *payload; (payload = payload_search_next(&search));) {
        if (payload_is_sample_of(payload, range) && window_for(replay, invocation->call, payload) &&
            write_around_device(window, payload))
            mention_ambiguity(replay);
    }
    memcpy(window->settled + range.start, (char *)window->base + range.start,
           range.end - range.start);
}

void windows_apply_writes(struct invocation *invocation, const struct backend_instance *api,
                          size_t first, size_t end)
{
    struct replay *replay = invocation->replay;
    struct call *call = invocation->call;
    for (struct payload *payload = call->payloads + first; payload < call->payloads + end;
         payload++) {
        if (payload->role != PAYLOAD_HOST_WRITE && payload->role != PAYLOAD_AMBIGUOUS_WRITE)
            continue;
        const struct window *window = window_for(replay, call, payload);
        if (!window)
            continue;
        if (window->settled && payload->role == PAYLOAD_AMBIGUOUS_WRITE) {
            /* What came with the return was found by a wait, which has settled it. */
            if (payload >= call->payloads + call->entry_payload_count)
                continue;
            api->backend->synchronise(api->self, invocation, SYNC_FINISH);
            write_around_device(window, payload);
        } else {
            region_scatter(&window->region, window->base, payload->offset, payload->size,
                           payload->data);
            if (window->settled)
                memcpy(window->settled + payload->offset, payload->data, payload->size);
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

void windows_compare(struct invocation *invocation, struct payload *readback)
{
    struct replay *replay = invocation->replay;
    const struct window *window = window_for(replay, invocation->call, readback);
    if (!window)
        return;
    const void *actual = (const char *)window->base + window->region.skip + readback->offset;
    if (!region_is_packed(&window->region)) {
        void *packed = arena_alloc(&invocation->arena, readback->size);
        region_gather(&window->region, window->base, readback->offset, readback->size, packed);
        actual = packed;
    }
    struct range rest = range_at(readback->offset, readback->size);
    uint64_t defined = 0;
    ARRAY_FOREACH (span, &window->undefined) {
        defined +=
            take_part(invocation, readback, actual, range_common(rest, range_at(0, span->offset)));
        rest.start = MAX(rest.start, span->offset + span->size);
    }
    defined += take_part(invocation, readback, actual, rest);
    const struct replay_observer *observer = &replay->options->observer;
    observer->compared(observer->user, readback->size, readback->size - defined);
}
