/* Why a shader or kernel may rightly give different results on different drivers. It goes by the
 * words of the source, and errs towards "may": a property can only prevent blame. */
#pragma once

#include <stdbool.h>

#include "generated/analysis.pb-c.h"

enum code_property {
    CODE_ROUNDS = 1 << 0,       /* its last bits may differ */
    CODE_INEXACT = 1 << 1,      /* it computes inexactly; set from the compiled facts */
    CODE_MAY_RACE = 1 << 2,     /* an invocation may touch what another writes */
    CODE_ATOMIC_ORDER = 1 << 3, /* the order of atomics may show in the result */
    CODE_UNSPECIFIED = 1 << 4,  /* it uses something that is left to the driver */
    CODE_LOOPS = 1 << 5,
    CODE_SCRATCH = 1 << 6, /* it has local memory or private arrays, which poison cannot reach */
    CODE_ALL = (1 << 7) - 1,
};

struct launch_shape {
    const char *kernel;    /* NULL for a shader */
    unsigned dimensions;   /* the last in which there is more than one invocation */
    bool has_chosen_group; /* the driver chose the size of the work-groups */
};

unsigned code_properties_of(const ProtobufCBinaryData *files, size_t count,
                            struct launch_shape launch);
