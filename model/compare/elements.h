/* Compares one result, element by element, once its bytes are known to differ. */
#pragma once

#include "model/compare/lookup.h"
#include "model/compare/results.h"
#include "model/compare/tolerance.h"
#include "model/execution/result_writes.h"

/* Bytes that both runs have. Each pointer is to the first of them. */
struct piece {
    struct range range; /* as a payload's offset counts */
    const unsigned char *expected;
    const unsigned char *actual;
    bool are_recorded; /* neither comes from a replay */
    /* Those of the two that come from a replay with a fill of zero, if the other has another fill
     * or none; else NULL. Either `filled` or `marks` may then show that nothing wrote a zero. */
    const unsigned char *zeroed;
    const unsigned char *filled; /* the same bytes of a replay with `fill` */
    uint8_t fill;
    const struct range_set *marks;
    /* NULL unless the other is a recording. Without `is_examined`, nothing is known yet. */
    const struct result_writes *writes;
};

/* The caller sets the first seven, and the rest starts as zero. */
struct element_comparer {
    const struct tolerance *tolerance;
    const struct result_lookup *lookup;
    bool lists_all;
    struct transfer transfer;
    struct difference difference; /* as far as its `payload` */
    uint8_t *map;                 /* NULL, or zeros that become the difference's map */
    struct range mapped;

    uint64_t undefined_bytes;
    uint64_t doubtful_bytes;
    bool has_suspect_zero;
    struct range_set unwritten; /* within which the replay never wrote a zero that differs */

    struct difference beyond, within;
    uint64_t row_size, row_fields;
    uint64_t unwritten_from; /* past the last zero that was written */
    struct binding binding;
    struct layout *pixels;
};

static inline size_t difference_map_size(struct range mapped)
{
    return (mapped.end - mapped.start + 7) / 8;
}

void element_comparer_add(struct element_comparer *comparer, const struct piece *piece);

/* Adds any difference to the results, and frees the comparer. `unnamed` is what to call an object
 * that the transfer does not give. */
void element_comparer_finish(struct element_comparer *comparer, uint64_t size, const char *unnamed,
                             struct results *results);
