/* Finds a small trace that shows the same failure: docs/tickets.md tells how. Only gpusync itself
 * may call this, since it is its own worker. */
#pragma once

#include "check/report.h"
#include "replay/runner/trial.h"

typedef ARRAY(struct device_choice) device_list;

/* Its strings are in `arena` and are escaped. */
struct reduction {
    const char *error; /* one line that says what to do; the output may hold an earlier result */
    uint64_t calls;    /* of the output; 0 until there is one */
    uint64_t size;
    unsigned candidates;
    const char *failure;   /* one clause on what the output shows */
    const char *suspect;   /* the driver that it fails on, or NULL */
    const char *reference; /* the driver whose results it holds, or NULL */
    /* For a difference: the first, in the output's call numbers. Otherwise zero. */
    struct difference difference;
    enum outcome_kind ending;    /* of a run on the suspect */
    unsigned hang_seconds;       /* seconds without progress that make a hang; 0 for the default */
    unsigned runs, failing_runs; /* of the latest count; zero if there was none */
    struct arena arena;
};

struct reduce_options {
    const driver_list *drivers;
    struct trace *trace;
    const struct report *report; /* the trace's findings */
    const char *output_path;     /* is replaced by each better result; must not be the input */

    /* What must stay: the command's success if there is one, or else a failure on the suspect if
     * there is one, or else the most severe finding. */
    const char *test_command;
    struct device_choice suspect;
    bool suspect_is_named; /* by the user: otherwise hardware is spared what may hang it */
    struct tolerance tolerance;

    device_list references; /* empty for any that runs on the CPU; no other hardware is used */
    unsigned repeats;       /* runs that a failure may take to show; 0 to find out */
    unsigned timeout;       /* seconds without progress; 0 to judge by the reference */
    double deadline;        /* by launch_clock(), after which no candidate is tried; 0 for none */
    /* Told after each candidate. May be NULL. */
    void (*progress)(const struct reduction *reduction, const char *stage);
};

struct reduction reduce_run(const struct reduce_options *options);
