/* The user's own drivers, from the file that docs/commands.md describes. The file can run programs,
 * so only the user's environment says where it is. */
#pragma once

#include "replay/runner/drivers.h"

/* Adds them after those of drivers_find(). Returns NULL, or one line that says what is wrong, which
 * the caller frees. */
char *drivers_configure(driver_list *drivers);
