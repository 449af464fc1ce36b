/* Gives replay_fill() to storage that the program made without contents, so that a replay
 * is repeatable. */
#pragma once

#include "replay/gl/state.h"

void replay_gl_fill_image(struct context *context, const struct new_image *image);

void replay_gl_fill_surface(const struct context *context, const struct lowered_surface *surface);
