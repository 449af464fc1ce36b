/* What the accesses of dispatches and draws really touch, as far as that can be shown. */
#pragma once

#include "check/gl/history.h"
#include "check/proof.h"

/* Compares an access with those of a track from call `since` on. `span` is the latest of those that
 * its range overlaps. */
struct proof gl_prove_overlap(const struct gl_step *step, const struct gl_access *access,
                              const struct gl_track *track, const struct span *span,
                              uint64_t since);

/* Whether the step's shaders have any of `uses` (enum resource_use) of the resource. */
enum likelihood gl_find_use(const struct gl_step *step, struct gl_resource *resource,
                            uint32_t uses);
