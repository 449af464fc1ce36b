/* Which mappings of OpenGL get a shadow, and which calls need what was written to one. */
#pragma once

#include "proto/call.h"
#include "shim/shadow.h"

/* Of a call in which the model sees no access. */
bool shadows_may_be_used(const struct call *call);

/* The rest take the recorder's lock. */

/* After the driver has run a call that maps a range. May change its result. */
void shadows_offer(struct call *call);

/* After it has run a call that may have asked for a buffer's pointer. */
void shadows_correct_pointer(const struct call *call);

/* Before it runs any call, once the session is over. */
void shadows_flush_unrecorded(void);
