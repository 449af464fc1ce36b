/* Captures storage, leaving the program's bindings as they were. */
#pragma once

#include "replay/gl/state.h"

/* As `drain` and `capture` of struct backend. They reach only the context of this thread. */
void replay_gl_drain(void *self);
const char *replay_gl_capture(void *self, struct invocation *invocation,
                              struct capture_target target);
