/* Gives replay_fill() to storage that the program made without contents, so that a replay
 * is repeatable. */
#pragma once

#include "replay/gl/state.h"

void replay_gl_fill_image(struct context *context, const struct new_image *image);

/* Fills a new pbuffer, and leaves the thread with no current context. */
void replay_gl_fill_surface(const struct context *context, EGLSurface surface);
