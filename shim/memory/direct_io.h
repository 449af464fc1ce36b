/* Direct I/O pins a page, which makes it dirty once, and a device fills it at any time after that.
 * The kernel does not count such pages for a process, so this looks for the means to start a read.
 * Protected by the recorder's lock. */
#pragma once

#include <stdbool.h>

/* Whether a read may be filling pages that were dirty before this call. True in doubt. */
bool direct_io_may_be_running(void);

/* In the child of a fork. */
void direct_io_forget(void);
