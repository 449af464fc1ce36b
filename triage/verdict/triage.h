/* Decides whether the program or a driver is at fault: docs/triage.md tells how. Only gpusync
 * itself may call this, since it is its own worker. */
#pragma once

#include <jansson.h>

#include "check/report.h"
#include "replay/runner/trial.h"

/* Where several apply, the last prevails. */
enum verdict {
    VERDICT_CONSISTENT,
    VERDICT_PRECISION,
    VERDICT_INCONCLUSIVE,
    VERDICT_DRIVER,
    VERDICT_APPLICATION,
};

typedef ARRAY(const char *) name_list;

struct triage_options {
    const driver_list *drivers;
    struct trace *trace;
    const char *trace_path;
    const struct report *report; /* the trace's findings */
    name_list driver_names;      /* the only drivers to suspect; empty for all that are safe */
    name_list result_paths;      /* outputs of replays of this trace that were made elsewhere */
    struct tolerance tolerance;
    unsigned repeats; /* plain replays on each driver; 0 for the default */
    unsigned timeout; /* seconds without progress; 0 to judge by the other drivers */
    /* Told of each experiment as it starts. May be NULL. */
    void (*progress)(const char *driver, const char *experiment);
};

/* A row of the table behind a verdict. */
struct evidence {
    const char *driver; /* NULL for the checker */
    const char *experiment;
    unsigned runs;
    const char *result;
};

/* All but the verdict and the message may be NULL or zero. */
struct conclusion {
    enum verdict verdict;
    const char *driver; /* the driver that is blamed */
    const char *message;
    const char *details; /* lines that quote a finding or a tool */
    struct call_mark call;
    const char *kernel;
    const char *workaround;
    const char *next_step;
    struct sync_plan cure; /* the weakest and narrowest that was found */
    bool suspects_race;    /* inside a shader or kernel */
};

/* Its strings are in `arena` and are escaped. Only `details` holds newlines. */
struct triage {
    const char *error; /* bad input, as one line; nothing else is set then */
    struct conclusion conclusion;
    const char *location; /* of the conclusion's call, or NULL */
    name_list notes;      /* warnings, and other things that do not decide the verdict */
    ARRAY(struct evidence) evidence;
    unsigned replays;
    bool is_unreplayable; /* no driver has what the trace needs */
    struct arena arena;
};

struct triage triage_run(const struct triage_options *options);
void triage_free(struct triage *triage);

const char *verdict_name(enum verdict verdict);

/* What `gpusync triage --json` prints. */
json_t *triage_json(const struct triage *triage);
