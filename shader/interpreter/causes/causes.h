/* What a valid launch can tell about a result that is wrong or that differs between drivers. */
#pragma once

#include <stdint.h>

enum imprecision_kind {
    IMPRECISION_NONE, /* all that it wrote is exact, or inexact only through its inputs */
    IMPRECISION_ROUNDING,
    IMPRECISION_CONTRACTION,
    IMPRECISION_FUNCTION, /* its stated precision */
    IMPRECISION_MEDIUMP,
    IMPRECISION_TEXEL,      /* filtering, or the conversion to or from a format */
    IMPRECISION_COMPARISON, /* of overlapping bounds, or a rounding to a whole number */
    IMPRECISION_FAST_MATH,  /* a native_ or half_ function, or a build option */
    IMPRECISION_ATOMIC_ORDER,
    IMPRECISION_GROUP_SIZE, /* of a subgroup or work-group */
};

/* The operation that does most to loosen what a launch writes to buffers and images, as seen in a
 * few of its work-groups. */
struct imprecision {
    enum imprecision_kind kind;
    uint32_t line;
    double weight; /* about the relative bound that it leaves; 1 or more for a free value */
};
