/* The core instructions that work on each component by itself. */
#include <math.h>

#include "shader/bytecode/floats.h"
#include "shader/bytecode/lower/lowering.h"

enum { SWAPS = 1 << 0, NEGATES = 1 << 1 };

static const struct {
    uint8_t code;
    uint8_t form; /* the above, or a comparison's enum relation */
} plain[] = {
    [SpvOpIAdd] = {OP_ADD, 0},
    [SpvOpISub] = {OP_SUBTRACT, 0},
    [SpvOpIMul] = {OP_MULTIPLY, 0},
    [SpvOpBitwiseAnd] = {OP_AND, 0},
    [SpvOpBitwiseOr] = {OP_OR, 0},
    [SpvOpBitwiseXor] = {OP_XOR, 0},
    [SpvOpLogicalEqual] = {OP_EQUAL, 0},
    [SpvOpLogicalNotEqual] = {OP_NOT_EQUAL, 0},
    [SpvOpIEqual] = {OP_EQUAL, 0},
    [SpvOpINotEqual] = {OP_NOT_EQUAL, 0},
    [SpvOpPtrEqual] = {OP_EQUAL, 0},
    [SpvOpPtrNotEqual] = {OP_NOT_EQUAL, 0},
    [SpvOpULessThan] = {OP_LESS, 0},
    [SpvOpUGreaterThan] = {OP_LESS, SWAPS},
    [SpvOpUGreaterThanEqual] = {OP_LESS, NEGATES},
    [SpvOpULessThanEqual] = {OP_LESS, SWAPS | NEGATES},
    [SpvOpSLessThan] = {OP_LESS_SIGNED, 0},
    [SpvOpSGreaterThan] = {OP_LESS_SIGNED, SWAPS},
    [SpvOpSGreaterThanEqual] = {OP_LESS_SIGNED, NEGATES},
    [SpvOpSLessThanEqual] = {OP_LESS_SIGNED, SWAPS | NEGATES},
    [SpvOpFAdd] = {OP_FLOAT_ADD, 0},
    [SpvOpFSub] = {OP_FLOAT_SUBTRACT, 0},
    [SpvOpFMul] = {OP_FLOAT_MULTIPLY, 0},
    [SpvOpVectorTimesScalar] = {OP_FLOAT_MULTIPLY, 0},
    [SpvOpMatrixTimesScalar] = {OP_FLOAT_MULTIPLY, 0},
    [SpvOpFDiv] = {OP_FLOAT_DIVIDE, 0},
#define COMPARISON(name, relations)                    \
    [SpvOpFOrd##name] = {OP_FLOAT_COMPARE, relations}, \
    [SpvOpFUnord##name] = {OP_FLOAT_COMPARE, (relations) | RELATION_UNORDERED}
    COMPARISON(Equal, RELATION_EQUAL),
    COMPARISON(NotEqual, RELATION_LESS | RELATION_GREATER),
    COMPARISON(LessThan, RELATION_LESS),
    COMPARISON(GreaterThan, RELATION_GREATER),
    COMPARISON(LessThanEqual, RELATION_LESS | RELATION_EQUAL),
    COMPARISON(GreaterThanEqual, RELATION_GREATER | RELATION_EQUAL),
    [SpvOpLessOrGreater] = {OP_FLOAT_COMPARE, RELATION_LESS | RELATION_GREATER},
    [SpvOpOrdered] = {OP_FLOAT_COMPARE, RELATION_LESS | RELATION_EQUAL | RELATION_GREATER},
    [SpvOpUnordered] = {OP_FLOAT_COMPARE, RELATION_UNORDERED},
};

static bool result_has(struct lowering *lowering, SpvDecoration decoration, uint32_t *value)
{
    return module_decoration(lowering->module, lowering->instruction->result, NO_MEMBER, decoration,
                             value);
}

static unsigned overflow_flags(struct lowering *lowering)
{
    return result_has(lowering, SpvDecorationNoSignedWrap, NULL) ? OP_NO_SIGNED_WRAP : 0;
}

/* The difference of two pointers is exact, though neither address is. */
static bool relates_pointers(const struct lowering *lowering)
{
    const struct instruction *instruction = lowering->instruction;
    for (size_t i = 0; i < 2; i++) {
        if (module_definition(lowering->module, instruction_operand(instruction, i))->op !=
            SpvOpConvertPtrToU)
            return false;
    }
    return instruction->op != SpvOpIAdd && lowering->size == sizeof(uint64_t);
}

static uint32_t plain_operand(struct lowering *lowering, size_t operand, uint32_t component)
{
    if (!relates_pointers(lowering))
        return operand_scalar(lowering, operand, component);
    const struct instruction *cast =
        module_definition(lowering->module, instruction_operand(lowering->instruction, operand));
    return value_scalar(lowering, value_of(lowering, instruction_operand(cast, 0)), 0);
}

/* The driver chooses where one variable lies from another. */
static uint32_t free_unless_one_variable(struct lowering *lowering, uint32_t a, uint32_t b)
{
    uint32_t is_same = emit(lowering, OP_LESS, emit(lowering, OP_XOR, a, b),
                            address_constant(lowering, UINT64_C(1) << POINTER_OFFSET_BITS));
    return emit_select(lowering, is_same, a, emit(lowering, OP_MARK_FREE, a, 0));
}

static uint32_t lower_plain(struct lowering *lowering, uint32_t component)
{
    enum opcode code = plain[lowering->instruction->op].code;
    unsigned form = plain[lowering->instruction->op].form;
    uint32_t a = plain_operand(lowering, 0, component);
    uint32_t b = plain_operand(lowering, 1, component);
    if (code != OP_EQUAL && code != OP_NOT_EQUAL && relates_pointers(lowering))
        a = free_unless_one_variable(lowering, a, b);
    if (code == OP_FLOAT_COMPARE)
        return emit_compare(lowering, a,
                            form | (lowering->options->finite_math ? RELATION_OF_FINITE : 0), b);
    bool is_precise = (code == OP_FLOAT_ADD || code == OP_FLOAT_SUBTRACT) &&
                      result_has(lowering, SpvDecorationNoContraction, NULL);
    uint32_t result = emit_operation(
        lowering, (struct operation){code, .variant = is_precise ? REGROUP_FORBIDDEN : 0,
                                     .flags = overflow_flags(lowering),
                                     .operands = {form & SWAPS ? b : a, form & SWAPS ? a : b}});
    return form & NEGATES ? emit_not(lowering, result) : result;
}

static uint32_t lower_division(struct lowering *lowering, uint32_t a, uint32_t b)
{
    SpvOp op = lowering->instruction->op;
    uint32_t zero = integer_constant(lowering, 0);
    enum opcode code = op == SpvOpUDiv   ? OP_DIVIDE
                       : op == SpvOpUMod ? OP_REMAINDER
                       : op == SpvOpSDiv ? OP_DIVIDE_SIGNED
                                         : OP_REMAINDER_SIGNED;
    uint32_t result = emit(lowering, code, a, b);
    if (op == SpvOpSMod) {
        /* Only GLSL has it, and leaves it undefined where it differs from the remainder. */
        uint32_t least = emit(lowering, OP_MIN_SIGNED, a, b);
        result = emit_require(lowering, result,
                              emit_not(lowering, emit(lowering, OP_LESS_SIGNED, least, zero)),
                              UNDEFINED_NEGATIVE_REMAINDER, least, OP_SHOWS_SIGNED);
    } else if (op == SpvOpSDiv || op == SpvOpSRem) {
        uint32_t lowest = integer_constant(lowering, size_mask(lowering->size) / 2 + 1);
        uint32_t fits = emit_select(
            lowering, emit(lowering, OP_EQUAL, b, integer_constant(lowering, UINT64_MAX)),
            emit(lowering, OP_NOT_EQUAL, a, lowest), integer_constant(lowering, 1));
        result = emit_require(lowering, result, fits, UNDEFINED_DIVISION_OVERFLOW, 0, 0);
    }
    return emit_require(lowering, result, emit(lowering, OP_NOT_EQUAL, b, zero),
                        UNDEFINED_DIVISION_BY_ZERO, 0, 0);
}

/* OpenCL C takes the distance modulo the width, and its compilers say so in the code. */
static uint32_t lower_shift(struct lowering *lowering, enum opcode code, uint32_t a,
                            uint32_t distance)
{
    unsigned width = 8 * lowering->size;
    uint32_t result = emit(lowering, code, a, distance);
    if (lowering->module->is_kernel)
        return result;
    lowering->size = operand_size(lowering, 1);
    return emit_require(lowering, result,
                        emit(lowering, OP_LESS, distance, integer_constant(lowering, width)),
                        UNDEFINED_SHIFT, distance, OP_SHOWS_SIGNED);
}

uint32_t emit_convert(struct lowering *lowering, enum opcode code, uint32_t number, unsigned from,
                      unsigned to, SpvFPRoundingMode rounding)
{
    return emit_operation(
        lowering, (struct operation){code, to, from, .operands = {number}, .number = rounding});
}

uint32_t emit_clamp(struct lowering *lowering, uint32_t x, uint32_t low, uint32_t high,
                    bool is_signed)
{
    return emit(lowering, is_signed ? OP_MIN_SIGNED : OP_MIN,
                emit(lowering, is_signed ? OP_MAX_SIGNED : OP_MAX, x, low), high);
}

static uint32_t lower_integer_conversion(struct lowering *lowering, uint32_t a, bool from_signed,
                                         bool to_signed, bool saturates)
{
    unsigned from = lowering->size;
    unsigned to = result_size(lowering);
    uint64_t highest = size_mask(to) >> to_signed;
    if (saturates && from_signed && (!to_signed || to < from))
        a = emit(lowering, OP_MAX_SIGNED, a, integer_constant(lowering, to_signed ? ~highest : 0));
    if (saturates && highest < size_mask(from) >> from_signed)
        a = emit(lowering, from_signed ? OP_MIN_SIGNED : OP_MIN, a,
                 integer_constant(lowering, highest));
    return emit_resize(lowering, a, from, to, from_signed);
}

static uint32_t lower_float_to_integer(struct lowering *lowering, uint32_t a, bool is_signed)
{
    static const uint8_t roundings[] = {[SpvFPRoundingModeRTE] = MATH_RINT,
                                        [SpvFPRoundingModeRTZ] = MATH_TRUNC,
                                        [SpvFPRoundingModeRTP] = MATH_CEIL,
                                        [SpvFPRoundingModeRTN] = MATH_FLOOR};
    uint32_t rounding = SpvFPRoundingModeRTZ;
    unsigned to = result_size(lowering);
    result_has(lowering, SpvDecorationFPRoundingMode, &rounding);
    uint32_t whole = rounding == SpvFPRoundingModeRTZ || rounding >= LENGTH_OF(roundings)
                         ? a
                         : emit_math(lowering, roundings[rounding], a, 0);
    uint32_t result = emit_convert(lowering, is_signed ? OP_FLOAT_TO_SIGNED : OP_FLOAT_TO_UNSIGNED,
                                   whole, lowering->size, to, SpvFPRoundingModeRTZ);
    if (result_has(lowering, SpvDecorationSaturatedConversion, NULL))
        return result;
    struct float_format format = float_format_of(lowering->size);
    long double limit = ldexpl(1, 8 * (int)to - is_signed);
    double below = round_to_format(is_signed ? -limit - 1 : -1, format, SpvFPRoundingModeRTN);
    uint32_t fits = emit_both(
        lowering, emit_compare(lowering, whole, RELATION_GREATER, float_constant(lowering, below)),
        emit_compare(lowering, whole, RELATION_LESS, float_constant(lowering, (double)limit)));
    return emit_require(lowering, result, fits, UNDEFINED_CONVERSION, a, OP_SHOWS_FLOAT);
}

static uint32_t lower_float_conversion(struct lowering *lowering, enum opcode code, uint32_t a)
{
    uint32_t rounding = SpvFPRoundingModeRTE;
    result_has(lowering, SpvDecorationFPRoundingMode, &rounding);
    return emit_convert(lowering, code, a, lowering->size, result_size(lowering), rounding);
}

static uint32_t lower_bit_field(struct lowering *lowering, uint32_t component)
{
    SpvOp op = lowering->instruction->op;
    size_t first = op == SpvOpBitFieldInsert ? 2 : 1;
    unsigned size = lowering->size;
    uint32_t base = operand_scalar(lowering, 0, component);
    uint32_t offset = emit_resize(lowering, operand_scalar(lowering, first, 0),
                                  operand_size(lowering, first), size, true);
    uint32_t count = emit_resize(lowering, operand_scalar(lowering, first + 1, 0),
                                 operand_size(lowering, first + 1), size, true);
    uint32_t width = integer_constant(lowering, 8 * size);
    uint32_t zero = integer_constant(lowering, 0);
    uint32_t unused = emit(lowering, OP_SUBTRACT, width, count);
    uint32_t result;
    if (op == SpvOpBitFieldInsert) {
        uint32_t mask = emit(
            lowering, OP_SHIFT_LEFT,
            emit(lowering, OP_SHIFT_RIGHT, integer_constant(lowering, UINT64_MAX), unused), offset);
        uint32_t inserted =
            emit(lowering, OP_SHIFT_LEFT, operand_scalar(lowering, 1, component), offset);
        uint32_t kept = emit(lowering, OP_XOR, mask, integer_constant(lowering, UINT64_MAX));
        result = emit(lowering, OP_OR, emit(lowering, OP_AND, base, kept),
                      emit(lowering, OP_AND, inserted, mask));
    } else {
        uint32_t raised =
            emit(lowering, OP_SHIFT_LEFT, base, emit(lowering, OP_SUBTRACT, unused, offset));
        result =
            emit(lowering, op == SpvOpBitFieldSExtract ? OP_SHIFT_RIGHT_SIGNED : OP_SHIFT_RIGHT,
                 raised, unused);
    }
    result = emit_select(lowering, emit(lowering, OP_EQUAL, count, zero),
                         op == SpvOpBitFieldInsert ? base : zero, result);
    uint32_t fits = emit_both(lowering, emit_not(lowering, emit(lowering, OP_LESS, width, count)),
                              emit_not(lowering, emit(lowering, OP_LESS, unused, offset)));
    return emit_require(lowering, result, fits, UNDEFINED_BIT_FIELD, 0, 0);
}

static uint32_t lower_classification(struct lowering *lowering, uint32_t a)
{
    unsigned flags = lowering->options->finite_math ? OP_MUST_BE_FINITE : 0;
    uint32_t magnitude =
        emit_operation(lowering, (struct operation){OP_FLOAT_ABS, .flags = flags, .operands = {a}});
    SpvOp op = lowering->instruction->op;
    unsigned relation = op == SpvOpIsNan   ? RELATION_UNORDERED
                        : op == SpvOpIsInf ? RELATION_EQUAL
                                           : RELATION_LESS;
    uint32_t result =
        emit_compare(lowering, magnitude, relation, float_constant(lowering, INFINITY));
    if (op != SpvOpIsNormal)
        return result;
    uint32_t min_normal = float_constant(lowering, float_format_of(lowering->size).min_normal);
    return emit_both(
        lowering, result,
        emit_compare(lowering, magnitude, RELATION_GREATER | RELATION_EQUAL, min_normal));
}

static uint32_t lower_unary(struct lowering *lowering, uint32_t a)
{
    SpvOp op = lowering->instruction->op;
    unsigned to = result_size(lowering);
    switch (op) {
    case SpvOpSNegate:
        return emit_operation(lowering,
                              (struct operation){OP_SUBTRACT, .flags = overflow_flags(lowering),
                                                 .operands = {integer_constant(lowering, 0), a}});
    case SpvOpFNegate:
        return emit(lowering, OP_FLOAT_NEGATE, a, 0);
    case SpvOpNot:
        return emit(lowering, OP_XOR, a, integer_constant(lowering, UINT64_MAX));
    case SpvOpLogicalNot:
        return emit_not(lowering, a);
    case SpvOpBitCount:
        return emit_resize(lowering, emit(lowering, OP_COUNT_BITS, a, 0), lowering->size, to,
                           false);
    case SpvOpBitReverse:
        return emit(lowering, OP_REVERSE_BITS, a, 0);
    case SpvOpConvertUToPtr:
        return emit_resize(lowering, a, lowering->size, to, false);
    case SpvOpConvertPtrToU:
        return emit_resize(lowering, emit(lowering, OP_MARK_FREE, a, 0), lowering->size, to, false);
    case SpvOpUConvert:
    case SpvOpSConvert:
        return lower_integer_conversion(
            lowering, a, op == SpvOpSConvert, op == SpvOpSConvert,
            result_has(lowering, SpvDecorationSaturatedConversion, NULL));
    case SpvOpSatConvertSToU:
    case SpvOpSatConvertUToS:
        return lower_integer_conversion(lowering, a, op == SpvOpSatConvertSToU,
                                        op == SpvOpSatConvertUToS, true);
    case SpvOpConvertFToU:
    case SpvOpConvertFToS:
        return lower_float_to_integer(lowering, a, op == SpvOpConvertFToS);
    case SpvOpConvertUToF:
        return lower_float_conversion(lowering, OP_FLOAT_FROM_UNSIGNED, a);
    case SpvOpConvertSToF:
        return lower_float_conversion(lowering, OP_FLOAT_FROM_SIGNED, a);
    case SpvOpFConvert:
        return lower_float_conversion(lowering, OP_FLOAT_RESIZE, a);
    case SpvOpQuantizeToF16:
        return emit_convert(lowering, OP_FLOAT_RESIZE,
                            emit_convert(lowering, OP_FLOAT_RESIZE, a, to, 2, SpvFPRoundingModeRTE),
                            2, to, SpvFPRoundingModeRTE);
    case SpvOpSignBitSet:
        return emit_math(lowering, MATH_SIGNBIT_AS_INT, a, 0);
    default:
        return lower_classification(lowering, a);
    }
}

static uint32_t lower_binary(struct lowering *lowering, uint32_t a, uint32_t b)
{
    switch (lowering->instruction->op) {
    case SpvOpShiftLeftLogical:
        return lower_shift(lowering, OP_SHIFT_LEFT, a, b);
    case SpvOpShiftRightLogical:
        return lower_shift(lowering, OP_SHIFT_RIGHT, a, b);
    case SpvOpShiftRightArithmetic:
        return lower_shift(lowering, OP_SHIFT_RIGHT_SIGNED, a, b);
    /* glslang evaluates a simple right side early, though the source may skip it. */
    case SpvOpLogicalAnd:
        return emit_select(lowering, a, b, a);
    case SpvOpLogicalOr:
        return emit_select(lowering, a, a, b);
    case SpvOpFRem:
        return emit_math(lowering, MATH_FMOD, a, b);
    case SpvOpFMod: {
        uint32_t quotient =
            emit_math(lowering, MATH_FLOOR, emit(lowering, OP_FLOAT_DIVIDE, a, b), 0);
        return emit(lowering, OP_FLOAT_SUBTRACT, a, emit(lowering, OP_FLOAT_MULTIPLY, b, quotient));
    }
    default:
        return lower_division(lowering, a, b);
    }
}

/* These give a structure: the low halves, then the high ones. */
static uint32_t lower_extended_precision(struct lowering *lowering, uint32_t scalar)
{
    uint32_t count = operand_value(lowering, 0).count;
    bool is_high = scalar >= count;
    uint32_t a = operand_scalar(lowering, 0, scalar - is_high * count);
    uint32_t b = operand_scalar(lowering, 1, scalar - is_high * count);
    switch (lowering->instruction->op) {
    case SpvOpIAddCarry: {
        uint32_t sum = emit(lowering, OP_ADD, a, b);
        return is_high ? emit(lowering, OP_LESS, sum, a) : sum;
    }
    case SpvOpISubBorrow:
        return emit(lowering, is_high ? OP_LESS : OP_SUBTRACT, a, b);
    case SpvOpUMulExtended:
        return emit(lowering, is_high ? OP_MULTIPLY_HIGH : OP_MULTIPLY, a, b);
    default:
        return emit(lowering, is_high ? OP_MULTIPLY_HIGH_SIGNED : OP_MULTIPLY, a, b);
    }
}

static uint32_t lower_unary_component(struct lowering *lowering, uint32_t component)
{
    return lower_unary(lowering, operand_scalar(lowering, 0, component));
}

static uint32_t lower_binary_component(struct lowering *lowering, uint32_t component)
{
    return lower_binary(lowering, operand_scalar(lowering, 0, component),
                        operand_scalar(lowering, 1, component));
}

typedef uint32_t (*component_lowerer)(struct lowering *lowering, uint32_t component);

static component_lowerer lowerer_of(SpvOp op)
{
    if (op < LENGTH_OF(plain) && plain[op].code)
        return lower_plain;
    switch (op) {
    case SpvOpConvertFToU ... SpvOpConvertUToPtr:
    case SpvOpIsNan ... SpvOpSignBitSet:
    case SpvOpSNegate:
    case SpvOpFNegate:
    case SpvOpNot:
    case SpvOpLogicalNot:
    case SpvOpBitCount:
    case SpvOpBitReverse:
        return lower_unary_component;
    case SpvOpLogicalAnd:
    case SpvOpLogicalOr:
    case SpvOpUDiv:
    case SpvOpSDiv:
    case SpvOpUMod ... SpvOpFMod:
    case SpvOpShiftRightLogical ... SpvOpShiftLeftLogical:
        return lower_binary_component;
    case SpvOpIAddCarry ... SpvOpSMulExtended:
        return lower_extended_precision;
    case SpvOpBitFieldInsert ... SpvOpBitFieldUExtract:
        return lower_bit_field;
    default:
        return NULL;
    }
}

bool lower_arithmetic(struct lowering *lowering)
{
    SpvOp op = lowering->instruction->op;
    component_lowerer lower = lowerer_of(op);
    if (!lower)
        return false;
    size_t first = lowering->bytecode->operations.count;
    struct value result = value_create(lowering, result_type(lowering)->scalars);
    for (uint32_t i = 0; i < result.count; i++) {
        lowering->size = operand_size(lowering, 0);
        result.registers[i] = lower(lowering, i);
    }
    result_set(lowering, result);
    require_finite_results(lowering, first);
    return true;
}

/* The result's registers may be an operand's too. */
static struct value unshared_result(struct lowering *lowering)
{
    struct value shared = lowering->values[lowering->instruction->result];
    struct value result = value_create(lowering, shared.count);
    for (uint32_t i = 0; i < shared.count; i++)
        result.registers[i] = shared.registers[i];
    result_set(lowering, result);
    return result;
}

void require_finite_results(struct lowering *lowering, size_t first)
{
    for (size_t i = first; i < lowering->bytecode->operations.count; i++) {
        struct operation *operation = &lowering->bytecode->operations.items[i];
        if (lowering->options->finite_math &&
            data_type_component(result_type(lowering))->op == SpvOpTypeFloat &&
            operation_computes_float(operation))
            operation->flags |= OP_MUST_BE_FINITE;
    }
}

bool result_is_mediump(const struct lowering *lowering)
{
    const struct instruction *instruction = lowering->instruction;
    /* glslang leaves a load for ?: without the precision of its variable. */
    uint32_t variable = instruction->op == SpvOpLoad ? instruction_operand(instruction, 0) : 0;
    return module_decoration(lowering->module, instruction->result, NO_MEMBER,
                             SpvDecorationRelaxedPrecision, NULL) ||
           (variable && module_decoration(lowering->module, variable, NO_MEMBER,
                                          SpvDecorationRelaxedPrecision, NULL));
}

/* GLSL ES 3.20 section 4.7.1: `mediump` promises only 16 bits. */
void relax_result(struct lowering *lowering)
{
    enum { MEDIUM_SIZE = 2 };
    const struct data_type *type = data_type_component(result_type(lowering));
    if (type->op != SpvOpTypeFloat && type->op != SpvOpTypeInt)
        return;
    struct value result = unshared_result(lowering);
    lowering->size = type->size;
    for (uint32_t *a = result.registers; a < result.registers + result.count; a++) {
        if (type->op == SpvOpTypeFloat) {
            *a = emit(lowering, OP_FLOAT_RELAX, *a, 0);
            continue;
        }
        bool is_signed = instruction_operand(type->definition, 1);
        struct operation wide = {OP_MARK_FREE, .operands = {*a},
                                 .number = is_signed ? FREE_MEDIUMP_SIGNED : FREE_MEDIUMP_UNSIGNED};
        uint32_t narrow =
            emit_resize(lowering, emit_resize(lowering, *a, type->size, MEDIUM_SIZE, false),
                        MEDIUM_SIZE, type->size, is_signed);
        *a = emit_select(lowering, emit(lowering, OP_EQUAL, narrow, *a), *a,
                         emit_operation(lowering, wide));
    }
}
