/* Every argument and result is one 64-bit word: an integer extended by its own sign rule, an
 * address, or the bits of a float or double. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

union word {
    uint64_t bits;
    uint32_t low_bits;
    float f32;
    double f64;
    const void *constant;
    void *pointer;
};

static inline uint64_t word_from_float(float value)
{
    return (union word){.f32 = value}.low_bits;
}

static inline float word_to_float(uint64_t word)
{
    return (union word){.low_bits = (uint32_t)word}.f32;
}

static inline uint64_t word_from_double(double value)
{
    return (union word){.f64 = value}.bits;
}

static inline double word_to_double(uint64_t word)
{
    return (union word){.bits = word}.f64;
}

static inline uint64_t word_from_pointer(const void *value)
{
    return (union word){.constant = value}.bits;
}

/* Only for words of this process: never for one from a trace. */
static inline void *word_to_pointer(uint64_t word)
{
    return (union word){.bits = word}.pointer;
}

/* Up to eight bytes, extended by zeros. A copy of a fixed size needs no call. */
static inline uint64_t word_load(const void *bytes, size_t size)
{
    uint64_t word = 0;
    if (size == sizeof word) {
        memcpy(&word, bytes, sizeof word);
    } else if (size == sizeof(uint32_t)) {
        uint32_t half;
        memcpy(&half, bytes, sizeof half);
        word = half;
    } else {
        for (size_t i = 0; i < size; i++)
            word |= (uint64_t)((const unsigned char *)bytes)[i] << 8 * i;
    }
    return word;
}

/* For a call's few arguments. The empty asm keeps the compiler from making this a `rep movs`, which
 * takes longer to start than the whole loop. */
static inline void words_copy(uint64_t *to, const uint64_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        to[i] = from[i];
        __asm__("" : "+r"(i));
    }
}
