#include "base/hash.h"

#include "base/arch/cpu.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct hash hash_bytes(const void *data, size_t size, uint64_t seed)
{
    if (cpu_has_avx2())
        return hash_bytes_avx2(data, size, seed);
    XXH128_hash_t hash = XXH3_128bits_withSeed(data, size, seed);
    return (struct hash){hash.low64, hash.high64};
}
