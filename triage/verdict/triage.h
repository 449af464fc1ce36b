/* Decides whether the program or a driver is at fault: docs/triage.md tells how. Only gpusync
 * itself may call this, since it is its own worker. */
#pragma once

#include <jansson.h>

#include "check/launch/sanitizer.h"
#include "model/execution/explanation/explanation.h"
#include "replay/runner/trial.h"

enum verdict {
    VERDICT_CONSISTENT,
    VERDICT_PRECISION,
    VERDICT_INCONCLUSIVE,
    VERDICT_DRIVER,
    VERDICT_APPLICATION,
};

enum { DEFAULT_TRIAGE_SECONDS = 120 };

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
    unsigned seconds; /* after which no experiment begins; 0 for the default */
    /* May be NULL. Once it is set, triage ends with what it has. */
    const volatile sig_atomic_t *is_interrupted;
    /* May be NULL. Told of each experiment as it starts, and then of any kernel that it runs. */
    void (*progress)(const char *driver, const char *experiment, const char *kernel);
};

/* A row of the table behind a verdict. */
struct evidence {
    const char *driver; /* NULL for the checker and the interpreter */
    const char *experiment;
    unsigned runs;
    const char *result;
};

/* The first number that a driver got wrong, and where the page finds it. */
struct verdict_value {
    struct root_bytes byte;
    uint64_t call; /* after which the storage held it */
    struct short_text allowed, actual;
    double bound;
};

/* All but the verdict and the message may be NULL or zero. */
struct conclusion {
    enum verdict verdict;
    const char *driver; /* the driver that is blamed */
    const char *rule;   /* that the program breaks */
    const char *message;
    const char *details; /* lines that quote a finding */
    struct call_mark call;
    const char *location; /* of that call */
    const char *kernel;
    uint32_t shader_line;
    struct verdict_value wrong_value;
    const char *workaround;
    const char *next_step;
    struct sync_plan cure;    /* the weakest and narrowest that was found */
    enum outcome_kind ending; /* of the blamed driver's run */
    bool is_at_launch;
    bool is_about_recorded_driver;
    bool reaches_readback;
    bool reaches_failure; /* a result that differs, a crash or a hang depends on it */
};

typedef ARRAY(struct conclusion) conclusion_list;

/* How far one driver, or the recording, was held to what the specification allows. */
struct driver_coverage {
    const char *name;
    bool has_finished;
    uint64_t launches_judged; /* on the inputs that this driver had */
    uint64_t bytes_compared;
};

/* Its strings are in `arena` and are escaped. Only `details` holds newlines. */
struct triage {
    const char *error; /* bad input, as one line; nothing else is set then */
    struct conclusion conclusion;
    conclusion_list faults;        /* with the conclusion first, if that is one */
    conclusion_list likely_causes; /* whose verdicts mean nothing */
    name_list notes;               /* warnings, and other things that do not decide the verdict */
    struct coverage coverage;      /* of the recording, with what snapshots added */
    ARRAY(struct driver_coverage) drivers;
    ARRAY(struct evidence) evidence;
    unsigned replays;
    bool is_unreplayable; /* no driver has what the trace needs, and that is all there is to say */
    struct arena arena;
};

struct triage triage_run(const struct triage_options *options);
void triage_free(struct triage *triage);

const char *verdict_name(enum verdict verdict);

/* As `sanitize` and `triage` print it. */
json_t *coverage_json(const struct coverage *coverage);

/* NULL for a value without a call. */
json_t *verdict_value_json(const struct verdict_value *value);

/* What `gpusync triage --json` prints. */
json_t *triage_json(const struct triage *triage);
