/* Pbuffers that stand in for the program's windows, pixmaps and pbuffers. */
#pragma once

#include "replay/gl/state.h"

/* Makes the surface's EGLSurface its `user`. */
void replay_gl_create_surface(const struct context *context, struct lowered_surface *surface);

/* Work on a surface in a context of its own, so that none of the program's state applies. */
struct surface_visit {
    EGLDisplay display;
    EGLContext own;
    /* What was current. */
    EGLenum api;
    EGLContext context;
    EGLSurface draw, read;
};

/* If it returns true, end the visit. */
bool replay_gl_begin_visit(struct surface_visit *visit, const struct gl_replay *self,
                           const struct lowered_surface *surface);
void replay_gl_end_visit(const struct surface_visit *visit);
