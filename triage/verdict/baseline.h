/* The runs that every triage makes, in an order that keeps a harmful trace away from hardware. */
#pragma once

#include "triage/verdict/state.h"

/* Fills in the participants' runs. Concludes, and stops, if a probe or Oclgrind shows a fault in
 * the program. */
void baseline_run(struct triage_state *state);
