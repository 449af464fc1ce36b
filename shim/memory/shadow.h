/* Ordinary pages that a program writes in place of a driver's mapping, under
 * GPUSYNC_WATCH=shadow. What is written is copied across before the driver can use it. Protected by
 * the recorder's lock, and still needed after the session has ended. */
#pragma once

#include <stdatomic.h>

#include "base/range/set.h"

/* May be read without the lock. */
extern atomic_bool shadows_exist;

enum { EVERY_GROUP = 0 };

/* The address to give the program for a mapping that it only writes. That is `mapping` itself
 * if the kernel cannot track a shadow either. `group` names the contexts that can use it.
 * `may_be_written` says that the device may be writing it already. */
void *shadow_begin(void *mapping, uint64_t size, uint64_t group, bool may_be_written);

/* The same address again, for a mapping that has begun. */
void *shadow_address(void *mapping);

bool shadow_starts_at(uint64_t address);

/* These two take addresses that the program was given, and ignore those of other mappings. */

/* The mapping is about to end. Its shadow can be read until shadows_free_ended(). */
void shadow_end(uint64_t address);
/* The device may write these bytes from now on, so only those that the host changes are copied. */
void shadow_share(struct range addresses);

/* The same for every byte of a group's shadows, and of all that are yet to begin. */
void shadows_share_group(uint64_t group);
void shadows_share_future(void);

/* The driver has given out this address, so a mapping that was there has ended unseen. */
void shadows_drop_stale(const void *mapping);

/* Copies across what the host has written. Skips shadows that have been polled whole since
 * tracker_clock() gave `since`. */
void shadows_flush(uint64_t since);
/* The same once the session is over, and the trackers may be in any state. Allocates nothing. */
void shadows_flush_after_session(void);

/* After a wait: takes in what the device wrote, so that the host can write the old value again. */
void shadows_refresh(void);

void shadows_free_ended(void);

/* In the child of a fork. */
void shadows_forget(void);
