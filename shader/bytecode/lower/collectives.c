/* The functions of work-groups and subgroups. */
#include <math.h>

#include "shader/bytecode/lower/lowering.h"

enum { INDEX_SIZE = sizeof(uint32_t) };

/* The instruction at hand, after its scope if it has one. */
struct collective_call {
    struct lowering *lowering;
    size_t first;
    unsigned flags;
};

static uint32_t argument(const struct collective_call *call, size_t index, uint32_t component)
{
    return operand_scalar(call->lowering, call->first + index, component);
}

static uint32_t emit_collective(const struct collective_call *call, enum collective kind,
                                enum opcode code, uint32_t a, uint32_t b)
{
    return emit_operation(call->lowering, (struct operation){OP_COLLECTIVE, 0, code, call->flags,
                                                             .operands = {a, b}, .number = kind});
}

static uint32_t emit_builtin(struct lowering *lowering, SpvBuiltIn builtin, unsigned dimension)
{
    return emit_operation(lowering,
                          (struct operation){OP_BUILTIN, INDEX_SIZE, dimension, .number = builtin});
}

static enum opcode combiner_of(SpvOp op)
{
    static const struct {
        SpvOp ops[2];
        enum opcode code;
    } combiners[] = {
        {{SpvOpGroupIAdd, SpvOpGroupNonUniformIAdd}, OP_ADD},
        {{SpvOpGroupFAdd, SpvOpGroupNonUniformFAdd}, OP_FLOAT_ADD},
        {{SpvOpGroupNonUniformIMul}, OP_MULTIPLY},
        {{SpvOpGroupNonUniformFMul}, OP_FLOAT_MULTIPLY},
        {{SpvOpGroupSMin, SpvOpGroupNonUniformSMin}, OP_MIN_SIGNED},
        {{SpvOpGroupUMin, SpvOpGroupNonUniformUMin}, OP_MIN},
        {{SpvOpGroupFMin, SpvOpGroupNonUniformFMin}, OP_FLOAT_MIN},
        {{SpvOpGroupSMax, SpvOpGroupNonUniformSMax}, OP_MAX_SIGNED},
        {{SpvOpGroupUMax, SpvOpGroupNonUniformUMax}, OP_MAX},
        {{SpvOpGroupFMax, SpvOpGroupNonUniformFMax}, OP_FLOAT_MAX},
        {{SpvOpGroupNonUniformBitwiseAnd, SpvOpGroupNonUniformLogicalAnd}, OP_AND},
        {{SpvOpGroupNonUniformBitwiseOr, SpvOpGroupNonUniformLogicalOr}, OP_OR},
        {{SpvOpGroupNonUniformBitwiseXor, SpvOpGroupNonUniformLogicalXor}, OP_XOR},
    };
    for (size_t i = 0; i < LENGTH_OF(combiners); i++) {
        if (combiners[i].ops[0] == op || combiners[i].ops[1] == op)
            return combiners[i].code;
    }
    return OP_NOTHING;
}

static uint32_t identity_of(struct lowering *lowering, enum opcode code, bool is_boolean)
{
    uint64_t ones = size_mask(lowering->size);
    switch (code) {
    case OP_MULTIPLY:
        return integer_constant(lowering, 1);
    case OP_AND:
    case OP_MIN:
        return integer_constant(lowering, is_boolean ? 1 : ones);
    case OP_MIN_SIGNED:
        return integer_constant(lowering, ones / 2);
    case OP_MAX_SIGNED:
        return integer_constant(lowering, ones / 2 + 1);
    case OP_FLOAT_MULTIPLY:
        return float_constant(lowering, 1);
    case OP_FLOAT_MIN:
        return float_constant(lowering, INFINITY);
    case OP_FLOAT_MAX:
        return float_constant(lowering, -INFINITY);
    default:
        return integer_constant(lowering, 0);
    }
}

static uint32_t lower_reduction(const struct collective_call *call, uint32_t component)
{
    struct lowering *lowering = call->lowering;
    uint32_t kind = instruction_operand(lowering->instruction, call->first);
    enum opcode code = combiner_of(lowering->instruction->op);
    if (kind > COLLECTIVE_EXCLUSIVE_SCAN)
        lowering_fail(lowering, "it has a clustered subgroup operation");
    bool is_boolean = data_type_component(result_type(lowering))->op == SpvOpTypeBool;
    return emit_collective(call, kind, code, argument(call, 1, component),
                           identity_of(lowering, code, is_boolean));
}

