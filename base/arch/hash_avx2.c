/* The Makefile compiles this file with -mavx2, which is how xxHash chooses its code. */
#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct hash hash_bytes_avx2(const void *data, size_t size, uint64_t seed)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(data, size, seed);
    return (struct hash){hash.low64, hash.high64};
}
