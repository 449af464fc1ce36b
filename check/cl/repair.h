/* What GPUSYNC_SYNC=fix must add to an OpenCL program. */
#pragma once

#include "model/cl/model.h"

struct cl_repair {
    uint64_t queue;  /* a handle; it may be the enqueue's own, if that is out of order */
    bool only_flush; /* otherwise the command must wait for all that is in the queue now */
};

struct cl_repairs {
    const struct cl_repair *items;
    size_t count;
    bool gl_finish; /* before an acquire */
};

/* What the call lacks: ask just after the model has seen the entry of an enqueue or a wait. Empty
 * unless a checker observes the model. Leaves out what could deadlock on a user event. */
struct cl_repairs cl_check_repairs(struct cl_model *model, const struct call *call);
