#include "shader/bytecode/floats.h"

#include <math.h>
#include <stdbool.h>

#include "shader/layout/scalar.h"

enum { HALF_SIZE = 2, HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00 };

double half_decode(uint64_t bits)
{
    return scalar_value(scalar_plain(ENCODING_FLOAT, HALF_SIZE), &bits);
}

uint64_t half_encode(double value)
{
    struct float_format half = float_format_of(HALF_SIZE);
    uint64_t sign = signbit(value) ? HALF_SIGN : 0;
    double magnitude = round_to_format(fabs(value), half, SpvFPRoundingModeRTE);
    if (!isfinite(magnitude))
        return sign | (isnan(magnitude) ? HALF_NAN : HALF_INFINITY);
    int exponent = magnitude < half.min_normal ? half.min_exponent : ilogb(magnitude);
    /* The leading bit of a normal number adds one to the exponent's field. */
    return sign | (((uint64_t)(exponent - half.min_exponent) << half.fraction_bits) +
                   (uint64_t)ldexp(magnitude, half.fraction_bits - exponent));
}

long double round_whole(long double value, SpvFPRoundingMode mode)
{
    switch (mode) {
    case SpvFPRoundingModeRTZ:
        return truncl(value);
    case SpvFPRoundingModeRTP:
        return ceill(value);
    case SpvFPRoundingModeRTN:
        return floorl(value);
    default:
        return rintl(value);
    }
}

double round_to_format(long double value, struct float_format format, SpvFPRoundingMode mode)
{
    if (!isfinite(value) || value == 0)
        return (double)value;
    int exponent = ilogbl(value);
    int shift =
        format.fraction_bits - (exponent < format.min_exponent ? format.min_exponent : exponent);
    long double rounded = ldexpl(round_whole(ldexpl(value, shift), mode), -shift);
    if (fabsl(rounded) <= format.max)
        return (double)rounded;
    bool stops_short = mode == SpvFPRoundingModeRTZ ||
                       mode == (value > 0 ? SpvFPRoundingModeRTN : SpvFPRoundingModeRTP);
    return copysign(stops_short ? format.max : INFINITY, value > 0 ? 1 : -1);
}
