/* Forced synchronisation in OpenCL, for the recorder and the replayer alike. */
#pragma once

#include "proto/function.h"
#include "proto/sync.h"

/* The function to call after an enqueue; it takes only the queue. A queue that is held by a user
 * event is only flushed, since the program may wait for later commands, or set the event, only
 * afterwards. */
static inline enum function_id cl_sync_function(enum sync_mode mode, bool is_held)
{
    if (mode == SYNC_FLUSH || is_held)
        return FN_clFlush;
    return mode == SYNC_FINISH ? FN_clFinish : FN_clEnqueueBarrier;
}
