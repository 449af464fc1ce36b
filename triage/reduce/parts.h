/* What a function's calls are for, as far as leaving them out goes. A mistake here only costs time,
 * since every candidate is checked and replayed. */
#pragma once

#include "proto/call.h"

enum part {
    PART_NOISE,    /* changes no result */
    PART_CREATOR,  /* makes objects, and matters if they do */
    PART_FOLLOWER, /* awaits or ends objects, and matters if they exist */
    PART_ACTION,   /* computes or moves data */
    PART_STEP,     /* changes state in some way that later calls may build on */
    /* These replace a piece of state. Each kind may steer those before it. */
    PART_SETTER,
    PART_BIND,
    PART_SELECTOR,
    PART_COUNT
};

enum part part_of(const struct call *call);

/* Whether the argument says which piece of state a call replaces, rather than by what. */
bool param_selects_state(const struct param *param);
