/* Searches that take a number of replays logarithmic in the trace's length. */
#pragma once

#include "triage/verdict/state.h"

/* The first index at which `holds` is true, given that it stays true; or else `count`. */
size_t bisect(size_t count, bool (*holds)(void *context, size_t index), void *context);

/* The first operation that gave a wrong result from right inputs, among those that `difference`
 * depends on. `right` gives the right results under `sync`. NULL if the search does not tell. */
const struct operation *bisect_first_bad(struct triage_state *state,
                                         const struct participant *wrong,
                                         const struct participant *right, struct sync_plan sync,
                                         const struct difference *difference);

/* Whether `sync` gives the participant's synchronised results too often for that to be chance. */
bool cure_confirm(struct triage_state *state, struct participant *participant,
                  struct sync_plan sync);

/* Given that a finish everywhere is a cure: the weakest mode that is, over the fewest calls. */
struct sync_plan cure_minimise(struct triage_state *state, struct participant *participant);
