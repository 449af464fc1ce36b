#include "shader/layout/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* All the small floats have five bits of exponent. */
enum { EXPONENT_BITS = 5, EXPONENT_BIAS = 15, EXPONENT_MAX = 31, SHARED_EXPONENT_SHIFT = 27 };

static bool is_signed(struct scalar scalar)
{
    return scalar.encoding == ENCODING_INT || scalar.encoding == ENCODING_SNORM;
}

static bool is_real(struct scalar scalar)
{
    return scalar.encoding >= ENCODING_FLOAT;
}

static uint64_t load(struct scalar scalar, const void *data)
{
    uint64_t word = 0;
    memcpy(&word, data, scalar.size);
    return word;
}

uint64_t scalar_bits(struct scalar scalar, const void *data)
{
    return load(scalar, data) >> scalar.shift & UINT64_MAX >> (64 - scalar.bits);
}

enum type scalar_type(struct scalar scalar)
{
    if (is_real(scalar))
        return scalar.bits == 64 ? TYPE_F64 : TYPE_F32;
    if (scalar.bits <= 16)
        return (scalar.bits <= 8 ? TYPE_U8 : TYPE_U16) - is_signed(scalar);
    return (scalar.bits <= 32 ? TYPE_U32 : TYPE_U64) - is_signed(scalar);
}

static float small_float(uint32_t bits, int width)
{
    int fraction_bits = width - EXPONENT_BITS - (width == 16);
    uint32_t fraction = bits & ((1U << fraction_bits) - 1);
    int exponent = (int)(bits >> fraction_bits & EXPONENT_MAX);
    float size = fraction ? NAN : INFINITY;
    if (exponent < EXPONENT_MAX)
        size = ldexpf((float)(fraction | (uint32_t)(exponent > 0) << fraction_bits),
                      (exponent ? exponent : 1) - EXPONENT_BIAS - fraction_bits);
    return bits >> 15 ? -size : size;
}

uint64_t scalar_word(struct scalar scalar, const void *data)
{
    uint64_t bits = scalar_bits(scalar, data);
    if (scalar.encoding == ENCODING_SHARED_EXPONENT) {
        int exponent = (int)(load(scalar, data) >> SHARED_EXPONENT_SHIFT);
        return word_from_float(ldexpf((float)bits, exponent - EXPONENT_BIAS - scalar.bits));
    }
    if (is_real(scalar) && scalar.bits < 32)
        return word_from_float(small_float((uint32_t)bits, scalar.bits));
    uint64_t sign = (uint64_t)is_signed(scalar) << (scalar.bits - 1);
    return (bits ^ sign) - sign;
}

double scalar_value(struct scalar scalar, const void *data)
{
    uint64_t word = scalar_word(scalar, data);
    if (is_real(scalar))
        return scalar.bits == 64 ? word_to_double(word) : word_to_float(word);
    return is_signed(scalar) ? (double)(int64_t)word : (double)word;
}

uint64_t scalar_full_scale(struct scalar scalar)
{
    if (scalar.encoding != ENCODING_UNORM && scalar.encoding != ENCODING_SNORM)
        return 0;
    return UINT64_MAX >> (64 - scalar.bits + is_signed(scalar));
}

struct short_text scalar_name(struct scalar scalar)
{
    static const char *const stems[] = {"uint", "int", "unorm", "snorm", "float", "shared"};
    static const char *const plain[LENGTH_OF(stems)][9] = {
        [ENCODING_UINT] = {[1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong"},
        [ENCODING_INT] = {[1] = "char", [2] = "short", [4] = "int", [8] = "long"},
        [ENCODING_FLOAT] = {[2] = "half", [4] = "float", [8] = "double"},
    };
    const char *word = scalar.bits % 8 ? NULL : plain[scalar.encoding][scalar.bits / 8];
    struct short_text name;
    if (word)
        snprintf(name.text, sizeof name.text, "%s", word);
    else
        snprintf(name.text, sizeof name.text, "%s%d", stems[scalar.encoding], scalar.bits);
    return name;
}

struct short_text real_format(double value, bool single)
{
    struct short_text digits;
    for (int precision = single ? 6 : 15; precision <= (single ? 9 : 17); precision++) {
        snprintf(digits.text, sizeof digits.text, "%.*g", precision, value);
        if ((single ? strtof(digits.text, NULL) : strtod(digits.text, NULL)) == value)
            break;
    }
    return digits;
}

struct short_text scalar_format(struct scalar scalar, const void *data)
{
    if (is_real(scalar))
        return real_format(scalar_value(scalar, data), scalar.bits < 64);
    struct short_text digits;
    snprintf(digits.text, sizeof digits.text, is_signed(scalar) ? "%" PRId64 : "%" PRIu64,
             scalar_word(scalar, data));
    return digits;
}
