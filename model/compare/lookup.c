#include "model/compare/lookup.h"

#include "model/analysis/facts_cache.h"

enum { SWEEP_SLACK = 1024 };

/* Inexactness passes from what a command reads to what it writes, and stays. */
static void spread_inexactness(struct result_lookup *lookup, const struct step *step)
{
    bool reads_inexact = false;
    ARRAY_FOREACH (access, &step->accesses)
        reads_inexact |=
            access->mode & ACCESS_READS && map_get(&lookup->inexact, access->storage.root);
    ARRAY_FOREACH (access, &step->accesses) {
        if (access->mode & ACCESS_WRITES && (reads_inexact || access->inexact))
            map_put(&lookup->inexact, access->storage.root, word_to_pointer(access->storage.root));
    }
}

bool result_lookup_is_inexact(const struct result_lookup *lookup, const struct item *item)
{
    return map_get(&lookup->inexact, item->storage.root);
}

static bool is_forgotten(void *inventory, const void *root)
{
    return !inventory_writes(inventory, word_from_pointer(root));
}

static void sweep(struct result_lookup *lookup)
{
    map_remove_if(&lookup->inexact, is_forgotten, lookup->inventory, NULL);
    lookup->swept_count = lookup->inexact.count;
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
        if (lookup->inexact.count > 2 * lookup->swept_count + SWEEP_SLACK)
            sweep(lookup);
        lookup->position = 0;
        lookup->step = inventory_step(lookup->inventory, call);
        spread_inexactness(lookup, lookup->step);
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
    return region_row(region, offset / region->row_size) + offset % region->row_size;
}

void result_lookup_free(struct result_lookup *lookup)
{
    if (lookup->inventory)
        inventory_destroy(lookup->inventory);
    if (lookup->trace)
        trace_close(lookup->trace);
    map_free(&lookup->inexact, NULL);
}
