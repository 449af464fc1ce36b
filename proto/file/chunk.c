#include "proto/file/chunk.h"

#include <lz4.h>

#include "proto/file/planes.h"
#include "proto/file/runs.h"

enum {
    TRIAL_PIECES = 4,
    BLOCK_PIECE = 4 << 10,
    MESSAGE_PIECE = 32 << 10, /* its columns repeat over longer distances */
    SMALLEST_WITH_TRIAL = MAX_INLINE_PAYLOAD,
    /* In chunks. A trial costs as much as a block. */
    MIN_CHOICE_AGE = 4,
    MAX_CHOICE_AGE = 32,
    MAX_PLANES = 8,
    LZ4_MAX_RATIO = 255,
    RUNS_MAX_RATIO = 8,
};

struct chunk_method {
    uint8_t planes;
    bool drops_runs;
    uint8_t acceleration; /* LZ4's: a high value passes quickly over noise */
    uint8_t margin; /* the percentage by which it must beat the first method, to repay its time */
};

static const struct chunk_method methods[] = {
    {1, false, 64, 0}, {1, true, 32, 18}, {2, true, 32, 18}, {4, true, 32, 18},
    {8, true, 32, 20}, {8, false, 1, 60}, {1, false, 1, 18},
};

/* For a difference, which is mostly zeros, and for a chunk that is too small to repay a trial. */
static const struct chunk_method *const sparse = &methods[1];
static const struct chunk_method *const thorough = &methods[LENGTH_OF(methods) - 1];

void chunk_coder_free(struct chunk_coder *coder)
{
    ARRAY_FREE(&coder->planes);
    ARRAY_FREE(&coder->dropped);
    ARRAY_FREE(&coder->trial);
}

static struct hash hash_stored(const void *stored, uint32_t stored_size, uint32_t size)
{
    return hash_bytes(stored, stored_size, (uint64_t)size << 32 | stored_size);
}

struct hash chunk_hash(const void *data, size_t size)
{
    return hash_stored(data, (uint32_t)size, (uint32_t)size);
}

static uint64_t last_fields(const struct chunk_header *header)
{
    uint64_t fields;
    memcpy(&fields, &header->type, sizeof fields);
    return fields;
}

static uint64_t checksum(const struct chunk_header *header, const void *stored)
{
    return hash_stored(stored, header->stored_size, header->size).low ^ last_fields(header);
}

/* The compressed size, or `size` if it would save next to nothing. */
static size_t compress(struct chunk_coder *coder, const struct chunk_method *method,
                       const void *data, size_t size, void *output)
{
    size_t filtered_size = size;
    if (method->planes > 1) {
        planes_split(method->planes, data, ARRAY_RESERVE(&coder->planes, size), size);
        data = coder->planes.items;
    }
    if (method->drops_runs) {
        filtered_size = runs_drop(data, size, ARRAY_RESERVE(&coder->dropped, runs_room(size)));
        data = coder->dropped.items;
    }
    int compressed = LZ4_compress_fast(data, output, (int)filtered_size,
                                       (int)(size - size / 64) - 1, method->acceleration);
    return compressed > 0 ? (size_t)compressed : size;
}

static const struct chunk_method *choose_method(struct chunk_coder *coder, const char *data,
                                                size_t size, size_t piece)
{
    size_t step = size / TRIAL_PIECES / MAX_PLANES * MAX_PLANES;
    piece = step < piece ? step : piece;
    size_t trial_size = TRIAL_PIECES * piece;
    unsigned char *trial = ARRAY_RESERVE(&coder->trial, 2 * trial_size);
    for (size_t i = 0; i < TRIAL_PIECES; i++)
        memcpy(trial + i * piece, data + (i + 1) * step - piece, piece);
    const struct chunk_method *best = methods;
    size_t best_score = SIZE_MAX;
    for (const struct chunk_method *method = methods; method <= thorough; method++) {
        size_t score =
            compress(coder, method, trial, trial_size, trial + trial_size) * (100 + method->margin);
        if (score < best_score) {
            best = method;
            best_score = score;
        }
    }
    return best;
}

