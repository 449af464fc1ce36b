/* Records what passes through mapped buffers, in both directions. All of it is locked. */
#pragma once

#include <stdatomic.h>

#include "model/spans.h"
#include "shim/frame.h"

/* How many mappings there are. Without mappings, the first two functions have nothing to do. */
extern _Atomic size_t mappings_live;

/* Attaches the host's writes to what the call reads, flushes or unmaps. */
void mappings_entering(struct frame *frame, struct gl_model *model);

/* OpenCL is about to acquire these bytes. No wait of OpenGL's shows when it is done with them, so
 * if it may write them, later changes are of unknown authorship. */
void mappings_acquire(struct frame *frame, const struct gl_access *access, bool may_write);

/* Attaches what a wait has made visible in persistent mappings. */
void mappings_leaving(struct frame *frame, struct gl_model *model);

/* After mappings_entering(), for a call that deletes buffers or allocates one anew. */
void mappings_end_storage(const struct call *call, struct gl_model *model);

/* Before a call that maps: the parts of the mapping that have no contents, ended by an empty range.
 * NULL if there are none. */
struct span *mappings_find_unwritten(struct frame *frame, const struct gl_context *state);

/* After a call that has mapped a buffer. */
void mappings_begin(struct frame *frame, const struct gl_context *state,
                    const struct span *unwritten);

/* In the child of a fork. */
void mappings_forget(void);
