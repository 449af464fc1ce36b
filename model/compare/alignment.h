/* Lines up two sequences, as diff(1) lines up two files. */
#pragma once

#include <stdint.h>

#include "base/array.h"

typedef ARRAY(uint64_t) key_array;

/* Positions that hold equal keys. */
struct match {
    size_t first, second;
};

typedef ARRAY(struct match) match_array;

/* A common subsequence, in order, which the caller frees. It is the longest if the sequences differ
 * by a few hundred edits at most. Time is linear in their length. */
match_array align_keys(const key_array *first, const key_array *second);
