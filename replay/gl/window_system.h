/* Replays EGL and GLX. Every context is an EGL context, and every surface a pbuffer. */
#pragma once

#include "replay/gl/state.h"

/* Of this thread; may be NULL. */
extern _Thread_local struct context *replay_gl_current;

/* Does what a call to EGL or GLX did, once it has returned. */
void replay_gl_window_call(struct gl_replay *self, struct invocation *invocation);

/* Frees the contexts and surfaces, but leaves the driver's alone. */
void replay_gl_free_window_system(struct gl_replay *self);
