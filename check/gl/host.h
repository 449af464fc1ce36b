/* The rules for what the host does through mappings (GL 4.6 sections 6.2 and 6.3). Only for a model
 * with a checker. */
#pragma once

#include "model/gl/timeline.h"

/* Judges the writes to persistent mappings that were noticed before the call. */
void gl_host_check_writes(struct gl_model *model, const struct call *call);

/* Judges a command's access to a buffer that is mapped. The call may have failed. */
void gl_host_check_use(const struct gl_step *step, const struct gl_access *access);

/* The host takes these bytes of an ordinary mapping for writing, by mapping or flushing them. */
void gl_host_check_handover(const struct gl_step *step, const struct gl_mapping *mapping,
                            struct range range);

/* Judges a glHostAccessed. */
void gl_host_check_touch(struct gl_model *model, const struct call *call);

/* The wait of this step has completed a write to the mapping, by showing that `point` was reached.
 */
void gl_host_note_arrival(const struct gl_step *step, struct gl_mapping *mapping,
                          const struct span *write, const struct gl_point *point);

/* No barrier and wait can come any more for these bytes of the mapping's buffer. */
void gl_host_settle(struct gl_model *model, struct gl_mapping *mapping, struct range range);

/* What the call, which the model has not seen, lacks under these rules. */
struct gl_repair gl_host_repair(const struct gl_step *step);
