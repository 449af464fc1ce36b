/* The same trial many times, to catch a race. */
#pragma once

#include "replay/runner/trial.h"

struct series {
    struct trial trial;      /* the first run that differed, or else the first */
    struct trial unfinished; /* a later run, if the driver could not finish it; else zero */
    uint64_t runs;
    uint64_t differing_runs;
};

/* Does the first run, which alone writes the output and uses poison. */
struct series series_start(const struct trial_options *options);

/* Runs again on the first run's devices until there are `runs`, or the driver cannot finish. */
void series_continue(struct series *series, struct trial_options options, uint64_t runs);

/* The run that the driver could not finish, or NULL. */
const struct outcome *series_failure(const struct series *series);

void series_free(struct series *series);
