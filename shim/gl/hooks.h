/* The calls of OpenGL that have nothing to attach beyond what their descriptors say. */
#pragma once

#include "proto/gl/roles.h"
#include "shim/gl/context.h"
#include "shim/gl/mappings.h"
#include "shim/session/settings.h"

/* For the functions that need more than context_invoke(), by canonical id. */
extern void (*const gl_special_runs[FUNCTION_COUNT])(struct context *context, struct frame *frame);

/* Needs the settings. */
static inline bool gl_is_plain(const struct function *function)
{
    const unsigned special =
        FUNCTION_WORK | FUNCTION_BLOCKS | FUNCTION_UNSUPPORTED | FUNCTION_OBSERVATION;
    return function->api == API_GL && !(function->flags & special) && !function->role &&
           !gl_special_runs[function->canonical] && settings.sync.mode != SYNC_FIX &&
           !settings.times;
}

/* Whether a plain function needs no other hook just now. */
static inline bool gl_can_run_plain(void)
{
    return current_context && !atomic_load_explicit(&mappings_live, memory_order_relaxed);
}

/* The only hook of a plain call. */
static inline void gl_run_plain(struct frame *frame)
{
    context_invoke(current_context, frame, frame->call.args);
}
