/* What a plain comparison can ask of a result: the interpreter's values around a wrong one, with a
 * tolerance that every right driver meets and the wrong value does not. */
#pragma once

#include "model/execution/execution.h"

struct expectation {
    struct range bytes;  /* in the result's packed form; empty if there is no such comparison */
    byte_array values;   /* the caller frees them */
    unsigned float_size; /* of the numbers in a buffer, if they may be off; otherwise 0 */
    double tolerance;    /* absolute */
};

/* For a result that is wrong, from within the `compared` of an execution. */
struct expectation expectation_of(const struct compared_result *result);

/* How far a right driver's number may lie from that at `offset`, with the margin for blame. It is
 * exact, or a float of `size` bytes, or a texel. Infinite if any value may be right. */
double memory_tolerance(const struct device_memory *memory, uint64_t offset, unsigned size);

/* How far the driver's number is off. */
double wrong_number_error(const struct wrong_number *number);
