/* Attaches what a call's pointers point at, as far as its descriptor says how much that is. */
#pragma once

#include "shim/frame.h"

void arguments_attach_inputs(struct frame *frame);

/* After a call that succeeded. */
void arguments_attach_outputs(struct frame *frame);
