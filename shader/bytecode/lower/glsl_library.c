/* GLSL.std.450, with the domains of GLSL 4.60 chapter 8. */
#include <spirv/unified1/GLSL.std.450.h>

#include "shader/bytecode/lower/library.h"

enum { WORD_SIZE = sizeof(uint32_t), HALF_SIZE = 2 };

static uint32_t recipe_sign(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    return emit_clamp(lowering, call->x, integer_constant(lowering, UINT64_MAX),
                      integer_constant(lowering, 1), true);
}

/* A half may be rounded in either direction. */
static uint32_t recipe_round(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    uint32_t even = emit_math(lowering, MATH_RINT, call->x, 0);
    uint32_t apart =
        emit(lowering, OP_FLOAT_ABS, emit(lowering, OP_FLOAT_SUBTRACT, call->x, even), 0);
    return emit_select(lowering,
                       emit_compare(lowering, apart, RELATION_EQUAL, float_constant(lowering, 0.5)),
                       emit(lowering, OP_MARK_FREE, even, 0), even);
}

static uint32_t recipe_lowest_bit(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    uint32_t position =
        emit(lowering, OP_LEADING_ZEROS, emit(lowering, OP_REVERSE_BITS, call->x, 0), 0);
    uint32_t is_zero = emit(lowering, OP_EQUAL, call->x, integer_constant(lowering, 0));
    return emit_resize(
        lowering, emit_select(lowering, is_zero, integer_constant(lowering, UINT64_MAX), position),
        lowering->size, result_size(lowering), true);
}

static uint32_t recipe_highest_bit(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    uint32_t top = integer_constant(lowering, 8 * lowering->size - 1);
    uint32_t x =
        call->builtin->is_signed
            ? emit(lowering, OP_XOR, call->x, emit(lowering, OP_SHIFT_RIGHT_SIGNED, call->x, top))
            : call->x;
    return emit_resize(lowering,
                       emit(lowering, OP_SUBTRACT, top, emit(lowering, OP_LEADING_ZEROS, x, 0)),
                       lowering->size, result_size(lowering), true);
}

static void lower_modf(struct lowering *lowering)
{
    lower_two_results(lowering, MATH_MODF, MATH_TRUNC);
}

static void lower_frexp(struct lowering *lowering)
{
    lower_two_results(lowering, MATH_FREXP, MATH_FREXP_AS_INT);
}

static bool packs(struct lowering *lowering, enum GLSLstd450 first, enum GLSLstd450 second)
{
    uint32_t number = instruction_operand(lowering->instruction, 1);
    return number == first || number == second;
}

static void lower_pack(struct lowering *lowering)
{
    struct value vector = operand_value(lowering, FIRST_ARGUMENT);
    struct value parts = value_create(lowering, vector.count);
    bool is_signed = packs(lowering, GLSLstd450PackSnorm4x8, GLSLstd450PackSnorm2x16);
    bool is_half = instruction_operand(lowering->instruction, 1) == GLSLstd450PackHalf2x16;
    unsigned size = vector.count == 2 ? HALF_SIZE : 1;
    for (uint32_t i = 0; i < vector.count; i++) {
        uint32_t x = vector.registers[i];
        if (is_half) {
            parts.registers[i] = emit_convert(lowering, OP_FLOAT_RESIZE, x, WORD_SIZE, HALF_SIZE,
                                              SpvFPRoundingModeRTE);
            continue;
        }
        x = emit(lowering, OP_FLOAT_MIN,
                 emit(lowering, OP_FLOAT_MAX, x, float_constant(lowering, -(double)is_signed)),
                 float_constant(lowering, 1));
        x = emit(lowering, OP_FLOAT_MULTIPLY, x,
                 float_constant(lowering, (double)(size_mask(size) >> is_signed)));
        x = recipe_round(&(struct builtin_call){lowering, .x = x});
        parts.registers[i] =
            emit_convert(lowering, is_signed ? OP_FLOAT_TO_SIGNED : OP_FLOAT_TO_UNSIGNED, x,
                         WORD_SIZE, size, SpvFPRoundingModeRTZ);
    }
    result_set(lowering, emit_bitcast(lowering, parts, size, WORD_SIZE));
}

static void lower_unpack(struct lowering *lowering)
{
    bool is_signed = packs(lowering, GLSLstd450UnpackSnorm4x8, GLSLstd450UnpackSnorm2x16);
    bool is_half = instruction_operand(lowering->instruction, 1) == GLSLstd450UnpackHalf2x16;
    unsigned size = result_type(lowering)->scalars == 2 ? HALF_SIZE : 1;
    struct value parts =
        emit_bitcast(lowering, operand_value(lowering, FIRST_ARGUMENT), WORD_SIZE, size);
    enum opcode code = is_half     ? OP_FLOAT_RESIZE
                       : is_signed ? OP_FLOAT_FROM_SIGNED
                                   : OP_FLOAT_FROM_UNSIGNED;
    for (uint32_t *x = parts.registers; x < parts.registers + parts.count; x++) {
        *x = emit_convert(lowering, code, *x, size, WORD_SIZE, SpvFPRoundingModeRTE);
        if (!is_half)
            *x = emit(lowering, OP_FLOAT_MAX, float_constant(lowering, -1),
                      emit(lowering, OP_FLOAT_DIVIDE, *x,
                           float_constant(lowering, (double)(size_mask(size) >> is_signed))));
    }
    result_set(lowering, parts);
}

static void lower_double_bits(struct lowering *lowering)
{
    result_set(lowering, emit_bitcast(lowering, operand_value(lowering, FIRST_ARGUMENT),
                                      lowering->size, result_size(lowering)));
}

