/* The drivers that a subcommand may use. */
#pragma once

#include "replay/runner/drivers.h"

/* The installed ones, then the user's own. Says why and exits if their file is wrong. */
driver_list load_drivers(void);
