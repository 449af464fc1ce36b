/* The basic floating-point operations. An exact result of exact operands stays exact. Any other may
 * be off by one unit in the last place, which covers each rounding mode and a fused multiply-add.
 */
#include "shader/interpreter/bounds.h"

/* Conditions are joined with & and |, since a branch keeps a loop from being vectorised. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#endif

struct bounded {
    double value;
    double bound;
};

INLINE double rounded(double value, unsigned size)
{
    return float_decode(float_encode(value, size), size);
}

INLINE bool is_finite(double value)
{
    return fabs(value) < INFINITY;
}

/* `is_certain` counts for a result that is not finite. */
INLINE struct bounded with_bound(double result, double bound, bool is_certain,
                                 const struct float_rules *rules)
{
    return (struct bounded){result, is_finite(result)
                                        ? bound_of_finite(result, bound, rules)
                                        : bound_of_special(result, is_certain, rules)};
}

INLINE bool is_whole(double value)
{
    return value + 0x1.8p52 - 0x1.8p52 == value;
}

/* Whether an exact sum is so in any order with other terms: small whole numbers and simple
 * fractions are. Where terms cancel, another order would round at the scale of the terms. */
INLINE bool survives_regrouping(double x, double y, const struct float_rules *rules)
{
    double total = fabs(x) + fabs(y);
    double room = 2 / rules->format.epsilon;
    double steps = total * 1024 <= room ? 1024 : 1;
    bool cancels = (rules->regrouping == REGROUP_RESULT) & (fabs(x + y) < total);
    return (x == 0) | (y == 0) |
           (is_whole(x * steps) & is_whole(y * steps) & (total <= room) & !cancels);
}

INLINE struct bounded add(struct bounded x, struct bounded y, bool is_loose, bool regroups,
                          unsigned size, const struct float_rules *rules)
{
    double sum = x.value + y.value;
    double result = rounded(sum, size);
    double share = sum - x.value;
    double lost = (x.value - (sum - share)) + (y.value - share);
    double carried = x.bound + y.bound;
    double scale = is_loose ? fabs(x.value) + fabs(y.value) : result;
    bool is_exact = (result == sum) & (lost == 0) & (carried == 0) &
                    ((result == 0) | (fabs(result) >= rules->format.min_normal)) &
                    (!regroups || survives_regrouping(x.value, y.value, rules));
    double bound = is_exact ? 0
                            : carried + rounding_of(scale, 1, rules) +
                                  (fabs(result) < rules->format.min_normal ? fabs(result) : 0);
    bool is_certain = is_finite(carried) & !(is_finite(x.value) & is_finite(y.value));
    return with_bound(result, bound, is_certain, rules);
}

/* Whether it is an infinity or a NaN, or else surely not zero. */
INLINE bool keeps_class(struct bounded x)
{
    return (x.bound <= BOUND_NEGLIGIBLE) | (fabs(x.value) > x.bound);
}

/* In another order, a product with a huge factor may overflow, and one with a tiny factor
 * underflow.
 */
INLINE double reordering_error(double result, bool has_huge, bool has_tiny)
{
    return has_huge ? INFINITY : has_tiny ? fabs(result) : 0;
}

INLINE bool is_huge(double factor, const struct float_rules *rules)
{
    return fabs(factor) > rules->largest_factor;
}

INLINE bool is_tiny(double factor, const struct float_rules *rules)
{
    return fabs(factor) < rules->least_factor;
}

INLINE struct bounded multiply(struct bounded x, struct bounded y, unsigned size,
                               const struct float_rules *rules)
{
    double product = x.value * y.value;
    double result = rounded(product, size);
    double lost = size == sizeof(double) ? __builtin_fma(x.value, y.value, -product) : 0;
    double carried = fabs(x.value) * y.bound + fabs(y.value) * x.bound + x.bound * y.bound;
    bool is_exact = (result == product) & (lost == 0) & (carried == 0) &
                    ((x.value == 0) | (y.value == 0) | (fabs(result) >= rules->format.min_normal));
    double bound = (is_exact ? 0 : carried + rounding_of(result, 1, rules)) +
                   reordering_error(result, is_huge(x.value, rules) | is_huge(y.value, rules),
                                    is_tiny(x.value, rules) | is_tiny(y.value, rules));
    bool is_certain = keeps_class(x) & keeps_class(y) & !(is_finite(x.value) & is_finite(y.value));
    return with_bound(result, bound, is_certain, rules);
}

