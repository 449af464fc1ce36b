/* XXH3, with the widest vectors that the processor has. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct hash {
    uint64_t low;
    uint64_t high;
};

struct hash hash_bytes(const void *data, size_t size, uint64_t seed);

/* The same, compiled for AVX2. */
struct hash hash_bytes_avx2(const void *data, size_t size, uint64_t seed);
