#include "model/execution/contents.h"

#include <sys/param.h>

enum { SWEEP_SLACK = 256, SWEEP_BYTES = 64 << 20 };

static void root_destroy(void *value)
{
    struct contents_root *root = value;
    for (size_t i = 0; i < LENGTH_OF(root->levels); i++)
        device_memory_free(&root->levels[i].memory);
    writes_release(root->writes);
    free(root);
}

static void item_destroy(void *value)
{
    struct item *item = value;
    free((char *)item->storage.label);
    free(item);
}

void contents_table_free(struct contents_table *table)
{
    map_free(&table->items, item_destroy);
    map_free(&table->roots, root_destroy);
}

void contents_reset(struct contents_root *root, uint32_t level, unsigned state)
{
    device_memory_free(&root->levels[level].memory);
    root->levels[level].state = state;
}

/* By its other choices, the driver may also have written bytes that the interpreter did not. */
static void forget_free_choices(struct device_memory *memory, bool has_been_bound)
{
    for (uint64_t i = 0; i < memory->size; i++) {
        if (memory->states[i] & BYTE_FREE || (!memory->states[i] && has_been_bound))
            memory->states[i] = CONTENTS_UNKNOWN;
    }
}

struct contents_root *contents_root(struct contents_table *table, uint64_t id)
{
    struct contents_root *root = map_get(&table->roots, id);
    if (!root) {
        root = memory_zeroed(sizeof *root);
        root->id = id;
        map_put(&table->roots, id, root);
    }
    for (uint32_t i = 0; i < LENGTH_OF(root->levels) && root->losses != table->losses; i++)
        contents_reset(root, i, CONTENTS_UNKNOWN);
    for (uint32_t i = 0; i < LENGTH_OF(root->levels) && root->departures != table->departures; i++)
        forget_free_choices(&root->levels[i].memory, root->has_been_bound);
    root->losses = table->losses;
    root->departures = table->departures;
    return root;
}

const struct item *contents_item(struct contents_table *table, const struct storage *storage,
                                 struct writes *writes)
{
    struct item *item = map_get(&table->items, storage->id);
    if (!item) {
        item = memory_zeroed(sizeof *item);
        map_put(&table->items, storage->id, item);
        writes_hold(&contents_root(table, storage->root)->writes, writes);
    }
    char *label = (char *)item->storage.label;
    if (!item->storage.id || storage->level <= item->storage.level)
        item->storage = *storage;
    if (label && storage->label && strcmp(label, storage->label) == 0) {
        item->storage.label = label;
    } else {
        item->storage.label = storage->label ? memory_printf("%s", storage->label) : NULL;
        free(label);
    }
    return item;
}

struct sweep {
    struct contents_table *table;
    struct map awaited;
};

static void note_awaited(void *user, const struct item *item)
{
    map_put(&((struct sweep *)user)->awaited, item->storage.root, user);
}

static bool root_is_done(void *user, const void *value)
{
    const struct contents_root *root = value;
    return writes_are_only_held(root->writes) &&
           !map_get(&((struct sweep *)user)->awaited, root->id);
}

static bool item_is_done(void *user, const void *value)
{
    const struct item *item = value;
    return root_is_done(user, map_get(&((struct sweep *)user)->table->roots, item->storage.root));
}

void contents_sweep(struct contents_table *table, struct payload_owners *owners)
{
    if (table->roots.count < 2 * table->swept_count + SWEEP_SLACK &&
        table->bytes_since_sweep < SWEEP_BYTES)
        return;
    struct sweep sweep = {.table = table};
    payload_owners_visit_awaited(owners, note_awaited, &sweep);
    payload_owners_forget_if(owners, item_is_done, &sweep);
    map_remove_if(&table->items, item_is_done, &sweep, item_destroy);
    map_remove_if(&table->roots, root_is_done, &sweep, root_destroy);
    map_free(&sweep.awaited, NULL);
    table->swept_count = table->roots.count;
    table->bytes_since_sweep = 0;
}

struct device_memory *contents_memory(struct contents_table *table, struct contents_root *root,
                                      uint32_t level, uint64_t size)
{
    struct level_contents *contents = &root->levels[level];
    if (contents->memory.data && contents->memory.size >= size)
        return &contents->memory;
    struct device_memory larger;
    if (!device_memory_init(&larger, size)) {
        table->refusals++;
        contents_reset(root, level, CONTENTS_UNKNOWN);
        return NULL;
    }
    if (contents->state)
        device_memory_set_state(&larger, RANGE_ALL, contents->state);
    device_memory_copy(&larger, 0, &contents->memory, RANGE_ALL);
    device_memory_free(&contents->memory);
    contents->memory = larger;
    table->bytes_since_sweep += size;
    return &contents->memory;
}

void contents_set_state(struct contents_table *table, struct contents_root *root, uint32_t level,
                        uint64_t size, const struct region *region, unsigned state)
{
    struct level_contents *contents = &root->levels[level];
    if (!region->skip && region_size(region) >= MAX(size, contents->memory.size)) {
        contents_reset(root, level, state);
        return;
    }
    struct device_memory *memory = contents->memory.data || contents->state != state
                                       ? contents_memory(table, root, level, size)
                                       : NULL;
    REGION_RUN_FOREACH (run, region, range_at(0, memory ? memory->size : 0))
        device_memory_set_state(memory, range_at(run.at, run.length), state);
}
