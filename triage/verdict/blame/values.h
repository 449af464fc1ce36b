/* Values that the specification does not allow. */
#pragma once

#include "triage/verdict/state.h"

/* Concludes for each kernel that gave one from a snapshot's inputs. Returns whether any did. */
bool blame_launches(struct triage_state *state, const struct participant *participant);

/* Concludes for one that showed only later, as in a readback. */
void blame_results(struct triage_state *state, const struct participant *participant);
