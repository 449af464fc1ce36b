/* Runs a trace's launches in the interpreter, within a budget of time, and reports their faults. */
#pragma once

#include <signal.h>

#include "check/report.h"
#include "model/execution/execution.h"

enum { DEFAULT_SANITIZER_SECONDS = 30 };

struct kernel_coverage {
    char *name;    /* escaped, as are the reasons */
    size_t kernel; /* its index */
    uint64_t launches;
    uint64_t launches_examined; /* in full */
    uint64_t groups;            /* of the launches that ran */
    uint64_t groups_examined;
    /* Why some of it was not examined, and why its findings are only warnings. Both may be NULL. */
    char *gap;
    char *doubt;
    bool is_unexamined; /* nothing can be said of it, or it may never end */
    bool is_out_of_time;
    int gap_rank;
};

/* All the readbacks together. */
struct readback_comparison {
    uint64_t compared; /* bytes, as is the next */
    uint64_t wrong;
    struct wrong_number first; /* its offset counts in the object */
    struct call_mark call;     /* that read it */
    char *object;              /* escaped, as is the next */
    char *doubt;               /* NULL, or that of a launch before it */
};

struct coverage {
    ARRAY(struct kernel_coverage) kernels; /* in the order of their first launches */
    uint64_t launches;
    uint64_t launches_examined;
    bool lacks_later_calls;   /* the recording ended before the program */
    double seconds;           /* in the interpreter, without compiling */
    bool lacks_earlier_calls; /* the trace is an excerpt */
    struct readback_comparison readbacks;
};

static inline bool coverage_is_complete(const struct coverage *coverage)
{
    return coverage->launches_examined == coverage->launches && !coverage->lacks_later_calls;
}

static inline bool coverage_is_whole_run(const struct coverage *coverage)
{
    return coverage_is_complete(coverage) && !coverage->lacks_earlier_calls;
}

/* Zero is every launch, without a limit. */
struct sanitizer_options {
    double seconds;
    uint64_t first_call;
    uint64_t last_call; /* or 0 */
    unsigned threads;
    bool only_preferred;     /* no launch between those that come first for the time */
    bool compares;           /* the recorded readbacks with what is allowed */
    bool finds_causes;       /* and reports the likely ones as notes */
    bool measures_variation; /* for `is_unlikely` of struct comparison */
    double margin;           /* as in struct comparison */
    struct code_cache *code; /* NULL for one of its own */
    /* May be NULL. Once it is set, no more launches run. */
    const volatile sig_atomic_t *is_interrupted;

    /* Each may be NULL. */
    void *user;
    /* Before each launch that runs. */
    void (*progress)(void *user, uint64_t launch, uint64_t launches, const char *kernel);
    /* After each launch, even if it was left out. `is_preferred` if it came first for the time. */
    void (*launched)(void *user, const struct traced_launch *launch, bool is_preferred);
    void (*compared)(void *user, const struct compared_result *result);
};

/* The findings go to the report's checker. The caller frees the result. */
struct coverage sanitize_trace(struct trace *trace, struct report *report,
                               const struct sanitizer_options *options);
void coverage_free(struct coverage *coverage);
