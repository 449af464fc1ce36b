/* A set of byte positions, as sorted ranges that neither overlap nor touch. Zero is empty. */
#pragma once

#include "base/range/list.h"

struct range_set {
    struct range_list list;
};

void range_set_add(struct range_set *set, struct range range);
void range_set_remove(struct range_set *set, struct range range);
void range_set_free(struct range_set *set);
/* Also frees the set itself, as map_free() needs. */
void range_set_destroy(void *set);

/* The set's first range that overlaps `range`, or NULL. It is not clipped. */
static inline const struct range *range_set_first(const struct range_set *set, struct range range)
{
    return range_list_first(&set->list, sizeof range, range);
}

/* The ranges are not clipped. The set must not change during the loop. */
#define RANGE_SET_FOREACH_IN(item, set, within)                         \
    for (const struct range *item = range_set_first(set, within); item; \
         item = range_list_next(&(set)->list, sizeof *item, within, item))
#define RANGE_SET_FOREACH(item, set) RANGE_SET_FOREACH_IN (item, set, RANGE_ALL)

/* Whether the set holds the first byte of `piece`. Shortens `piece` to where that stays so. */
bool range_set_cut(const struct range_set *set, struct range *piece);
/* The same for a single range. */
bool range_cut(struct range range, struct range *piece);

/* How many bytes of the range the set lacks. */
uint64_t range_set_missing(const struct range_set *set, struct range range);

/* Walks the range in pieces, each of which starts as all that is left: the body shortens it. */
#define PIECE_FOREACH(piece, whole)                          \
    for (struct range piece = whole; !range_is_empty(piece); \
         piece = (struct range){piece.end, (whole).end})
