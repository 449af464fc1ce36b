/* Turns the ring's records into chunks: while recording, and when a killed trace is read. One
 * thread at a time may use a packer. */
#pragma once

#include "proto/file/format.h"
#include "proto/file/index.h"

/* Puts a chunk at `offset` of the file. Returns 0 or an errno. */
typedef int (*chunk_sink)(void *user, uint64_t offset, const struct chunk_header *header,
                          const void *stored);

struct packer;

/* Chunks go to `sink` from `offset` on, and are entered in `index`, which stays the caller's. */
struct packer *packer_create(struct index *index, uint64_t offset, chunk_sink sink, void *user);
void packer_destroy(struct packer *packer);

/* Packs whole records, aligned to 8. Returns 0, the sink's errno, or EBADMSG after packing all that
 * precede a malformed record. The chunks take at most packer_bound(size). */
int packer_pack(struct packer *packer, const void *records, size_t size);

static inline uint64_t packer_bound(uint64_t size)
{
    return 3 * size + 256;
}

/* Writes the index as the last chunk. Returns 0 or an errno. */
int packer_finish(struct packer *packer);

/* Where the next chunk goes. */
uint64_t packer_offset(const struct packer *packer);
