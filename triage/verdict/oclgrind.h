/* Runs the kernels in Oclgrind, and reads what it says of them. */
#pragma once

#include "triage/verdict/inquiry.h"

/* Concludes if it shows a fault, and otherwise may clear the kernels. Sets the source's first run.
 * With `shrinks`, a run that takes too long is tried again with two work-groups a launch. */
void oclgrind_inspect(struct inquiry *inquiry, struct source *oclgrind, bool shrinks);

/* Replays once more, without optimisation. Code that is well defined and exact gives the same. */
bool oclgrind_depends_on_optimiser(struct inquiry *inquiry);
