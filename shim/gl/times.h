/* GPUSYNC_TIMES for OpenGL: a timestamp query on each side of a dispatch or draw. */
#pragma once

#include "shim/gl/context.h"

/* In place of context_invoke(), for a call that is work. */
void times_invoke(struct context *context, struct frame *frame);

/* Records the times that the current context has ready. Never waits for a result. */
void times_collect(struct frame *frame);
