/* The drivers that a subcommand may use. */
#pragma once

#include "replay/runner/drivers.h"

/* The installed drivers, then the user's own. Prints the reason and exits if the drivers file is
 * wrong. */
driver_list load_drivers(void);
