/* Tells how a replay went. */
#pragma once

#include <jansson.h>

#include "replay/runner/series.h"

struct replay_report {
    const struct trace_summary *summary;
    struct probes probes;
    struct series series;
};

json_t *device_json(const struct driver *driver, const struct found_device *device);

void replay_report_print(const struct replay_report *report);
void replay_report_print_json(const struct replay_report *report);