/* Both languages allow 2.5 units, even where the quotient is a whole number. */
INLINE struct bounded divide(struct bounded x, struct bounded y, unsigned size,
                             const struct float_rules *rules)
{
    double result = rounded(x.value / y.value, size);
    double least = fabs(y.value) - y.bound;
    bool is_in_range =
        (least > 0) & !(rules->is_loose & (fabs(y.value) * rules->format.min_normal > 1));
    double carried = is_in_range ? (x.bound + fabs(result) * y.bound) / least : INFINITY;
    bool only_scales =
        (word_from_double(y.value) << 12 == 0) & (fabs(result) >= rules->format.min_normal);
    bool is_exact = (carried == 0) & (only_scales | (x.value == 0));
    double bound = (is_exact ? 0 : carried + rounding_of(result, 3 * rules->ulp_scale, rules)) +
                   reordering_error(
                       result, is_huge(x.value, rules) | (is_tiny(y.value, rules) & (x.value != 0)),
                       is_tiny(x.value, rules) | is_huge(y.value, rules));
    bool is_certain = rules->keeps_specials & keeps_class(x) & keeps_class(y) &
                      !(is_finite(x.value) & (fabs(y.value) > 0));
    return with_bound(result, bound, is_certain, rules);
}

INLINE bool is_unexpected(struct bounded x, struct bounded y, const struct float_rules *rules)
{
    return rules->expects_finite & !(is_finite(x.value) & is_finite(y.value));
}

/* Of a NaN and a number, fmin() gives the number and min() anything, but llvm-spirv 15 makes them
 * one function. Of two zeros, either may come. */
INLINE struct bounded extreme(struct bounded x, struct bounded y, bool is_max,
                              const struct float_rules *rules)
{
    bool takes_y = (is_max ? y.value > x.value : y.value < x.value) | (x.value != x.value);
    bool has_nan = (x.value != x.value) | (y.value != y.value) | is_unexpected(x, y, rules);
    bool has_two_zeros =
        (x.value == y.value) & (word_from_double(x.value) != word_from_double(y.value));
    double carried = x.bound + y.bound;
    double either =
        (x.bound > y.bound ? x.bound : y.bound) + (has_two_zeros ? rules->format.min_normal : 0);
    double bound = fabs(x.value - y.value) > carried ? (takes_y ? y.bound : x.bound) : either;
    return (struct bounded){takes_y ? y.value : x.value,
                            (has_nan | !is_finite(carried)) ? INFINITY : bound};
}

static struct bounded relax(struct bounded x)
{
    struct float_format medium = float_format_of(2);
    if (!(fabs(x.value) <= 1 / medium.min_normal))
        return (struct bounded){x.value, INFINITY};
    bool is_exact =
        x.bound == 0 &&
        (x.value == 0 || (fabs(x.value) >= medium.min_normal && rounded(x.value, 2) == x.value));
    return (struct bounded){
        x.value, is_exact ? 0 : x.bound + medium.epsilon * fabs(x.value) + medium.min_normal};
}

struct float_rows {
    size_t first;
    size_t end;
    const uint64_t *a, *b;
    const double *a_bounds, *b_bounds;
    uint64_t *values;
    double *bounds;
};

INLINE struct bounded operand_at(const uint64_t *values, const double *bounds, size_t i,
                                 unsigned size, const struct float_rules *rules)
{
    double value = float_decode(values[i], size);
    return (struct bounded){value, with_flush(value, bounds[i], rules)};
}

#define FOR_LANES(expression)                                                  \
    VECTOR_LOOP for (size_t i = rows.first; i < rows.end; i++)                 \
    {                                                                          \
        struct bounded x = operand_at(rows.a, rows.a_bounds, i, size, &rules); \
        struct bounded y = operand_at(rows.b, rows.b_bounds, i, size, &rules); \
        struct bounded result = (expression);                                  \
        (void)y;                                                               \
        rows.values[i] = float_encode(result.value, size);                     \
        rows.bounds[i] = result.bound;                                         \
    }                                                                          \
    break

