/* Buffer ranges at offsets that the recorded driver accepted and this driver does not. Each range
 * is copied to a buffer of its own for every draw or dispatch, and back if a shader may write
 * it. */
#pragma once

#include "replay/gl/state.h"

/* Before a call that binds ranges: moves those that this driver would refuse to offset zero. */
void replay_gl_align_ranges(struct context *context, struct invocation *invocation);

/* Runs a call that does work, where context->misaligned is set. */
void replay_gl_work_with_copies(struct context *context, struct invocation *invocation);
