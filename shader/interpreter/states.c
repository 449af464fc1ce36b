/* How undefined, free and unknown values spread through operations. */
#include "shader/interpreter/worker.h"

static uint32_t origin_number(struct worker *worker, struct origin origin)
{
    uint32_t first = worker->bytecode->variables.count;
    uint64_t key = (uint64_t)(origin.operation - worker->bytecode->operations.items) << 32 |
                   origin.variable << 8 | origin.cause << 1 | origin.is_possible;
    uint32_t number = (uintptr_t)map_get(&worker->origin_numbers, key);
    origin.group = worker->group;
    if (!number && first + worker->origins.count <= MAX_ORIGIN) {
        number = first + worker->origins.count;
        map_put(&worker->origin_numbers, key, (void *)(uintptr_t)number);
        ARRAY_PUSH(&worker->origins, origin);
    } else if (number && worker->origins.items[number - first].group != origin.group) {
        worker->origins.items[number - first] = origin;
    }
    return number;
}

value_state state_poisoned(struct worker *worker, struct origin origin, unsigned size)
{
    return state_undefined(size, origin_number(worker, origin)) | STATE_DERIVED;
}

value_state state_derived(struct worker *worker, const struct operation *operation,
                          value_state state, unsigned size)
{
    if (!(state & STATE_UNDEFINED))
        return state & STATE_DOUBTS;
    uint32_t origin = state >> STATE_ORIGIN_SHIFT;
    if (origin < worker->bytecode->variables.count)
        origin =
            origin_number(worker, (struct origin){UNDEFINED_VALUE, origin, .operation = operation});
    return state_undefined(size, origin) | STATE_DERIVED | (state & STATE_DOUBTS);
}

value_state state_merged(value_state first, value_state second)
{
    value_state doubts = (first | second) & STATE_DOUBTS;
    if (!((first | second) & STATE_UNDEFINED))
        return doubts;
    return (first & STATE_UNDEFINED ? first : second) | ((first | second) & STATE_UNDEFINED) |
           doubts;
}

static uint64_t bits_of_bytes(value_state state)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < sizeof bits; i++)
        bits |= state >> i & 1 ? UINT64_C(0xff) << 8 * i : 0;
    return bits;
}

static value_state bytes_of_bits(uint64_t bits)
{
    value_state bytes = 0;
    for (unsigned i = 0; i < sizeof bits; i++)
        bytes |= (value_state)((bits >> 8 * i & 0xff) != 0) << i;
    return bytes;
}

struct operand {
    uint64_t value;
    value_state state;
};

/* The bits that are defined and equal to those of `wanted`. What is unknown may be, so it counts.
 */
static uint64_t matching(struct operand operand, uint64_t wanted)
{
    return operand.state & STATE_UNKNOWN
               ? UINT64_MAX
               : ~(operand.value ^ wanted) & ~bits_of_bytes(operand.state);
}

/* Code that packs and unpacks bytes may pass over undefined ones. */
static uint64_t undefined_bits(const struct operation *operation, struct operand a,
                               struct operand b)
{
    uint64_t either = bits_of_bytes(a.state | b.state);
    unsigned distance = b.value & (8 * operation->size - 1);
    bool knows_distance = !(b.state & STATE_UNDEFINED);
    switch (operation->code) {
    case OP_AND:
        return either & ~matching(a, 0) & ~matching(b, 0);
    case OP_OR:
        return either & ~matching(a, UINT64_MAX) & ~matching(b, UINT64_MAX);
    case OP_XOR:
    case OP_RESIZE:
        return either;
    case OP_MULTIPLY:
        return matching(a, 0) == UINT64_MAX || matching(b, 0) == UINT64_MAX ? 0 : UINT64_MAX;
    case OP_SHIFT_LEFT:
        return knows_distance ? either << distance : UINT64_MAX;
    case OP_SHIFT_RIGHT:
        return knows_distance ? either >> distance : UINT64_MAX;
    case OP_SHIFT_RIGHT_SIGNED:
        return knows_distance ? (uint64_t)(sign_extend(either, operation->size) >> distance)
                              : UINT64_MAX;
    default:
        return UINT64_MAX;
    }
}

static value_state inherit_undefined(struct worker *worker, const struct operation *operation,
                                     uint32_t lane, const value_state states[3])
{
    unsigned size = operation_compares(operation) ? 1 : operation->size;
    value_state merged = state_merged(states[0], state_merged(states[1], states[2]));
    value_state bytes = bytes_of_bits(
        size_mask(size) &
        undefined_bits(
            operation, (struct operand){operand_row(worker, operation, 0)->values[lane], states[0]},
            (struct operand){operand_row(worker, operation, 1)->values[lane], states[1]}));
    if (!bytes)
        return merged & STATE_DOUBTS;
    if (!(operation->flags & OP_REARRANGES) && operation->code != OP_FLOAT_RELAX)
        merged = state_derived(worker, operation, merged, size);
    return (merged & ~STATE_UNDEFINED) | bytes;
}

/* Whether it takes an operand as bits, which a rounding can change in any way. */
static bool takes_bits(const struct operation *operation)
{
    return operation->code <= OP_LESS_SIGNED || operation->code == OP_FLOAT_FROM_UNSIGNED ||
           operation->code == OP_FLOAT_FROM_SIGNED;
}

VECTOR_CLONES static value_state merge_doubts(const struct worker *worker,
                                              const struct row *operand, bool is_bits,
                                              value_state *merged)
{
    const value_state *states = row_states(worker, operand);
    const double *bounds = is_bits ? row_bounds(worker, operand) : worker->zeros.bounds;
    const uint64_t *mask = worker->mask;
    value_state all = 0;
    VECTOR_LOOP for (size_t i = worker->first, end = worker->end; i < end; i++)
    {
        value_state state = (states[i] | (bounds[i] != 0 ? STATE_FREE : 0)) & (value_state)mask[i];
        value_state own = merged[i];
        /* An overflow of numbers that we do not have is none. */
        merged[i] = (state & STATE_UNKNOWN ? own & STATE_DOUBTS : own) | (state & STATE_DOUBTS);
        all |= state;
    }
    return all;
}

void inherit_states(struct worker *worker, const struct operation *operation, struct row *out)
{
    bool is_bits = takes_bits(operation);
    bool had_states = out->has_states;
    value_state all = 0;
    for (int i = 0; i < 3; i++) {
        const struct row *operand = operand_row(worker, operation, i);
        if (operand->has_states || (is_bits && operand->has_bounds)) {
            row_open_states(worker, out);
            all |= merge_doubts(worker, operand, is_bits, out->states);
        }
    }
    out->has_states = had_states || all;
    if (!(all & STATE_UNDEFINED))
        return;
    ACTIVE_FOREACH (lane, worker) {
        value_state states[3];
        for (int i = 0; i < 3; i++)
            states[i] = row_states(worker, operand_row(worker, operation, i))[lane];
        if ((states[0] | states[1] | states[2]) & STATE_UNDEFINED)
            out->states[lane] = (out->states[lane] & STATE_DOUBTS) |
                                inherit_undefined(worker, operation, lane, states);
    }
}
