/* Holds the best trace so far, and decides whether a candidate is valid and still fails. */
#pragma once

#include "triage/reduce/candidate.h"
#include "triage/reduce/reduce.h"

enum failure_kind { FAILURE_FINDING, FAILURE_DIFFERENCE, FAILURE_STOP, FAILURE_TEST };

struct failure {
    enum failure_kind kind;
    struct call_mark call; /* where it shows; zero for a test */
    uint64_t earlier_call; /* a finding's other call, or the one that asked for the result; or 0 */
    struct hazard hazard;
    struct difference difference;
    enum outcome_kind ending; /* of a stop: a crash, a hang or a refusal */
    const char *message;      /* the same */
};

/* How much a candidate may change what the trace computes. */
enum allowed_change {
    CHANGE_ANY,       /* the reference tells the new results */
    CHANGE_SLICE,     /* the same, but without a reference the recorded results still hold */
    CHANGE_ELSEWHERE, /* the first wrong element must keep its right and its wrong value */
    CHANGE_NONE,      /* the same, and all other results must keep their right values */
};

struct evaluator {
    const struct reduce_options *options;
    struct reduction *reduction;
    struct trace *best;
    struct dependency_graph graph; /* of the best trace */
    struct failure failure;        /* in the call numbers of the best trace */

    bool has_reference;
    bool protects_suspect; /* the suspect is hardware that the user has not named */
    struct trial_options reference;
    struct trial_options suspect;
    const char *candidate_path;
    const char *result_path; /* the candidate with the reference's results */
    uint64_t unstable;       /* elements that the reference gives differently from run to run */
    unsigned max_runs;       /* runs that a failure may take to show */
    bool is_flaky;
};

/* Finds the failure and a reference, and writes the first output. False, with the reduction's error
 * set, if it cannot. Either way the evaluator needs evaluator_close(). */
bool evaluator_open(struct evaluator *evaluator);
void evaluator_close(struct evaluator *evaluator);

/* True if the candidate has become the best trace and the output. */
bool evaluator_try(struct evaluator *evaluator, struct candidate candidate,
                   enum allowed_change allowed);

/* Counts how often the best trace fails, and adapts to that. */
void evaluator_measure(struct evaluator *evaluator);
