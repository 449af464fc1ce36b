/* Records what a draw reads from the program's memory: vertices, indices and indirect commands. */
#pragma once

#include "shim/gl/context.h"

/* Locked. Notes where a gl*Pointer call puts its array. */
void draws_follow_pointer(struct context *context, const struct call *call,
                          const struct gl_context *state);

/* Unlocked. Copies the vertices, and returns them as a payload for the frame, or NULL. */
struct payload *draws_copy_vertices(struct context *context, struct frame *frame);

/* Locked. */
void draws_attach_inputs(struct frame *frame, const struct gl_context *state);
