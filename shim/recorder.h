/* The recording of this process, as the API hooks see it. Everything here is thread-safe, and may
 * be called with or without the recorder's lock unless it says otherwise. */
#pragma once

#include "shim/frame.h"

/* The recorder's lock, for an unlocked step that needs the model. It does not nest. Never hold it
 * across a call to the driver. */
struct model *recorder_lock(void);
void recorder_unlock(void);

/* Marks in the trace that something about `subject` could not be recorded, and tells the user.
 * Both happen once for each subject. The reason reads on from the subject, and gives any remedy. */
void recorder_gap(const char *subject, const char *reason);

/* Adds a driver to the trace, unless an equal one is there. */
void recorder_driver(const Pb__Driver *driver);

/* Makes a call for GPUSYNC_SYNC and records it as inserted. No hook runs. Not under the lock. */
uint64_t recorder_insert(enum function_id id, const uint64_t *args);

/* Implied calls name objects of their own by the handles after this, which no address can be. */
#define IMPLIED_HANDLES (UINT64_C(0xcb) << 56)

static inline bool handle_is_implied(uint64_t handle)
{
    return handle >> 56 == IMPLIED_HANDLES >> 56;
}

/* Records a FUNCTION_IMPLIED call with the result and error that it has, and with the site of
 * `cause` unless it has one. Its pointers are followed. Not under the lock. */
void recorder_imply(const struct frame *cause, const struct call *call);

/* Records an observation, which goes through the hooks and the model. Not under the lock. */
void recorder_observe(enum function_id id, const uint64_t *args);
/* The same, for what the program did earlier at `site`, which is a return address. */
void recorder_observe_at(enum function_id id, const uint64_t *args, const void *site);

/* Surround a call to one of the program's callbacks, so that the calls it makes are recorded even
 * when the driver runs it inside another call. */
INLINE const void *recorder_callback_begin(void)
{
    return stack_callback_begin(false);
}

void recorder_callback_end(const void *token);
