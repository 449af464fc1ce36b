/* Which bits of each barrier ordered anything. A barrier in a loop needs a bit if any of its
 * iterations did, so the findings come at the end. Only for a checker with `advice`. */
#pragma once

#include "model/gl/timeline.h"

/* The step's call is a valid barrier that serves these paths. */
void gl_advice_note_barrier(const struct gl_step *step, uint64_t paths);

/* A barrier after call `earlier` has kept that call from conflicting with an access by this path.
 */
void gl_advice_note_needed(struct gl_timeline *timeline, enum gl_path path, uint64_t earlier);

void gl_advice_finish(struct gl_model *model);
