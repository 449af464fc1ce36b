/* The mathematical functions, with the precisions of OpenCL C 3.0 section 7.4, GLSL 4.60 section
 * 4.7.1 and, where that has none, GLSL ES 3.20 section 4.7.1. */
#include "shader/interpreter/bounds.h"

#include <limits.h>

static double sin_pi(double x)
{
    double turn = remainder(x, 2);
    double folded = fabs(turn) > 0.5 ? copysign(1, turn) - turn : turn;
    return folded == 0 ? copysign(0, x) : sin(M_PI * folded);
}

static double cos_pi(double x)
{
    return sin(M_PI * (0.5 - fabs(remainder(x, 2))));
}

static double tan_pi(double x)
{
    return sin_pi(x) / cos_pi(x);
}

static double inverse_root(double x)
{
    return 1 / sqrt(x);
}

static double root_of_squares(double x)
{
    return x < 0 ? 0 : sqrt(x);
}

static double quotient(double x, double y)
{
    return x / y;
}

static double fraction(double x)
{
    return isinf(x) ? copysign(0, x) : x - floor(x);
}

static double signed_fraction(double x)
{
    double whole;
    return modf(x, &whole);
}

static double mantissa(double x)
{
    int exponent;
    return frexp(x, &exponent);
}

static double exponent_of(double x)
{
    int exponent = 0;
    (void)frexp(x, &exponent);
    return isfinite(x) ? exponent : 0;
}

/* For 0 and NaN the driver chooses between two values. */
static double integer_log(double x)
{
    return isinf(x) ? INT_MAX : x == 0 ? NAN : logb(x);
}

static double log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

static double gamma_sign(double x)
{
    int sign;
    return isfinite(lgamma_r(x, &sign)) ? (double)sign : NAN;
}

static double scale_by(double x, double n)
{
    return ldexp(x, (int)n);
}

static double positive_power(double x, double y)
{
    bool has_none =
        x < 0 || isnan(x) || isnan(y) || (y == 0 && (x == 0 || isinf(x))) || (x == 1 && isinf(y));
    return has_none ? NAN : pow(fabs(x), y);
}

static double root(double x, double n)
{
    bool is_odd = fmod(n, 2) != 0;
    if (n == 0 || (x < 0 && !is_odd))
        return NAN;
    double magnitude = (double)powl(fabs(x), 1.0L / n);
    return is_odd ? copysign(magnitude, x) : magnitude;
}

static double sign_of(double x)
{
    return x > 0 ? 1 : x < 0 ? -1 : isnan(x) ? 0 : x;
}

static double sign_bit(double x)
{
    return isnan(x) ? NAN : (double)!!signbit(x);
}

/* At least seven bits of it are promised, and a driver may give more. */
static double low_quotient(double x, double y)
{
    double whole = (x - remainder(x, y)) / y;
    return fabs(whole) < 128 ? rint(whole) : NAN;
}

/* How GLSL and OpenCL's relaxed math may approximate a function. */
enum approximation {
    AS_STRICT,
    AS_ROOT,
    AS_EXPONENTIAL,
    AS_LOGARITHM,
    AS_POWER,
    AS_SINE,
    AS_TANGENT,
    AS_COARSE,
    AS_INVERSE_SINH,
};

/* How an error in an argument spreads. */
enum spread {
    MONOTONIC, /* the ends of the argument's range give those of the result's */
    SMOOTH,    /* the same for a narrow range */
    PERIODIC,  /* by no more than its slope allows */
    JUMPS,     /* in any way */
};

