/* The state of one triage, and the experiments that its parts share. */
#pragma once

#include <inttypes.h>

#include "replay/compare/results.h"
#include "triage/verdict/flow.h"
#include "triage/verdict/triage.h"

/* How one run's results stand to another's, from best to worst. */
enum likeness { LIKENESS_EQUAL, LIKENESS_CLOSE, LIKENESS_UNKNOWN, LIKENESS_DIFFERENT };

struct contrast {
    enum likeness likeness;
    struct difference first; /* if they are close or different; its strings are escaped */
};

struct plan {
    struct sync_plan sync;
    struct probes probes;
    const char *settings[3]; /* more variables, as in struct driver */
};

struct run {
    enum outcome_kind kind;
    uint64_t call; /* unless it finished: where, and why not */
    const char *function;
    const char *message;
    const char *path; /* of its results; NULL if it never took place */
    const char *log_path;
    struct contrast to_recording;
    uint64_t compared;
    struct fault fault; /* the first; its message is NULL if there is none */
};

enum source_kind { SOURCE_DEVICE, SOURCE_FILE, SOURCE_RECORDING };

/* Something that gives results for the trace. */
struct source {
    enum source_kind kind;
    const char *name;
    const char *device;
    const char *compiler; /* the same string for drivers that share one */
    enum family family;
    struct device_choice choice;
    bool on_cpu;
    bool is_oclgrind;
    bool is_named;
    bool is_recorded; /* the program ran on it */
    bool is_suspect;  /* the others only bear witness */

    struct run first;
    struct run odd;     /* a repeat that is unlike the first, if there was one */
    struct run settled; /* with a finish after all work */
    unsigned runs;      /* plain ones, and how many of them were unlike `settled` */
    unsigned unsettled_runs;
};

struct inquiry {
    const struct triage_options *options;
    const struct trace_summary *summary;
    struct triage result;
    struct flow flow;
    ARRAY(struct source) sources;
    double longest_seconds; /* of the suspects' runs that finished */
    unsigned least_patience;
    bool is_guarded;     /* guards and poison have run to the end, and found nothing */
    bool has_overrun;    /* though perhaps only on another driver */
    bool is_cleared;     /* Oclgrind has run to the end, and found nothing */
    bool is_initialised; /* nor has it made any report of an uninitialised value, true or false */
};

/* Escaped, and lasts as long as the result. */
const char *inquiry_text(struct inquiry *inquiry, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Both add to the result. `source` may be NULL. */
void inquiry_add_row(struct inquiry *inquiry, const struct source *source, const char *experiment,
                     unsigned runs, const char *result);
#define INQUIRY_NOTE(inquiry, ...) \
    ARRAY_PUSH(&(inquiry)->result.notes, inquiry_text(inquiry, __VA_ARGS__))

/* Takes the conclusion if its verdict prevails over the present one. */
void inquiry_conclude(struct inquiry *inquiry, struct conclusion conclusion);

struct run inquiry_replay(struct inquiry *inquiry, const struct source *source,
                          const char *experiment, struct plan plan);

/* Frees the disk space of its results. */
void run_discard(const struct run *run);

struct contrast inquiry_compare_files(struct inquiry *inquiry, const char *expected,
                                      const char *actual);
struct contrast inquiry_contrast(struct inquiry *inquiry, const struct run *expected,
                                 const struct run *actual);

/* Replays, and tells whether that failed to give the results of `right`. */
bool inquiry_goes_wrong(struct inquiry *inquiry, const struct source *source,
                        const char *experiment, struct plan plan, const struct run *right);

/* "crashes at call 12 clFinish: signal 6 (Aborted)", or how it stands to the recording. */
const char *run_describe(struct inquiry *inquiry, const struct run *run);

/* `buffer 1 "data", data[5], is 9 instead of 5 ...` */
const char *difference_describe(struct inquiry *inquiry, const struct difference *difference);

/* Zero if the tables lack the function. */
struct call_mark call_mark_named(uint64_t number, const char *function, uint32_t site);

static inline bool run_finished(const struct run *run)
{
    return run->path && run->kind == OUTCOME_FINISHED;
}

static inline bool run_broke(const struct run *run)
{
    return run->kind == OUTCOME_CRASHED || run->kind == OUTCOME_HUNG;
}

static inline struct plan plan_of_sync(enum sync_mode mode, uint64_t first_call, uint64_t last_call)
{
    return (struct plan){.sync = {mode, first_call, last_call}};
}
