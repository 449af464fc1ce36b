#include "base/map.h"

#include <stdlib.h>

#include "base/memory.h"

static void grow(struct map *map)
{
    struct map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
    larger.entries = memory_zeroed(larger.capacity * sizeof *larger.entries);
    MAP_FOREACH (entry, map)
        *map_slot(&larger, entry->key) = *entry;
    free(map->entries);
    *map = larger;
}

void *map_put(struct map *map, uint64_t key, void *value)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    struct map_entry *slot = map_slot(map, key);
    void *earlier = slot->value;
    map->count += !earlier;
    *slot = (struct map_entry){key, value};
    return earlier;
}

void *map_remove(struct map *map, uint64_t key)
{
    void *earlier = map_get(map, key);
    if (!earlier)
        return NULL;
    /* Moves back each entry that the hole would cut off from its home. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(map_slot(map, key) - map->entries);
    for (size_t next = (hole + 1) & mask; map->entries[next].value; next = (next + 1) & mask) {
        if (((next - map_home(map, map->entries[next].key)) & mask) >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole].value = NULL;
    map->count--;
    return earlier;
}

void map_remove_if(struct map *map, bool (*test)(void *user, const void *value), void *user,
                   void (*destroy)(void *value))
{
    /* A removal may move another entry into the same place. */
    MAP_FOREACH (entry, map) {
        while (entry->value && test(user, entry->value)) {
            void *value = map_remove(map, entry->key);
            if (destroy)
                destroy(value);
        }
    }
}

void map_free(struct map *map, void (*destroy)(void *value))
{
    if (destroy) {
        MAP_FOREACH (entry, map)
            destroy(entry->value);
    }
    free(map->entries);
    *map = (struct map){0};
}
