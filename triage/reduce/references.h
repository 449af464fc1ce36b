/* The ways of replaying that may tell the right results. */
#pragma once

#include "triage/reduce/reduce.h"

/* Set the first three fields, and leave the rest zero. */
struct references {
    const struct reduce_options *options;
    struct trial_options common;
    bool with_suspect; /* last of all, with a finish after each launch */
    size_t position;
    char name[DEVICE_TEXT_SIZE]; /* of the latest, as is the next */
    enum family family;
};

/* Asks the driver, in a worker. */
bool runs_on_cpu(struct device_choice choice);

/* Of the drivers on the CPU, the recorded one or else the first that suits the trace; or NULL. */
const struct driver *references_likeliest(const struct reduce_options *options);

/* What all of a reduction's replays share. An API that is not under suspicion runs on the CPU. */
struct trial_options references_common(const struct reduce_options *options);

/* The named references, or else the drivers on the CPU. False after the last. */
bool references_next(struct references *references, struct trial_options *trial);
