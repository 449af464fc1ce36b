/* The findings of a whole trace, offline. */
#pragma once

#include "check/checker.h"
#include "proto/reader.h"

struct report {
    struct checker *checker; /* ask it for the findings and totals */
    struct facts_cache *facts;
    struct analysis *analysis;
    struct locator locator;
    struct lines *lines;
    bool owns_facts;
};

/* Reads the whole trace, which must outlive the report. The report supplies the
 * options' locator, and their facts if those are NULL, and takes their suppressions. The analysis
 * program must lie beside the calling program. */
struct report report_create(struct trace *trace, struct checker_options options);
/* The two steps of report_create(). The first alone gives the facts and the locator. */
struct report report_prepare(struct trace *trace, struct checker_options options);
void report_check(struct report *report, struct trace *trace);
void report_release(struct report *report);
