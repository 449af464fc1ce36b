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
};

/* Reads the trace from its start to its end; it must outlive the report. The report supplies the
 * options' facts and locator, and takes their suppressions. Only gpusync itself may call this:
 * it is its own analysis process. */
struct report report_create(struct trace *trace, struct checker_options options);
/* Its two steps. The first alone gives the facts and the locator. */
struct report report_prepare(struct trace *trace, struct checker_options options);
void report_check(struct report *report, struct trace *trace);
void report_release(struct report *report);
