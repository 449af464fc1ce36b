/* The drivers that a subcommand may use. */
#pragma once

#include "replay/runner/trial.h"

/* The installed drivers, then the user's own. Prints the reason and exits if the drivers file is
 * wrong. */
driver_list load_drivers(void);

/* For --driver. Prints the reason and exits if the trial cannot use it. */
void choose_driver(struct trial_options *trial, const char *name);
