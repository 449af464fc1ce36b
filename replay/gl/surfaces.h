/* Pbuffers that stand in for the program's windows, pixmaps and pbuffers. */
#pragma once

#include "replay/gl/state.h"

struct surface {
    EGLSurface
        actual; /* made when the surface is first current, since only then is its size known */
    EGLint width;
    EGLint height;
    bool is_window;
    bool is_srgb;
    bool has_format;
    Pb__GlFormat format;
};

/* After a call that made a surface, and one that destroyed it. */
void replay_gl_add_surface(struct gl_replay *self, struct invocation *invocation);
void replay_gl_remove_surface(struct gl_replay *self, uint64_t recorded);

/* The surface with a pbuffer of this size, or of its earlier size if `size` is NULL. A surface that
 * no call made is a plain X window. May release the current context. NULL after replay_fail(). */
struct surface *replay_gl_surface(const struct context *context, uint64_t recorded,
                                  const Pb__GlSize *size);
