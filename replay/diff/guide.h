/* Tells what a trace's results hold. It reads the trace by itself, and only as far as it is asked,
 * so results that are equal cost no model and no compiler. */
#pragma once

#include "check/inventory.h"
#include "proto/reader.h"

/* Zero but for `path` is a new one. */
struct guide {
    const char *path;
    struct trace *trace;
    struct inventory *inventory;
    const struct step *step;
    uint64_t steps;
    struct map inexact; /* the storage that inexact operations can have reached */
};

/* What a payload holds, of the call that trace_next() gave the `steps`th time, which may not be
 * less than before. It is zero if nothing is known. */
struct sample guide_sample(struct guide *guide, uint64_t steps, const struct payload *payload);

void guide_free(struct guide *guide);
