#include "replay/compare/guide.h"

#include "model/analysis/facts_cache.h"
#include "model/cl/geometry.h"

enum { SWEEP_SLACK = 1024 };

struct past {
    uint64_t store; /* the id of one on this storage */
    bool inexact;
    struct spans written;
};

static struct past *past_of(struct guide *guide, const struct store *store)
{
    struct past *past = map_get(&guide->pasts, store->storage);
    if (!past) {
        map_put(&guide->pasts, store->storage, past = memory_zeroed(sizeof *past));
        past->store = store->id;
    }
    return past;
}

static void note_writes(struct guide *guide, const struct call *call, const struct step *step)
{
    bool reads_inexact = false;
    ARRAY_FOREACH (access, &step->accesses)
        reads_inexact |= access->mode & ACCESS_READS && past_of(guide, &access->store)->inexact;
    ARRAY_FOREACH (access, &step->accesses) {
        bool only_allocates = access->mode & ACCESS_DISCARDS && !call_arg_or(call, ARG_data, true);
        if (!(access->mode & ACCESS_WRITES) || only_allocates)
            continue;
        struct past *past = past_of(guide, &access->store);
        past->inexact |= reads_inexact || access->inexact;
        spans_put(&past->written, (struct span){.range = access->range});
    }
    ARRAY_FOREACH (sample, &step->samples) {
        struct range range = {sample->region.skip, region_extent(&sample->region)};
        if (sample->item && sample->payload->role < PAYLOAD_READBACK)
            spans_put(&past_of(guide, &sample->item->store)->written,
                      (struct span){.range = range});
    }
}

bool guide_is_inexact(const struct guide *guide, const struct item *item)
{
    const struct past *past = map_get(&guide->pasts, item->store.storage);
    return past && past->inexact;
}

bool guide_is_written(const struct guide *guide, const struct item *item, struct range range)
{
    const struct past *past = map_get(&guide->pasts, item->store.storage);
    return item->store.image.width || (past && spans_first(&past->written, range));
}

static void past_destroy(void *past)
{
    spans_free(&((struct past *)past)->written);
    free(past);
}

static bool is_forgotten(void *inventory, const void *past)
{
    return !inventory_find(inventory, ((const struct past *)past)->store);
}

static void sweep(struct guide *guide)
{
    map_remove_if(&guide->pasts, is_forgotten, guide->inventory, past_destroy);
    guide->swept_count = guide->pasts.count;
}

static bool reach(struct guide *guide, uint64_t steps)
{
    if (!guide->inventory) {
        char *error = NULL;
        guide->trace = trace_open(guide->path, &error);
        guide->inventory = inventory_create(facts_cache_of_process());
        inventory_limit(guide->inventory, INVENTORY_LIVING);
        free(error);
    }
    for (struct call *call; guide->steps < steps; guide->steps++) {
        if (!guide->trace || !(call = trace_next(guide->trace)))
            return false;
        if (guide->pasts.count > 2 * guide->swept_count + SWEEP_SLACK)
            sweep(guide);
        guide->position = 0;
        guide->step = inventory_step(guide->inventory, call);
        note_writes(guide, call, guide->step);
    }
    return true;
}

struct sample guide_sample(struct guide *guide, uint64_t steps, const struct payload *payload)
{
    size_t count = reach(guide, steps) ? guide->step->samples.count : 0;
    /* Results are asked for in order, so the search goes on from the last one. */
    for (size_t tries = 0; tries < count; tries++, guide->position++) {
        const struct sample *sample = &guide->step->samples.items[guide->position % count];
        if (payloads_share_subject(sample->payload, payload))
            return *sample;
    }
    return (struct sample){0};
}

uint64_t sample_stored_at(const struct sample *sample, uint64_t offset)
{
    const struct region *region = &sample->region;
    if (!region->row_size || !region->rows)
        return offset;
    if (offset < region->row_size)
        return region->skip + offset;
    return cl_region_row(region, offset / region->row_size) + offset % region->row_size;
}

void guide_free(struct guide *guide)
{
    if (guide->inventory)
        inventory_destroy(guide->inventory);
    if (guide->trace)
        trace_close(guide->trace);
    map_free(&guide->pasts, past_destroy);
}
