/* Floating-point numbers of 2, 4 and 8 bytes, and their bits. */
#pragma once

#include <spirv/unified1/spirv.h>

#include "proto/word.h"

struct float_format {
    int fraction_bits;
    int min_exponent; /* of a normal number */
    double epsilon;   /* the unit in the last place of 1 */
    double min_normal;
    double max;
};

static inline struct float_format float_format_of(unsigned size)
{
    if (size == sizeof(double))
        return (struct float_format){52, -1022, 0x1p-52, 0x1p-1022, 0x1.fffffffffffffp1023};
    if (size == sizeof(float))
        return (struct float_format){23, -126, 0x1p-23, 0x1p-126, 0x1.fffffep127};
    return (struct float_format){10, -14, 0x1p-10, 0x1p-14, 65504};
}

double half_decode(uint64_t bits);
uint64_t half_encode(double value);

static inline double float_decode(uint64_t bits, unsigned size)
{
    return size == sizeof(float)    ? word_to_float(bits)
           : size == sizeof(double) ? word_to_double(bits)
                                    : half_decode(bits);
}

/* Rounds to the nearest. */
static inline uint64_t float_encode(double value, unsigned size)
{
    return size == sizeof(float)    ? word_from_float((float)value)
           : size == sizeof(double) ? word_from_double(value)
                                    : half_encode(value);
}

/* To a whole number. */
long double round_whole(long double value, SpvFPRoundingMode mode);

/* To a number that the format holds. */
double round_to_format(long double value, struct float_format format, SpvFPRoundingMode mode);
