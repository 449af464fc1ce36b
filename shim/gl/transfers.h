/* Records pixels and query results that pass through the program's memory. All of it is locked. */
#pragma once

#include "shim/frame.h"

void transfers_attach_upload(struct frame *frame, const struct gl_context *state);

/* Both are for a call that has succeeded. */
void transfers_attach_readback(struct frame *frame, const struct gl_context *state);
void transfers_attach_query_result(struct frame *frame, const struct gl_context *state);