static const struct math_entry {
    double (*of_one)(double);
    double (*of_two)(double, double);
    float ulps; /* zero if the result is exact */
    uint8_t approximation;
    uint8_t spread;
    bool takes_integer;
    bool gives_integer; /* where it gives NaN, any is allowed */
} entries[MATH_COUNT] = {
#define ONE(function, ...)            \
    {                                 \
        function, .ulps = __VA_ARGS__ \
    }
#define TWO(function, ...)                      \
    {                                           \
        .of_two = function, .ulps = __VA_ARGS__ \
    }
    [MATH_ACOS] = ONE(acos, 4, AS_COARSE),
    [MATH_ACOSH] = ONE(acosh, 4, AS_COARSE),
    [MATH_ASIN] = ONE(asin, 4, AS_COARSE),
    [MATH_ASINH] = ONE(asinh, 4, AS_INVERSE_SINH),
    [MATH_ATAN] = ONE(atan, 5, AS_COARSE),
    [MATH_ATAN2] = TWO(atan2, 6, AS_COARSE),
    [MATH_ATANH] = ONE(atanh, 5, AS_COARSE),
    [MATH_CBRT] = ONE(cbrt, 2, AS_COARSE),
    [MATH_CEIL] = ONE(ceil, 0),
    [MATH_COPYSIGN] = TWO(copysign, 0),
    [MATH_COS] = ONE(cos, 4, AS_SINE, PERIODIC),
    [MATH_COSH] = ONE(cosh, 4, AS_COARSE),
    [MATH_COSPI] = ONE(cos_pi, 4, AS_SINE, PERIODIC),
    [MATH_DIVIDE] = TWO(quotient, 3, AS_STRICT, SMOOTH),
    [MATH_ERF] = ONE(erf, 16),
    [MATH_ERFC] = ONE(erfc, 16),
    [MATH_EXP] = ONE(exp, 3, AS_EXPONENTIAL),
    [MATH_EXP10] = ONE(exp10, 3, AS_COARSE),
    [MATH_EXP2] = ONE(exp2, 3, AS_EXPONENTIAL),
    [MATH_EXPM1] = ONE(expm1, 3, AS_COARSE),
    [MATH_FDIM] = TWO(fdim, 1),
    [MATH_FLOOR] = ONE(floor, 0),
    [MATH_FMA] = {.ulps = 1},
    [MATH_FMOD] = TWO(fmod, 0, AS_STRICT, JUMPS),
    [MATH_FRACT] = ONE(fraction, 0),
    [MATH_FREXP] = ONE(mantissa, 0, AS_STRICT, JUMPS),
    [MATH_FREXP_AS_INT] = ONE(exponent_of, 0, .gives_integer = true),
    [MATH_HYPOT] = TWO(hypot, 4),
    [MATH_ILOGB_AS_INT] = ONE(integer_log, 0, .gives_integer = true),
    [MATH_LDEXP_INT] = TWO(scale_by, 0, .takes_integer = true),
    [MATH_LGAMMA] = ONE(log_gamma, INFINITY),
    [MATH_LGAMMA_SIGN_AS_INT] = ONE(gamma_sign, 0, .spread = SMOOTH, .gives_integer = true),
    [MATH_LOG] = ONE(log, 3, AS_LOGARITHM),
    [MATH_LOG10] = ONE(log10, 3, AS_LOGARITHM),
    [MATH_LOG1P] = ONE(log1p, 2, AS_LOGARITHM),
    [MATH_LOG2] = ONE(log2, 3, AS_LOGARITHM),
    [MATH_LOGB] = ONE(logb, 0),
    [MATH_MODF] = ONE(signed_fraction, 0, AS_STRICT, JUMPS),
    [MATH_NEXTAFTER] = {.spread = JUMPS},
    [MATH_POW] = TWO(pow, 16, AS_POWER),
    [MATH_POW_INT] = TWO(pow, 16, AS_POWER, SMOOTH, .takes_integer = true),
    [MATH_POWR] = TWO(positive_power, 16, AS_POWER),
    [MATH_REMAINDER] = TWO(remainder, 0, AS_STRICT, JUMPS),
    [MATH_REMQUO_AS_INT] = TWO(low_quotient, 0, .gives_integer = true),
    [MATH_RINT] = ONE(rint, 0),
    [MATH_ROOT_INT] = TWO(root, 16, AS_COARSE, .takes_integer = true),
    [MATH_ROUND] = ONE(round, 0),
    [MATH_RSQRT] = ONE(inverse_root, 2),
    [MATH_SIGN] = ONE(sign_of, 0),
    [MATH_SIGNBIT_AS_INT] = ONE(sign_bit, 0, .gives_integer = true),
    [MATH_SIN] = ONE(sin, 4, AS_SINE, PERIODIC),
    [MATH_SINH] = ONE(sinh, 4, AS_COARSE),
    [MATH_SINPI] = ONE(sin_pi, 4, AS_SINE, PERIODIC),
    [MATH_SQRT] = ONE(sqrt, 3, AS_ROOT),
    [MATH_SQRT_OF_SQUARES] = ONE(root_of_squares, 3, AS_ROOT),
    [MATH_TAN] = ONE(tan, 5, AS_TANGENT, SMOOTH),
    [MATH_TANH] = ONE(tanh, 5, AS_COARSE),
    [MATH_TANPI] = ONE(tan_pi, 6, AS_TANGENT, SMOOTH),
    [MATH_TGAMMA] = ONE(tgamma, 16, AS_STRICT, SMOOTH),
    [MATH_TRUNC] = ONE(trunc, 0),
};

