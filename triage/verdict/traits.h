/* Why a shader or kernel may rightly give different results on different drivers. It goes by the
 * words of the source, and errs towards "may": a trait only ever stands in the way of blame. */
#pragma once

#include <stdbool.h>

#include "generated/analysis.pb-c.h"

enum trait {
    TRAIT_ROUNDS = 1 << 0,       /* its last bits may differ */
    TRAIT_INEXACT = 1 << 1,      /* it computes inexactly; the front ends tell this one */
    TRAIT_MAY_RACE = 1 << 2,     /* an invocation may touch what another writes */
    TRAIT_ATOMIC_ORDER = 1 << 3, /* the order of atomics may show in the result */
    TRAIT_UNSPECIFIED = 1 << 4,  /* it uses something that is left to the driver */
    TRAIT_LOOPS = 1 << 5,
    TRAIT_SCRATCH = 1 << 6, /* it has local memory or private arrays, which poison cannot reach */
    TRAIT_ALL = (1 << 7) - 1,
};

struct launch {
    const char *kernel;    /* NULL for a shader */
    unsigned dimensions;   /* the last in which there is more than one invocation */
    bool has_chosen_group; /* the driver chose the size of the work-groups */
};

unsigned traits_of_source(const ProtobufCBinaryData *files, size_t count, struct launch launch);
