/* The gaps of a trace that need not spoil a verdict, by their subjects. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "generated/trace.pb-c.h"

#define GAP_OF_RESULT "a non-blocking read or map"
#define GAP_OF_SYSTEM_SVM "system SVM"
#define GAP_OF_STALE_BYTES "a mapping of new storage"

/* Whether later commands may have had other inputs than the trace shows. */
static inline bool gap_hides_inputs(const Pb__Gap *gap)
{
    return strcmp(gap->subject, GAP_OF_RESULT) != 0;
}

/* Whether a kernel may have memory that the trace knows nothing of. Earlier recorders did not
 * support the functions that allocate USM. */
static inline bool gap_hides_allocations(const Pb__Gap *gap)
{
    return strcmp(gap->subject, GAP_OF_SYSTEM_SVM) == 0 || strstr(gap->subject, "MemAllocINTEL");
}

/* Whether it may hide a fault, though all else is well. The interpreter takes stale bytes for
 * unknown, and so says for itself which results it could not judge. */
static inline bool gap_hides_faults(const Pb__Gap *gap)
{
    return strcmp(gap->subject, GAP_OF_STALE_BYTES) != 0;
}
