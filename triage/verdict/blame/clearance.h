/* What it takes to say that nothing is wrong. */
#pragma once

#include "triage/verdict/state.h"

#define VAGUE_RECORDING                                                                         \
    "The interpreter does not bound the recorded results closely enough to judge them, and no " \
    "driver that it has judged gives the same."
#define RUN_THERE                                                                                 \
    "run `gpusync triage FILE` on the machine that has that driver, where each launch is judged " \
    "by itself"

/* Whether snapshots could show more of a device that gives just the recorded results. */
bool recording_needs_snapshots(const struct triage_state *state, enum family family);

/* Whether the device finished, and gave only what is allowed in whatever was judged. */
bool device_is_cleared(const struct triage_state *state, const struct participant *device);

/* Concludes `inconclusive` for whatever has not been examined, and else `consistent`. */
void conclude_from_coverage(struct triage_state *state);
