/* The lowering goes by the model, and a trace can make the driver ignore a call that the model
 * took. So wherever the driver follows a pointer, it is asked whether it agrees. */
#pragma once

#include "replay/gl/state.h"

/* Before a draw, or a call with a role. False after replay_fail(). */
bool replay_gl_check_pointers(const struct context *context, struct invocation *invocation);

/* After a call of GL_ROLE_MAP. */
void replay_gl_check_mapping(struct invocation *invocation, const struct host_memory *memory);

/* Calls the driver. A call that reads a whole texture is made to keep within its host region. */
uint64_t replay_gl_invoke_bounded(struct invocation *invocation, void *address);
