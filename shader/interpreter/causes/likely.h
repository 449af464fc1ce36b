/* What is valid in a launch, but often not what its author meant. */
#pragma once

#include "shader/interpreter/launch.h"

/* Each says which of the fields below it sets, beside the variable and the event. */
enum cause_kind {
    CAUSE_PADDING,       /* the word at `offset` holds operands[0]; `next` starts the next scalar */
    CAUSE_PACKED_STRIDE, /* `limit` bytes from `offset` fit elements of `size`, not of `stride` */
    CAUSE_INTEGER_BITS,  /* the float of `size` bytes at `offset` holds operands[0] */
    CAUSE_SHORT_GRID,    /* in `dimension` the grid covers `size` of the code's `limit` */
    CAUSE_MEDIUMP,       /* `operation` got operands[0] */
    CAUSE_SUBGROUP_SIZE, /* `subgroup_sizes` differ at `offset`; without a variable, in faults */
    CAUSE_CONTRACTION,   /* `other` stores the result, or is decided by it */
    CAUSE_ALIASING,      /* `operation` reads at `offset` what `other` stored by `store` */
    CAUSE_RESTRICT,      /* variable number `next` is bound to the same bytes */
    CAUSE_NO_COHERENT,   /* it reads at `offset` what `other` wrote */
    CAUSE_NAN,           /* `operation` made it of `operands`, and `other` stores it at `offset` */
    CAUSE_COUNT
};

/* The first of its kind for its variable. */
struct likely_cause {
    enum cause_kind kind;
    struct fault site; /* in the terms of a fault, but without a kind or a certainty */
    uint64_t next;
    uint64_t stride;
    unsigned dimension;
    uint32_t subgroup_sizes[2];
    struct operation store;
};
