#include "shader/bytecode/lower/library.h"

#include <math.h>

enum {
    LESS_OR_EQUAL = RELATION_LESS | RELATION_EQUAL,
    GREATER_OR_EQUAL = RELATION_GREATER | RELATION_EQUAL
};

uint32_t recipe_operation(const struct builtin_call *call)
{
    return emit(call->lowering, call->builtin->code, call->x, call->y);
}

/* A NaN passes: whatever made it is at fault, if anything is. */
static uint32_t emit_stands(const struct builtin_call *call, uint32_t x, unsigned relations,
                            double limit)
{
    return emit_compare(call->lowering, x, relations | RELATION_UNORDERED,
                        float_constant(call->lowering, limit));
}

static uint32_t emit_in_domain(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    uint32_t magnitude = emit(lowering, OP_FLOAT_ABS, call->x, 0);
    switch (call->builtin->domain) {
    case DOMAIN_NOT_NEGATIVE:
        return emit_stands(call, call->x, GREATER_OR_EQUAL, 0);
    case DOMAIN_POSITIVE:
        return emit_stands(call, call->x, RELATION_GREATER, 0);
    case DOMAIN_UNIT:
        return emit_stands(call, magnitude, LESS_OR_EQUAL, 1);
    case DOMAIN_OPEN_UNIT:
        return emit_stands(call, magnitude, RELATION_LESS, 1);
    case DOMAIN_FROM_ONE:
        return emit_stands(call, call->x, GREATER_OR_EQUAL, 1);
    case DOMAIN_POWER:
        return emit_select(lowering, emit_stands(call, call->y, RELATION_GREATER, 0),
                           emit_stands(call, call->x, GREATER_OR_EQUAL, 0),
                           emit_stands(call, call->x, RELATION_GREATER, 0));
    default:
        magnitude =
            emit(lowering, OP_FLOAT_MAX, magnitude, emit(lowering, OP_FLOAT_ABS, call->y, 0));
        return emit_stands(call, magnitude, RELATION_GREATER, 0);
    }
}

uint32_t recipe_math(const struct builtin_call *call)
{
    const struct builtin *builtin = call->builtin;
    uint32_t result =
        emit_operation(call->lowering, (struct operation){OP_MATH, .variant = builtin->code,
                                                          .operands = {call->x, call->y, call->z},
                                                          .number = builtin->precision});
    if (builtin->domain == DOMAIN_ALL)
        return result;
    enum undefined_operation reason =
        builtin->domain == DOMAIN_NOT_NEGATIVE ? UNDEFINED_NEGATIVE_ARGUMENT
        : builtin->domain == DOMAIN_POSITIVE || builtin->domain == DOMAIN_POWER
            ? UNDEFINED_NOT_POSITIVE
            : UNDEFINED_DOMAIN;
    return emit_require(call->lowering, result, emit_in_domain(call), reason, call->x,
                        OP_SHOWS_FLOAT);
}

uint32_t recipe_abs(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    if (!call->builtin->is_signed)
        return call->x;
    return emit(lowering, OP_MAX_SIGNED, call->x,
                emit(lowering, OP_SUBTRACT, integer_constant(lowering, 0), call->x));
}

uint32_t recipe_clamp(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    bool is_signed = call->builtin->is_signed;
    uint32_t is_empty = emit(lowering, is_signed ? OP_LESS_SIGNED : OP_LESS, call->z, call->y);
    return emit_require(lowering, emit_clamp(lowering, call->x, call->y, call->z, is_signed),
                        emit_not(lowering, is_empty), UNDEFINED_EMPTY_RANGE, 0, 0);
}

uint32_t emit_finite_extreme(struct lowering *lowering, enum opcode code, uint32_t x, uint32_t y)
{
    return emit_operation(lowering, (struct operation){code, .variant = true, .operands = {x, y}});
}

/* The same value, but free unless it is finite. */
static uint32_t emit_if_finite(struct lowering *lowering, uint32_t x)
{
    return emit_finite_extreme(lowering, OP_FLOAT_MAX, x, x);
}

