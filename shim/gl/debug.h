/* Records the messages that the driver sends to the program's debug callback. */
#pragma once

#include "shim/gl/context.h"

/* Runs glDebugMessageCallback, with our callback in front of the program's. */
void debug_set_callback(struct context *context, struct frame *frame);

/* After glGetPointerv: gives the program its own callback and parameter in place of ours. */
void debug_hide_callback(const struct context *context, const struct call *call);

/* The `escaped` hook: many programs throw from their callback, at an error. */
bool debug_end_escaped(struct context *context, struct frame *frame);
