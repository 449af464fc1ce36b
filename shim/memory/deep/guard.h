/* GPUSYNC_CHECK=deep: sees the program touch memory that is not the host's just then, and records a
 * glHostAccessed or clHostAccessed observation, once for each guard. The models judge it. Guarded
 * by the recorder's lock. In any other mode these functions do nothing. */
#pragma once

#include "proto/function.h"

struct guard_options {
    enum api api;     /* API_GL or API_CL */
    uint64_t origin;  /* the call that shared the memory */
    const void *base; /* the pointer that it took or gave */
    uint64_t offset;  /* in bytes from `base` */
    uint64_t size;
    bool may_read; /* only the host's writes are wrong */
};

/* Replaces whatever guarded these bytes for the same origin. */
void guard_add(const struct guard_options *options);

/* Gives bytes back to the host; a size of UINT64_MAX reaches the end. They need not be guarded. Do
 * it no later than the call that lets the program free them. */
void guard_remove(uint64_t origin, uint64_t offset, uint64_t size);

/* For the recorder's core, without the lock, and only if `guard_is_wanted`. */

extern bool guard_is_wanted;

/* This thread leaves the program's code for ours or the driver's. Records what has been seen. */
void guard_pause(void);

/* It goes back to the program's code. */
void guard_resume(void);
