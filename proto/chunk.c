#include "proto/chunk.h"

#include <lz4.h>

#include "proto/hash.h"
#include "proto/planes.h"

enum {
    SAMPLE_SIZE = 4096,
    CHUNKS_PER_SAMPLE = 8,
    MAX_PLANES = 8,
    /* Passes quickly over noise, and still finds the long runs that a sample can miss. */
    HASTY_ACCELERATION = 64,
    LZ4_MAX_RATIO = 255,
};

void chunk_coder_free(struct chunk_coder *coder)
{
    ARRAY_FREE(&coder->planes);
}

static uint64_t checksum(const struct chunk_header *header, const void *stored)
{
    uint64_t sizes = (uint64_t)header->stored_size << 32 | header->size;
    uint64_t kind = (uint64_t)header->planes << 8 | header->type;
    return hash_bytes(stored, header->stored_size, sizes).low ^ kind;
}

/* The compressed size, or `size` if it would save next to nothing. */
static size_t compress(struct chunk_coder *coder, unsigned planes, int acceleration,
                       const void *data, size_t size, void *output)
{
    if (planes > 1) {
        ARRAY_RESERVE(&coder->planes, size);
        planes_split(planes, data, coder->planes.items, size);
        data = coder->planes.items;
    }
    int compressed =
        LZ4_compress_fast(data, output, (int)size, (int)(size - size / 64) - 1, acceleration);
    return compressed > 0 ? (size_t)compressed : size;
}

static void choose_from_sample(struct chunk_coder *coder, const char *data, size_t size,
                               void *output)
{
    coder->plane_count = 1;
    coder->acceleration = 1;
    coder->chunks_until_sample = 0;
    if (size < 2 * (size_t)SAMPLE_SIZE)
        return;
    const char *sample = data + size / 2 / MAX_PLANES * MAX_PLANES;
    size_t best = compress(coder, 1, 1, sample, SAMPLE_SIZE, output);
    for (unsigned planes = 2; planes <= MAX_PLANES && best > SAMPLE_SIZE / 64; planes *= 2) {
        size_t compressed = compress(coder, planes, 1, sample, SAMPLE_SIZE, output);
        if (compressed < best - best / 16) {
            best = compressed;
            coder->plane_count = planes;
        }
    }
    if (best > SAMPLE_SIZE - SAMPLE_SIZE / 16)
        coder->acceleration = HASTY_ACCELERATION;
    coder->chunks_until_sample = CHUNKS_PER_SAMPLE;
}

/* Keeps to the last choice while the data goes on compressing about as well. */
static size_t compress_adaptively(struct chunk_coder *coder, const void *data, size_t size,
                                  void *output)
{
    if (coder->chunks_until_sample > 0) {
        coder->chunks_until_sample--;
        size_t stored =
            compress(coder, coder->plane_count, coder->acceleration, data, size, output);
        double change = (double)stored / (double)size / coder->ratio;
        if (change > 0.8 && change < 1.25)
            return stored;
    }
    choose_from_sample(coder, data, size, output);
    size_t stored = compress(coder, coder->plane_count, coder->acceleration, data, size, output);
    coder->ratio = (double)stored / (double)size;
    return stored;
}

const void *chunk_encode(struct chunk_coder *coder, enum chunk_type type, const void *data,
                         size_t size, struct chunk_header *header, void *output)
{
    size_t stored_size = size ? compress_adaptively(coder, data, size, output) : 0;
    *header = (struct chunk_header){
        .stored_size = (uint32_t)stored_size,
        .size = (uint32_t)size,
        .type = type,
        .planes = stored_size < size ? (uint8_t)coder->plane_count : 0,
    };
    const void *stored = header->planes ? output : data;
    header->checksum = checksum(header, stored);
    return stored;
}

bool chunk_header_is_sound(const struct chunk_header *header)
{
    uint32_t limit = header->type == CHUNK_BLOCK ? BLOCK_SIZE : MAX_CHUNK_SIZE;
    if (header->type < CHUNK_BATCH || header->type > CHUNK_INDEX || header->size > limit)
        return false;
    if (header->planes == 0)
        return header->stored_size == header->size;
    return header->planes <= MAX_PLANES && __builtin_popcount(header->planes) == 1 &&
           header->stored_size < header->size &&
           header->size / LZ4_MAX_RATIO <= header->stored_size;
}

bool chunk_decode(struct chunk_coder *coder, const struct chunk_header *header, const void *stored,
                  void *output)
{
    if (checksum(header, stored) != header->checksum)
        return false;
    if (header->planes == 0)
        return true;
    void *expanded = header->planes > 1 ? ARRAY_RESERVE(&coder->planes, header->size) : output;
    int size = LZ4_decompress_safe(stored, expanded, (int)header->stored_size, (int)header->size);
    if (size != (int)header->size)
        return false;
    if (header->planes > 1)
        planes_join(header->planes, expanded, output, header->size);
    return true;
}
