/* Gives replay_options()->fill to storage that the program made without contents, so that a replay
 * is repeatable. Textures that the driver cannot clear, such as compressed ones, are left alone. */
#pragma once

#include "replay/gl/state.h"

/* Before glBufferData and its kin. */
void replay_gl_fill_buffer(struct context *context, struct invocation *invocation);

/* After any call that has succeeded. */
void replay_gl_fill_images(struct context *context, const struct invocation *invocation);

/* The default framebuffer of a context that is still in its initial state. */
void replay_gl_fill_surface(struct context *context);
