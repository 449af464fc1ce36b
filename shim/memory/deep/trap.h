/* GPUSYNC_CHECK=deep: sees the program touch memory that is not the host's just then, and records a
 * glHostAccessed or clHostAccessed observation, once for each trap. The models decide whether that
 * is a fault. Protected by the recorder's lock. In any other mode these functions do nothing. */
#pragma once

#include "proto/function.h"

struct trap_options {
    enum api api;     /* API_GL or API_CL */
    uint64_t origin;  /* the call that shared the memory */
    const void *base; /* the pointer that it took or gave */
    uint64_t offset;  /* in bytes from `base` */
    uint64_t size;
    bool may_read; /* only the host's writes are wrong */
};

/* Replaces any trap on these bytes that has the same origin. */
void trap_add(const struct trap_options *options);

/* Gives bytes back to the host; a size of UINT64_MAX reaches the end. They need not have a trap.
 * Call this no later than the call that lets the program free them. */
void trap_remove(uint64_t origin, uint64_t offset, uint64_t size);

/* For the recorder's core, without the lock, and only if `traps_are_wanted`. */

extern bool traps_are_wanted;

/* This thread leaves the program's code for ours or the driver's. Records what has been seen. */
void traps_pause(void);

/* This thread goes back to the program's code. */
void traps_resume(void);
