/* Gives the driver memory for pixels and for the results of queries. */
#pragma once

#include "replay/gl/state.h"

/* Before a call of GL_ROLE_TRANSFER, and one of GL_ROLE_QUERY_RESULT. */
void replay_gl_prepare_pixels(struct context *context, struct invocation *invocation);
void replay_gl_prepare_query(struct context *context, struct invocation *invocation);

/* Before a call that writes about a query to a buffer. */
void replay_gl_note_query_write(struct context *context, const struct invocation *invocation);

/* Calls the driver. A call that reads a whole texture is made to keep within its host region. */
uint64_t replay_gl_invoke_bounded(struct invocation *invocation, void *address);

/* After a call of GL_ROLE_QUERY_RESULT: waits if the program saw that the result was there. */
void replay_gl_finish_query(struct context *context, const struct invocation *invocation);