/* Keeps the chosen method while the data goes on compressing about as well. */
static size_t compress_by_choice(struct chunk_coder *coder, struct chunk_choice *choice,
                                 const void *data, size_t size, void *output)
{
    const struct chunk_method *tried = choice->age < MAX_CHOICE_AGE ? choice->method : NULL;
    size_t stored = tried ? compress(coder, tried, data, size, output) : 0;
    double change = ((double)stored / (double)size + 0.01) / (choice->ratio + 0.01);
    if (tried && (++choice->age < MIN_CHOICE_AGE || (change > 0.8 && change < 1.25)))
        return stored;
    const struct chunk_method *chosen =
        choose_method(coder, data, size, choice == &coder->messages ? MESSAGE_PIECE : BLOCK_PIECE);
    if (!tried || chosen != tried)
        stored = compress(coder, chosen, data, size, output);
    /* A trial misses distant matches, and LZ4 alone is quick on data that is full of them. */
    if (chosen != thorough && stored < size / 8) {
        size_t plain = compress(coder, thorough, data, size, ARRAY_RESERVE(&coder->trial, size));
        if (plain < stored) {
            memcpy(output, coder->trial.items, stored = plain);
            chosen = thorough;
        }
    }
    *choice = (struct chunk_choice){chosen, 0, (double)stored / (double)size};
    return stored;
}

const void *chunk_encode(struct chunk_coder *coder, struct chunk_header *header, const void *data,
                         void *output)
{
    const struct chunk_method *method = header->base ? sparse : thorough;
    if (header->base || header->size < SMALLEST_WITH_TRIAL) {
        header->stored_size =
            header->size ? (uint32_t)compress(coder, method, data, header->size, output) : 0;
    } else {
        struct chunk_choice *choice =
            header->type == CHUNK_BLOCK ? &coder->blocks : &coder->messages;
        header->stored_size =
            (uint32_t)compress_by_choice(coder, choice, data, header->size, output);
        method = choice->method;
    }
    bool is_compressed = header->stored_size < header->size;
    header->planes = is_compressed ? method->planes : 0;
    header->drops_runs = is_compressed && method->drops_runs;
    const void *stored = is_compressed ? output : data;
    bool is_hashed = header->checksum && !is_compressed;
    header->checksum =
        is_hashed ? header->checksum ^ last_fields(header) : checksum(header, stored);
    return stored;
}

bool chunk_header_is_sound(const struct chunk_header *header)
{
    bool is_block = header->type == CHUNK_BLOCK;
    if (header->type < CHUNK_BATCH || header->type > CHUNK_INDEX || (header->base && !is_block) ||
        header->size > (is_block ? BLOCK_SIZE : MAX_CHUNK_SIZE))
        return false;
    if (header->planes == 0)
        return header->stored_size == header->size && !header->drops_runs;
    uint32_t max_ratio = LZ4_MAX_RATIO * (header->drops_runs ? RUNS_MAX_RATIO : 1);
    return header->planes <= MAX_PLANES && __builtin_popcount(header->planes) == 1 &&
           header->stored_size < header->size && header->size / max_ratio <= header->stored_size;
}

static bool expand(struct chunk_coder *coder, const struct chunk_header *header, const void *stored,
                   void *output)
{
    int stored_size = (int)header->stored_size;
    int size = (int)header->size;
    if (!header->drops_runs)
        return LZ4_decompress_safe(stored, output, stored_size, size) == size;
    void *dropped = ARRAY_RESERVE(&coder->dropped, runs_room(header->size));
    int dropped_size = LZ4_decompress_safe(stored, dropped, stored_size, size + (size + 7) / 8);
    return dropped_size > 0 && runs_restore(dropped, (size_t)dropped_size, output, header->size);
}

bool chunk_decode(struct chunk_coder *coder, const struct chunk_header *header, const void *stored,
                  void *output)
{
    if (checksum(header, stored) != header->checksum)
        return false;
    if (header->planes <= 1)
        return header->planes == 0 || expand(coder, header, stored, output);
    if (!expand(coder, header, stored, ARRAY_RESERVE(&coder->planes, header->size)))
        return false;
    planes_join(header->planes, coder->planes.items, output, header->size);
    return true;
}

void chunk_toggle_base(void *restrict block, const void *restrict base, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)block)[i] ^= ((const unsigned char *)base)[i];
}
