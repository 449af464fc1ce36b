/* Which mappings of OpenGL get a shadow, and which calls need what was written to a shadow. */
#pragma once

#include "model/gl/state.h"
#include "shim/memory/shadow.h"

/* These are locked, and the first two are needed only if `shadows_exist`. */

/* Before the driver runs a call. `has_accesses` and `state`, which may be NULL, are the model's.
 * `since` is as for shadows_flush(). */
void shadows_entering(const struct call *call, const struct gl_context *state, bool has_accesses,
                      uint64_t since);

/* After the driver has run a call. */
void shadows_leaving(const struct call *call);

/* Before the driver runs a function of any API that is unsupported, or unknown. */
void shadows_before_unsupported(const struct function *function, uint32_t thread);

/* The rest take the recorder's lock. */

/* After the driver has run a call that maps a range. May change its result. */
void shadows_offer(struct call *call);

/* After the driver has run a call that may have asked for a buffer's pointer. */
void shadows_correct_pointer(const struct call *call);

/* Around any call, once the session is over. */
void shadows_before_unrecorded(void);
void shadows_after_unrecorded(const struct call *call);