static const struct builtin builtins[] = {
    [GLSLstd450Round] = RECIPE(round),
    [GLSLstd450RoundEven] = MATH(RINT),
    [GLSLstd450Trunc] = MATH(TRUNC),
    [GLSLstd450FAbs] = OPERATION(OP_FLOAT_ABS),
    [GLSLstd450SAbs] = RECIPE(abs, .is_signed = true),
    [GLSLstd450FSign] = MATH(SIGN),
    [GLSLstd450SSign] = RECIPE(sign),
    [GLSLstd450Floor] = MATH(FLOOR),
    [GLSLstd450Ceil] = MATH(CEIL),
    [GLSLstd450Fract] = MATH(FRACT),
    [GLSLstd450Radians] = RECIPE(radians),
    [GLSLstd450Degrees] = RECIPE(degrees),
    [GLSLstd450Sin] = MATH(SIN),
    [GLSLstd450Cos] = MATH(COS),
    [GLSLstd450Tan] = MATH(TAN),
    [GLSLstd450Asin] = MATH(ASIN, .domain = DOMAIN_UNIT),
    [GLSLstd450Acos] = MATH(ACOS, .domain = DOMAIN_UNIT),
    [GLSLstd450Atan] = MATH(ATAN),
    [GLSLstd450Sinh] = MATH(SINH),
    [GLSLstd450Cosh] = MATH(COSH),
    [GLSLstd450Tanh] = MATH(TANH),
    [GLSLstd450Asinh] = MATH(ASINH),
    [GLSLstd450Acosh] = MATH(ACOSH, .domain = DOMAIN_FROM_ONE),
    [GLSLstd450Atanh] = MATH(ATANH, .domain = DOMAIN_OPEN_UNIT),
    [GLSLstd450Atan2] = MATH(ATAN2, .domain = DOMAIN_NOT_ORIGIN),
    [GLSLstd450Pow] = MATH(POW, .domain = DOMAIN_POWER),
    [GLSLstd450Exp] = MATH(EXP),
    [GLSLstd450Log] = MATH(LOG, .domain = DOMAIN_POSITIVE),
    [GLSLstd450Exp2] = MATH(EXP2),
    [GLSLstd450Log2] = MATH(LOG2, .domain = DOMAIN_POSITIVE),
    [GLSLstd450Sqrt] = MATH(SQRT, .domain = DOMAIN_NOT_NEGATIVE),
    [GLSLstd450InverseSqrt] = MATH(RSQRT, .domain = DOMAIN_POSITIVE),
    [GLSLstd450Determinant] = WHOLE(determinant),
    [GLSLstd450MatrixInverse] = WHOLE(inverse),
    [GLSLstd450Modf] = WHOLE(modf),
    [GLSLstd450ModfStruct] = WHOLE(modf),
    [GLSLstd450FMin] = OPERATION(OP_FLOAT_MIN),
    [GLSLstd450NMin] = OPERATION(OP_FLOAT_MIN),
    [GLSLstd450UMin] = OPERATION(OP_MIN),
    [GLSLstd450SMin] = OPERATION(OP_MIN_SIGNED),
    [GLSLstd450FMax] = OPERATION(OP_FLOAT_MAX),
    [GLSLstd450NMax] = OPERATION(OP_FLOAT_MAX),
    [GLSLstd450UMax] = OPERATION(OP_MAX),
    [GLSLstd450SMax] = OPERATION(OP_MAX_SIGNED),
    [GLSLstd450FClamp] = RECIPE(float_clamp),
    [GLSLstd450NClamp] = RECIPE(float_clamp),
    [GLSLstd450UClamp] = RECIPE(clamp),
    [GLSLstd450SClamp] = RECIPE(clamp, .is_signed = true),
    [GLSLstd450FMix] = RECIPE(mix),
    [GLSLstd450Step] = RECIPE(step),
    [GLSLstd450SmoothStep] = RECIPE(smoothstep),
    [GLSLstd450Fma] = RECIPE(multiply_add),
    [GLSLstd450Frexp] = WHOLE(frexp),
    [GLSLstd450FrexpStruct] = WHOLE(frexp),
    [GLSLstd450Ldexp] = MATH(LDEXP_INT),
    [GLSLstd450PackSnorm4x8... GLSLstd450PackHalf2x16] = WHOLE(pack),
    [GLSLstd450PackDouble2x32] = WHOLE(double_bits),
    [GLSLstd450UnpackSnorm2x16... GLSLstd450UnpackUnorm4x8] = WHOLE(unpack),
    [GLSLstd450UnpackDouble2x32] = WHOLE(double_bits),
    [GLSLstd450Length] = WHOLE(length),
    [GLSLstd450Distance] = WHOLE(distance),
    [GLSLstd450Cross] = WHOLE(cross),
    [GLSLstd450Normalize] = WHOLE(normalize),
    [GLSLstd450FaceForward] = WHOLE(face_forward),
    [GLSLstd450Reflect] = WHOLE(reflect),
    [GLSLstd450Refract] = WHOLE(refract),
    [GLSLstd450FindILsb] = RECIPE(lowest_bit),
    [GLSLstd450FindSMsb] = RECIPE(highest_bit, .is_signed = true),
    [GLSLstd450FindUMsb] = RECIPE(highest_bit),
};

const struct builtin *glsl_builtin(uint32_t number)
{
    const struct builtin *builtin = number < LENGTH_OF(builtins) ? &builtins[number] : NULL;
    return builtin && (builtin->recipe || builtin->whole) ? builtin : NULL;
}
