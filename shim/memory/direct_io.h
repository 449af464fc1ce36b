/* Direct I/O pins a page, which makes it dirty once, and a device fills it at any time after that.
 * The kernel does not count such pages for a process, so this looks for the means to start a read.
 * Protected by the recorder's lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether a read may be filling pages that were dirty before this call. True in doubt, and where
 * finding out would cost more than comparing `size` bytes. */
bool direct_io_may_be_running(uint64_t size);

/* In the child of a fork. */
void direct_io_forget(void);
