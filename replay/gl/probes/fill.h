/* Gives replay_fill() to storage that the program made without contents, so that a replay
 * is repeatable. */
#pragma once

#include "replay/gl/state.h"

/* Before glBufferData and the like. */
void replay_gl_fill_buffer(struct context *context, struct invocation *invocation);

/* Before a transfer of pixels, with no pixel buffer: memory for the driver to write to. NULL after
 * replay_fail(). */
void *replay_gl_fill_memory(struct context *context, struct invocation *invocation, uint64_t size);

/* The same, for a call that gives no pixels: passes filled pixels if the level cannot be cleared
 * later. */
void replay_gl_fill_pixels(struct context *context, struct invocation *invocation,
                           const struct gl_transfer *transfer);

/* After any call that has succeeded. */
void replay_gl_fill_images(struct context *context, struct invocation *invocation);

/* Fills a new pbuffer, and leaves the thread with no current context. */
void replay_gl_fill_surface(const struct context *context, EGLSurface surface);
