/* Contents that the trace holds: what the host wrote, and what it read back. */
#include <sys/param.h>

#include "model/execution/state.h"
#include "shader/interpreter/doubts/freedom.h"

/* What a readback is to show, from the aligned word in which it starts. */
struct awaited {
    struct device_memory memory;
    uint64_t last_write;
};

static const uint8_t *texel_of(const struct delivery *delivery, uint64_t packed)
{
    uint64_t index = (packed - delivery->packed.start) / MAX(delivery->format.size, 1);
    return delivery->data + index * delivery->given.size;
}

/* Unless the delivery is converted. */
static const uint8_t *bytes_of(const struct delivery *delivery, struct region_run run)
{
    return delivery->data + run.packed - delivery->packed.start;
}

static void write_run(const struct delivery *delivery, struct region_run run)
{
    if (!delivery->is_converted)
        device_memory_write(delivery->memory, run.at, bytes_of(delivery, run), run.length);
    for (uint64_t i = 0; delivery->is_converted && i < run.length; i += delivery->format.size)
        texel_write(delivery->memory, run.at + i, &delivery->format,
                    texel_of(delivery, run.packed + i), &delivery->given);
}

/* Most of what a driver gives is, and then needs no work for each byte. */
static bool is_as_expected(const struct delivery *delivery, struct region_run run)
{
    return !delivery->is_converted &&
           device_memory_holds(delivery->memory, run.at, bytes_of(delivery, run), run.length);
}

static void doubt_unexpected_words(const struct delivery *delivery, struct region_run run)
{
    for (uint64_t i = 0; i < run.length; i += sizeof(uint32_t)) {
        struct region_run word = {run.packed + i, run.at + i,
                                  MIN(run.length - i, sizeof(uint32_t))};
        if (!is_as_expected(delivery, word))
            device_memory_set_state(delivery->memory, range_at(word.at, word.length),
                                    CONTENTS_UNKNOWN);
    }
}

void delivery_compare(const struct delivery *delivery, struct region_run run,
                      struct comparison *comparison)
{
    uint32_t size = delivery->format.size;
    if (is_as_expected(delivery, run)) {
        comparison->compared += run.length;
        return;
    }
    if (!size) {
        device_memory_compare(delivery->memory, run.at, bytes_of(delivery, run), run.length,
                              comparison);
        return;
    }
    if (run.packed % size || delivery->packed.start % size)
        return;
    for (uint64_t i = 0; i + size <= run.length; i += size)
        texel_compare(delivery->memory, run.at + i, &delivery->format,
                      texel_of(delivery, run.packed + i), &delivery->given, comparison);
    if (!delivery->is_converted)
        texels_compare_variation(delivery->memory, range_at(run.at, run.length), &delivery->format,
                                 bytes_of(delivery, run), comparison);
}

/* The driver's bytes replace those that were in doubt. In a readback, an exact byte that differs
 * was got wrong by the driver, a race or gpusync, and is unknown from now on. A capture has had its
 * wait, so it is what the next launch gets. */
static void learn_run(struct execution *execution, const struct delivery *delivery,
                      struct region_run run, bool is_capture)
{
    if (is_as_expected(delivery, run))
        return;
    struct device_memory *memory = delivery->memory;
    const uint8_t *data = bytes_of(delivery, run);
    bool departs = false;
    for (uint64_t i = 0; i < run.length && run.at + i < memory->size; i++) {
        uint8_t *state = &memory->states[run.at + i];
        bool differs = memory->data[run.at + i] != data[i];
        departs |= differs && *state & BYTE_FREE;
        memory->data[run.at + i] = data[i];
        if (*state)
            *state = !is_capture && *state == BYTE_DEFINED && differs && data[i] & INT8_MAX
                         ? CONTENTS_UNKNOWN
                         : BYTE_DEFINED;
    }
    execution->contents.has_departed |= departs;
}

static void awaited_destroy(void *awaited)
{
    if (awaited)
        device_memory_free(&((struct awaited *)awaited)->memory);
    free(awaited);
}

static uint64_t word_start(uint64_t offset)
{
    return offset - offset % sizeof(uint64_t);
}

