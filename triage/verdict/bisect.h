/* Searches that take a number of replays logarithmic in the trace's length. */
#pragma once

#include "triage/verdict/inquiry.h"

/* The first index at which `holds` does, given that it goes on holding; `count` if there is none.
 */
size_t bisect(size_t count, bool (*holds)(void *context, size_t index), void *context);

/* The first operation that gave a wrong result from right inputs, among those that `difference`
 * depends on. `right` gives the right results under `sync`. NULL if the search does not tell. */
const struct operation *bisect_first_bad(struct inquiry *inquiry, const struct source *wrong,
                                         const struct source *right, struct sync_plan sync,
                                         const struct difference *difference);

/* Whether `sync` gives the source's settled results too often for that to be chance. */
bool cure_confirm(struct inquiry *inquiry, struct source *source, struct sync_plan sync);

/* Given that a finish everywhere is a cure: the weakest mode that is, over the fewest calls. */
struct sync_plan cure_minimise(struct inquiry *inquiry, struct source *source);
