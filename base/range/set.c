#include "base/range/set.h"

void range_set_add(struct range_set *set, struct range range)
{
    if (range_is_empty(range))
        return;
    /* At either end of the positions, the neighbour's range wraps and is empty. */
    const struct range *before = range_set_first(set, (struct range){range.start - 1, range.start});
    const struct range *after = range_set_first(set, (struct range){range.end, range.end + 1});
    struct range joined = {before ? before->start : range.start, after ? after->end : range.end};
    range_list_replace(&set->list, sizeof joined, joined, &joined);
}

void range_set_remove(struct range_set *set, struct range range)
{
    if (set->list.count)
        range_list_replace(&set->list, sizeof range, range, NULL);
}

void range_set_free(struct range_set *set)
{
    range_list_free(&set->list);
}

void range_set_destroy(void *set)
{
    range_set_free(set);
    free(set);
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
    const struct range *first = range_set_first(set, *piece);
    return first && range_cut(*first, piece);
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
