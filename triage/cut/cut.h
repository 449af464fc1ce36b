/* Makes a trace of only some calls, which starts from a snapshot of the state before them. Only
 * gpusync itself may call this, since it is its own worker. */
#pragma once

#include "check/checker.h"
#include "replay/runner/trial.h"

struct cut_options {
    struct trace *trace;
    const struct checker *checker; /* gives its options, as for graph_read() */
    struct range calls;
    struct trial_options replay; /* of the trace, for the snapshot; its probes are not used */
    const char *output_path;
    /* Storage whose contents do not matter starts as zeros, and the drivers are the replay's. */
    bool stands_alone;
    struct analysis *analysis; /* unless it stands alone */
};

/* The caller frees it with cut_result_free(). */
struct cut_result {
    char *error;         /* NULL, or one line on why nothing was written */
    bool is_unreplayed;  /* the error is that no driver gave the snapshot */
    char *driver;        /* that gave the snapshot; NULL if none was needed */
    uint64_t first;      /* the new number of the first of the calls */
    string_list lacking; /* the names of all whose contents could not be had */
};

struct cut_result cut_write(const struct cut_options *options);
void cut_result_free(struct cut_result *result);
