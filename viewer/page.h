/* Writes a trace as one HTML file that needs nothing else. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "check/report.h"
#include "model/compare/tolerance.h"

/* In a ticket the trace has the expected results, and the other run the actual ones. */
struct page_ticket {
    const char *expected_from;  /* NULL for the trace's own driver */
    const char *failing_driver; /* may be NULL */
};

/* All but `name` may be zero. */
struct page_options {
    const char *name;    /* the trace's file, for the commands that the page suggests */
    struct trace *other; /* a second run, whose data is shown beside the first's */
    const char *other_name;
    struct tolerance tolerance;
    const struct page_ticket *ticket;
    uint64_t private_differing; /* results that differ between the originals of public copies */
    bool is_public;             /* the trace is a public copy, and the page is for others to see */
    json_t *verdict;            /* as `gpusync triage --json` prints it */
    uint64_t first_call;        /* with `last_call`, the calls that the page spends its budget on */
    uint64_t last_call;
};

/* Adds the findings inside launches to `report`, which is the trace's, with `lists_repeats`.
 * Returns whether something was left out for lack of room. Check the stream for errors afterwards.
 */
bool page_write(FILE *stream, struct trace *trace, const struct report *report,
                const struct page_options *options);
