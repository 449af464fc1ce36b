/* Barriers, fences, atomics and asynchronous copies. */
#include <sys/param.h>

#include "shader/bytecode/lower/lowering.h"

enum {
    ALL_SPACES = 1 << SPACE_SHARED | 1 << SPACE_BUFFER | 1 << SPACE_IMAGE,
    RELEASING = SpvMemorySemanticsReleaseMask | SpvMemorySemanticsAcquireReleaseMask |
                SpvMemorySemanticsSequentiallyConsistentMask,
    MAX_AWAITED_EVENTS = 256,
};

/* What is not constant is taken to order the most, so that it cannot cause a false race. */
static uint64_t constant_operand(struct lowering *lowering, size_t index, uint64_t otherwise)
{
    uint64_t value;
    return registers_known(lowering->registers, operand_scalar(lowering, index, 0), &value)
               ? value
               : otherwise;
}

static void emit_fence(struct lowering *lowering, unsigned spaces)
{
    lowering->bytecode->has_fences |= spaces & ~(1U << SPACE_SHARED);
    if (spaces)
        emit_effect(lowering, (struct operation){OP_FENCE, .variant = spaces});
}

static unsigned spaces_of(uint64_t semantics)
{
    unsigned spaces = 0;
    if (semantics & SpvMemorySemanticsWorkgroupMemoryMask)
        spaces |= 1 << SPACE_SHARED;
    if (semantics &
        (SpvMemorySemanticsUniformMemoryMask | SpvMemorySemanticsAtomicCounterMemoryMask |
         SpvMemorySemanticsCrossWorkgroupMemoryMask))
        spaces |= 1 << SPACE_BUFFER;
    if (semantics &
        (SpvMemorySemanticsImageMemoryMask | SpvMemorySemanticsCrossWorkgroupMemoryMask))
        spaces |= 1 << SPACE_IMAGE;
    return spaces;
}

static void lower_barrier(struct lowering *lowering)
{
    if (constant_operand(lowering, 0, SpvScopeWorkgroup) == SpvScopeSubgroup) {
        emit_effect(lowering, (struct operation){OP_SUBGROUP_BARRIER, .flags = OP_SUBGROUP});
        return;
    }
    emit_fence(lowering, spaces_of(constant_operand(lowering, 2, UINT64_MAX)));
    emit_barrier(lowering);
}

static unsigned atomic_kind_of(SpvOp op)
{
    switch (op) {
    case SpvOpAtomicLoad:
        return ATOMIC_LOAD;
    case SpvOpAtomicStore:
    case SpvOpAtomicFlagClear:
        return ATOMIC_STORE;
    case SpvOpAtomicExchange:
    case SpvOpAtomicFlagTestAndSet:
        return ATOMIC_EXCHANGE;
    case SpvOpAtomicCompareExchange:
    case SpvOpAtomicCompareExchangeWeak:
        return ATOMIC_COMPARE_EXCHANGE;
    case SpvOpAtomicIIncrement:
    case SpvOpAtomicIAdd:
        return OP_ADD;
    case SpvOpAtomicIDecrement:
    case SpvOpAtomicISub:
        return OP_SUBTRACT;
    case SpvOpAtomicSMin:
        return OP_MIN_SIGNED;
    case SpvOpAtomicUMin:
        return OP_MIN;
    case SpvOpAtomicSMax:
        return OP_MAX_SIGNED;
    case SpvOpAtomicUMax:
        return OP_MAX;
    case SpvOpAtomicAnd:
        return OP_AND;
    case SpvOpAtomicOr:
        return OP_OR;
    case SpvOpAtomicXor:
        return OP_XOR;
    case SpvOpAtomicFAddEXT:
        return OP_FLOAT_ADD;
    case SpvOpAtomicFMinEXT:
        return OP_FLOAT_MIN;
    case SpvOpAtomicFMaxEXT:
        return OP_FLOAT_MAX;
    default:
        return OP_NOTHING;
    }
}

