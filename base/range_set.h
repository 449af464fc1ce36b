/* A set of byte positions, as sorted ranges that neither overlap nor touch. Zero is an empty one.
 */
#pragma once

#include "base/array.h"
#include "base/range.h"

struct range_set {
    ARRAY(struct range) list;
};

void range_set_add(struct range_set *set, struct range range);
void range_set_remove(struct range_set *set, struct range range);
void range_set_free(struct range_set *set);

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
