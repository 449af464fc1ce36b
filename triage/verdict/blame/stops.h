/* Crashes and hangs. */
#pragma once

#include "triage/verdict/causes.h"

/* Of a run that crashed or hung. */
struct causes causes_of_stop(const struct triage_state *state,
                             const struct participant *participant, const struct run *run);
const char *stop_describe(struct triage_state *state, const struct participant *participant,
                          const struct run *run, struct call_mark call);

/* Concludes if a plain run of the participant, or the recorded run, did not finish. */
void blame_stop(struct triage_state *state, const struct participant *participant);
