/* Builds a ticket's program, and runs it as its reader would. */
#pragma once

#include "replay/runner/trial.h"

enum repro_ending {
    REPRO_NOT_RUN,
    REPRO_PASSES,
    REPRO_FAILS, /* it finds a wrong result */
    REPRO_CRASHES,
    REPRO_HANGS,
    REPRO_CANNOT_SET_UP,
};

struct repro_run {
    char name[DEVICE_TEXT_SIZE]; /* of the driver here */
    struct device device;
    enum repro_ending ending;
    unsigned runs; /* up to the first that did not pass */
};

/* The command that builds it, in its directory. The caller frees the words. */
string_list repro_build_command(const char *file, const struct trace_summary *summary);

/* Returns whether there is a program now. */
bool repro_build(const char *path, const struct trace_summary *summary);

/* `drivers` has a choice for each API, of which `family` is asked about. It runs the program up to
 * `runs` times, for `seconds` each. Behind a launcher it only describes the device. */
struct repro_run repro_run(const char *path, const struct trial_options *drivers,
                           enum family family, unsigned runs, unsigned seconds);
