/* Asks the kernel which pages were written, by userfaultfd's asynchronous write protection (Linux
 * 6.7). That needs no signal, thread or privilege, and system calls may write to the pages. Ranges
 * are addresses of whole pages. Protected by the recorder's lock. */
#pragma once

#include "base/range/set.h"
#include "shim/memory/address_space.h"

typedef void (*dirty_pages_report)(struct range pages, void *context);

bool dirty_pages_are_supported(void);

/* Registers `registered`, which splits a VMA that it covers only in part, and makes `pages` within
 * it clean. False if the kernel refuses. */
bool dirty_pages_track(struct range pages, struct range registered);
void dirty_pages_untrack(struct range registered);

/* Reports the pages that any thread has written, and makes them clean in the same step. False if
 * they are no longer tracked, as when the program has closed our descriptors. */
bool dirty_pages_take(struct range pages, dirty_pages_report report, void *context);

/* The same for pages that madvise() has zeroed along with their page table, which some kernels
 * leave out of the above. */
bool dirty_pages_take_discarded(struct range pages, dirty_pages_report report, void *context);

/* In the child of a fork, whose descriptors would act on the parent's memory. */
void dirty_pages_forget(void);
