/* The values of ids, and the making of operations. */
#include "shader/bytecode/lower/lowering.h"

#include "shader/bytecode/floats.h"

void lowering_fail(struct lowering *lowering, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *reason = memory_vprintf(format, args);
    va_end(args);
    uint32_t line = lowering->bytecode->lines.items[lowering->line].number;
    lowering->error =
        line ? memory_printf("%s at line %u", reason, line) : memory_printf("%s", reason);
    free(reason);
    longjmp(lowering->on_failure, 1);
}

void lowering_fail_invalid(struct lowering *lowering)
{
    lowering_fail(lowering, "it has an invalid SPIR-V instruction (opcode %u)",
                  lowering->instruction->op);
}

void lowering_spend(struct lowering *lowering, uint64_t work)
{
    uint32_t limit = lowering->options->max_operations ?: MAX_OPERATIONS;
    if (work > limit - lowering->work)
        lowering_fail(lowering, "it grows past %u operations", limit);
    lowering->work += work;
}

const struct data_type *lowering_type(struct lowering *lowering, uint32_t id)
{
    const struct data_type *type = data_type_of(&lowering->bytecode->types, id, PACKING_NATURAL);
    if (!type)
        lowering_fail(lowering, "it has a type that is not supported (SPIR-V opcode %u)",
                      module_definition(lowering->module, id)->op);
    return type;
}

const struct data_type *type_of_id(struct lowering *lowering, uint32_t id)
{
    return lowering_type(lowering, module_definition(lowering->module, id)->type);
}

const struct data_type *result_type(struct lowering *lowering)
{
    return lowering_type(lowering, lowering->instruction->type);
}

/* Of the first scalar, for a structure of two results. */
static unsigned scalar_size(struct lowering *lowering, const struct data_type *type)
{
    const struct data_type *scalar = data_type_scalar(type, 0).type;
    if (!scalar)
        lowering_fail_invalid(lowering);
    return scalar->size;
}

unsigned operand_size(struct lowering *lowering, size_t index)
{
    return scalar_size(lowering,
                       type_of_id(lowering, instruction_operand(lowering->instruction, index)));
}

unsigned result_size(struct lowering *lowering)
{
    return scalar_size(lowering, result_type(lowering));
}

struct value value_create(struct lowering *lowering, uint64_t count)
{
    lowering_spend(lowering, count / 4);
    return (struct value){arena_alloc(&lowering->arena, (count + 1) * sizeof(uint32_t)),
                          .count = count};
}

struct value value_of(struct lowering *lowering, uint32_t id)
{
    if (id >= lowering->module->id_bound)
        lowering_fail_invalid(lowering);
    return lowering->values[id].registers ? lowering->values[id] : lower_global(lowering, id);
}

struct value operand_value(struct lowering *lowering, size_t index)
{
    return value_of(lowering, instruction_operand(lowering->instruction, index));
}

uint32_t value_scalar(struct lowering *lowering, struct value value, uint64_t index)
{
    if (value.count == 1)
        return value.registers[0];
    if (index >= value.count)
        lowering_fail_invalid(lowering);
    return value.registers[index];
}

uint32_t operand_scalar(struct lowering *lowering, size_t operand, uint64_t index)
{
    return value_scalar(lowering, operand_value(lowering, operand), index);
}

void result_set(struct lowering *lowering, struct value value)
{
    if (value.count != result_type(lowering)->scalars)
        lowering_fail_invalid(lowering);
    lowering->values[lowering->instruction->result] = value;
}

struct value result_create(struct lowering *lowering)
{
    struct value value = value_create(lowering, result_type(lowering)->scalars);
    result_set(lowering, value);
    return value;
}

void result_set_scalar(struct lowering *lowering, uint32_t number)
{
    struct value value = value_create(lowering, 1);
    value.registers[0] = number;
    result_set(lowering, value);
}

void emit_effect(struct lowering *lowering, struct operation operation)
{
    lowering_spend(lowering, 1);
    operation.line = lowering->line;
    ARRAY_PUSH(&lowering->bytecode->operations, operation);
}

/* Where OpenCL C allows contraction, clang has already made a `mad`. */
static bool may_contract(const struct lowering *lowering)
{
    return (!lowering->module->is_kernel || lowering->bytecode->has_fast_math) &&
           !module_decoration(lowering->module, lowering->instruction->result, NO_MEMBER,
                              SpvDecorationNoContraction, NULL);
}

static uint32_t emit_as_given(struct lowering *lowering, struct operation operation)
{
    if (operation.code == OP_FLOAT_MULTIPLY)
        operation.variant |= may_contract(lowering);
    operation.size = operation.size ? operation.size : lowering->size;
    registers_fold(lowering->registers, &operation);
    if (operation.code == OP_MOVE && operation.operands[0] >= STAGED_END)
        return operation.operands[0];
    operation.result = registers_add(lowering->registers);
    emit_effect(lowering, operation);
    return operation.result;
}