struct evaluation {
    const struct operation *operation;
    const struct math_entry *function;
    struct float_rules rules;
    enum precision precision;
    int count;
    double arguments[3];
    double bounds[3];
};

static double next_after(double x, double y, unsigned size)
{
    if (isnan(x) || isnan(y) || x == y)
        return isnan(x) ? x : y;
    uint64_t bits = float_encode(x == 0 ? copysign(0, y) : x, size);
    return float_decode(x == 0 || (y > x) == (x > 0) ? bits + 1 : bits - 1, size);
}

INLINE double evaluate(const struct evaluation *call)
{
    const double *x = call->arguments;
    if (call->function->of_one)
        return call->function->of_one(x[0]);
    if (call->function->of_two)
        return call->function->of_two(x[0], x[1]);
    return call->operation->variant == MATH_FMA ? fma(x[0], x[1], x[2])
                                                : next_after(x[0], x[1], call->operation->size);
}

/* How far the result moves when one argument does. */
static double spread_of(struct evaluation *call, int index, double result)
{
    double argument = call->arguments[index];
    double bound = call->bounds[index];
    enum math_function number = call->operation->variant;
    enum spread spread = call->function->spread;
    if (!(bound < INFINITY) || spread == JUMPS ||
        (spread == SMOOTH && bound > fabs(argument) / 64) ||
        (number == MATH_FRACT && floor(argument - bound) != floor(argument + bound)))
        return INFINITY;
    if (spread == PERIODIC)
        return number == MATH_SIN || number == MATH_COS ? bound : M_PI * bound;
    double widest = 0;
    for (int side = -1; side <= 1; side += 2) {
        call->arguments[index] = argument + side * bound;
        double moved = evaluate(call);
        double apart =
            moved == result || (isnan(moved) && isnan(result)) ? 0 : fabs(moved - result);
        widest = apart > widest || isnan(apart) ? apart : widest;
    }
    call->arguments[index] = argument;
    /* A tangent that moves this far may have passed a pole. */
    return spread == SMOOTH && widest > fabs(result) / 2 + 1 ? INFINITY : widest;
}

