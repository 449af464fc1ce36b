#include "proto/file/runs.h"

#include <immintrin.h>
#include <stdint.h>
#include <string.h>

#include "base/arch/cpu.h"

enum { GROUP = 8, VECTOR = 32, PATTERNS = 1 << GROUP };

struct dropping {
    const unsigned char *original;
    unsigned char *bits;
    unsigned char *kept; /* where the next kept byte goes */
    size_t done;
};

static void drop_plainly(struct dropping *state, size_t end)
{
    for (size_t at = state->done; at < end; at++) {
        bool keeps = at == 0 || state->original[at] != state->original[at - 1];
        if (at % GROUP == 0)
            state->bits[at / GROUP] = 0;
        state->bits[at / GROUP] |= (unsigned char)(keeps << at % GROUP);
        *state->kept = state->original[at];
        state->kept += keeps;
    }
    state->done = end;
}

/* Stores eight of the sixteen bytes at `from`, chosen by the bytes of `positions`. */
AVX2 static inline void pick(void *to, __m128i from, uint64_t positions)
{
    _mm_storel_epi64(to, _mm_shuffle_epi8(from, _mm_cvtsi64_si128((int64_t)positions)));
}

AVX2 static void drop_by_vectors(struct dropping *state, size_t end)
{
    uint64_t set_positions[PATTERNS] = {0};
    for (unsigned bits = 1; bits < PATTERNS; bits++)
        set_positions[bits] = set_positions[bits & (bits - 1)] << 8 | (unsigned)__builtin_ctz(bits);
    struct dropping local = *state;
    for (; local.done + VECTOR <= end; local.done += VECTOR) {
        const unsigned char *bytes = local.original + local.done;
        uint32_t bits = ~(uint32_t)_mm256_movemask_epi8(
            _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)bytes),
                              _mm256_loadu_si256((const void *)(bytes - 1))));
        memcpy(local.bits + local.done / GROUP, &bits, sizeof bits);
        if (bits == 0)
            continue;
#pragma GCC unroll 4
        for (size_t at = 0; at < VECTOR; at += GROUP) {
            uint8_t group = (uint8_t)(bits >> at);
            pick(local.kept, _mm_loadl_epi64((const void *)(bytes + at)), set_positions[group]);
            local.kept += __builtin_popcount(group);
        }
    }
    *state = local;
}

static size_t bits_size(size_t size)
{
    return (size + GROUP - 1) / GROUP;
}

size_t runs_drop(const unsigned char *original, size_t size, unsigned char *dropped)
{
    struct dropping state = {original, dropped, dropped + bits_size(size), 0};
    if (size > VECTOR && cpu_has_avx2()) {
        drop_plainly(&state, GROUP);
        drop_by_vectors(&state, size);
    }
    drop_plainly(&state, size);
    return (size_t)(state.kept - dropped);
}

/* Returns how many bytes it restored. It stops once it has passed the last kept byte. */
AVX2 static size_t restore_by_vectors(const unsigned char *bits, const unsigned char **latest,
                                      const unsigned char *end, unsigned char *original,
                                      size_t size)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t running_counts[PATTERNS] = {0};
    for (unsigned group = 1; group < PATTERNS; group++)
        running_counts[group] = (running_counts[group >> 1] << 8) + (group & 1 ? ones : 0);
    const unsigned char *kept = *latest;
    size_t done = 0;
    for (; done + VECTOR <= size && kept < end; done += VECTOR) {
        uint32_t four;
        memcpy(&four, bits + done / GROUP, sizeof four);
        if (four == 0) {
            _mm256_storeu_si256((void *)(original + done), _mm256_set1_epi8((char)*kept));
            continue;
        }
#pragma GCC unroll 4
        for (size_t at = 0; at < VECTOR; at += GROUP) {
            uint8_t group = (uint8_t)(four >> at);
            pick(original + done + at, _mm_loadu_si128((const void *)kept), running_counts[group]);
            kept += __builtin_popcount(group);
        }
    }
    *latest = kept;
    return done;
}

bool runs_restore(const unsigned char *dropped, size_t dropped_size, unsigned char *original,
                  size_t size)
{
    if (size == 0 || dropped_size <= bits_size(size) || !(dropped[0] & 1))
        return size == 0 && dropped_size == 0;
    const unsigned char *end = dropped + dropped_size;
    const unsigned char *latest = dropped + bits_size(size) - 1;
    size_t at = cpu_has_avx2() ? restore_by_vectors(dropped, &latest, end, original, size) : 0;
    for (; at < size && latest < end; at++) {
        latest += dropped[at / GROUP] >> at % GROUP & 1;
        original[at] = *latest;
    }
    return latest == end - 1;
}
