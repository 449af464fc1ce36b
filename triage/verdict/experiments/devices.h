/* The runs on each device, which come before any blame. */
#pragma once

#include "triage/verdict/state.h"

/* Software drivers first, then hardware if the trace cannot harm it. */
void devices_run(struct triage_state *state);
