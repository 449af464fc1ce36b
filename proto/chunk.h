/* Compresses and checks the chunks of a trace. */
#pragma once

#include <stdbool.h>

#include "proto/array.h"
#include "proto/format.h"

/* For one thread at a time. Zero is a new one. */
struct chunk_coder {
    byte_array planes;
    /* The way that suited the latest sample, and how well it did on the chunk after it. */
    unsigned plane_count;
    int acceleration;
    unsigned chunks_until_sample;
    double ratio;
};

void chunk_coder_free(struct chunk_coder *coder);

/* Fills in the header and returns the bytes to store after it: `data` itself, or `output`, which
 * has room for `size` bytes. */
const void *chunk_encode(struct chunk_coder *coder, enum chunk_type type, const void *data,
                         size_t size, struct chunk_header *header, void *output);

/* Whether the header's fields agree with one another and with the limits. */
bool chunk_header_is_sound(const struct chunk_header *header);

/* Checks the stored bytes of a sound header and expands them. `stored` must be `output` itself if
 * the header has no planes. */
bool chunk_decode(struct chunk_coder *coder, const struct chunk_header *header, const void *stored,
                  void *output);