static uint32_t emit_float_clamp(struct lowering *lowering, uint32_t x, uint32_t low, uint32_t high)
{
    return emit(lowering, OP_FLOAT_MIN, emit(lowering, OP_FLOAT_MAX, x, low), high);
}

uint32_t recipe_float_clamp(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    return emit_require(
        lowering, emit_float_clamp(lowering, call->x, call->y, call->z),
        emit_compare(lowering, call->y, LESS_OR_EQUAL | RELATION_UNORDERED, call->z),
        UNDEFINED_EMPTY_RANGE, 0, 0);
}

/* The bounds of two roundings cover a driver that fuses them. */
uint32_t recipe_multiply_add(const struct builtin_call *call)
{
    struct operation product = {OP_FLOAT_MULTIPLY, .variant = true, .operands = {call->x, call->y}};
    return emit(call->lowering, OP_FLOAT_ADD, emit_operation(call->lowering, product), call->z);
}

/* The division stands for the rounding of the constant. */
static uint32_t emit_scaled(const struct builtin_call *call, double numerator, double denominator)
{
    struct lowering *lowering = call->lowering;
    uint32_t factor = emit(lowering, OP_FLOAT_DIVIDE, float_constant(lowering, numerator),
                           float_constant(lowering, denominator));
    return emit(lowering, OP_FLOAT_MULTIPLY, call->x, factor);
}

uint32_t recipe_degrees(const struct builtin_call *call)
{
    return emit_scaled(call, 180, M_PI);
}

uint32_t recipe_radians(const struct builtin_call *call)
{
    return emit_scaled(call, M_PI, 180);
}

/* Drivers compute x + (y - x) * a, or x * (1 - a) + y * a. Each is exact where the other may not
 * be, so the second adds its bound, as a difference from itself. */
uint32_t recipe_mix(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    uint32_t step = emit(lowering, OP_FLOAT_MULTIPLY,
                         emit(lowering, OP_FLOAT_SUBTRACT, call->y, call->x), call->z);
    uint32_t rest = emit(lowering, OP_FLOAT_SUBTRACT, float_constant(lowering, 1), call->z);
    uint32_t other = emit(lowering, OP_FLOAT_ADD, emit(lowering, OP_FLOAT_MULTIPLY, call->x, rest),
                          emit(lowering, OP_FLOAT_MULTIPLY, call->y, call->z));
    return emit_if_finite(lowering, emit(lowering, OP_FLOAT_SUBTRACT,
                                         emit(lowering, OP_FLOAT_ADD, call->x, step),
                                         emit(lowering, OP_FLOAT_SUBTRACT, other, other)));
}

uint32_t recipe_step(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    return emit_select(lowering, emit_compare(lowering, call->y, RELATION_LESS, call->x),
                       float_constant(lowering, 0), float_constant(lowering, 1));
}

uint32_t recipe_smoothstep(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    uint32_t part =
        emit(lowering, OP_FLOAT_DIVIDE, emit(lowering, OP_FLOAT_SUBTRACT, call->z, call->x),
             emit(lowering, OP_FLOAT_SUBTRACT, call->y, call->x));
    uint32_t t = emit_float_clamp(lowering, emit_if_finite(lowering, part),
                                  float_constant(lowering, 0), float_constant(lowering, 1));
    uint32_t slope = emit(lowering, OP_FLOAT_SUBTRACT, float_constant(lowering, 3),
                          emit(lowering, OP_FLOAT_ADD, t, t));
    uint32_t result =
        emit(lowering, OP_FLOAT_MULTIPLY, emit(lowering, OP_FLOAT_MULTIPLY, t, t), slope);
    return emit_require(
        lowering, result,
        emit_compare(lowering, call->x, RELATION_LESS | RELATION_UNORDERED, call->y),
        UNDEFINED_EMPTY_RANGE, 0, 0);
}

