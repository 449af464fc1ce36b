/* Interprets a trace's launches for a short time, and explains what is wrong in them. */
#pragma once

#include "check/report.h"
#include "viewer/explain/explain.h"

struct explained_findings_options {
    const json_t *verdict; /* as `gpusync triage --json` prints it; may be NULL */
    struct range calls;
    bool hides_binaries; /* whose names and paths nothing has made public */
};

struct explained_findings {
    struct map findings;        /* an explanation's JSON, by the address of its finding */
    json_t *wrong_value;        /* the verdict's, or else the first in the trace; may be NULL */
    uint64_t launches_left_out; /* for want of time, or that could not be followed */
    step_sources sources;
    struct code_cache code;
};

/* Adds the findings inside launches to the report. */
struct explained_findings findings_explain(struct trace *trace, const struct report *report,
                                           const struct explained_findings_options *options);
void explained_findings_free(struct explained_findings *explained);
