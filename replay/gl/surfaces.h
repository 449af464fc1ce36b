/* Pbuffers that stand in for the program's windows, pixmaps and pbuffers. */
#pragma once

#include "replay/gl/state.h"

/* Makes the surface's EGLSurface its `user`, and may release the current context. */
void replay_gl_create_surface(const struct context *context, struct lowered_surface *surface);
