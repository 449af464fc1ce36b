/* Results that differ between runs, though no value has been shown to be wrong. */
#pragma once

#include "triage/verdict/state.h"

/* Concludes `precision` or `inconclusive` for each storage in which the run is unlike the
 * recording, unless a fault explains that. */
void explain_differences(struct triage_state *state, const struct participant *participant,
                         const struct run *run);
