/* What GPUSYNC_SYNC=fix must add to an OpenGL program. */
#pragma once

#include "model/gl/model.h"

struct gl_repair {
    GLbitfield barriers; /* for glMemoryBarrier, unless zero */
    bool finish;         /* then glFinish */
    uint64_t cl_queue;   /* for clFinish, unless zero; after that, there may be more to repair */
};

/* What must come before the call, which the model has not seen yet. The rules take the repair as
 * done, so each is asked for once. A checker must observe the model. */
struct gl_repair gl_check_repair(struct gl_model *model, const struct call *call);