/* Returns whether any result has a bound. */
INLINE bool compute_in_size(enum opcode code, struct float_rows rows, struct float_rules rules,
                            unsigned size)
{
    double sign = code == OP_FLOAT_SUBTRACT ? -1 : 1;
    switch (code) {
    case OP_FLOAT_ADD:
    case OP_FLOAT_SUBTRACT:
        if (rules.regrouping >= REGROUP_OPERANDS) {
            FOR_LANES(add(x, (struct bounded){sign * y.value, y.bound}, true, true, size, &rules));
        }
        if (rules.is_loose) {
            FOR_LANES(add(x, (struct bounded){sign * y.value, y.bound}, true, false, size, &rules));
        }
        FOR_LANES(add(x, (struct bounded){sign * y.value, y.bound}, false, false, size, &rules));
    case OP_FLOAT_MULTIPLY:
        FOR_LANES(multiply(x, y, size, &rules));
    case OP_FLOAT_DIVIDE:
        FOR_LANES(divide(x, y, size, &rules));
    case OP_FLOAT_NEGATE:
        FOR_LANES(((struct bounded){-x.value, x.value != x.value ? x.bound + bound_of_nan(&rules)
                                                                 : x.bound}));
    case OP_FLOAT_ABS:
        FOR_LANES(((struct bounded){
            fabs(x.value), x.value != x.value ? x.bound + bound_of_nan(&rules) : x.bound}));
    case OP_FLOAT_MIN:
        FOR_LANES(extreme(x, y, false, &rules));
    case OP_FLOAT_MAX:
        FOR_LANES(extreme(x, y, true, &rules));
    default:
        FOR_LANES(relax(x));
    }
    /* Inside those loops, gcc spreads this over their branches and then cannot vectorise them. */
    uint64_t any = 0;
    for (size_t i = rows.first; i < rows.end; i++)
        any |= word_from_double(rows.bounds[i]);
    return any;
}

VECTOR_CLONES static bool compute(enum opcode code, const struct float_rows *rows,
                                  const struct float_rules *rules, unsigned size)
{
    return size == sizeof(float)    ? compute_in_size(code, *rows, *rules, sizeof(float))
           : size == sizeof(double) ? compute_in_size(code, *rows, *rules, sizeof(double))
                                    : compute_in_size(code, *rows, *rules, 2);
}

/* Returns whether any outcome is free. */
INLINE bool compare_in_size(uint64_t relations, struct float_rows rows, struct float_rules rules,
                            value_state *states, unsigned size)
{
    /* Numbers, since gcc cannot join a flag with the lanes' conditions. */
    double largest_unordered_bound = rules.keeps_specials ? DBL_MAX : -1;
    value_state unexpected = rules.expects_finite ? STATE_FREE : 0;
    VECTOR_LOOP for (size_t i = rows.first; i < rows.end; i++)
    {
        struct bounded x = operand_at(rows.a, rows.a_bounds, i, size, &rules);
        struct bounded y = operand_at(rows.b, rows.b_bounds, i, size, &rules);
        uint64_t relation = x.value < y.value    ? RELATION_LESS
                            : x.value == y.value ? RELATION_EQUAL
                            : x.value > y.value  ? RELATION_GREATER
                                                 : RELATION_UNORDERED;
        double carried = x.bound + y.bound;
        bool is_unordered = (x.value != x.value) | (y.value != y.value);
        bool is_decided = (is_unordered & (carried <= largest_unordered_bound)) |
                          ((!is_unordered) &
                           ((carried <= BOUND_NEGLIGIBLE) | (fabs(x.value - y.value) > carried)));
        rows.values[i] = relation & relations ? 1 : 0;
        states[i] = (is_decided ? 0 : STATE_FREE) |
                    ((is_finite(x.value) & is_finite(y.value)) ? 0 : unexpected);
    }
    value_state any = 0;
    for (size_t i = rows.first; i < rows.end; i++)
        any |= states[i];
    return any;
}

VECTOR_CLONES static bool compare(unsigned relations, const struct float_rows *rows,
                                  const struct float_rules *rules, value_state *states,
                                  unsigned size)
{
    return size == sizeof(float) ? compare_in_size(relations, *rows, *rules, states, sizeof(float))
                                 : compare_in_size(relations, *rows, *rules, states, size);
}

