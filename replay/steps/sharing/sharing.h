/* Sharing between OpenGL and OpenCL becomes copies, so neither driver needs to know of the other.
 * The bytes pass through a staging buffer of OpenGL's, which OpenCL reads or writes while it is
 * mapped. That works alike in OpenGL ES, and leaves it to the driver to check each size. */
#pragma once

#include "model/sharing/sharing.h"
#include "replay/steps/state.h"

/* calls.c: the first two are for OpenCL's functions, and the last for OpenGL's. */
void lower_sharing_entry(struct call_lowering *lowering);
void lower_sharing_return(struct call_lowering *lowering);
void lower_sync_from_event(struct call_lowering *lowering);

/* One shared object on its way from one API to the other. */
struct shared_copy {
    const struct share *share;
    struct gl_access access;
    bool is_to_gl;
    const struct gl_context *state; /* what must be restored; NULL in a borrowed context */
    bool es;
};

/* staging.c. The first returns the mapping, which lasts until the second. */
struct host_region *lower_staging_begin(struct call_lowering *lowering,
                                        const struct shared_copy *copy);
void lower_staging_end(struct call_lowering *lowering, const struct shared_copy *copy,
                       const struct host_region *mapping);
