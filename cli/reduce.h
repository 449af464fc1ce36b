/* What `gpusync reduce` shares with `gpusync report`. */
#pragma once

#include "cli/command.h"
#include "replay/reduce/reduce.h"

struct reduce_arguments {
    const char *path;
    const char *output;
    ARRAY(const char *) driver_names;
    struct reduce_options options;
};

/* FILE, -o, --driver, --repeat and --timeout. Its input is a struct reduce_arguments. */
extern const struct argp reduce_argp;

/* Says why and exits if the trace can use no such device. */
struct device_choice device_named(const struct reduce_options *options, const char *name);

/* Shows its progress on stderr. */
struct reduction reduce_aloud(struct reduce_options options);
