/* What passes between gpusync and a worker, which is a fresh gpusync process that loads a driver.
 * The worker inherits two files: the job, which both map, and the journal, to which it adds
 * JournalEntry messages. Both outlive its crash. */
#pragma once

#include <limits.h>

#include "replay/runner/device.h"

#define WORKER_COMMAND "worker"

enum { JOB_DESCRIPTOR = 3, JOURNAL_DESCRIPTOR = 4 };

enum device_search {
    SEARCH_NOTHING,  /* the job does not use this family */
    SEARCH_INDEX,    /* the device at `index` */
    SEARCH_RECORDED, /* the first that is at least as like `recorded` as `match` says */
    SEARCH_FIRST,    /* the first that works */
    SEARCH_ALL,      /* every device, for a listing */
};

struct device_request {
    enum device_search search;
    bool software;
    unsigned index;
    /* These two never cross a launcher, since its device is always named. */
    enum device_match match;
    struct device recorded;
};

enum outcome_kind {
    OUTCOME_FINISHED,
    OUTCOME_FAILED, /* gpusync knows why it could not go on */
    OUTCOME_CRASHED,
    OUTCOME_HUNG,
};

/* It holds no pointers, since two processes map it. protocol.c sends what a worker needs of it to
 * another machine, so a new field goes there too. */
struct job {
    struct device_request requests[FAMILY_COUNT];
    char trace_path[PATH_MAX];  /* empty to look for devices only */
    char output_path[PATH_MAX]; /* may be empty; must not exist */
    bool is_sparse; /* the output gets only the results that differ, and is not made if none does */
    struct sync_plan sync;
    struct probes probes;
    uint8_t fill;
    bool ignores_fill; /* a result that merely holds the fill is no difference from a run with zeros
                        */

    /* The worker writes the rest. */
    struct replay_progress progress;
    _Atomic uint64_t compared;
    uint64_t compared_bytes;
    uint64_t undefined_bytes;
    uint8_t differs;  /* no bool, since another process may leave any byte in these two */
    int output_error; /* an errno */
    uint8_t done;
    double end_time; /* by launch_clock() on its own machine, so it never crosses a launcher */

    /* Or, for these, its watchdog. */
    enum outcome_kind ending;
    char ending_message[256];
};

/* The body of the hidden command. Returns only if gpusync did not start this process. */
void worker_serve(void);
