#include "model/compare/tolerance.h"

#include <math.h>

uint64_t tolerance_ulps(const struct tolerance *tolerance, struct scalar scalar)
{
    if (tolerance->has_ulps)
        return tolerance->ulps;
    if (scalar_full_scale(scalar))
        return NORMALISED_ULPS;
    return scalar.bits < 32 ? SMALL_FLOAT_ULPS : FLOAT_ULPS;
}

/* Neighbouring values get neighbouring ranks, and both zeros the same. */
static int64_t rank_of(struct scalar scalar, const void *data)
{
    if (scalar_full_scale(scalar))
        return (int64_t)scalar_word(scalar, data);
    uint64_t bits = scalar_bits(scalar, data);
    uint64_t sign = scalar.bits >= 16 ? UINT64_C(1) << (scalar.bits - 1) : 0;
    return bits & sign ? -(int64_t)(bits ^ sign) : (int64_t)bits;
}

static uint64_t ulps_between(struct scalar scalar, const void *expected, const void *actual)
{
    if (scalar.encoding == ENCODING_SHARED_EXPONENT) {
        double a = scalar_value(scalar, expected);
        double b = scalar_value(scalar, actual);
        return a == b ? 0 : (uint64_t)ceil(ldexp(fabs(a - b) / fmax(a, b), scalar.bits - 1));
    }
    int64_t a = rank_of(scalar, expected);
    int64_t b = rank_of(scalar, actual);
    return a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a;
}

static bool is_flushed(struct scalar scalar, double a, double b)
{
    double least_normal = scalar.bits == 64 ? 0x1p-1022 : scalar.bits == 32 ? 0x1p-126 : 0x1p-14;
    return scalar.encoding == ENCODING_FLOAT && (a == 0 || b == 0) && fabs(a - b) < least_normal;
}

struct distance tolerance_measure(const struct tolerance *tolerance, struct scalar scalar,
                                  const void *expected, const void *actual)
{
    uint64_t full_scale = scalar_full_scale(scalar);
    double unit = full_scale ? (double)full_scale : 1;
    double a = scalar_value(scalar, expected) / unit;
    double b = scalar_value(scalar, actual) / unit;
    struct distance distance = {
        .is_float = full_scale || scalar.encoding >= ENCODING_FLOAT,
        .error = fabs(a - b),
        .magnitude = fmax(isfinite(a) ? fabs(a) : 0, isfinite(b) ? fabs(b) : 0),
    };
    if (!isfinite(a) || !isfinite(b)) {
        distance.tolerated = isnan(a) && isnan(b);
        distance.error = distance.tolerated ? 0 : INFINITY;
    } else if (distance.is_float) {
        distance.ulps = ulps_between(scalar, expected, actual);
        distance.tolerated = distance.ulps <= tolerance_ulps(tolerance, scalar) ||
                             distance.error <= tolerance->absolute ||
                             distance.error <= tolerance->relative * distance.magnitude ||
                             is_flushed(scalar, a, b);
    }
    distance.tolerated &= !tolerance->exact;
    return distance;
}
