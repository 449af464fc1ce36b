/* Tells which bytes of a recording's results were written. A binding only says that a launch may
 * write a buffer, so this runs the launches behind each result in the interpreter. */
#pragma once

#include "base/map.h"
#include "base/range/set.h"
#include "proto/reader.h"

enum write_evidence { EVIDENCE_NONE, EVIDENCE_WRITTEN, EVIDENCE_UNWRITTEN };

/* Of the readbacks that one call brings for one origin. The positions are a payload's offsets. Of
 * a byte in neither set, nothing is known. */
struct result_writes {
    uint64_t call;
    uint64_t origin;
    bool is_examined;
    bool follows_launch;      /* or else it was examined together with one that does */
    struct range_set written; /* and the recording holds a value that is allowed there */
    struct range_set unwritten;
};

static inline uint64_t result_key(uint64_t call, uint64_t origin)
{
    return call << 24 ^ (call - origin);
}

/* Examines those of the results, which are by result_key(), that are not examined yet. It may wait
 * for a compiler, and runs no launch after `seconds`. */
void result_writes_examine(struct trace *trace, struct map *results, double seconds);

/* For map_free(). */
void result_writes_destroy(void *result);
