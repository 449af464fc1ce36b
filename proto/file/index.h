/* Where a trace's chunks are, and what they add up to. The writer builds the index as it goes; the
 * reader loads it, or rebuilds it for a trace that was never finished. Zero is an empty index. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "generated/trace.pb-c.h"

typedef ARRAY(uint64_t) word_array;

struct index {
    byte_array facts;
    word_array batch_offsets;
    word_array batch_first_calls;
    word_array block_offsets;
    word_array function_calls;
};

/* False, with nothing added, if the batch is not sound. */
bool index_add_batch(struct index *index, uint64_t offset, const Pb__Batch *batch);

void index_pack(const struct index *index, byte_array *message);
/* Into an empty index. */
bool index_unpack(struct index *index, const byte_array *message);

void index_free(struct index *index);
