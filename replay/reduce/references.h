/* The ways of replaying that may tell the right results. */
#pragma once

#include "replay/reduce/reduce.h"

/* Set the first two fields, and leave the rest zero. */
struct references {
    const struct reduce_options *options;
    struct trial_options common;
    size_t position;
    char name[DEVICE_TEXT_SIZE]; /* of the latest */
};

/* What all of a reduction's replays share. An API that is not under suspicion runs on the CPU. */
struct trial_options references_common(const struct reduce_options *options);

/* The named references or else the drivers on the CPU, and then the suspect itself with a finish
 * after each launch. False after the last. */
bool references_next(struct references *references, struct trial_options *trial);
