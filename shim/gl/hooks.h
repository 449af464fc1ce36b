/* Which hooks a call of OpenGL, EGL or GLX needs. */
#pragma once

#include "proto/gl/roles.h"
#include "shim/gl/mappings.h"
#include "shim/settings.h"

/* For a call that has nothing to attach beyond what its descriptor says. */
extern const struct api_hooks gl_plain_hooks;

static inline const struct api_hooks *gl_hooks_for(const struct function *function)
{
    bool is_plain = !gl_roles[function->canonical] &&
                    !(function->flags & (FUNCTION_WORK | FUNCTION_BLOCKS | FUNCTION_UNSUPPORTED)) &&
                    !atomic_load_explicit(&mappings_live, memory_order_relaxed) &&
                    settings.sync.mode != SYNC_FIX;
    return is_plain ? &gl_plain_hooks : &gl_hooks;
}
