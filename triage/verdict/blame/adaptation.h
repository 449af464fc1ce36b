/* A program fits its sizes and arguments to what its own driver told it. A replay keeps those calls
 * whatever it is told, so what goes wrong in it afterwards need not be the program's doing. */
#pragma once

#include "triage/verdict/state.h"

#define RECORD_HERE "record the program on that driver, and read back the inputs of that launch"

/* Returns NULL, or a sentence on why a fault that the device shows at that launch may not be the
 * program's. That includes inputs which the device itself may have got wrong. */
const char *adaptation_doubt(struct triage_state *state, const struct participant *device,
                             uint64_t call);

/* Once the recorded driver is blamed for a value that the program read, a fault in a later launch
 * may follow from that value, and blames nobody. */
void adaptation_excuse_later_faults(struct triage_state *state);
