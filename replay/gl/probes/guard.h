/* Guards the storage blocks that a shader may write: see replay/guard.h. */
#pragma once

#include "replay/gl/state.h"

/* In place of the driver's function, for a dispatch or a draw. */
void replay_gl_work_with_guards(struct context *context, struct invocation *invocation);
