/* Tells what a trace's results hold. It reads the trace by itself, and only as far as it is asked,
 * so results that are equal cost no model and no compiler. */
#pragma once

#include "model/inventory.h"
#include "proto/reader.h"

/* Zero but for `path` is a new lookup. */
struct result_lookup {
    const char *path;
    struct trace *trace;
    struct inventory *inventory;
    const struct step *step;
    uint64_t steps;
    size_t position;    /* among its transfers */
    struct map inexact; /* a set of roots */
    size_t swept_count;
};

/* What a payload holds, of the call that trace_next() gave the `steps`th time, which may not be
 * less than before. The result is zero if nothing is known. */
struct transfer result_lookup_transfer(struct result_lookup *lookup, uint64_t steps,
                                       const struct payload *payload);

/* Where a byte of the packed result lies in its storage. */
uint64_t transfer_stored_at(const struct transfer *transfer, uint64_t offset);

/* As of that call: whether inexact operations can have reached the item. */
bool result_lookup_is_inexact(const struct result_lookup *lookup, const struct item *item);

void result_lookup_free(struct result_lookup *lookup);