struct kept_float_rules {
    struct float_rules by_kind[3][REGROUP_RESULT + 1][2][2][2];
};

/* Working them out for each operation would take longer than a small work-group's arithmetic. */
static const struct float_rules *kept_rules(struct worker *worker,
                                            const struct operation *operation)
{
    bool is_extreme = operation->code == OP_FLOAT_MIN || operation->code == OP_FLOAT_MAX;
    bool is_comparison = operation->code == OP_FLOAT_COMPARE;
    bool expects_finite = is_extreme ? worker->bytecode->has_finite_math || operation->variant
                                     : is_comparison && operation->variant & RELATION_OF_FINITE;
    bool is_sum = operation->code == OP_FLOAT_ADD || operation->code == OP_FLOAT_SUBTRACT;
    enum regrouping regrouping = is_sum ? operation->variant : REGROUP_NOTHING;
    if (!worker->float_rules)
        worker->float_rules = memory_zeroed(sizeof *worker->float_rules);
    struct float_rules *rules =
        &worker->float_rules->by_kind[operation->size / sizeof(float)][regrouping][expects_finite]
                                     [operation->number == PRECISION_MEDIUM]
                                     [(operation->flags & OP_MUST_BE_FINITE) != 0];
    if (UNLIKELY(rules->ulp_scale == 0)) {
        *rules = float_rules_for(worker, operation);
        rules->expects_finite = expects_finite;
        rules->regrouping = regrouping;
    }
    return rules;
}

void run_float(struct worker *worker, const struct operation *operation, struct row *out)
{
    const struct row *a = operand_row(worker, operation, 0);
    const struct row *b = operand_row(worker, operation, 1);
    struct float_rows rows = {
        worker->first,         worker->end,           a->values,   b->values,
        row_bounds(worker, a), row_bounds(worker, b), out->values, out->bounds};
    const struct float_rules *rules = kept_rules(worker, operation);
    if (operation->code == OP_FLOAT_COMPARE)
        out->has_states = compare(operation->variant, &rows, rules, out->states, operation->size);
    else
        out->has_bounds = compute(operation->code, &rows, rules, operation->size);
}

VECTOR_CLONES static bool are_all_finite(const struct worker *worker, const uint64_t *values,
                                         uint64_t infinity)
{
    const uint64_t *mask = worker->mask;
    uint64_t special = 0;
    for (size_t i = worker->first; i < worker->end; i++)
        special |= (values[i] & infinity) == infinity ? mask[i] : 0;
    return !special;
}

void require_finite(struct worker *worker, const struct operation *operation, struct row *out)
{
    uint64_t infinity = float_encode(INFINITY, operation->size);
    if (are_all_finite(worker, out->values, infinity))
        return;
    row_open_states(worker, out);
    ACTIVE_FOREACH (lane, worker) {
        struct scalar_value value = row_get(out, lane);
        if ((value.bits & infinity) != infinity || value.state & (STATE_UNDEFINED | STATE_UNKNOWN))
            continue;
        struct origin origin = {UNDEFINED_NOT_FINITE, .operation = operation,
                                .is_possible = value.state || !is_finite(value.bound), .lane = lane,
                                .operands = {value.bits}};
        out->states[lane] = state_poisoned(worker, origin, operation->size);
    }
}

struct scalar_value combine_scalars(const struct worker *worker, enum opcode code, unsigned size,
                                    struct scalar_value a, struct scalar_value b)
{
    struct scalar_value result = {.state = state_merged(a.state, b.state)};
    if (code <= OP_LESS_SIGNED) {
        result.bits = combine_integers(code, size, a.bits, b.bits);
        result.state |= a.bound != 0 || b.bound != 0 ? STATE_FREE : 0;
        return result;
    }
    struct float_rules rules = float_rules_of(worker, size);
    compute(code,
            &(struct float_rows){0, 1, &a.bits, &b.bits, &a.bound, &b.bound, &result.bits,
                                 &result.bound},
            &rules, size);
    /* The order of the terms is the driver's choice. */
    result.state |= code == OP_FLOAT_ADD || code == OP_FLOAT_MULTIPLY ? STATE_FREE : 0;
    return result;
}
