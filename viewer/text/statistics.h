/* The part of a trace's summary that takes all of its calls: the findings, and whose contents fill
 * the file. `report` is the trace's. */
#pragma once

#include <jansson.h>

#include "check/report.h"
#include "viewer/text/put.h"

void statistics_put(text_buffer *text, struct trace *trace, const struct report *report);
json_t *statistics_json(struct trace *trace, const struct report *report);
