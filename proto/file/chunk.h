/* Compresses and checks the chunks of a trace. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/hash.h"
#include "proto/file/format.h"

/* The method that won the latest trial, which compresses a few pieces of a chunk in every way. */
struct chunk_choice {
    const struct chunk_method *method;
    unsigned age; /* in chunks */
    double ratio; /* of the chunk that had the trial */
};

/* For one thread at a time. Zero is a new coder. */
struct chunk_coder {
    byte_array planes;
    byte_array dropped;
    byte_array trial;
    struct chunk_choice messages, blocks;
};

void chunk_coder_free(struct chunk_coder *coder);

struct hash chunk_hash(const void *data, size_t size);

/* Completes a header that has its type, size and base, and as its checksum either zero or the low
 * half of chunk_hash(), which may spare a pass. Returns the bytes to store after the header: `data`
 * itself, or `output`, which must have room for `header->size` bytes. */
const void *chunk_encode(struct chunk_coder *coder, struct chunk_header *header, const void *data,
                         void *output);

/* Whether the header's fields agree with one another and with the limits. */
bool chunk_header_is_sound(const struct chunk_header *header);

/* Checks the stored bytes of a sound header and expands them. `stored` must be `output` itself if
 * the header has no planes. A block with a base still needs chunk_toggle_base(). */
bool chunk_decode(struct chunk_coder *coder, const struct chunk_header *header, const void *stored,
                  void *output);

/* Turns a block into its difference from a base, or back. */
void chunk_toggle_base(void *restrict block, const void *restrict base, size_t size);
