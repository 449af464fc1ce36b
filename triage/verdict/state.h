/* The state of one triage, and the experiments that its parts share. */
#pragma once

#include <inttypes.h>

#include "replay/compare/results.h"
#include "triage/verdict/flow.h"
#include "triage/verdict/triage.h"

/* How one run's results stand to another's, from best to worst. */
enum agreement { AGREEMENT_EQUAL, AGREEMENT_CLOSE, AGREEMENT_UNKNOWN, AGREEMENT_DIFFERENT };

struct run_comparison {
    enum agreement agreement;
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
    struct run_comparison to_recording;
    uint64_t compared;
    struct probe_fault fault; /* the first; its message is NULL if there is none */
};

enum participant_kind { PARTICIPANT_DEVICE, PARTICIPANT_FILE, PARTICIPANT_RECORDING };

/* Something that gives results for the trace. */
struct participant {
    enum participant_kind kind;
    const char *name;
    const char *device;
    const char *compiler; /* the same string for drivers that share one */
    enum family family;
    struct device_choice choice;
    bool on_cpu;
    bool is_oclgrind;
    bool is_named;
    bool is_recorded; /* the program ran on it */
    bool is_suspect;  /* the others are only references, and are never blamed */

    struct run first;
    struct run outlier; /* a repeat that is unlike the first, if there was one */
    struct run synced;  /* with a finish after all work */
    unsigned runs;      /* plain runs, and how many of them were unlike `synced` */
    unsigned runs_unlike_synced;
};

struct triage_state {
    const struct triage_options *options;
    const struct trace_summary *summary;
    struct triage result;
    struct flow flow;
    ARRAY(struct participant) participants;
    double longest_seconds; /* of the suspects' runs that finished */
    unsigned min_timeout;
    bool probes_are_clean;        /* guards and poison have run to the end, and found nothing */
    bool has_out_of_bounds_write; /* though perhaps only on another driver */
    bool oclgrind_is_clean;       /* Oclgrind has run to the end, and found nothing */
    bool is_initialised; /* nor has it made any report of an uninitialised value, true or false */
};

/* Escaped, and lasts as long as the result. */
const char *triage_text(struct triage_state *state, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Both append to the triage's result. `participant` may be NULL. */
void triage_add_row(struct triage_state *state, const struct participant *participant,
                    const char *experiment, unsigned runs, const char *result);
#define TRIAGE_NOTE(state, ...) ARRAY_PUSH(&(state)->result.notes, triage_text(state, __VA_ARGS__))

/* Takes the conclusion if its verdict prevails over the present one. */
void triage_conclude(struct triage_state *state, struct conclusion conclusion);

struct run triage_replay(struct triage_state *state, const struct participant *participant,
                         const char *experiment, struct plan plan);

/* Deletes the file that holds the run's results. */
void run_discard(const struct run *run);

struct run_comparison triage_compare_files(struct triage_state *state, const char *expected,
                                           const char *actual);
struct run_comparison triage_compare_runs(struct triage_state *state, const struct run *expected,
                                          const struct run *actual);

/* Replays, and tells whether that failed to give the results of `right`. */
bool triage_replay_is_wrong(struct triage_state *state, const struct participant *participant,
                            const char *experiment, struct plan plan, const struct run *right);

/* "crashes at call 12 clFinish: signal 6 (Aborted)", or how it stands to the recording. */
const char *run_describe(struct triage_state *state, const struct run *run);

/* `buffer 1 "data", data[5], is 9 instead of 5 ...` */
const char *difference_describe(struct triage_state *state, const struct difference *difference);

/* Zero if the tables lack the function. */
struct call_mark call_mark_named(uint64_t number, const char *function, uint32_t site);

static inline bool run_finished(const struct run *run)
{
    return run->path && run->kind == OUTCOME_FINISHED;
}

static inline bool run_crashed_or_hung(const struct run *run)
{
    return run->kind == OUTCOME_CRASHED || run->kind == OUTCOME_HUNG;
}

static inline struct plan plan_of_sync(enum sync_mode mode, uint64_t first_call, uint64_t last_call)
{
    return (struct plan){.sync = {mode, first_call, last_call}};
}
