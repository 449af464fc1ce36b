/* The rules for what the host does through mappings (GL 4.6 sections 6.2 and 6.3). */
#pragma once

#include "check/gl/repair.h"
#include "model/gl/timeline.h"

/* Callbacks of the observer. */
void gl_host_check_map(const struct gl_step *step, struct gl_mapping *mapping);
void gl_host_check_flush(const struct gl_step *step, struct gl_mapping *mapping,
                         struct range range);
void gl_host_note_completed_write(const struct gl_step *step, struct gl_mapping *mapping,
                                  const struct span *write, const struct gl_point *point);
void gl_host_check_expired(struct gl_model *model, struct gl_mapping *mapping, struct range range);
void gl_host_check_writes(struct gl_model *model, const struct call *call);
void gl_host_check_access(struct gl_model *model, const struct call *call);

/* Checks a command's access to a buffer that is mapped. The call may have failed. */
void gl_host_check_use(const struct gl_step *step, const struct gl_access *access);

/* What the call, which the model has not seen, lacks under these rules. */
struct gl_repair gl_host_repair(const struct gl_step *step);
