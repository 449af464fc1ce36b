/* Conversions to and from floating point. */
#include "shader/interpreter/bounds.h"

static struct scalar_value to_float(long double value, double bound,
                                    const struct operation *operation,
                                    const struct float_rules *rules)
{
    unsigned size = operation->size;
    bool is_plain = operation->number == SpvFPRoundingModeRTE && (double)value == value;
    uint64_t bits = float_encode(
        is_plain ? (double)value : round_to_format(value, rules->format, operation->number), size);
    double result = float_decode(bits, size);
    if (!isfinite(result))
        return (struct scalar_value){
            bits,
            .bound = bound_of_special(
                result, bound <= BOUND_NEGLIGIBLE && !(rules->is_loose && isfinite(value)), rules)};
    /* OpenCL says how a conversion rounds, and GLSL does not. */
    bool may_round = operation->variant > size || operation->code != OP_FLOAT_RESIZE;
    if (may_round && (bound != 0 || (rules->is_loose && result != value)))
        bound += rounding_of(result, 1, rules);
    return (struct scalar_value){
        bits, .bound = bound_of_finite(result, with_flush(result, bound, rules), rules)};
}

static uint64_t to_integer(double value, unsigned size, bool is_signed)
{
    uint64_t highest = size_mask(size) >> is_signed;
    double limit = 2 * (double)((highest >> 1) + 1);
    if (value >= limit)
        return highest;
    if (is_signed)
        return (value <= -limit ? ~highest
                : isnan(value)  ? 0
                                : (uint64_t)(int64_t)value) &
               size_mask(size);
    return value > 0 ? (uint64_t)value : 0;
}

static struct scalar_value from_float(double value, double bound, const struct operation *operation,
                                      const struct float_rules *rules)
{
    bool is_signed = operation->code == OP_FLOAT_TO_SIGNED;
    uint64_t bits = to_integer(value, operation->size, is_signed);
    bool is_decided =
        isnan(value)
            ? rules->keeps_specials && bound < INFINITY
            : bound == 0 || (bound < INFINITY &&
                             to_integer(value - bound, operation->size, is_signed) == bits &&
                             to_integer(value + bound, operation->size, is_signed) == bits);
    return (struct scalar_value){bits, .state = is_decided ? 0 : STATE_FREE};
}

/* Nearly all integers that become floats are small. */
VECTOR_CLONES static bool convert_small_integers(const struct worker *worker,
                                                 const struct operation *operation, uint64_t *out)
{
    enum { EXACT_LIMIT = 1 << 24 };
    const uint64_t *in = operand_row(worker, operation, 0)->values;
    const uint64_t *mask = worker->mask;
    uint64_t sign =
        operation->code == OP_FLOAT_FROM_SIGNED ? size_mask(operation->variant) / 2 + 1 : 0;
    uint64_t bias = sign ? EXACT_LIMIT : 0;
    uint64_t large = 0;
    VECTOR_LOOP for (size_t i = worker->first, end = worker->end; i < end; i++)
    {
        uint64_t value = (in[i] ^ sign) - sign;
        large |= value + bias > bias + EXACT_LIMIT ? mask[i] : 0;
        out[i] = word_from_float((float)(int32_t)value);
    }
    return !large;
}

void run_conversion(struct worker *worker, const struct operation *operation, struct row *out)
{
    bool is_from_integer =
        operation->code == OP_FLOAT_FROM_UNSIGNED || operation->code == OP_FLOAT_FROM_SIGNED;
    if (is_from_integer && operation->size == sizeof(float) &&
        convert_small_integers(worker, operation, out->values))
        return;
    const struct row *in = operand_row(worker, operation, 0);
    const double *bounds = row_bounds(worker, in);
    struct float_rules rules = float_rules_of(worker, operation->size);
    struct float_rules from_rules = float_rules_of(worker, operation->variant);
    ACTIVE_FOREACH (lane, worker) {
        uint64_t bits = in->values[lane];
        if (is_from_integer) {
            long double value = operation->code == OP_FLOAT_FROM_SIGNED
                                    ? (long double)sign_extend(bits, operation->variant)
                                    : (long double)bits;
            row_put(out, lane, to_float(value, 0, operation, &rules));
            continue;
        }
        double value = float_decode(bits, operation->variant);
        double bound = with_flush(value, bounds[lane], &from_rules);
        row_put(out, lane,
                operation->code == OP_FLOAT_RESIZE ? to_float(value, bound, operation, &rules)
                                                   : from_float(value, bound, operation, &rules));
    }
}
