/* The replay's contexts. */
#pragma once

#include "replay/gl/state.h"

/* Of this thread; may be NULL. */
extern _Thread_local struct context *replay_gl_current;

/* For the steps that create a context, destroy it and make it current. */
void replay_gl_take_context_step(struct gl_replay *self, const struct invocation *invocation,
                                 const struct lowered_step *step);

/* Leaves the driver's contexts alone. */
void replay_gl_free_window_system(struct gl_replay *self);
