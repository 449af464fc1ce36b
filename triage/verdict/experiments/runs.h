/* One replay for triage, and how its results stand to another's. */
#pragma once

#include "replay/runner/trial.h"

struct triage_state;
struct participant;

/* From best to worst. */
enum agreement { AGREEMENT_EQUAL, AGREEMENT_CLOSE, AGREEMENT_UNKNOWN, AGREEMENT_DIFFERENT };

struct run_comparison {
    enum agreement agreement;
    struct difference first; /* if they are close or different; its strings are escaped */
};

struct plan {
    struct sync_plan sync;
    struct probes probes;
    bool keeps_uploads; /* in its results, so that the interpreter can judge them */
};

struct run {
    enum outcome_kind kind;
    uint64_t call; /* unless it finished: where, and why not */
    const char *function;
    const char *message;
    const char *path; /* of its results; NULL if it never took place */
    struct run_comparison to_recording;
    uint64_t compared;
    double seconds;
    bool has_unguarded;
    bool has_uncompared;      /* bytes that it may have failed to write */
    struct probe_fault fault; /* the first; its message is NULL if there is none */
};

struct run triage_replay(struct triage_state *state, const struct participant *participant,
                         const char *experiment, const struct plan *plan);

/* A replay that goes on while triage does other things. Zero is none. */
struct early_run {
    struct plan plan;
    struct pending_job *job; /* NULL once it has been collected */
    struct run run;          /* until then, only its path */
};

/* Does nothing if there is one already, or if the driver is behind a launcher. */
void early_run_begin(const struct triage_state *state, const struct participant *participant,
                     struct early_run *early, const struct plan *plan);
/* Collects it if its worker has ended. Returns whether that is still to come. */
bool early_run_poll(struct triage_state *state, const struct participant *participant,
                    struct early_run *early);
/* As triage_replay(), but takes over the early run if there is one, which has the same plan. */
struct run early_run_take(struct triage_state *state, const struct participant *participant,
                          struct early_run *early, const char *experiment, const struct plan *plan);
void early_run_cancel(struct early_run *early);

/* Deletes the file that holds the run's results. */
void run_discard(const struct run *run);

/* Every difference. The caller frees the results. */
struct results triage_diff(struct triage_state *state, const char *expected, const char *actual);
struct run_comparison triage_compare_files(struct triage_state *state, const char *expected,
                                           const char *actual);
struct run_comparison triage_compare_runs(struct triage_state *state, const struct run *expected,
                                          const struct run *actual);
/* Whether both ended in the same way, and with the same results if they finished. */
bool runs_are_alike(struct triage_state *state, const struct run *one, const struct run *other);

/* Replays, and tells whether that failed to give the results of `right`. */
bool triage_replay_is_wrong(struct triage_state *state, const struct participant *participant,
                            const char *experiment, const struct plan *plan,
                            const struct run *right);

/* "crashes at call 12 clFinish: signal 6 (Aborted)", or how it stands to the recording. */
const char *run_describe(struct triage_state *state, const struct run *run);

/* `data[5] in buffer 1 "data" is 9, not 5, ...` */
const char *difference_describe(struct triage_state *state, const struct difference *difference);

/* Whether it is of a size that rounding makes in a computation that is stable. */
bool difference_is_slight(const struct difference *difference);

static inline bool run_finished(const struct run *run)
{
    return run->path && run->kind == OUTCOME_FINISHED;
}

static inline bool run_crashed_or_hung(const struct run *run)
{
    return run->kind == OUTCOME_CRASHED || run->kind == OUTCOME_HUNG;
}

static inline bool run_is_as_recorded(const struct run *run)
{
    return run_finished(run) && !run->has_uncompared &&
           run->to_recording.agreement <= AGREEMENT_CLOSE;
}

/* Not only within the tolerance, which may be wider than what the specification allows. */
static inline bool run_is_just_as_recorded(const struct run *run)
{
    return run_is_as_recorded(run) && run->to_recording.agreement == AGREEMENT_EQUAL;
}

#define SYNC_EVERYWHERE(mode) ((struct sync_plan){mode, 0, UINT64_MAX})
