/* A hash table from 64-bit keys to pointers that are not NULL. Zero is an empty table. The table
 * does not own its values. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    void *value;
};

struct map {
    struct map_entry *entries;
    size_t count;
    size_t capacity; /* a power of two */
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
    __uint128_t product = (__uint128_t)key * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)((uint64_t)(product >> 64) ^ (uint64_t)product >> 24) & (map->capacity - 1);
}

/* The key's entry, or the empty entry where the key belongs. The map must have a capacity. */
static inline struct map_entry *map_slot(const struct map *map, uint64_t key)
{
    size_t index = map_home(map, key);
    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

static inline void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? map_slot(map, key)->value : NULL;
}

/* Both return the key's earlier value, or NULL. */
void *map_put(struct map *map, uint64_t key, void *value);
void *map_remove(struct map *map, uint64_t key);

/* Removes each value for which `test` is true, and calls `destroy` on it unless that is NULL. */
void map_remove_if(struct map *map, bool (*test)(void *user, const void *value), void *user,
                   void (*destroy)(void *value));

/* Calls `destroy`, unless it is NULL, on each value, and leaves the map empty. */
void map_free(struct map *map, void (*destroy)(void *value));

/* The map must not change during the loop. */
#define MAP_FOREACH(entry, map)                                       \
    for (struct map_entry *entry = (map)->entries;                    \
         (size_t)(entry - (map)->entries) < (map)->capacity; entry++) \
        if (entry->value)
