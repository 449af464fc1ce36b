#include "base/range_set.h"

/* The index of the first range that ends after `position`. */
static size_t first_after(const struct range_set *set, uint64_t position)
{
    size_t low = 0;
    size_t high = set->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->list.items[middle].end > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Puts `count` ranges in place of those from index `first` up to `last`. */
static void splice(struct range_set *set, size_t first, size_t last, const struct range *ranges,
                   size_t count)
{
    ARRAY_RESERVE(&set->list, count);
    struct range *items = set->list.items;
    memmove(items + first + count, items + last, (set->list.count - last) * sizeof *items);
    memcpy(items + first, ranges, count * sizeof *items);
    set->list.count = set->list.count - (last - first) + count;
}

void range_set_add(struct range_set *set, struct range range)
{
    if (range_is_empty(range))
        return;
    size_t first = range.start ? first_after(set, range.start - 1) : 0;
    size_t last = first;
    for (; last < set->list.count && set->list.items[last].start <= range.end; last++) {
        const struct range *joined = &set->list.items[last];
        range.start = joined->start < range.start ? joined->start : range.start;
        range.end = joined->end > range.end ? joined->end : range.end;
    }
    splice(set, first, last, &range, 1);
}

void range_set_remove(struct range_set *set, struct range range)
{
    size_t first = first_after(set, range.start);
    size_t last = first;
    while (last < set->list.count && set->list.items[last].start < range.end)
        last++;
    if (first == last || range_is_empty(range))
        return;
    struct range kept[2];
    size_t count = 0;
    if (set->list.items[first].start < range.start)
        kept[count++] = (struct range){set->list.items[first].start, range.start};
    if (set->list.items[last - 1].end > range.end)
        kept[count++] = (struct range){range.end, set->list.items[last - 1].end};
    splice(set, first, last, kept, count);
}

void range_set_free(struct range_set *set)
{
    ARRAY_FREE(&set->list);
}

bool range_cut(struct range range, struct range *piece)
{
    if (range_is_empty(range) || range.end <= piece->start)
        return false;
    bool held = range.start <= piece->start;
    uint64_t change = held ? range.end : range.start;
    if (change < piece->end)
        piece->end = change;
    return held;
}

bool range_set_cut(const struct range_set *set, struct range *piece)
{
    size_t index = first_after(set, piece->start);
    return index < set->list.count && range_cut(set->list.items[index], piece);
}

uint64_t range_set_missing(const struct range_set *set, struct range range)
{
    uint64_t missing = 0;
    PIECE_FOREACH (piece, range) {
        if (!range_set_cut(set, &piece))
            missing += piece.end - piece.start;
    }
    return missing;
}