static double approximation_of(const struct evaluation *call, double result)
{
    double coarse = call->precision == PRECISION_MEDIUM ? 0x1p-7 : 0x1p-11;
    double epsilon = call->rules.format.epsilon * call->rules.ulp_scale;
    double x = fabs(call->arguments[0]);
    switch (call->function->approximation) {
    case AS_ROOT:
        return 2 * epsilon * fabs(result);
    case AS_EXPONENTIAL:
        return 2 * x * epsilon * fabs(result);
    case AS_LOGARITHM:
        return 4 * epsilon;
    case AS_POWER:
        if (call->operation->variant != MATH_POW || result == 0)
            return 2 * coarse * fabs(result);
        return (4 * fabs(call->arguments[1]) + 6 * fabs(log2(fabs(result)))) * epsilon *
               fabs(result);
    case AS_SINE:
        return coarse * (1 + x);
    case AS_TANGENT:
        return 2 * coarse * (1 + x) * (1 + result * result);
    case AS_COARSE:
        return 2 * coarse * (1 + fabs(result));
    case AS_INVERSE_SINH: {
        /* Below zero, the sum in log(x + sqrt(x * x + 1)) cancels. */
        double lost = result < 0 ? 16 * x * x * epsilon : 0;
        return lost < 0.5 ? 2 * (lost + coarse * (1 + fabs(result))) : INFINITY;
    }
    default:
        return 0;
    }
}

INLINE double own_error(const struct evaluation *call, double exact, double result, double carried)
{
    /* Fast math has half the bits of a double too. */
    enum { HALF_PRECISION_ULPS = 8192, HALF_PRECISION_DOUBLE_ULPS = 1 << 27, LIBM_ULPS = 4 };
    bool is_double = call->operation->size == sizeof(double);
    enum precision precision = call->precision;
    double ulps = precision != PRECISION_HALF ? call->function->ulps
                  : is_double                 ? HALF_PRECISION_DOUBLE_ULPS
                                              : HALF_PRECISION_ULPS;
    if (precision == PRECISION_NATIVE)
        return INFINITY;
    /* The fraction of a small negative number rounds to 1, or to the number below. */
    bool is_rounded = call->operation->variant == MATH_FRACT && (carried != 0 || result == 1);
    if (ulps == 0)
        return result == exact && !is_rounded ? with_flush(result, 0, &call->rules)
                                              : rounding_of(result, 1, &call->rules);
    ulps *= call->rules.ulp_scale;
    /* The half unit is for our own rounding. */
    ulps += is_double ? LIBM_ULPS : 0.5;
    bool is_approximate = call->rules.is_loose || precision == PRECISION_HALF;
    double error = is_approximate ? approximation_of(call, result) : 0;
    return result == 0 && call->arguments[0] == 0 && call->count == 1 && carried == 0
               ? error
               : error + rounding_of(result, ulps, &call->rules);
}

/* Of x - y * n, where the quotient that gives n is rounded. */
static double remainder_error(const struct evaluation *call)
{
    const double *x = call->arguments;
    double error = 4 * call->rules.format.epsilon * fabs(x[0]);
    double from_multiple = fabs(remainder(x[0], x[1]));
    double from_jump =
        call->operation->variant == MATH_FMOD ? from_multiple : fabs(x[1]) / 2 - from_multiple;
    return from_jump >= error ? error : INFINITY;
}

