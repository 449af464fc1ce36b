/* Shares the kernel's dirty pages among owners whose memory may overlap: the kernel reports each
 * write only once. Protected by the recorder's lock. */
#pragma once

#include "base/range/set.h"

/* Zero is a stopped tracker. It must not move while it runs. */
struct tracker {
    struct range pages; /* addresses; empty if the kernel refused them or has lost track */
    void (*written)(struct range pages, void *owner);
    void *owner;
    bool overlapped;
    uint64_t polled_whole_at; /* by any tracker, on tracker_clock() */
};

void tracker_start(struct tracker *tracker, struct range pages,
                   void (*written)(struct range pages, void *owner), void *owner);

/* Tells every tracker of these pages which of them were written. */
void tracker_poll(struct tracker *tracker, struct range pages);

/* Counts polls. */
uint64_t tracker_clock(void);

/* With `linger`, the pages may stay protected for a while, which makes another start nearly free.
 * The memory need not be mapped any more. */
void tracker_stop(struct tracker *tracker, bool linger);

/* In the child of a fork. */
void tracker_forget_all(void);
