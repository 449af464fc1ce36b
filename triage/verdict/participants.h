/* The participants in a triage, which give results for the trace: devices, results from elsewhere,
 * and the recording. */
#pragma once

#include "triage/verdict/state.h"

/* Fills in state->participants, with the recorded driver first and the recording last. On bad input
 * it sets the result's error. */
void participants_find(struct triage_state *state);
