/* How the results of two runs compare. A result is a readback or a capture. */
#pragma once

#include "base/array.h"
#include "shader/layout/scalar.h"

struct difference {
    uint64_t call; /* where the program got the result, or after which it was captured */
    const char *function;
    uint32_t site;
    uint64_t origin; /* the call that asked for it */
    bool captured;
    uint64_t size;      /* of the payload */
    size_t payload;     /* its position among the call's */
    uint64_t storage;   /* the id of a struct storage, or 0 */
    const char *object; /* such as `buffer 3 "particles"` */
    bool inexact;       /* operations that drivers may round differently can have led to it */

    /* The first element beyond the tolerance, or failing that the first within it. */
    const char *element; /* such as "particles[12].position.y" */
    uint64_t offset;     /* in bytes, within the object */
    struct scalar scalar;
    uint64_t expected; /* words of scalar_type() */
    uint64_t actual;

    uint64_t elements;
    uint64_t differing; /* beyond the tolerance */
    uint64_t tolerated; /* unequal, but within it */
    /* Of the differing elements, or failing those of the tolerated ones: */
    bool only_floats;         /* or normalised integers, which count from 0 to 1 below */
    double largest_error;     /* infinite where just one side is finite */
    double largest_magnitude; /* the largest finite value on either side */
    uint64_t largest_ulps;    /* among floats */

    /* On request, a bit for each byte of the payload, set for the elements beyond the tolerance.
     * NULL once the maps have taken too much memory. */
    const uint8_t *map;
};

enum { MAX_LISTED_DIFFERENCES = 1000 };

/* The first differences, in the order of the trace. */
typedef struct {
    struct difference *items;
    size_t count;
    size_t capacity;
    uint64_t total; /* with those that are not listed */
} difference_array;

/* Zero is empty. Its strings are in `arena`, and may hold any byte. */
struct results {
    difference_array differences;
    difference_array tolerated; /* results that are equal only within the tolerance */
    uint64_t differing_elements;
    uint64_t compared;
    uint64_t compared_bytes;
    uint64_t undefined_bytes; /* left out, as never written or not repeatable */
    /* Those of them that a replay left unwritten, while the recording may have written them. */
    uint64_t doubtful_bytes;
    bool may_lack_launch_writes; /* some follow a launch, and the drivers are not the same */
    struct arena arena;
};

void results_free(struct results *results);
