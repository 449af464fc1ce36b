/* Guards and poison, for what the interpreter has not examined. */
#pragma once

#include "triage/verdict/state.h"

/* Tries the devices whose first run ended so, until one shows no fault. */
void probes_run(struct triage_state *state, enum outcome_kind kind);

/* Guards alone, if the interpreter can confirm what they find, so that no second driver is needed.
 */
void probes_run_early(struct triage_state *state, enum outcome_kind kind);
