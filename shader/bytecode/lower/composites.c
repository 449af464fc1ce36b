/* The instructions that only rearrange scalars. */
#include "shader/bytecode/lower/lowering.h"

struct value emit_bitcast(struct lowering *lowering, struct value value, unsigned from, unsigned to)
{
    if (from == to)
        return (struct value){value.registers, .count = value.count};
    struct value result = value_create(lowering, (uint64_t)value.count * from / to);
    size_t first = lowering->bytecode->operations.count;
    lowering->size = from > to ? from : to;
    for (uint32_t i = 0; i < result.count; i++) {
        if (from > to) {
            uint32_t part = emit(lowering, OP_SHIFT_RIGHT, value.registers[i * to / from],
                                 integer_constant(lowering, 8 * (i * to % from)));
            result.registers[i] = emit_resize(lowering, part, from, to, false);
            continue;
        }
        for (unsigned byte = 0; byte < to; byte += from) {
            uint32_t part =
                emit_resize(lowering, value.registers[(i * to + byte) / from], from, to, false);
            result.registers[i] = byte ? emit(lowering, OP_OR, result.registers[i],
                                              emit(lowering, OP_SHIFT_LEFT, part,
                                                   integer_constant(lowering, 8 * byte)))
                                       : part;
        }
    }
    for (size_t i = first; i < lowering->bytecode->operations.count; i++)
        lowering->bytecode->operations.items[i].flags |= OP_REARRANGES;
    return result;
}

/* With loose math, a driver may have 0 where we have -0, as for x * 0. */
static void lower_bitcast(struct lowering *lowering)
{
    struct value given = operand_value(lowering, 0);
    const struct data_type *type =
        data_type_component(type_of_id(lowering, instruction_operand(lowering->instruction, 0)));
    bool shows_sign = type->op == SpvOpTypeFloat && bytecode_has_loose_math(lowering->bytecode);
    struct value bits = value_create(lowering, given.count);
    lowering->size = operand_size(lowering, 0);
    for (uint32_t i = 0; i < bits.count; i++) {
        struct operation mark = {OP_MARK_FREE, .variant = true, .operands = {given.registers[i]}};
        bits.registers[i] = shows_sign ? emit_operation(lowering, mark) : given.registers[i];
    }
    result_set(lowering, emit_bitcast(lowering, bits, lowering->size, result_size(lowering)));
}

static uint32_t emit_is_index(struct lowering *lowering, uint32_t index, uint32_t value)
{
    return emit_operation(
        lowering, (struct operation){OP_EQUAL, sizeof(uint64_t),
                                     .operands = {index, address_constant(lowering, value)}});
}

uint32_t emit_pick(struct lowering *lowering, struct value vector, uint32_t index,
                   uint32_t otherwise)
{
    for (uint32_t i = 0; i < vector.count; i++)
        otherwise = emit_select(lowering, emit_is_index(lowering, index, i), vector.registers[i],
                                otherwise);
    return otherwise;
}

static uint32_t require_component(struct lowering *lowering, uint32_t result, size_t index_operand,
                                  uint32_t count)
{
    uint32_t index = operand_scalar(lowering, index_operand, 0);
    lowering->size = operand_size(lowering, index_operand);
    return emit_require(lowering, result,
                        emit(lowering, OP_LESS, index, integer_constant(lowering, count)),
                        UNDEFINED_COMPONENT, index, OP_SHOWS_SIGNED);
}

/* What get_global_size() and its kin give past the last dimension, or 0 for any other vector. */
static uint32_t work_item_default(struct lowering *lowering)
{
    const struct module *module = lowering->module;
    const struct instruction *load =
        module_definition(module, instruction_operand(lowering->instruction, 0));
    uint32_t builtin;
    if (!module->is_kernel || load->op != SpvOpLoad ||
        !module_decoration(module, instruction_operand(load, 0), NO_MEMBER, SpvDecorationBuiltIn,
                           &builtin))
        return 0;
    return address_constant(lowering, builtin == SpvBuiltInNumWorkgroups ||
                                          builtin == SpvBuiltInWorkgroupSize ||
                                          builtin == SpvBuiltInGlobalSize ||
                                          builtin == SpvBuiltInEnqueuedWorkgroupSize);
}

static void lower_dynamic_extract(struct lowering *lowering)
{
    struct value vector = operand_value(lowering, 0);
    uint32_t otherwise = work_item_default(lowering);
    lowering->size = result_size(lowering);
    uint32_t result = emit_pick(lowering, vector, operand_scalar(lowering, 1, 0),
                                otherwise ? otherwise : integer_constant(lowering, 0));
    result_set_scalar(lowering,
                      otherwise ? result : require_component(lowering, result, 1, vector.count));
}

static void lower_dynamic_insert(struct lowering *lowering)
{
    struct value result = value_create(lowering, result_type(lowering)->scalars);
    for (uint32_t i = 0; i < result.count; i++) {
        lowering->size = result_size(lowering);
        uint32_t chosen =
            emit_select(lowering, emit_is_index(lowering, operand_scalar(lowering, 2, 0), i),
                        operand_scalar(lowering, 1, 0), operand_scalar(lowering, 0, i));
        result.registers[i] = require_component(lowering, chosen, 2, result.count);
    }
    result_set(lowering, result);
}

