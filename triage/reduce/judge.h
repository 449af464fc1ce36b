/* Holds the best trace so far, and decides whether a draft of it is valid and fails likewise. */
#pragma once

#include "triage/reduce/draft.h"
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

/* How much a draft may change what the trace computes. */
enum leeway {
    LEEWAY_ANY,       /* the reference tells the new results */
    LEEWAY_SLICE,     /* the same, but without a reference the recorded ones still hold */
    LEEWAY_ELSEWHERE, /* the first wrong element must keep its right and its wrong value */
    LEEWAY_NONE,      /* so must it, and all other results their right ones */
};

struct judge {
    const struct reduce_options *options;
    struct reduction *reduction;
    struct trace *best;
    struct outline outline; /* of the best */
    struct failure failure; /* in its numbers */

    bool has_reference;
    bool spares_suspect; /* it is hardware that the user has not named */
    struct trial_options reference;
    struct trial_options suspect;
    const char *draft_path;
    const char *result_path; /* the draft with the reference's results */
    uint64_t unsettled;      /* elements that the reference gives differently from run to run */
    unsigned patience;       /* runs that a failure may take to show */
    bool is_flaky;
};

/* Finds the failure and a reference, and writes the first output. False, with the reduction's error
 * set, if it cannot. Either way the judge needs judge_close(). */
bool judge_open(struct judge *judge);
void judge_close(struct judge *judge);

/* True if the draft has become the best trace and the output. */
bool judge_try(struct judge *judge, struct draft draft, enum leeway leeway);

/* Counts how often the best trace fails, and adapts to that. */
void judge_measure(struct judge *judge);
