/* One number in a buffer or pixel. */
#pragma once

#include "proto/function.h"

enum encoding {
    ENCODING_UINT,
    ENCODING_INT,
    ENCODING_UNORM, /* the value of both is the stored integer: see scalar_full_scale() */
    ENCODING_SNORM,
    ENCODING_FLOAT,           /* of 64, 32 or 16 bits, or without a sign of 11 or 10 */
    ENCODING_SHARED_EXPONENT, /* nine bits of an RGB9_E5 pixel */
};

/* `bits` bits, from bit `shift` of a little-endian word of `size` bytes. */
struct scalar {
    uint8_t encoding;
    uint8_t size;
    uint8_t shift;
    uint8_t bits;
};

static inline struct scalar scalar_plain(enum encoding encoding, size_t size)
{
    return (struct scalar){encoding, size, 0, 8 * size};
}

/* In all of these, `data` is the start of the word, and need not be aligned. */

uint64_t scalar_bits(struct scalar scalar, const void *data);

/* The smallest type that holds each value exactly, and the value as a word of that type. */
enum type scalar_type(struct scalar scalar);
uint64_t scalar_word(struct scalar scalar, const void *data);

double scalar_value(struct scalar scalar, const void *data);

/* The value that a shader sees as 1.0; zero unless the encoding is normalised. */
uint64_t scalar_full_scale(struct scalar scalar);

struct short_text {
    char text[32];
};

/* "float", "half", "uint", "uchar", "unorm8". */
struct short_text scalar_name(struct scalar scalar);

/* Both give a float just enough digits to tell it from its neighbours. */
struct short_text scalar_format(struct scalar scalar, const void *data);
struct short_text real_format(double value, bool single);
