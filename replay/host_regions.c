/* The memory of host regions, and the comparison of readbacks with it. */
#include <inttypes.h>
#include <sys/mman.h>

#include "model/execution/device_writes.h"
#include "model/payload_index.h"
#include "replay/state.h"

enum { INTERPRETER_SECONDS = 5 };

/* A mirror reaches this far to both sides of the range that it was made for, so that neighbours
 * fall into it too. Only the pages that are touched cost anything. */
#define MIRROR_REACH (UINT64_C(4) << 30)
#define MIRROR_ALIGNMENT (UINT64_C(1) << 20)

const struct host_region *replay_host_region(const struct replay *replay, uint64_t origin)
{
    return lowering_host(replay->lowering, origin);
}

static void *add_mirror(struct replay *replay, uint64_t address, uint64_t size, uint64_t reach)
{
    uint64_t start = address > reach ? (address - reach) & -MIRROR_ALIGNMENT : 0;
    uint64_t end = range_at(range_at(address, size).end, reach).end;
    if (end - address < size)
        return NULL;
    unsigned char *base = mmap(NULL, end - start, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED)
        return NULL;
    madvise(base, end - start, MADV_DONTDUMP);
    ARRAY_PUSH(&replay->mirrors, (struct mirror){{start, end}, base});
    return base + (address - start);
}

static void *mirrored(struct replay *replay, uint64_t address, uint64_t size)
{
    ARRAY_FOREACH (mirror, &replay->mirrors) {
        struct range addresses = mirror->addresses;
        if (address >= addresses.start && address <= addresses.end &&
            size <= addresses.end - address)
            return mirror->base + (address - addresses.start);
    }
    return add_mirror(replay, address, size, MIRROR_REACH)
               ?: add_mirror(replay, address, size, MIRROR_ALIGNMENT);
}

static void *private_memory(struct invocation *invocation, const struct host_region *host)
{
    uint64_t size = region_extent(&host->region);
    unsigned char *base = size < SIZE_MAX - DRIVER_SLACK ? calloc(size + DRIVER_SLACK, 1) : NULL;
    const void *contents = host->contents ? invocation_load(invocation, host->contents) : NULL;
    uint8_t fill = host->is_filled ? replay_fill(invocation->replay) : 0;
    if (base && fill)
        memset(base, fill, size);
    if (base && contents)
        region_scatter(&host->region, base, 0, region_size(&host->region), contents);
    return base;
}

static void *find_memory(struct invocation *invocation, const struct host_region *host)
{
    if (host->place == HOST_PRIVATE)
        return private_memory(invocation, host);
    const struct host_memory *parent = host->parent ? host->parent->user : NULL;
    /* With other pitches, a mapping has nothing at the recorded addresses. */
    if (parent && parent->base &&
        memcmp(&parent->region, &host->parent->region, sizeof parent->region) == 0)
        return parent->base + (host->address - host->parent->address);
    return mirrored(invocation->replay, host->address, region_extent(&host->region));
}

static void open_memory(struct invocation *invocation, struct host_region *host)
{
    struct host_memory *memory = host->user = memory_zeroed(sizeof *memory);
    memory->region = host->region;
    if (host->place != HOST_MAPPED && !(memory->base = find_memory(invocation, host)))
        replay_fail(invocation->replay,
                    "the call needs %" PRIu64 " bytes of host memory, more than there is",
                    region_extent(&host->region));
}

/* A command that the program never waited for may still be running, so its memory stays. */
void host_region_free_memory(struct host_region *host)
{
    struct host_memory *memory = host->user;
    if (memory)
        free(memory->baseline);
    free(memory);
}

static void close_memory(struct host_region *host)
{
    const struct host_memory *memory = host->user;
    if (memory && host->place == HOST_PRIVATE && !host->may_be_in_use)
        free(memory->base);
    host_region_free_memory(host);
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
static bool write_around_device(const struct invocation *invocation, const struct host_memory *host,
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

static void write_memory(struct host_memory *memory, const struct payload *payload,
                         struct range range)
{
    const char *bytes = (const char *)payload->data + (range.start - payload->offset);
    region_scatter(&memory->region, memory->base, range.start, range.end - range.start, bytes);
    if (memory->baseline)
        memcpy(memory->baseline + range.start, bytes, range.end - range.start);
}

static void take_baseline(struct host_memory *memory, struct range range)
{
    if (!memory->baseline)
        memory->baseline = memory_zeroed(region_size(&memory->region) + 1);
    memcpy(memory->baseline + range.start, memory->base + range.start, range.end - range.start);
}

static void change_memory(struct invocation *invocation, const struct lowered_step *step)
{
    const struct call *call = invocation->call;
    struct host_memory *memory = step->memory.host->user;
    struct payload *payload = step->memory.payload;
    if (!memory || !memory->base || (payload && !invocation_load(invocation, payload)))
        return;
    if (!payload) {
        take_baseline(memory, step->memory.range);
        return;
    }
    bool is_unexplained =
        payload->role == PAYLOAD_AMBIGUOUS_WRITE &&
        (!memory->baseline || payload < call->payloads + call->entry_payload_count);
    if (step->kind == STEP_SETTLE && memory->baseline)
        is_unexplained |= write_around_device(invocation, memory, payload);
    else if (step->kind == STEP_WRITE)
        write_memory(memory, payload, step->memory.range);
    if (is_unexplained)
        mention_ambiguity(invocation->replay);
}

static void relocate_memory(const struct replay *replay, const struct lowered_step *step)
{
    const struct host_memory *memory = step->memory.host->user;
    struct range range = step->memory.range;
    if (memory && memory->base)
        relocate(&replay->relocations,
                 step->kind == STEP_RESTORE_POINTERS ? TO_RECORDING : TO_REPLAY,
                 memory->base + memory->region.skip + range.start, range.end - range.start);
}

void host_regions_take(struct invocation *invocation, const struct lowered_step *step)
{
    struct host_region *host = step->memory.host;
    struct host_memory *memory = host->user;
    if (step->kind == STEP_OPEN) {
        open_memory(invocation, host);
    } else if (step->kind == STEP_CLOSE) {
        close_memory(host);
    } else if (step->kind == STEP_MAPPED) {
        memory->base = word_to_pointer(invocation->result);
        memory->region = host->region;
        if (host->allocation)
            relocations_add(&invocation->replay->relocations, host->address, invocation->result,
                            region_size(&host->region));
    } else if (step->kind == STEP_RESTORE_POINTERS || step->kind == STEP_RELOCATE_POINTERS) {
        relocate_memory(invocation->replay, step);
    } else {
        change_memory(invocation, step);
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
    const struct host_region *host = lowering_host_for(&invocation->lowering, readback);
    const struct host_memory *memory = host ? host->user : NULL;
    if (!memory || !memory->base || !invocation_load(invocation, readback))
        return;
    const void *actual = memory->base + memory->region.skip + readback->offset;
    if (!region_is_packed(&memory->region)) {
        void *packed = arena_alloc(&invocation->arena, readback->size);
        region_gather(&memory->region, memory->base, readback->offset, readback->size, packed);
        actual = packed;
    }
    struct range whole = payload_range(readback), rest = whole;
    uint64_t defined = 0;
    RANGE_SET_FOREACH_IN (gap, &host->undefined, whole) {
        defined += take_part(invocation, readback, actual, (struct range){rest.start, gap->start});
        rest.start = gap->end;
    }
    defined += take_part(invocation, readback, actual, rest);
    const struct replay_observer *observer = &invocation->replay->options->observer;
    observer->compared(observer->user, readback->size, readback->size - defined);
}