static uint32_t emit_relax(struct lowering *lowering, uint32_t number)
{
    return emit_as_given(lowering, (struct operation){OP_FLOAT_RELAX, .operands = {number}});
}

/* A driver may also keep its constants, and each step of a formula, at medium precision. */
static uint32_t emit_at_medium_precision(struct lowering *lowering, struct operation operation)
{
    bool takes_integer = operation.code == OP_MATH && operation.variant == MATH_LDEXP_INT;
    for (size_t i = 0; i < (takes_integer ? 1 : LENGTH_OF(operation.operands)); i++) {
        uint64_t bits;
        if (operation.operands[i] &&
            registers_known(lowering->registers, operation.operands[i], &bits) &&
            half_decode(half_encode(word_to_float(bits))) != word_to_float(bits))
            operation.operands[i] = emit_relax(lowering, operation.operands[i]);
    }
    operation.number = PRECISION_MEDIUM;
    uint32_t result = emit_as_given(lowering, operation);
    SpvOp op = lowering->instruction->op;
    /* relax_result() follows the last step, and a function's own bound covers its rounding. */
    bool is_covered = operation.code == OP_MATH || (op >= SpvOpFAdd && op <= SpvOpFDiv);
    return is_covered ? result : emit_relax(lowering, result);
}

uint32_t emit_operation(struct lowering *lowering, struct operation operation)
{
    bool is_medium = operation_computes_float(&operation) && lowering->size == sizeof(float) &&
                     result_is_mediump(lowering);
    return (is_medium ? emit_at_medium_precision : emit_as_given)(lowering, operation);
}

uint32_t emit(struct lowering *lowering, enum opcode code, uint32_t a, uint32_t b)
{
    return emit_operation(lowering, (struct operation){code, .operands = {a, b}});
}

void emit_move(struct lowering *lowering, uint32_t to, uint32_t from)
{
    emit_effect(lowering,
                (struct operation){OP_MOVE, sizeof(uint64_t), .result = to, .operands = {from}});
}

uint32_t emit_select(struct lowering *lowering, uint32_t condition, uint32_t yes, uint32_t no)
{
    return emit_operation(lowering,
                          (struct operation){OP_SELECT, .operands = {condition, yes, no}});
}

uint32_t emit_not(struct lowering *lowering, uint32_t condition)
{
    uint32_t zero = address_constant(lowering, 0);
    return emit_operation(lowering, (struct operation){OP_EQUAL, 1, .operands = {condition, zero}});
}

uint32_t emit_both(struct lowering *lowering, uint32_t first, uint32_t second)
{
    return emit_operation(lowering, (struct operation){OP_AND, 1, .operands = {first, second}});
}

uint32_t emit_resize(struct lowering *lowering, uint32_t number, unsigned from, unsigned to,
                     bool is_signed)
{
    enum opcode code = is_signed && to > from ? OP_RESIZE_SIGNED : OP_RESIZE;
    return from == to
               ? number
               : emit_operation(lowering, (struct operation){code, to, from, .operands = {number}});
}

uint32_t emit_compare(struct lowering *lowering, uint32_t a, unsigned relations, uint32_t b)
{
    return emit_operation(
        lowering, (struct operation){OP_FLOAT_COMPARE, .variant = relations, .operands = {a, b}});
}

uint32_t emit_math(struct lowering *lowering, enum math_function function, uint32_t a, uint32_t b)
{
    return emit_operation(lowering,
                          (struct operation){OP_MATH, .variant = function, .operands = {a, b}});
}

uint32_t emit_require(struct lowering *lowering, uint32_t result, uint32_t condition,
                      enum undefined_operation reason, uint32_t shown, unsigned flags)
{
    return emit_operation(lowering,
                          (struct operation){OP_REQUIRE, result_size(lowering), reason, flags,
                                             .operands = {result, condition, shown},
                                             .number = lowering->size});
}

uint32_t integer_constant(struct lowering *lowering, uint64_t value)
{
    return registers_constant(lowering->registers, value & size_mask(lowering->size));
}

uint32_t float_constant(struct lowering *lowering, double value)
{
    return registers_constant(lowering->registers, float_encode(value, lowering->size));
}

uint32_t address_constant(struct lowering *lowering, uint64_t value)
{
    return registers_constant(lowering->registers, value);
}

void lower_instruction(struct lowering *lowering, const struct instruction *instruction)
{
    static bool (*const lowerers[])(struct lowering *) = {
        lower_memory, lower_arithmetic,      lower_composite,  lower_extended,
        lower_matrix, lower_synchronisation, lower_collective, lower_image,
    };
    lowering->instruction = instruction;
    size_t i = 0;
    while (i < LENGTH_OF(lowerers) && !lowerers[i](lowering))
        i++;
    if (i == LENGTH_OF(lowerers))
        lowering_fail(lowering, "it has an instruction that is not supported (SPIR-V opcode %u)",
                      instruction->op);
    if (result_is_mediump(lowering))
        relax_result(lowering);
}
