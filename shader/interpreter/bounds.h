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
    bool is_loose;       /* see bytecode_has_loose_math() */
    bool keeps_specials; /* only strict OpenCL promises a NaN, or an infinity from a function */
    bool expects_finite; /* a NaN or an infinity as an operand allows any result */
    enum regrouping regrouping;
    /* Between these two, factors may be taken in any order without leaving the format. */
    double least_factor;
    double largest_factor;
    double ulp_scale; /* of what is not correctly rounded: GLSL's doubles need only a float's */
};

static inline struct float_rules float_rules_of(const struct worker *worker, unsigned size)
{
    const struct bytecode *bytecode = worker->bytecode;
    bool is_loose = bytecode_has_loose_math(bytecode);
    bool is_coarse = !bytecode->module->is_kernel && size == sizeof(double);
    double root = size == sizeof(double) ? 0x1p511 : size == sizeof(float) ? 0x1p63 : 0x1p7;
    return (struct float_rules){float_format_of(size),
                                is_loose,
                                .least_factor = is_loose ? 1 / root : 0,
                                .largest_factor = is_loose ? root : INFINITY,
                                .keeps_specials = !is_loose && !bytecode->has_finite_math,
                                .ulp_scale = is_coarse ? FLT_EPSILON / DBL_EPSILON : 1};
}

/* With OP_MUST_BE_FINITE, the bound of a NaN or an infinity tells whether the fault is certain. */
static inline struct float_rules float_rules_for(const struct worker *worker,
                                                 const struct operation *operation)
{
    struct float_rules rules = float_rules_of(worker, operation->size);
    rules.keeps_specials |= (operation->flags & OP_MUST_BE_FINITE) != 0;
    if (operation->number == PRECISION_MEDIUM)
        rules.format = float_format_of(2);
    return rules;
}

INLINE double bound_of_nan(const struct float_rules *rules)
{
    return rules->keeps_specials ? BOUND_OF_NAN : INFINITY;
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
    return !is_certain ? INFINITY : result != result ? bound_of_nan(rules) : 0;
}

/* The bound of one that is. A driver's may still have overflowed. */
INLINE double bound_of_finite(double result, double bound, const struct float_rules *rules)
{
    return fabs(result) + bound <= rules->format.max ? bound : INFINITY;
}
