/* Runs the kernels in Oclgrind, and reads its reports. */
#pragma once

#include "triage/verdict/state.h"

/* Concludes if Oclgrind shows a fault, and otherwise notes whether it found the kernels clean. Sets
 * the participant's first run. With `shrinks`, a run that takes too long is tried again with two
 * work-groups a launch. */
void oclgrind_inspect(struct triage_state *state, struct participant *oclgrind, bool shrinks);

/* Replays once more, without optimisation. Code that is well defined and exact gives the same. */
bool oclgrind_depends_on_optimiser(struct triage_state *state);