/* The scalars of operand `composite` that the literals after it select. */
static struct value select_part(struct lowering *lowering, size_t composite, struct value whole)
{
    const struct instruction *instruction = lowering->instruction;
    const struct data_type *type =
        type_of_id(lowering, instruction_operand(instruction, composite));
    uint64_t first = 0;
    for (size_t i = composite + 1; i < instruction->count; i++) {
        uint32_t index = instruction->operands[i];
        const struct data_type *part = data_type_child(type, index).type;
        if (!part)
            lowering_fail_invalid(lowering);
        first += type->members ? type->members[index].first_scalar : index * part->scalars;
        type = part;
    }
    if (first + type->scalars > whole.count)
        lowering_fail_invalid(lowering);
    return (struct value){whole.registers + first, .count = type->scalars};
}

static void lower_extract(struct lowering *lowering)
{
    uint32_t otherwise =
        instruction_operand(lowering->instruction, 1) > 2 ? work_item_default(lowering) : 0;
    if (otherwise)
        result_set_scalar(lowering, otherwise);
    else
        result_set(lowering, select_part(lowering, 0, operand_value(lowering, 0)));
}

static void lower_insert(struct lowering *lowering)
{
    struct value whole = operand_value(lowering, 1);
    struct value result = value_create(lowering, whole.count);
    memcpy(result.registers, whole.registers, whole.count * sizeof *whole.registers);
    struct value part = select_part(lowering, 1, result);
    struct value inserted = operand_value(lowering, 0);
    for (uint32_t i = 0; i < part.count; i++)
        part.registers[i] = value_scalar(lowering, inserted, i);
    result_set(lowering, result);
}

static void lower_construct(struct lowering *lowering)
{
    struct value result = value_create(lowering, result_type(lowering)->scalars);
    uint32_t capacity = result.count;
    result.count = 0;
    for (size_t i = 0; i < lowering->instruction->count; i++) {
        struct value part = operand_value(lowering, i);
        for (uint32_t j = 0; j < part.count && result.count < capacity; j++)
            result.registers[result.count++] = part.registers[j];
    }
    result_set(lowering, result);
}

static void lower_shuffle(struct lowering *lowering)
{
    struct value first = operand_value(lowering, 0);
    struct value second = operand_value(lowering, 1);
    struct value result = value_create(lowering, result_type(lowering)->scalars);
    lowering->size = result_size(lowering);
    for (uint32_t i = 0; i < result.count; i++) {
        uint32_t index = instruction_operand(lowering->instruction, 2 + i);
        result.registers[i] = index == UINT32_MAX ? emit(lowering, OP_UNDEFINE, 0, 0)
                              : index < first.count
                                  ? first.registers[index]
                                  : value_scalar(lowering, second, index - first.count);
    }
    result_set(lowering, result);
}

static void lower_select(struct lowering *lowering)
{
    const struct data_type *type = result_type(lowering);
    struct value result = value_create(lowering, type->scalars);
    struct value condition = operand_value(lowering, 0);
    struct value yes = operand_value(lowering, 1);
    struct value no = operand_value(lowering, 2);
    for (uint32_t i = 0; i < result.count; i++) {
        lowering->size = data_type_scalar(type, i).type->size;
        result.registers[i] =
            emit_select(lowering, value_scalar(lowering, condition, i),
                        value_scalar(lowering, yes, i), value_scalar(lowering, no, i));
    }
    result.pointee = yes.pointee;
    result_set(lowering, result);
}

static void lower_any_or_all(struct lowering *lowering, enum opcode code)
{
    struct value vector = operand_value(lowering, 0);
    uint32_t result = value_scalar(lowering, vector, 0);
    lowering->size = 1;
    for (uint32_t i = 1; i < vector.count; i++)
        result = emit(lowering, code, result, vector.registers[i]);
    result_set_scalar(lowering, result);
}

bool lower_composite(struct lowering *lowering)
{
    switch (lowering->instruction->op) {
    case SpvOpCopyObject:
    case SpvOpCopyLogical:
    case SpvOpExpectKHR:
        result_set(lowering, operand_value(lowering, 0));
        return true;
    case SpvOpAssumeTrueKHR:
        return true;
    case SpvOpBitcast:
        lower_bitcast(lowering);
        return true;
    case SpvOpCompositeExtract:
        lower_extract(lowering);
        return true;
    case SpvOpCompositeInsert:
        lower_insert(lowering);
        return true;
    case SpvOpCompositeConstruct:
    case SpvOpSampledImage:
        lower_construct(lowering);
        return true;
    case SpvOpVectorShuffle:
        lower_shuffle(lowering);
        return true;
    case SpvOpVectorExtractDynamic:
        lower_dynamic_extract(lowering);
        return true;
    case SpvOpVectorInsertDynamic:
        lower_dynamic_insert(lowering);
        return true;
    case SpvOpSelect:
        lower_select(lowering);
        return true;
    case SpvOpAny:
        lower_any_or_all(lowering, OP_OR);
        return true;
    case SpvOpAll:
        lower_any_or_all(lowering, OP_AND);
        return true;
    default:
        return false;
    }
}
