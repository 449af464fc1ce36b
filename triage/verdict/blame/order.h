/* Failures that come and go with synchronisation. */
#pragma once

#include "triage/verdict/state.h"

/* Sets the participant's `synced`, unless that has run. */
void order_run_synced(struct triage_state *state, struct participant *participant);

/* A plain run of the participant that is unlike `right`, which must have finished; or NULL. */
const struct run *order_failing_run(struct triage_state *state,
                                    const struct participant *participant, const struct run *right);

/* Whether the participant's first run hung, and no driver will be blamed for that since the hang
 * depends on a call with a warning about order. Its run with a finish after all work may change the
 * answer. */
bool hang_has_order_warning(const struct triage_state *state,
                            const struct participant *participant);

/* Returns whether synchronisation surely cures a failure of the device, and then concludes. */
bool blame_order(struct triage_state *state, struct participant *participant);