static uint32_t emit_vote(const struct collective_call *call, enum opcode code, uint32_t condition)
{
    call->lowering->size = 1;
    return emit_collective(call, COLLECTIVE_REDUCE, code, condition,
                           identity_of(call->lowering, code, true));
}

static uint32_t lower_all_equal(const struct collective_call *call)
{
    struct lowering *lowering = call->lowering;
    uint32_t equal = address_constant(lowering, 1);
    for (uint32_t i = 0; i < operand_value(lowering, call->first).count; i++) {
        lowering->size = operand_size(lowering, call->first);
        uint32_t own = argument(call, 0, i);
        equal = emit_both(
            lowering, equal,
            emit(lowering, OP_EQUAL, own, emit_collective(call, COLLECTIVE_FIRST, 0, own, 0)));
    }
    return emit_vote(call, OP_AND, equal);
}

/* The lane that a broadcast or shuffle reads. */
static uint32_t source_lane(const struct collective_call *call)
{
    struct lowering *lowering = call->lowering;
    uint32_t count = operand_value(lowering, call->first + 1).count;
    unsigned size = operand_size(lowering, call->first + 1);
    uint32_t lane = address_constant(lowering, 0);
    lowering->size = INDEX_SIZE;
    for (uint32_t i = count; i-- > 0;) {
        if (i + 1 < count)
            lane = emit(lowering, OP_MULTIPLY, lane,
                        emit_builtin(lowering, SpvBuiltInWorkgroupSize, i));
        lane = emit(lowering, OP_ADD,
                    emit_resize(lowering, argument(call, 1, i), size, INDEX_SIZE, false), lane);
    }
    uint32_t own = emit_builtin(lowering, SpvBuiltInSubgroupLocalInvocationId, 0);
    switch (lowering->instruction->op) {
    case SpvOpGroupNonUniformShuffleXor:
    case SpvOpSubgroupShuffleXorINTEL:
        return emit(lowering, OP_XOR, own, lane);
    case SpvOpGroupNonUniformShuffleUp:
        return emit(lowering, OP_SUBTRACT, own, lane);
    case SpvOpGroupNonUniformShuffleDown:
        return emit(lowering, OP_ADD, own, lane);
    case SpvOpGroupNonUniformQuadSwap:
        return emit(lowering, OP_XOR, own,
                    emit(lowering, OP_ADD, lane, integer_constant(lowering, 1)));
    case SpvOpGroupNonUniformQuadBroadcast:
        return emit(lowering, OP_OR, emit(lowering, OP_AND, own, integer_constant(lowering, ~3U)),
                    lane);
    default:
        return lane;
    }
}

static uint32_t lower_ballot(const struct collective_call *call, uint32_t word)
{
    struct lowering *lowering = call->lowering;
    lowering->size = INDEX_SIZE;
    uint32_t own = emit_operation(lowering, (struct operation){OP_BUILTIN, .variant = word,
                                                               .number = SpvBuiltInSubgroupEqMask});
    uint32_t zero = integer_constant(lowering, 0);
    return emit_collective(call, COLLECTIVE_REDUCE, OP_OR,
                           emit_select(lowering, argument(call, 0, 0), own, zero), zero);
}

/* The questions about a ballot. A subgroup here has at most 64 lanes. */
static uint32_t lower_ballot_query(const struct collective_call *call)
{
    struct lowering *lowering = call->lowering;
    SpvOp op = lowering->instruction->op;
    bool counts = op == SpvOpGroupNonUniformBallotBitCount;
    uint32_t halves[] = {argument(call, counts, 0), argument(call, counts, 1)};
    uint32_t bits =
        emit_bitcast(lowering, (struct value){halves, .count = 2}, INDEX_SIZE, sizeof(uint64_t))
            .registers[0];
    uint32_t own = emit_builtin(lowering, SpvBuiltInSubgroupLocalInvocationId, 0);
    uint32_t one = integer_constant(lowering, 1);
    uint32_t kind = instruction_operand(lowering->instruction, call->first);
    uint32_t result;
    if (counts) {
        uint32_t limit = kind == COLLECTIVE_REDUCE
                             ? emit_builtin(lowering, SpvBuiltInSubgroupMaxSize, 0)
                         : kind == COLLECTIVE_INCLUSIVE_SCAN ? emit(lowering, OP_ADD, own, one)
                                                             : own;
        uint32_t kept = emit(lowering, OP_SHIFT_LEFT, bits,
                             emit(lowering, OP_SUBTRACT, integer_constant(lowering, 64), limit));
        result = emit_select(lowering, emit_not(lowering, limit), limit,
                             emit(lowering, OP_COUNT_BITS, kept, 0));
    } else if (op == SpvOpGroupNonUniformBallotFindLSB) {
        result = emit(lowering, OP_LEADING_ZEROS, emit(lowering, OP_REVERSE_BITS, bits, 0), 0);
    } else if (op == SpvOpGroupNonUniformBallotFindMSB) {
        result = emit(lowering, OP_SUBTRACT, integer_constant(lowering, 63),
                      emit(lowering, OP_LEADING_ZEROS, bits, 0));
    } else {
        uint32_t lane = op == SpvOpGroupNonUniformInverseBallot ? own : argument(call, 1, 0);
        result = emit(lowering, OP_AND, emit(lowering, OP_SHIFT_RIGHT, bits, lane), one);
    }
    return emit_resize(lowering, result, sizeof(uint64_t), INDEX_SIZE, false);
}