void readback_expect(struct execution *execution, const struct call *call,
                     const struct effect *effect)
{
    const struct device_memory *memory = effect_memory(execution, effect);
    struct awaited *awaited = memory_zeroed(sizeof *awaited);
    uint64_t start = word_start(effect->region.skip);
    awaited->last_write = contents_root(&execution->contents, effect->storage.root)->last_write;
    if (memory &&
        device_memory_init(&awaited->memory, MIN(region_extent(&effect->region), memory->size) -
                                                 MIN(start, memory->size))) {
        device_memory_copy(&awaited->memory, 0, memory, (struct range){start, UINT64_MAX});
        freedom_share(&awaited->memory, memory);
    }
    awaited_destroy(map_put(&execution->expected, call->number, awaited));
}

void readback_distrust(struct execution *execution, uint64_t origin)
{
    awaited_destroy(map_remove(&execution->expected, origin));
    map_put(&execution->unsure_reads, origin, execution);
}

void readbacks_free(struct execution *execution)
{
    map_free(&execution->expected, awaited_destroy);
    map_free(&execution->unsure_reads, NULL);
    cl_pending_free(&execution->host_reads);
}

/* Bytes that the run lacks count as right. */
static void keep_wrong_word(const struct delivery *delivery, struct region_run run,
                            struct compared_result *result)
{
    uint64_t start = word_start(result->bytes.first.offset);
    for (uint64_t at = start; at < MIN(start + sizeof(uint64_t), delivery->memory->size); at++) {
        result->expected[at - start] = delivery->memory->data[at];
        result->actual[at - start] =
            range_contains(range_at(run.at, run.length), at)
                ? delivery->data[run.packed - delivery->packed.start + at - run.at]
                : delivery->memory->data[at];
    }
}

static void compare(struct execution *execution, const struct call *call,
                    const struct transfer *transfer, struct delivery delivery, uint64_t last_write,
                    bool is_comparable)
{
    const struct payload *payload = transfer->payload;
    struct compared_result result = {
        payload->role == PAYLOAD_READBACK ? RESULT_READBACK
        : is_input_capture(call, payload) ? RESULT_INPUT
                                          : RESULT_OUTPUT,
        call_mark(call),
        transfer->origin,
        last_write,
        &transfer->item->storage,
        transfer->level,
        &delivery,
        .bytes.margin = execution->options.margin,
    };
    if (!is_comparable) {
        result.bytes.open = payload->size;
        execution->options.compared(execution->options.user, &result);
        return;
    }
    bool is_awaited = call->function->api == API_CL && result.kind == RESULT_READBACK &&
                      transfer->as_of == transfer->origin;
    uint64_t start = is_awaited ? word_start(delivery.region.skip) : 0;
    if (is_awaited) {
        struct awaited *awaited = map_get(&execution->expected, transfer->origin);
        if (!awaited)
            return;
        delivery.memory = &awaited->memory;
        delivery.region.skip -= start;
        result.last_write = awaited->last_write;
    }
    REGION_RUN_FOREACH (run, &delivery.region, delivery.packed) {
        bool was_right = !result.bytes.wrong;
        delivery_compare(&delivery, run, &result.bytes);
        if (was_right && result.bytes.wrong && !delivery.format.size)
            keep_wrong_word(&delivery, run, &result);
    }
    result.bytes.first.offset += start;
    execution->options.compared(execution->options.user, &result);
    if (is_awaited && delivery.packed.end >= region_size(&delivery.region))
        awaited_destroy(map_remove(&execution->expected, transfer->origin));
}

/* Tells that any value would pass for a readback. */
static void pass_over(struct execution *execution, const struct call *call,
                      const struct transfer *transfer)
{
    struct compared_result result = {RESULT_READBACK, call_mark(call), transfer->origin,
                                     .storage = &transfer->item->storage,
                                     .bytes.open = transfer->payload->size};
    if (transfer->payload->role == PAYLOAD_READBACK && execution->options.compared &&
        !execution->options.learns_nothing)
        execution->options.compared(execution->options.user, &result);
}

/* A command that a user event holds, or that another thread has begun, may or may not have run. */
static bool is_at_rest(const struct execution *execution, const struct call *call)
{
    return call->thread < execution->commands.count &&
           !execution->commands.items[call->thread].is_held && execution->open_count <= 1 &&
           call->phase != CALL_RETURNS;
}

