/* Whether two numbers with different bits are close enough. */
#pragma once

#include "shader/layout/scalar.h"

/* Two floats agree if any of these allows it. Zero is the default of docs/comparing.md. */
struct tolerance {
    bool exact; /* every bit counts, even of a NaN or a zero */
    bool has_ulps;
    uint64_t ulps;
    double absolute;
    double relative; /* to the larger of the two */
};

/* Each is twice what one driver may be off by: see docs/comparing.md. */
enum { FLOAT_ULPS = 32, SMALL_FLOAT_ULPS = 2, NORMALISED_ULPS = 1 };

/* How many floats, or steps of a normalised format, two such numbers may be apart. */
uint64_t tolerance_ulps(const struct tolerance *tolerance, struct scalar scalar);

struct distance {
    bool tolerated;
    bool is_float;    /* or a normalised integer, which counts from 0 to 1 below */
    uint64_t ulps;    /* 0 for an integer, and unless both are finite */
    double error;     /* infinite if just one is finite */
    double magnitude; /* of the larger that is finite */
};

struct distance tolerance_measure(const struct tolerance *tolerance, struct scalar scalar,
                                  const void *expected, const void *actual);