static uint32_t lower_component(const struct collective_call *call, uint32_t component)
{
    struct lowering *lowering = call->lowering;
    lowering->size = result_size(lowering);
    switch (lowering->instruction->op) {
    case SpvOpGroupAll:
    case SpvOpGroupNonUniformAll:
    case SpvOpSubgroupAllKHR:
        return emit_vote(call, OP_AND, argument(call, 0, 0));
    case SpvOpGroupAny:
    case SpvOpGroupNonUniformAny:
    case SpvOpSubgroupAnyKHR:
        return emit_vote(call, OP_OR, argument(call, 0, 0));
    case SpvOpGroupNonUniformAllEqual:
    case SpvOpSubgroupAllEqualKHR:
        return lower_all_equal(call);
    case SpvOpGroupNonUniformElect: {
        lowering->size = INDEX_SIZE;
        uint32_t own = emit_builtin(lowering, SpvBuiltInSubgroupLocalInvocationId, 0);
        return emit(lowering, OP_EQUAL, own, emit_collective(call, COLLECTIVE_FIRST, 0, own, 0));
    }
    case SpvOpGroupNonUniformBroadcastFirst:
    case SpvOpSubgroupFirstInvocationKHR:
        return emit_collective(call, COLLECTIVE_FIRST, 0, argument(call, 0, component), 0);
    case SpvOpGroupNonUniformBallot:
    case SpvOpSubgroupBallotKHR:
        return lower_ballot(call, component);
    case SpvOpGroupNonUniformInverseBallot ... SpvOpGroupNonUniformBallotFindMSB:
        return lower_ballot_query(call);
    default:
        break;
    }
    if (combiner_of(lowering->instruction->op))
        return lower_reduction(call, component);
    uint32_t lane = source_lane(call);
    lowering->size = result_size(lowering);
    return emit_collective(call, COLLECTIVE_SHUFFLE, 0, argument(call, 0, component), lane);
}

static void lower_clock(struct lowering *lowering)
{
    struct value result = result_create(lowering);
    lowering->size = result_size(lowering);
    for (uint32_t i = 0; i < result.count; i++)
        result.registers[i] = emit(lowering, OP_MARK_FREE, integer_constant(lowering, 0), 0);
}

bool lower_collective(struct lowering *lowering)
{
    struct collective_call call = {lowering, .flags = OP_SUBGROUP};
    uint64_t scope = SpvScopeSubgroup;
    switch (lowering->instruction->op) {
    case SpvOpGroupAll ... SpvOpGroupSMax:
    case SpvOpGroupNonUniformElect ... SpvOpGroupNonUniformQuadSwap:
        registers_known(lowering->registers, operand_scalar(lowering, call.first++, 0), &scope);
        break;
    case SpvOpSubgroupBallotKHR:
    case SpvOpSubgroupFirstInvocationKHR:
    case SpvOpSubgroupAllKHR ... SpvOpSubgroupAllEqualKHR:
    case SpvOpSubgroupReadInvocationKHR:
    case SpvOpSubgroupShuffleINTEL:
    case SpvOpSubgroupShuffleXorINTEL:
        break;
    case SpvOpReadClockKHR:
        lower_clock(lowering);
        return true;
    default:
        return false;
    }
    if (scope == SpvScopeWorkgroup) {
        call.flags = 0;
        emit_barrier(lowering);
    }
    struct value result = value_create(lowering, result_type(lowering)->scalars);
    for (uint32_t i = 0; i < result.count; i++)
        result.registers[i] = lower_component(&call, i);
    result_set(lowering, result);
    return true;
}
