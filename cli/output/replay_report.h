/* Tells how a replay went. */
#pragma once

#include <jansson.h>

#include "replay/runner/trial.h"

struct replay_report {
    const struct trace_summary *summary;
    struct probes probes;
    struct trial trial;      /* the first run that differed, or else the first */
    struct trial unfinished; /* a later run, if the driver could not finish it; else zero */
    uint64_t runs;
    uint64_t differing_runs;
};

/* The run that the driver could not finish, or NULL. */
const struct outcome *replay_report_failure(const struct replay_report *report);

json_t *device_json(const struct driver *driver, const struct found_device *device);

void replay_report_print(const struct replay_report *report);
void replay_report_print_json(const struct replay_report *report);
