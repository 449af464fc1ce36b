/* Looks into one failure, and finds the conditions that the verdict rules test. */
#pragma once

#include "triage/verdict/state.h"

/* `run` is a run of the participant that crashed, hung, or differs from some other run. */
struct conclusion examine(struct triage_state *state, struct participant *participant,
                          const struct run *run);

/* Whether the participant's first run hung, and examine() will blame no driver for that since the
 * hang depends on a call with a warning about order. Its run with a finish after all work may
 * change the answer. */
bool hang_has_order_warning(const struct triage_state *state,
                            const struct participant *participant);

/* Blames the program for the finding. */
struct conclusion conclusion_of_finding(struct triage_state *state, const struct finding *finding);

/* The finding as one line of text. */
const char *finding_describe(struct triage_state *state, const struct finding *finding);