/* False if its bytes cannot be placed. */
static bool prepare(struct execution *execution, const struct call *call,
                    const struct transfer *transfer, struct delivery *delivery)
{
    const struct storage *storage = &transfer->item->storage;
    struct payload *payload = transfer->payload;
    *delivery = (struct delivery){.region = transfer->region,
                                  range_at(payload->offset, payload->size),
                                  .is_converted = !region_size(&transfer->region)};
    if (transfer->image.width) {
        delivery->format = texel_format_of(&storage->image, false);
        delivery->given = texel_format_of(&transfer->image, false);
    }
    if (delivery->is_converted) {
        uint32_t size = delivery->given.size;
        if (!size || !delivery->format.size || payload->offset % size)
            return false;
        delivery->region = transfer->texels;
        delivery->packed = range_at(multiply_add(payload->offset / size, delivery->format.size, 0),
                                    payload->size / size * delivery->format.size);
    } else {
        delivery->given = delivery->format;
    }
    struct contents_root *root = contents_root(&execution->contents, storage->root);
    uint64_t size = MAX(region_extent(&delivery->region),
                        transfer->level == storage->level ? region_extent(&storage->region) : 0);
    delivery->data =
        transfer->level < MAX_IMAGE_LEVELS ? trace_load(execution->trace, call, payload) : NULL;
    delivery->memory =
        delivery->data ? contents_memory(&execution->contents, root, transfer->level, size) : NULL;
    return delivery->memory;
}

void transfer_apply(struct execution *execution, const struct call *call,
                    const struct transfer *transfer)
{
    enum payload_role role = transfer->payload->role;
    if (is_input_capture(call, transfer->payload))
        contents_follow_departure(&execution->contents);
    struct contents_root *root = contents_root(&execution->contents, transfer->item->storage.root);
    struct delivery delivery;
    if (role == PAYLOAD_READBACK)
        cl_pending_remove(&execution->host_reads, transfer->origin);
    bool may_be_swapped = execution->may_swap_bytes && transfer->image.width;
    if (role == PAYLOAD_CAPTURE ? !is_at_rest(execution, call) : may_be_swapped)
        return;
    if ((execution->may_change_pixels && transfer->image.width) ||
        (role == PAYLOAD_READBACK && map_get(&execution->unsure_reads, transfer->origin))) {
        pass_over(execution, call, transfer);
        return;
    }
    if (!prepare(execution, call, transfer, &delivery))
        return;
    execution->transferred_bytes += transfer->payload->size;
    if (execution->options.delivered)
        execution->options.delivered(execution->options.user, call, transfer, &delivery);
    /* Shared memory shows the host's own writes before the trace does. */
    bool has_host_writes =
        role == PAYLOAD_READBACK && transfer->origin != transfer->as_of &&
        (call->function->api == API_CL || transfer->origin == root->last_write_map);
    bool only_compares = role >= PAYLOAD_READBACK && execution->options.learns_nothing;
    bool doubts_by_words = role == PAYLOAD_AMBIGUOUS_WRITE && execution->options.learns_nothing;
    if ((role >= PAYLOAD_READBACK || doubts_by_words) && execution->options.compared)
        compare(execution, call, transfer, delivery, root->last_write,
                !has_host_writes || only_compares);
    if (only_compares)
        return;
    if (is_input_capture(call, transfer->payload))
        root->last_capture = call->number;
    REGION_RUN_FOREACH (run, &delivery.region, delivery.packed) {
        if (doubts_by_words)
            doubt_unexpected_words(&delivery, run);
        else if (role == PAYLOAD_AMBIGUOUS_WRITE)
            device_memory_set_state(delivery.memory, range_at(run.at, run.length),
                                    CONTENTS_UNKNOWN);
        else if (role < PAYLOAD_READBACK)
            write_run(&delivery, run);
        else if (root->last_write <= transfer->as_of && !delivery.is_converted)
            learn_run(execution, &delivery, run, role == PAYLOAD_CAPTURE);
    }
    if (role < PAYLOAD_READBACK)
        root->last_write = MAX(root->last_write, transfer->as_of);
}
