/* Shares the kernel's dirty pages among owners whose memory may overlap: the kernel reports each
 * write only once. It tracks only private anonymous memory, since other processes, pwrite() and
 * second mappings write to the rest without our page tables. Protected by the recorder's lock. */
#pragma once

#include "shim/memory/dirty_pages.h"

/* Each adds at most two VMAs to the 65,530 that a process may have. */
enum { MAX_TRACKERS = 256 };

/* Zero is a stopped tracker. It must not move while it runs. */
struct tracker {
    /* For its owner to set. */
    dirty_pages_report written;
    void *owner;
    bool is_programs_memory; /* which the program may remap or discard meanwhile */
    /* From tracker_suspend(), to be told at the start what was written since. tracker_start()
     * clears it if that is not known. */
    uint64_t resumes;

    struct range pages; /* addresses; empty if they were refused, or the kernel has lost track */
    struct range registered;
    bool overlapped;
    uint64_t polled_whole_at; /* by any tracker, on tracker_clock() */
};

void tracker_start(struct tracker *tracker, struct range pages);

/* Tells every tracker of these pages which of them were written. If the kernel has lost track, all
 * of this tracker's pages count as written, and it stops. */
void tracker_poll(struct tracker *tracker, struct range pages);

/* Counts polls. */
uint64_t tracker_clock(void);

/* The memory need not be mapped any more. */
void tracker_stop(struct tracker *tracker);

/* The same, but a driver's pages may stay protected until tracker_release(), which makes another
 * start nearly free. `storage` is any number but 0. Returns a number for the suspension, or 0 if
 * the pages do not stay protected. */
uint64_t tracker_suspend(struct tracker *tracker, uint64_t storage);
bool tracker_can_resume(uint64_t suspension);
void tracker_release(uint64_t storage);

/* In the child of a fork. */
void tracker_forget_all(void);
