/* Writes a trace as one HTML file that needs nothing else. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "check/report.h"

/* All but `name` may be zero. */
struct page_options {
    const char *name;    /* the trace's file, for the commands that the page suggests */
    struct trace *other; /* a second run, whose data is shown beside the first's */
    const char *other_name;
    json_t *verdict;     /* as `gpusync triage --json` prints it */
    uint64_t first_call; /* with `last_call`, the calls that the page spends its budget on */
    uint64_t last_call;
};

/* `report` is the trace's. Returns whether something was left out for lack of room. Check the
 * stream for errors afterwards. */
bool page_write(FILE *stream, struct trace *trace, const struct report *report,
                const struct page_options *options);
