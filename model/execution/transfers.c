/* Contents that the trace holds: what the host wrote, and what it read back. */
#include <sys/param.h>

#include "model/execution/state.h"

/* A transfer's bytes, and where they belong. */
struct delivery {
    struct device_memory *memory;
    struct region region;
    struct range packed; /* in the region's packed form */
    const uint8_t *data;
    struct texel_format format; /* both are zero for a buffer */
    struct texel_format given;
};

static bool is_converted(const struct transfer *transfer)
{
    return !region_size(&transfer->region);
}

static const uint8_t *texel_of(const struct delivery *delivery, uint64_t packed)
{
    uint64_t index = (packed - delivery->packed.start) / MAX(delivery->format.size, 1);
    return delivery->data + index * delivery->given.size;
}

static void write_run(const struct delivery *delivery, struct region_run run, bool converts)
{
    if (!converts)
        device_memory_write(delivery->memory, run.at,
                            delivery->data + run.packed - delivery->packed.start, run.length);
    for (uint64_t i = 0; converts && i < run.length; i += delivery->format.size)
        texel_write(delivery->memory, run.at + i, &delivery->format,
                    texel_of(delivery, run.packed + i), &delivery->given);
}

static void compare_run(const struct delivery *delivery, struct region_run run,
                        struct comparison *comparison)
{
    uint32_t size = delivery->format.size;
    if (!size)
        device_memory_compare(delivery->memory, run.at,
                              delivery->data + run.packed - delivery->packed.start, run.length,
                              comparison);
    for (uint64_t i = 0; size && run.packed % size == 0 && delivery->packed.start % size == 0 &&
                         i + size <= run.length;
         i += size)
        texel_compare(delivery->memory, run.at + i, &delivery->format,
                      texel_of(delivery, run.packed + i), &delivery->given, comparison);
}

/* The driver's bytes replace those that were in doubt. An exact byte that differs was got wrong by
 * the driver, a race or gpusync, and is unknown from now on. */
static void learn_run(struct execution *execution, const struct delivery *delivery,
                      struct region_run run)
{
    struct device_memory *memory = delivery->memory;
    const uint8_t *data = delivery->data + run.packed - delivery->packed.start;
    bool departs = false;
    for (uint64_t i = 0; i < run.length && run.at + i < memory->size; i++) {
        uint8_t *state = &memory->states[run.at + i];
        bool differs = memory->data[run.at + i] != data[i];
        departs |= differs && *state & BYTE_FREE;
        memory->data[run.at + i] = data[i];
        if (*state)
            *state = *state == BYTE_DEFINED && differs && data[i] & INT8_MAX ? CONTENTS_UNKNOWN
                                                                             : BYTE_DEFINED;
    }
    execution->contents.departures += departs;
}

static void destroy_expected(void *memory)
{
    if (memory)
        device_memory_free(memory);
    free(memory);
}

void readback_expect(struct execution *execution, const struct call *call,
                     const struct effect *effect)
{
    const struct device_memory *memory = effect_memory(execution, effect);
    struct device_memory *copy = memory_zeroed(sizeof *copy);
    uint64_t start = effect->region.skip / sizeof(double) * sizeof(double);
    if (memory && device_memory_init(copy, MIN(region_extent(&effect->region), memory->size) -
                                               MIN(start, memory->size)))
        device_memory_copy(copy, 0, memory, (struct range){start, UINT64_MAX});
    destroy_expected(map_put(&execution->expected, call->number, copy));
}

void readbacks_free(struct execution *execution)
{
    map_free(&execution->expected, destroy_expected);
    cl_pending_free(&execution->host_reads);
    free(execution->comparison.object);
    free(execution->comparison.doubt);
    free(execution->first_doubt);
}

static void compare(struct execution *execution, const struct call *call,
                    const struct transfer *transfer, struct delivery delivery)
{
    struct readback_comparison *all = &execution->comparison;
    uint64_t start = 0;
    if (call->function->api == API_CL) {
        delivery.memory = map_get(&execution->expected, transfer->origin);
        start = delivery.region.skip / sizeof(double) * sizeof(double);
        delivery.region.skip -= start;
    }
    REGION_RUN_FOREACH (run, &delivery.region, delivery.memory ? delivery.packed : range_at(0, 0))
        compare_run(&delivery, run, &all->bytes);
    if (all->bytes.wrong && !all->object) {
        all->bytes.offset += start - transfer->item->storage.region.skip;
        all->call = call_mark(call);
        all->object = storage_name(&transfer->item->storage);
        all->doubt = execution->first_doubt ? memory_printf("%s", execution->first_doubt) : NULL;
    }
    if (delivery.packed.end >= region_size(&delivery.region))
        destroy_expected(map_remove(&execution->expected, transfer->origin));
}

/* False if its bytes cannot be placed. */
static bool prepare(struct execution *execution, const struct call *call,
                    const struct transfer *transfer, struct delivery *delivery)
{
    const struct storage *storage = &transfer->item->storage;
    struct payload *payload = transfer->payload;
    *delivery =
        (struct delivery){.region = transfer->region, range_at(payload->offset, payload->size)};
    if (transfer->image.width) {
        delivery->format = texel_format_of(&storage->image, false);
        delivery->given = texel_format_of(&transfer->image, false);
    }
    if (is_converted(transfer)) {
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
    struct contents_root *root = contents_root(&execution->contents, transfer->item->storage.root);
    struct delivery delivery;
    if (role == PAYLOAD_READBACK)
        cl_pending_remove(&execution->host_reads, transfer->origin);
    bool may_be_swapped = execution->may_swap_bytes && transfer->image.width;
    if (may_be_swapped || !prepare(execution, call, transfer, &delivery))
        return;
    /* A persistent mapping shows the host's own writes before the trace does. */
    bool has_host_writes = call->function->api == API_GL && transfer->origin != call->number &&
                           transfer->origin == root->last_write_map;
    if (role == PAYLOAD_READBACK && execution->options.compares && !has_host_writes)
        compare(execution, call, transfer, delivery);
    REGION_RUN_FOREACH (run, &delivery.region, delivery.packed) {
        if (role == PAYLOAD_AMBIGUOUS_WRITE)
            device_memory_set_state(delivery.memory, range_at(run.at, run.length),
                                    CONTENTS_UNKNOWN);
        else if (role < PAYLOAD_READBACK)
            write_run(&delivery, run, is_converted(transfer));
        else if (root->last_write <= transfer->as_of && !is_converted(transfer))
            learn_run(execution, &delivery, run);
    }
    if (role < PAYLOAD_READBACK)
        root->last_write = MAX(root->last_write, transfer->as_of);
}
