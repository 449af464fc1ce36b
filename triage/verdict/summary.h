/* Turns the state of a triage into its result. */
#pragma once

#include "triage/verdict/state.h"

void summary_take_coverage(struct triage_state *state);

/* Chooses the conclusion that leads. The other faults follow it, and the rest become notes. */
void summary_take_conclusions(struct triage_state *state);
