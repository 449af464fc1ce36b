/* Replays with snapshots, on which the interpreter judges a driver launch by launch. */
#pragma once

#include "triage/verdict/state.h"

/* Judges the launches that tell most, and sets the participant's `snapshot`. */
void snapshots_judge(struct triage_state *state, struct participant *participant);

/* Judges one launch. `probes` may add to the replay. */
void snapshots_judge_launch(struct triage_state *state, const struct participant *participant,
                            struct judgement *judgement, uint64_t call, struct probes probes);

/* Gives more time to a launch of each kernel that has been too long to judge. */
void snapshots_judge_the_rest(struct triage_state *state, const struct participant *participant);

/* Where the participant's judgement shows a wrong value but not its start, judges more launches. */
void snapshots_follow_mismatch(struct triage_state *state, struct participant *participant);

/* Finds where two devices first differ, and if `is_gross` where grossly, and judges both there. */
void snapshots_follow_difference(struct triage_state *state, struct participant *one,
                                 struct participant *other, bool is_gross);
