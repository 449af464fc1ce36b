/* Searches that take a number of replays logarithmic in the trace's length. */
#pragma once

#include "triage/verdict/state.h"

/* The first command whose result a finish after all work changes, among those that `difference`
 * depends on. NULL if the search does not tell. */
const struct command *bisect_first_bad(struct triage_state *state,
                                       const struct participant *participant,
                                       const struct difference *difference);

/* Whether `sync` gives the participant's synchronised results too often for that to be chance. */
bool cure_confirm(struct triage_state *state, struct participant *participant,
                  struct sync_plan sync);

/* Given that a finish everywhere is a cure: the weakest mode that is, over the fewest calls. */
struct sync_plan cure_minimise(struct triage_state *state, struct participant *participant);
