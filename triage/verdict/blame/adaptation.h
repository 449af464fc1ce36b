/* A program fits its sizes and arguments to what its own driver told it. A replay keeps those calls
 * whatever it is told, so what goes wrong in it afterwards need not be the program's doing. */
#pragma once

#include "triage/verdict/state.h"

#define RECORD_HERE "record the program on that driver, and run triage on that trace"

/* Returns NULL, or a sentence on why the program might have called otherwise on this device by the
 * time of that launch. */
const char *adaptation_doubt(struct triage_state *state, const struct participant *device,
                             uint64_t call);

/* Once the recorded driver is blamed for a value that the program read, a fault in a later launch
 * may follow from that value, and blames nobody. */
void adaptation_excuse_later_faults(struct triage_state *state);
