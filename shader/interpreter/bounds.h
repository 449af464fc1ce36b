/* How far a driver's floating-point result may lie from ours. A bound that is infinite, or not a
 * number, allows anything. */
#pragma once

#include <float.h>
#include <math.h>

#include "shader/bytecode/floats.h"
#include "shader/interpreter/worker.h"

/* What the language lets a driver do. */
struct float_rules {
    struct float_format format;
    bool is_loose;    /* GLSL or fast math: sums may be regrouped, and functions approximated */
    double nan_bound; /* only strict OpenCL promises a NaN */
    double ulp_scale; /* of what is not correctly rounded: GLSL's doubles need only a float's */
};

static inline struct float_rules float_rules_of(const struct worker *worker, unsigned size)
{
    bool is_loose = !worker->bytecode->module->is_kernel || worker->bytecode->has_fast_math;
    bool is_coarse = !worker->bytecode->module->is_kernel && size == sizeof(double);
    return (struct float_rules){float_format_of(size), is_loose, is_loose ? INFINITY : BOUND_OF_NAN,
                                is_coarse ? FLT_EPSILON / DBL_EPSILON : 1};
}

/* An operand's bound, given that a denormal may be taken for zero. */
INLINE double with_flush(double value, double bound, const struct float_rules *rules)
{
    return bound + (fabs(value) < rules->format.min_normal ? fabs(value) : 0);
}

/* What `ulps` units in the last place of a result come to, if it may be flushed as well. */
INLINE double rounding_of(double result, double ulps, const struct float_rules *rules)
{
    return ulps * rules->format.epsilon * fabs(result) +
           (fabs(result) < rules->format.min_normal ? rules->format.min_normal : 0);
}

/* The bound of a result that is not finite. */
INLINE double bound_of_special(double result, bool is_certain, const struct float_rules *rules)
{
    return !is_certain ? INFINITY : result != result ? rules->nan_bound : 0;
}
