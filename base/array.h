/* A growing array of any type. Zero is an empty array. Growth moves the items. The macros evaluate
 * `array` more than once. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define ARRAY(type)      \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

static inline void *array_grown(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity && items)
        return items;
    size_t doubled = *capacity ? 2 * *capacity : 4;
    size_t wanted = needed > doubled ? needed : doubled;
    items = memory_resize(items, wanted, item_size);
    *capacity = wanted;
    return items;
}

#define ARRAY_ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))

/* Makes room for `extra` more items. */
#define ARRAY_RESERVE(array, extra)                                                             \
    ((array)->items = array_grown((array)->items, &(array)->capacity, (array)->count + (extra), \
                                  ARRAY_ITEM_SIZE(array)))

#define ARRAY_PUSH(array, ...) \
    (ARRAY_RESERVE(array, 1), (array)->items[(array)->count++] = (__VA_ARGS__))

#define ARRAY_APPEND(array, source, length)                                            \
    (ARRAY_RESERVE(array, length),                                                     \
     memcpy((array)->items + (array)->count, source, (length)*ARRAY_ITEM_SIZE(array)), \
     (array)->count += (length))

/* Puts the last item in place of the removed one. */
#define ARRAY_REMOVE(array, index) ((array)->items[index] = (array)->items[--(array)->count])

#define ARRAY_FREE(array) (free((array)->items), memset(array, 0, sizeof *(array)))

/* `item` points at each element in turn. */
#define ARRAY_FOREACH(item, array)                           \
    for (__typeof__(*(array)->items) *item = (array)->items; \
         (size_t)(item - (array)->items) < (array)->count; item++)

typedef ARRAY(unsigned char) byte_array;

/* Adds zeros until it has at least `size` bytes. */
static inline void bytes_extend(byte_array *bytes, size_t size)
{
    size_t extra = size > bytes->count ? size - bytes->count : 0;
    ARRAY_RESERVE(bytes, extra);
    memset(bytes->items + bytes->count, 0, extra);
    bytes->count += extra;
}
