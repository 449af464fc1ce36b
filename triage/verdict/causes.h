/* The program's findings, and what among them and its code can lie behind a failure. */
#pragma once

#include "triage/verdict/state.h"

/* Adds the checker's findings, or those inside launches up to a call: on a device, or with NULL in
 * the recording. Each error is a fault of the program, unless adaptation.h doubts it. */
void findings_take_checker(struct triage_state *state);
void findings_take_launches(struct triage_state *state, const struct participant *device,
                            uint64_t last_call);

struct conclusion conclusion_of_finding(struct triage_state *state, const struct finding *finding);

/* Whether it could be why a result is wrong. */
bool finding_can_explain(const struct hazard *hazard);

/* What a set of commands holds. */
struct causes {
    command_list commands;
    struct map calls, sites, kernels;
    bool has_error;
    bool loses_bounds;
    unsigned families;                     /* a bit for the API of each command */
    const struct finding *warning;         /* the first that is no error, or is suppressed */
    const struct command *doubtful_launch; /* the first with a fault, or in doubt */
    const struct command *rivalled_launch; /* one that two threads left in either order */
    const struct command *last_launch;
    const struct command *draw;
    const struct kernel_imprecision *loosest;
    const struct kernel_imprecision *atomic_order;
};

/* Takes over the list. */
struct causes causes_of(const struct triage_state *state, command_list commands);
struct causes causes_of_readbacks(const struct triage_state *state); /* of all of them */
void causes_free(struct causes *causes);

/* Of a repeated finding only the first calls are known. Unless `surely`, its sites stand for the
 * rest. */
bool causes_include(const struct causes *causes, const struct program_finding *known, bool surely);

/* Whether a readback with these causes could well be wrong and pass. What the order of atomics
 * leaves open does not count, since no closer look would narrow it. */
bool causes_leave_vague(const struct causes *causes, const struct judgement *judgement,
                        uint64_t origin);
bool causes_leave_any_vague(const struct causes *causes, const struct judgement *judgement);

/* A failure depends on the causes, so their errors lead the list of faults. */
void causes_mark_errors(struct triage_state *state, const struct causes *causes);

/* Why a failure cannot be blamed on a driver. Zero is no reason. */
struct doubt {
    const char *reason; /* a sentence */
    const char *next_step;
    const struct finding *finding;
};

/* Whether a replay may give a driver another number than the interpreter gets. */
bool has_doubtful_pointers(struct triage_state *state);

/* For the causes of a failure that shows at `call`. It asks nothing of their draws. */
struct doubt causes_doubt(struct triage_state *state, const struct causes *causes, uint64_t call);

/* Through shared storage, what went wrong in one API shows in the other. */
static inline bool causes_span_apis(const struct causes *causes)
{
    return causes->families & (causes->families - 1);
}

#define DOUBT_ACROSS_APIS                                                                          \
    ((struct doubt){"That result passes through both OpenGL and OpenCL, so either driver, or the " \
                    "sharing between them, could be the cause.",                                   \
                    .next_step = "read the shared object in both APIs, before and after each "     \
                                 "acquire and release, and record again"})

/* A launch up to that call that may have overwritten anything, or NULL. */
const struct launch_record *find_corrupting_launch(const struct triage_state *state, uint64_t call);

/* Concludes `inconclusive` from a sentence on the failure. */
void conclude_in_doubt(struct triage_state *state, struct call_mark call, const char *failure,
                       struct doubt doubt);

/* Marks the errors among a failure's causes. Returns whether a driver can be blamed; if not, and no
 * error explains the failure, it concludes in doubt. */
bool failure_is_drivers(struct triage_state *state, const struct causes *causes,
                        struct call_mark call, const char *failure, struct doubt doubt);

/* Concludes `driver`. The caller gives the call and the message, and may give a workaround. */
void conclude_against(struct triage_state *state, const struct participant *participant,
                      struct conclusion conclusion);
