#include "shader/bytecode/lower/lowering.h"

#include "shader/bytecode/samplers.h"

static bool is_composite(const struct instruction *constant)
{
    return constant->op == SpvOpConstantComposite || constant->op == SpvOpSpecConstantComposite;
}

/* A constant comes before its uses, so none can hold itself. */
static void enter(struct lowering *lowering, const struct instruction *user, uint32_t id)
{
    if (module_definition(lowering->module, id) >= user ||
        ++lowering->call_depth > 2 * MAX_CALL_DEPTH)
        lowering_fail_invalid(lowering);
}

// NOLINTBEGIN(misc-no-recursion): enter() bounds the depth
static struct value lower_composite_constant(struct lowering *lowering,
                                             const struct instruction *constant, uint64_t count)
{
    struct value value = value_create(lowering, count);
    uint32_t filled = 0;
    for (uint32_t i = 0; i < constant->count; i++) {
        enter(lowering, constant, constant->operands[i]);
        struct value part = value_of(lowering, constant->operands[i]);
        lowering->call_depth--;
        for (uint32_t j = 0; j < part.count && filled < value.count; j++)
            value.registers[filled++] = part.registers[j];
    }
    if (filled != value.count)
        lowering_fail_invalid(lowering);
    return value;
}

static struct value lower_constant_expression(struct lowering *lowering,
                                              const struct instruction *constant)
{
    if (!constant->count || ++lowering->call_depth > 2 * MAX_CALL_DEPTH)
        lowering_fail_invalid(lowering);
    const struct instruction *user = lowering->instruction;
    unsigned size = lowering->size;
    struct instruction *inner = arena_copy(&lowering->arena, constant, sizeof *constant);
    inner->op = *inner->operands++;
    inner->count--;
    lower_instruction(lowering, inner);
    lowering->instruction = user;
    lowering->size = size;
    lowering->call_depth--;
    struct value value = lowering->values[constant->result];
    lowering->values[constant->result] = (struct value){0};
    return value;
}

static struct value lower_undefined(struct lowering *lowering, const struct data_type *type)
{
    struct value value = value_create(lowering, type->scalars);
    for (uint32_t i = 0; i < value.count; i++)
        value.registers[i] = emit_operation(
            lowering,
            (struct operation){OP_UNDEFINE, data_type_scalar(type, i).type->size, .number = 0});
    return value;
}

static uint64_t scalar_constant(struct lowering *lowering, const struct instruction *constant,
                                const struct data_type *type)
{
    static const uint32_t addressing[] = {
        [SpvSamplerAddressingModeNone] = SAMPLER_ADDRESS_NONE,
        [SpvSamplerAddressingModeClampToEdge] = SAMPLER_ADDRESS_CLAMP_TO_EDGE,
        [SpvSamplerAddressingModeClamp] = SAMPLER_ADDRESS_CLAMP,
        [SpvSamplerAddressingModeRepeat] = SAMPLER_ADDRESS_REPEAT,
        [SpvSamplerAddressingModeRepeatMirrored] = SAMPLER_ADDRESS_MIRRORED_REPEAT,
    };
    uint64_t bits;
    if (constant->op == SpvOpConstantSampler &&
        instruction_operand(constant, 0) < LENGTH_OF(addressing))
        return addressing[instruction_operand(constant, 0)] |
               (instruction_operand(constant, 1) ? SAMPLER_NORMALIZED : 0) |
               (instruction_operand(constant, 2) ? SAMPLER_LINEAR : SAMPLER_NEAREST);
    /* Specialisation constants have their values by now: see module_specialise(). */
    if (!module_constant(lowering->module, constant->result, &bits))
        lowering_fail_invalid(lowering);
    return bits & size_mask(type->size);
}

/* Only what takes no operation is kept: its next use may be in another block. */
struct value lower_global(struct lowering *lowering, uint32_t id)
{
    const struct instruction *constant = module_definition(lowering->module, id);
    if (constant->op == SpvOpSpecConstantOp)
        return lower_constant_expression(lowering, constant);
    if (constant->op == SpvOpAsmINTEL)
        lowering_fail(lowering, "it has inline assembly");
    const struct data_type *type = lowering_type(lowering, constant->type);
    size_t operation_count = lowering->bytecode->operations.count;
    struct value value;
    if (constant->op == SpvOpVariable) {
        value = lower_variable(lowering, constant);
    } else if (constant->op == SpvOpUndef) {
        value = lower_undefined(lowering, type);
    } else if (is_composite(constant)) {
        value = lower_composite_constant(lowering, constant, type->scalars);
    } else {
        value = value_create(lowering, type->scalars);
        for (uint32_t i = 0; i < value.count; i++)
            value.registers[i] =
                address_constant(lowering, scalar_constant(lowering, constant, type));
    }
    if (lowering->bytecode->operations.count == operation_count)
        lowering->values[id] = value;
    return value;
}

void write_constant(struct lowering *lowering, uint32_t id, const struct data_type *type,
                    uint8_t *bytes)
{
    const struct instruction *constant = module_definition(lowering->module, id);
    uint64_t bits;
    lowering_spend(lowering, 1);
    if (constant->op == SpvOpConstantNull || constant->op == SpvOpUndef)
        return;
    if (!is_composite(constant)) {
        if (type->depth ||
            !registers_known(lowering->registers, value_scalar(lowering, value_of(lowering, id), 0),
                             &bits))
            lowering_fail(lowering, "it has an initialiser that is not supported");
        memcpy(bytes, &bits, type->size);
        return;
    }
    for (uint32_t i = 0; i < constant->count; i++) {
        struct subobject part = data_type_child(type, i);
        if (!part.type || part.offset + part.type->size > type->size)
            lowering_fail_invalid(lowering);
        write_constant(lowering, constant->operands[i], part.type, bytes + part.offset);
    }
}
// NOLINTEND(misc-no-recursion)
