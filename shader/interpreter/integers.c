#include <sys/param.h>

#include "shader/interpreter/worker.h"

static uint64_t reverse_bits(uint64_t x)
{
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(x);
}

/* x and y are the operands, and sx and sy the same with their signs. */
#define FOR_LANES(expression)                        \
    VECTOR_LOOP for (size_t i = first; i < end; i++) \
    {                                                \
        uint64_t x = a[i];                           \
        uint64_t y = b[i];                           \
        int64_t sx = (int64_t)((x ^ sign) - sign);   \
        int64_t sy = (int64_t)((y ^ sign) - sign);   \
        (void)sx, (void)sy;                          \
        out[i] = (uint64_t)(expression)&mask;        \
    }                                                \
    break

/* Division by zero gives zero here, and OP_REQUIRE makes that undefined. */
VECTOR_CLONES static void compute(const struct operation *operation, size_t first, size_t end,
                                  const uint64_t *a, const uint64_t *b, uint64_t *out)
{
    unsigned bits = 8 * operation->size;
    uint64_t mask = size_mask(operation->size);
    uint64_t sign =
        size_mask(operation->code == OP_RESIZE_SIGNED ? operation->variant : operation->size) / 2 +
        1;
    uint64_t distances = bits - 1;
    switch (operation->code) {
    case OP_ADD:
        FOR_LANES(x + y);
    case OP_SUBTRACT:
        FOR_LANES(x - y);
    case OP_MULTIPLY:
        FOR_LANES(x * y);
    case OP_AND:
        FOR_LANES(x & y);
    case OP_OR:
        FOR_LANES(x | y);
    case OP_XOR:
        FOR_LANES(x ^ y);
    case OP_SHIFT_LEFT:
        FOR_LANES(x << (y & distances));
    case OP_SHIFT_RIGHT:
        FOR_LANES(x >> (y & distances));
    case OP_SHIFT_RIGHT_SIGNED:
        FOR_LANES(((x ^ sign) >> (y & distances)) - (sign >> (y & distances)));
    case OP_DIVIDE:
        FOR_LANES(y ? x / y : 0);
    case OP_DIVIDE_SIGNED:
        FOR_LANES(sy == -1 ? -x : sy ? (uint64_t)(sx / sy) : 0);
    case OP_REMAINDER:
        FOR_LANES(y ? x % y : 0);
    case OP_REMAINDER_SIGNED:
        FOR_LANES(sy && sy != -1 ? sx % sy : 0);
    case OP_MULTIPLY_HIGH:
        FOR_LANES((__uint128_t)x * y >> bits);
    case OP_MULTIPLY_HIGH_SIGNED:
        FOR_LANES((__int128_t)sx * sy >> bits);
    case OP_MIN:
        FOR_LANES(MIN(x, y));
    case OP_MIN_SIGNED:
        FOR_LANES(MIN(sx, sy));
    case OP_MAX:
        FOR_LANES(MAX(x, y));
    case OP_MAX_SIGNED:
        FOR_LANES(MAX(sx, sy));
    case OP_LEADING_ZEROS:
        FOR_LANES(x ? __builtin_clzll(x) - (64 - bits) : bits);
    case OP_COUNT_BITS:
        FOR_LANES(__builtin_popcountll(x));
    case OP_REVERSE_BITS:
        FOR_LANES(reverse_bits(x) >> (64 - bits));
    case OP_RESIZE:
        FOR_LANES(x);
    case OP_RESIZE_SIGNED:
        FOR_LANES(sx);
    case OP_EQUAL:
        FOR_LANES(x == y);
    case OP_NOT_EQUAL:
        FOR_LANES(x != y);
    case OP_LESS:
        FOR_LANES(x < y);
    default:
        FOR_LANES(sx < sy);
    }
}

uint64_t combine_integers(enum opcode code, unsigned size, uint64_t a, uint64_t b)
{
    uint64_t result;
    compute(&(struct operation){code, .size = size}, 0, 1, &a, &b, &result);
    return result;
}

/* A quick test that errs towards yes. */
VECTOR_CLONES static bool may_overflow(const struct operation *operation, size_t first, size_t end,
                                       const uint64_t *a, const uint64_t *b, const uint64_t *result)
{
    uint64_t mask = size_mask(operation->size);
    uint64_t sign = mask / 2 + 1;
    uint64_t negates = operation->code == OP_SUBTRACT ? UINT64_MAX : 0;
    uint64_t small = UINT64_C(1) << (4 * operation->size - 1);
    uint64_t found = 0;
    for (size_t i = first; i < end && operation->code != OP_MULTIPLY; i++)
        found |= (a[i] ^ result[i]) & (b[i] ^ negates ^ result[i]) & sign;
    for (size_t i = first; i < end && operation->code == OP_MULTIPLY; i++)
        found |= ((a[i] + small) | (b[i] + small)) & mask & ~(2 * small - 1);
    return found;
}

void run_integer(struct worker *worker, const struct operation *operation, struct row *out)
{
    const uint64_t *a = operand_row(worker, operation, 0)->values;
    const uint64_t *b = operand_row(worker, operation, 1)->values;
    compute(operation, worker->first, worker->end, a, b, out->values);
    if (!(operation->flags & OP_NO_SIGNED_WRAP) || operation->code > OP_MULTIPLY ||
        !may_overflow(operation, worker->first, worker->end, a, b, out->values))
        return;
    ACTIVE_FOREACH (lane, worker) {
        __int128_t x = sign_extend(a[lane], operation->size);
        int64_t y = sign_extend(b[lane], operation->size);
        __int128_t exact = operation->code == OP_ADD        ? x + y
                           : operation->code == OP_SUBTRACT ? x - y
                                                            : x * y;
        if (exact == sign_extend(out->values[lane], operation->size))
            continue;
        row_open_states(worker, out);
        struct origin origin = {UNDEFINED_OVERFLOW, .operation = operation, .lane = lane,
                                .operands = {a[lane], b[lane]}};
        out->states[lane] = state_poisoned(worker, origin, operation->size);
    }
}