/* What the arguments' bounds, each by itself, do not show. */
INLINE double hidden_error(const struct evaluation *call)
{
    const double *x = call->arguments;
    const double *bounds = call->bounds;
    bool is_loose = call->rules.is_loose;
    bool is_free;
    switch (call->operation->variant) {
    case MATH_FMA:
        return bounds[0] * bounds[1];
    case MATH_ATAN2: /* it jumps along the negative axis, by the sign of a zero too */
        is_free = fabs(x[0]) <= bounds[0] && x[1] <= bounds[1] && (is_loose || bounds[0] > 0);
        break;
    case MATH_COPYSIGN:
    case MATH_SIGNBIT_AS_INT:
        is_free = is_loose && x[call->count - 1] == 0;
        break;
    case MATH_LDEXP_INT: /* a driver may multiply by a power that it has flushed */
        is_free = is_loose && fabs(x[1]) > -call->rules.format.min_exponent;
        break;
    case MATH_FMOD:
    case MATH_REMAINDER:
    case MATH_REMQUO_AS_INT:
        return is_loose ? remainder_error(call) : 0;
    case MATH_HYPOT:
        if (is_loose && x[0] * x[0] + x[1] * x[1] < call->rules.format.max / 2)
            return 2 * sqrt(call->rules.format.min_normal);
        is_free = is_loose;
        break;
    /* The formulas of these overflow before their results. */
    case MATH_TANH:
        is_free = is_loose && 2 * fabs(x[0]) > M_LN2 * -call->rules.format.min_exponent;
        break;
    case MATH_SINH:
    case MATH_COSH:
        is_free = is_loose && fabs(x[0]) > M_LN2 * -call->rules.format.min_exponent;
        break;
    case MATH_ASINH:
    case MATH_ACOSH:
        is_free = is_loose && x[0] * x[0] > call->rules.format.max;
        break;
    default:
        is_free = false;
    }
    return is_free ? INFINITY : 0;
}

INLINE struct scalar_value run_one(struct evaluation *call)
{
    unsigned size = call->operation->size;
    double exact = evaluate(call);
    double carried = hidden_error(call);
    bool is_special = false;
    bool is_inexact = false;
    for (int i = 0; i < call->count; i++) {
        carried += call->bounds[i] > BOUND_NEGLIGIBLE || isnan(call->bounds[i])
                       ? spread_of(call, i, exact)
                       : 0;
        is_special |= !isfinite(call->arguments[i]);
        is_inexact |= call->bounds[i] > BOUND_NEGLIGIBLE;
    }
    if (is_special && (is_inexact || !call->rules.keeps_specials ||
                       (call->operation->flags & OP_MUST_BE_FINITE && isfinite(exact))))
        carried = INFINITY;
    if (call->function->gives_integer) {
        bool is_decided = carried == 0 && !isnan(exact);
        return (struct scalar_value){isnan(exact) ? 0 : (uint32_t)(int32_t)exact,
                                     .state = is_decided ? 0 : STATE_FREE};
    }
    uint64_t bits = float_encode(exact, size);
    double result = float_decode(bits, size);
    if (isfinite(result))
        return (struct scalar_value){
            bits, .bound = bound_of_finite(
                      result, carried + own_error(call, exact, result, carried), &call->rules)};
    bool is_certain = carried == 0 && call->rules.keeps_specials &&
                      call->operation->number == PRECISION_FULL &&
                      !(fabs(exact) < 2 * call->rules.format.max);
    return (struct scalar_value){bits, .bound = bound_of_special(result, is_certain, &call->rules)};
}

void run_math(struct worker *worker, const struct operation *operation, struct row *out)
{
    struct evaluation call = {operation, &entries[operation->variant],
                              float_rules_for(worker, operation), .precision = operation->number};
    /* Fast math has no stated precision before OpenCL C 2.0, and since then mostly this one. */
    if (worker->bytecode->has_fast_math && call.function->ulps > 1 &&
        call.precision == PRECISION_FULL && isfinite(call.function->ulps))
        call.precision = PRECISION_HALF;
    const uint64_t *values[3];
    const double *bounds[3];
    for (; call.count < 3 && operation->operands[call.count]; call.count++) {
        values[call.count] = operand_row(worker, operation, call.count)->values;
        bounds[call.count] = row_bounds(worker, operand_row(worker, operation, call.count));
    }
    ACTIVE_FOREACH (lane, worker) {
        for (int i = 0; i < call.count; i++) {
            bool is_integer = i && call.function->takes_integer;
            call.arguments[i] = is_integer ? (int32_t)values[i][lane]
                                           : float_decode(values[i][lane], operation->size);
            call.bounds[i] =
                is_integer ? 0 : with_flush(call.arguments[i], bounds[i][lane], &call.rules);
        }
        row_put(out, lane, run_one(&call));
    }
}