static void lower_atomic(struct lowering *lowering, unsigned kind)
{
    const struct instruction *instruction = lowering->instruction;
    const struct data_type *type = operand_pointee(lowering, 0);
    bool compares = kind == ATOMIC_COMPARE_EXCHANGE;
    if (type->depth || type->size < sizeof(uint32_t))
        lowering_fail_invalid(lowering);
    uint32_t operand = instruction->count > 3
                           ? operand_scalar(lowering, 3 + compares, 0)
                           : address_constant(lowering, instruction->op != SpvOpAtomicFlagClear);
    uint32_t expected = compares ? operand_scalar(lowering, 5, 0) : 0;
    if (kind != ATOMIC_LOAD && constant_operand(lowering, 2, RELEASING) & RELEASING)
        emit_fence(lowering, ALL_SPACES);
    lowering->size = type->size;
    uint32_t result = emit_operation(
        lowering,
        (struct operation){OP_ATOMIC, .variant = kind,
                           .operands = {operand_scalar(lowering, 0, 0), operand, expected}});
    if (instruction->op == SpvOpAtomicFlagTestAndSet)
        result = emit(lowering, OP_NOT_EQUAL, result, integer_constant(lowering, 0));
    if (instruction->result)
        result_set_scalar(lowering, result);
}

static void lower_async_copy(struct lowering *lowering)
{
    const struct data_type *element = operand_pointee(lowering, 1);
    uint32_t target = instruction_operand(lowering->instruction, 1);
    bool gathers = instruction_operand(type_of_id(lowering, target)->definition, 0) ==
                   SpvStorageClassWorkgroup;
    uint32_t stride = operand_scalar(lowering, 4, 0);
    uint32_t one = address_constant(lowering, 1);
    if (!element->size || element->size > UINT8_MAX)
        lowering_fail_invalid(lowering);
    emit_move(lowering, STAGED_ELEMENTS, operand_scalar(lowering, 3, 0));
    emit_move(lowering, STAGED_TARGET_STRIDE, gathers ? one : stride);
    emit_move(lowering, STAGED_SOURCE_STRIDE, gathers ? stride : one);
    emit_move(lowering, STAGED_EVENT, operand_scalar(lowering, 5, 0));
    result_set_scalar(
        lowering,
        emit_operation(lowering,
                       (struct operation){OP_ASYNC_COPY,
                                          element->size % sizeof(uint32_t) ? 1 : sizeof(uint32_t),
                                          .operands = {operand_scalar(lowering, 1, 0),
                                                       operand_scalar(lowering, 2, 0)},
                                          .number = element->size}));
}

static void lower_async_wait(struct lowering *lowering)
{
    uint64_t count = constant_operand(lowering, 1, UINT64_MAX);
    /* Without an event, it waits for every copy. */
    if (count > MAX_AWAITED_EVENTS)
        emit_effect(lowering, (struct operation){OP_ASYNC_WAIT, .size = sizeof(uint64_t)});
    for (uint32_t i = 0; i < count && count <= MAX_AWAITED_EVENTS; i++) {
        uint32_t event = emit_operation(
            lowering, (struct operation){OP_LOAD, sizeof(uint64_t), sizeof(uint64_t),
                                         .operands = {operand_scalar(lowering, 2, 0)},
                                         .number = i * sizeof(uint64_t)});
        emit_effect(lowering,
                    (struct operation){OP_ASYNC_WAIT, sizeof(uint64_t), .operands = {event}});
    }
}

bool lower_synchronisation(struct lowering *lowering)
{
    SpvOp op = lowering->instruction->op;
    if (op == SpvOpControlBarrier)
        lower_barrier(lowering);
    else if (op == SpvOpMemoryBarrier)
        emit_fence(lowering, spaces_of(constant_operand(lowering, 1, UINT64_MAX)));
    else if (op == SpvOpGroupAsyncCopy)
        lower_async_copy(lowering);
    else if (op == SpvOpGroupWaitEvents)
        lower_async_wait(lowering);
    else if (atomic_kind_of(op))
        lower_atomic(lowering, atomic_kind_of(op));
    else
        return false;
    return true;
}
