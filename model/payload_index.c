#include "model/payload_index.h"

#include <sys/param.h>

static int compare_places(const void *left, const void *right)
{
    const struct payload *a = ((const struct indexed_payload *)left)->payload;
    const struct payload *b = ((const struct indexed_payload *)right)->payload;
    if (a->origin != b->origin)
        return a->origin < b->origin ? -1 : 1;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a > b) - (a < b);
}

void payload_index_fill(payload_index *index, const struct call *call)
{
    index->count = 0;
    ARRAY_RESERVE(index, call->payload_count);
    PAYLOAD_FOREACH (payload, call)
        ARRAY_PUSH(index, (struct indexed_payload){payload, payload_range(payload).end});
    qsort(index->items, index->count, sizeof *index->items, compare_places);
    for (size_t i = 1; i < index->count; i++) {
        struct indexed_payload *entry = &index->items[i];
        if (entry->payload->origin == entry[-1].payload->origin)
            entry->reach = MAX(entry->reach, entry[-1].reach);
    }
}

struct payload_search payload_search_begin(const payload_index *index, uint64_t origin,
                                           struct range range)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct indexed_payload *entry = &index->items[middle];
        if (entry->payload->origin < origin ||
            (entry->payload->origin == origin && entry->reach <= range.start))
            low = middle + 1;
        else
            high = middle;
    }
    return (struct payload_search){index->items + low, index->items + index->count, origin, range};
}

struct payload *payload_search_next(struct payload_search *search)
{
    while (search->next < search->end) {
        struct payload *payload = search->next++->payload;
        if (payload->origin != search->origin || payload->offset >= search->range.end)
            break;
        if (!range_is_empty(range_common(payload_range(payload), search->range)))
            return payload;
    }
    return NULL;
}
