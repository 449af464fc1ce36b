/* Gives a draw the vertices, indices and indirect commands that were in the program's memory. */
#pragma once

#include "replay/gl/state.h"

/* Before a gl*Pointer call. An array without a buffer gets its memory at each draw. */
void replay_gl_prepare_pointer(struct context *context, struct invocation *invocation);

/* Before a call that has a `mode` and does work. */
void replay_gl_prepare_draw(struct context *context, struct invocation *invocation);
