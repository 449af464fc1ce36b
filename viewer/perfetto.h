/* Writes a timeline in the Trace Event Format, which Perfetto and chrome://tracing open. */
#pragma once

#include <stdio.h>

#include "check/report.h"

/* `same` is the trace opened a second time, and `report` is the trace's. Returns whether it has
 * device times: without them, each call takes a microsecond. Check the stream for errors
 * afterwards. */
bool perfetto_write(FILE *stream, struct trace *trace, struct trace *same,
                    const struct report *report, uint64_t first_call, uint64_t last_call);
