/* Asks the kernel which pages were written, by userfaultfd's asynchronous write protection (Linux
 * 6.7). That needs no signal, thread or privilege, and system calls may write to the pages. Ranges
 * are addresses of whole pages. Protected by the recorder's lock. */
#pragma once

#include "base/range/set.h"

uint64_t page_size(void);

/* The whole pages within a range, and those that it touches. */
struct range pages_within(struct range range);
struct range pages_around(struct range range);

/* The pages start clean. False if the kernel, or the driver that mapped them, refuses. */
bool dirty_pages_track(struct range pages);
void dirty_pages_untrack(struct range pages);

/* Reports the pages that any thread has written, and makes them clean in the same step. False if
 * they are no longer tracked, as when the program has closed our descriptors. */
bool dirty_pages_take(struct range pages, void (*report)(struct range pages, void *context),
                      void *context);

/* In the child of a fork, whose descriptors would act on the parent's memory. */
void dirty_pages_forget(void);
