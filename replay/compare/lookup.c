#include "replay/compare/lookup.h"

#include "model/analysis/facts_cache.h"
#include "model/cl/geometry.h"

enum { SWEEP_SLACK = 1024 };

struct write_history {
    uint64_t storage; /* the id of a storage on this root */
    bool inexact;
    struct spans written;
};

static struct write_history *history_of(struct result_lookup *lookup, const struct storage *storage)
{
    struct write_history *history = map_get(&lookup->histories, storage->root);
    if (!history) {
        map_put(&lookup->histories, storage->root, history = memory_zeroed(sizeof *history));
        history->storage = storage->id;
    }
    return history;
}

static void note_writes(struct result_lookup *lookup, const struct call *call,
                        const struct step *step)
{
    bool reads_inexact = false;
    ARRAY_FOREACH (access, &step->accesses)
        reads_inexact |=
            access->mode & ACCESS_READS && history_of(lookup, &access->storage)->inexact;
    ARRAY_FOREACH (access, &step->accesses) {
        bool only_allocates = access->mode & ACCESS_DISCARDS && !call_arg_or(call, ARG_data, true);
        if (!(access->mode & ACCESS_WRITES) || only_allocates)
            continue;
        struct write_history *history = history_of(lookup, &access->storage);
        history->inexact |= reads_inexact || access->inexact;
        spans_put(&history->written, (struct span){.range = access->range});
    }
    ARRAY_FOREACH (transfer, &step->transfers) {
        struct range range = {transfer->region.skip, region_extent(&transfer->region)};
        if (transfer->item && transfer->payload->role < PAYLOAD_READBACK)
            spans_put(&history_of(lookup, &transfer->item->storage)->written,
                      (struct span){.range = range});
    }
}

bool result_lookup_is_inexact(const struct result_lookup *lookup, const struct item *item)
{
    const struct write_history *history = map_get(&lookup->histories, item->storage.root);
    return history && history->inexact;
}

bool result_lookup_is_written(const struct result_lookup *lookup, const struct item *item,
                              struct range range)
{
    const struct write_history *history = map_get(&lookup->histories, item->storage.root);
    return item->storage.image.width || (history && spans_first(&history->written, range));
}

static void history_destroy(void *history)
{
    spans_free(&((struct write_history *)history)->written);
    free(history);
}

static bool is_forgotten(void *inventory, const void *history)
{
    return !inventory_find(inventory, ((const struct write_history *)history)->storage);
}

static void sweep(struct result_lookup *lookup)
{
    map_remove_if(&lookup->histories, is_forgotten, lookup->inventory, history_destroy);
    lookup->swept_count = lookup->histories.count;
}

static bool reach(struct result_lookup *lookup, uint64_t steps)
{
    if (!lookup->inventory) {
        char *error = NULL;
        lookup->trace = trace_open(lookup->path, &error);
        lookup->inventory = inventory_create(facts_cache_of_process());
        inventory_limit(lookup->inventory, INVENTORY_LIVING);
        free(error);
    }
    for (struct call *call; lookup->steps < steps; lookup->steps++) {
        if (!lookup->trace || !(call = trace_next(lookup->trace)))
            return false;
        if (lookup->histories.count > 2 * lookup->swept_count + SWEEP_SLACK)
            sweep(lookup);
        lookup->position = 0;
        lookup->step = inventory_step(lookup->inventory, call);
        note_writes(lookup, call, lookup->step);
    }
    return true;
}

struct transfer result_lookup_transfer(struct result_lookup *lookup, uint64_t steps,
                                       const struct payload *payload)
{
    size_t count = reach(lookup, steps) ? lookup->step->transfers.count : 0;
    /* Results are asked for in order, so the search goes on from the last one. */
    for (size_t tries = 0; tries < count; tries++, lookup->position++) {
        const struct transfer *transfer = &lookup->step->transfers.items[lookup->position % count];
        if (payloads_share_subject(transfer->payload, payload))
            return *transfer;
    }
    return (struct transfer){0};
}

uint64_t transfer_stored_at(const struct transfer *transfer, uint64_t offset)
{
    const struct region *region = &transfer->region;
    if (!region->row_size || !region->rows)
        return offset;
    if (offset < region->row_size)
        return region->skip + offset;
    return cl_region_row(region, offset / region->row_size) + offset % region->row_size;
}

void result_lookup_free(struct result_lookup *lookup)
{
    if (lookup->inventory)
        inventory_destroy(lookup->inventory);
    if (lookup->trace)
        trace_close(lookup->trace);
    map_free(&lookup->histories, history_destroy);
}