void lower_two_results(struct lowering *lowering, enum math_function first,
                       enum math_function second)
{
    size_t last = lowering->instruction->count - 1;
    uint32_t count = operand_value(lowering, FIRST_ARGUMENT).count;
    struct value both = value_create(lowering, 2 * (uint64_t)count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t x = operand_scalar(lowering, FIRST_ARGUMENT, i);
        uint32_t y =
            last > FIRST_ARGUMENT + 1 ? operand_scalar(lowering, FIRST_ARGUMENT + 1, i) : 0;
        both.registers[i] = emit_math(lowering, first, x, y);
        both.registers[count + i] = emit_math(lowering, second, x, y);
    }
    if (last > FIRST_ARGUMENT) {
        emit_store(lowering,
                   (struct memory_access){operand_scalar(lowering, last, 0),
                                          .type = operand_pointee(lowering, last)},
                   (struct value){both.registers + count, .count = count});
        both.count = count;
    }
    result_set(lowering, both);
}

static void lower_components(struct lowering *lowering, const struct builtin *builtin)
{
    size_t count = lowering->instruction->count - FIRST_ARGUMENT;
    size_t first = lowering->bytecode->operations.count;
    struct value result = value_create(lowering, result_type(lowering)->scalars);
    for (uint32_t i = 0; i < result.count; i++) {
        struct builtin_call call = {
            lowering,
            builtin,
            operand_scalar(lowering, FIRST_ARGUMENT, i),
            count > 1 ? operand_scalar(lowering, FIRST_ARGUMENT + 1, i) : 0,
            count > 2 ? operand_scalar(lowering, FIRST_ARGUMENT + 2, i) : 0,
        };
        lowering->size = operand_size(lowering, FIRST_ARGUMENT);
        result.registers[i] = builtin->recipe(&call);
    }
    result_set(lowering, result);
    if (builtin->recipe == recipe_math || builtin->recipe == recipe_multiply_add)
        require_finite_results(lowering, first);
}

/* SPV_AMD_shader_trinary_minmax has three functions, each for floats, unsigned and signed. */
static uint32_t recipe_of_three(const struct builtin_call *call)
{
    static const uint8_t codes[][2] = {
        {OP_FLOAT_MIN, OP_FLOAT_MAX}, {OP_MIN, OP_MAX}, {OP_MIN_SIGNED, OP_MAX_SIGNED}};
    enum { LEAST, GREATEST, MIDDLE };
    struct lowering *lowering = call->lowering;
    uint32_t number = instruction_operand(lowering->instruction, 1) - 1;
    const uint8_t *code = codes[number % 3];
    uint32_t function = number / 3;
    if (function < MIDDLE)
        return emit(lowering, code[function], emit(lowering, code[function], call->x, call->y),
                    call->z);
    return emit(
        lowering, code[GREATEST], emit(lowering, code[LEAST], call->x, call->y),
        emit(lowering, code[LEAST], emit(lowering, code[GREATEST], call->x, call->y), call->z));
}

bool lower_extended(struct lowering *lowering)
{
    static const struct builtin of_three = RECIPE(of_three);
    const struct instruction *instruction = lowering->instruction;
    if (instruction->op != SpvOpExtInst)
        return false;
    const char *set = module_instruction_set(lowering->module, instruction);
    uint32_t number = instruction_operand(instruction, 1);
    if (instruction_set_is_debug(set))
        return true;
    const struct builtin *builtin = strcmp(set, "GLSL.std.450") == 0 ? glsl_builtin(number)
                                    : strcmp(set, "OpenCL.std") == 0 ? opencl_builtin(number)
                                    : strcmp(set, "SPV_AMD_shader_trinary_minmax") == 0 ? &of_three
                                                                                        : NULL;
    if (!builtin)
        lowering_fail(lowering, "it calls function %u of %s, which is not supported", number, set);
    lowering->size = operand_size(lowering, FIRST_ARGUMENT);
    if (builtin->whole)
        builtin->whole(lowering);
    else
        lower_components(lowering, builtin);
    return true;
}
