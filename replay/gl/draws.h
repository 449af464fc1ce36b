/* Vertex arrays in the program's memory. */
#pragma once

#include "replay/gl/state.h"

/* Before a draw: points each such array at its bytes in the trace. */
void replay_gl_point_arrays(struct context *context, struct invocation *invocation);
