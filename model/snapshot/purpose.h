/* What a function's calls are for, as far as leaving them out goes. */
#pragma once

#include "proto/call.h"

enum purpose {
    PURPOSE_NONE,         /* changes no result */
    PURPOSE_CREATOR,      /* makes objects, and matters if they do */
    PURPOSE_FINALISER,    /* awaits or ends objects, and matters if they exist */
    PURPOSE_ACTION,       /* computes or moves data */
    PURPOSE_STATE_CHANGE, /* changes state in some way that later calls may build on */
    /* These replace a piece of state. Each kind may steer those before it. */
    PURPOSE_SETTER,
    PURPOSE_BIND,
    PURPOSE_SELECTOR,
    PURPOSE_COUNT
};

enum purpose purpose_of(const struct call *call);

/* Whether the argument says which piece of state a call replaces, rather than by what. */
bool param_selects_state(const struct param *param);
