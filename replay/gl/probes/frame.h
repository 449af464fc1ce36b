/* Captures what a window shows. */
#pragma once

#include "replay/gl/state.h"

/* After a swap, as the `capture` of struct backend. */
const char *replay_gl_capture_frame(struct gl_replay *self, struct invocation *invocation);
