/* OpenCL.std, by OpenCL C 3.0 section 6.15. */
#include <math.h>
#include <spirv/unified1/OpenCL.std.h>

#include "shader/bytecode/lower/library.h"

static enum opcode by_sign(const struct builtin_call *call, enum opcode for_unsigned)
{
    return for_unsigned + call->builtin->is_signed;
}

static uint32_t recipe_abs_diff(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    return emit(lowering, OP_SUBTRACT, emit(lowering, by_sign(call, OP_MAX), call->x, call->y),
                emit(lowering, by_sign(call, OP_MIN), call->x, call->y));
}

static uint32_t emit_sign_bits(struct lowering *lowering, uint32_t x)
{
    return emit(lowering, OP_SHIFT_RIGHT_SIGNED, x,
                integer_constant(lowering, 8 * lowering->size - 1));
}

/* A number of twice the width. */
struct wide {
    uint32_t low;
    uint32_t high;
};

static struct wide widen(const struct builtin_call *call, uint32_t x)
{
    return (struct wide){x, call->builtin->is_signed ? emit_sign_bits(call->lowering, x)
                                                     : integer_constant(call->lowering, 0)};
}

static struct wide add_wide(struct lowering *lowering, enum opcode code, struct wide a,
                            struct wide b)
{
    uint32_t low = emit(lowering, code, a.low, b.low);
    uint32_t carry = code == OP_ADD ? emit(lowering, OP_LESS, low, a.low)
                                    : emit(lowering, OP_LESS, a.low, b.low);
    return (struct wide){low, emit(lowering, code, emit(lowering, code, a.high, b.high), carry)};
}

static uint32_t saturate(const struct builtin_call *call, struct wide number, bool may_be_negative)
{
    struct lowering *lowering = call->lowering;
    uint32_t highest =
        integer_constant(lowering, size_mask(lowering->size) >> call->builtin->is_signed);
    uint32_t limit = may_be_negative
                         ? emit(lowering, OP_XOR, highest, emit_sign_bits(lowering, number.high))
                         : highest;
    return emit_select(lowering,
                       emit(lowering, OP_EQUAL, number.high, widen(call, number.low).high),
                       number.low, limit);
}

static uint32_t recipe_saturating(const struct builtin_call *call)
{
    return saturate(
        call,
        add_wide(call->lowering, call->builtin->code, widen(call, call->x), widen(call, call->y)),
        true);
}

static uint32_t recipe_mad_sat(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    struct wide product = {emit(lowering, OP_MULTIPLY, call->x, call->y),
                           emit(lowering, by_sign(call, OP_MULTIPLY_HIGH), call->x, call->y)};
    return saturate(call, add_wide(lowering, OP_ADD, product, widen(call, call->z)),
                    call->builtin->is_signed);
}

static uint32_t recipe_mad_hi(const struct builtin_call *call)
{
    return emit(call->lowering, OP_ADD,
                emit(call->lowering, by_sign(call, OP_MULTIPLY_HIGH), call->x, call->y), call->z);
}

/* The code is OP_AND to round down, and OP_OR to round up. */
static uint32_t recipe_average(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    uint32_t half = emit(lowering, by_sign(call, OP_SHIFT_RIGHT),
                         emit(lowering, OP_XOR, call->x, call->y), integer_constant(lowering, 1));
    return emit(lowering, call->builtin->code == OP_AND ? OP_ADD : OP_SUBTRACT,
                emit(lowering, call->builtin->code, call->x, call->y), half);
}

static uint32_t recipe_trailing_zeros(const struct builtin_call *call)
{
    return emit(call->lowering, OP_LEADING_ZEROS, emit(call->lowering, OP_REVERSE_BITS, call->x, 0),
                0);
}

/* A shift takes its distance modulo the width. */
static uint32_t recipe_rotate(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    uint32_t back = emit(lowering, OP_SUBTRACT, integer_constant(lowering, 0), call->y);
    return emit(lowering, OP_OR, emit(lowering, OP_SHIFT_LEFT, call->x, call->y),
                emit(lowering, OP_SHIFT_RIGHT, call->x, back));
}

static uint32_t recipe_upsample(const struct builtin_call *call)
{
    uint32_t halves[] = {call->y, call->x};
    struct value whole = emit_bitcast(call->lowering, (struct value){halves, .count = 2},
                                      call->lowering->size, result_size(call->lowering));
    return value_scalar(call->lowering, whole, 0);
}

static uint32_t recipe_mad24(const struct builtin_call *call)
{
    enum { BITS = 24 };
    struct lowering *lowering = call->lowering;
    uint32_t result = emit(lowering, OP_MULTIPLY, call->x, call->y);
    uint32_t bias = integer_constant(lowering, call->builtin->is_signed << (BITS - 1));
    for (int i = 0; i < 2; i++) {
        uint32_t factor = i ? call->y : call->x;
        uint32_t fits = emit(lowering, OP_LESS, emit(lowering, OP_ADD, factor, bias),
                             integer_constant(lowering, 1 << BITS));
        result = emit_require(lowering, result, fits, UNDEFINED_MUL24, factor,
                              call->builtin->is_signed ? OP_SHOWS_SIGNED : 0);
    }
    return call->z ? emit(lowering, OP_ADD, result, call->z) : result;
}

static uint32_t recipe_bitselect(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    uint32_t others = emit(lowering, OP_XOR, call->z, integer_constant(lowering, UINT64_MAX));
    return emit(lowering, OP_OR, emit(lowering, OP_AND, call->x, others),
                emit(lowering, OP_AND, call->y, call->z));
}

static uint32_t recipe_select(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    enum opcode test = result_type(lowering)->scalars > 1 ? OP_LESS_SIGNED : OP_NOT_EQUAL;
    return emit_select(lowering, emit(lowering, test, call->z, integer_constant(lowering, 0)),
                       call->y, call->x);
}

static uint32_t recipe_over_pi(const struct builtin_call *call)
{
    return emit(call->lowering, OP_FLOAT_DIVIDE, recipe_math(call),
                float_constant(call->lowering, M_PI));
}

static uint32_t recipe_reciprocal(const struct builtin_call *call)
{
    return recipe_math(&(struct builtin_call){call->lowering, call->builtin,
                                              float_constant(call->lowering, 1), call->x, 0});
}

/* The code is OP_FLOAT_MAX or OP_FLOAT_MIN. */
static uint32_t recipe_by_magnitude(const struct builtin_call *call)
{
    struct lowering *lowering = call->lowering;
    unsigned wins = call->builtin->code == OP_FLOAT_MAX ? RELATION_GREATER : RELATION_LESS;
    uint32_t x = emit(lowering, OP_FLOAT_ABS, call->x, 0);
    uint32_t y = emit(lowering, OP_FLOAT_ABS, call->y, 0);
    return emit_select(
        lowering, emit_compare(lowering, x, wins, y), call->x,
        emit_select(lowering, emit_compare(lowering, y, wins, x), call->y, recipe_operation(call)));
}

/* Unlike fmin() and fmax(), min() and max() promise nothing for a NaN or an infinity. */
static uint32_t recipe_loose(const struct builtin_call *call)
{
    return emit_finite_extreme(call->lowering, call->builtin->code, call->x, call->y);
}

/* The payload is the driver's choice, as it is for the NaN of an operation. */
static uint32_t recipe_nan(const struct builtin_call *call)
{
    call->lowering->size = result_size(call->lowering);
    return emit_math(call->lowering, MATH_SQRT, float_constant(call->lowering, -1), 0);
}

static void lower_with_second_result(struct lowering *lowering)
{
    switch (instruction_operand(lowering->instruction, 1)) {
    case OpenCLstd_Fract:
        lower_two_results(lowering, MATH_FRACT, MATH_FLOOR);
        break;
    case OpenCLstd_Frexp:
        lower_two_results(lowering, MATH_FREXP, MATH_FREXP_AS_INT);
        break;
    case OpenCLstd_Lgamma_r:
        lower_two_results(lowering, MATH_LGAMMA, MATH_LGAMMA_SIGN_AS_INT);
        break;
    case OpenCLstd_Modf:
        lower_two_results(lowering, MATH_MODF, MATH_TRUNC);
        break;
    case OpenCLstd_Remquo:
        lower_two_results(lowering, MATH_REMAINDER, MATH_REMQUO_AS_INT);
        break;
    default:
        lower_two_results(lowering, MATH_SIN, MATH_COS);
    }
}

/* `offset` is the position of that argument, which the pointer follows. */
static struct operation vector_access(struct lowering *lowering, enum opcode code, size_t offset,
                                      uint32_t count)
{
    uint32_t number = instruction_operand(lowering->instruction, 1);
    bool is_aligned = number == OpenCLstd_Vloada_halfn || number == OpenCLstd_Vstorea_halfn ||
                      number == OpenCLstd_Vstorea_halfn_r;
    const struct data_type *element = operand_pointee(lowering, offset + 1);
    if (element->depth || !element->size || count > 16)
        lowering_fail_invalid(lowering);
    uint64_t stride = element->size * (is_aligned && count == 3 ? 4 : count);
    uint32_t address = emit_index(lowering, operand_scalar(lowering, offset + 1, 0),
                                  operand_scalar(lowering, offset, 0), stride);
    return (struct operation){code, element->size,
                              is_aligned && !(stride & (stride - 1)) && stride ? stride
                                                                               : element->size,
                              .operands = {address}};
}

static void lower_vload(struct lowering *lowering)
{
    struct value result = value_create(lowering, result_type(lowering)->scalars);
    struct operation load = vector_access(lowering, OP_LOAD, FIRST_ARGUMENT, result.count);
    for (uint32_t i = 0; i < result.count; i++, load.number += load.size) {
        result.registers[i] = emit_operation(lowering, load);
        show_scalar_access(lowering, load, operand_pointee(lowering, FIRST_ARGUMENT + 1),
                           result.registers[i]);
        if (load.size != result_size(lowering))
            result.registers[i] =
                emit_convert(lowering, OP_FLOAT_RESIZE, result.registers[i], load.size,
                             result_size(lowering), SpvFPRoundingModeRTE);
    }
    result_set(lowering, result);
}

static void lower_vstore(struct lowering *lowering)
{
    struct value data = operand_value(lowering, FIRST_ARGUMENT);
    unsigned size = lowering->size;
    SpvFPRoundingMode rounding = instruction_operand(lowering->instruction, FIRST_ARGUMENT + 3);
    struct operation store = vector_access(lowering, OP_STORE, FIRST_ARGUMENT + 1, data.count);
    for (uint32_t i = 0; i < data.count; i++, store.number += store.size) {
        store.operands[1] = store.size == size
                                ? data.registers[i]
                                : emit_convert(lowering, OP_FLOAT_RESIZE, data.registers[i], size,
                                               store.size, rounding);
        emit_effect(lowering, store);
        show_scalar_access(lowering, store, operand_pointee(lowering, FIRST_ARGUMENT + 2),
                           store.operands[1]);
    }
}

static void lower_shuffle(struct lowering *lowering)
{
    size_t mask = lowering->instruction->count - 1;
    uint32_t length = operand_value(lowering, FIRST_ARGUMENT).count;
    struct value choices =
        value_create(lowering, (uint64_t)length * (mask > FIRST_ARGUMENT + 1 ? 2 : 1));
    struct value result = value_create(lowering, result_type(lowering)->scalars);
    for (uint32_t i = 0; i < choices.count; i++)
        choices.registers[i] = operand_scalar(lowering, FIRST_ARGUMENT + i / length, i % length);
    for (uint32_t i = 0; i < result.count; i++) {
        uint32_t index = emit(lowering, OP_AND, operand_scalar(lowering, mask, i),
                              integer_constant(lowering, choices.count - 1));
        result.registers[i] = emit_pick(lowering, choices, index, integer_constant(lowering, 0));
    }
    result_set(lowering, result);
}

/* Neither printf() nor prefetch() changes any memory of the launch's. */
static void lower_without_effect(struct lowering *lowering)
{
    if (result_type(lowering)->scalars)
        result_set_scalar(lowering, address_constant(lowering, 0));
}

#define APPROXIMATE(name, function)                                        \
    [OpenCLstd_Half_##name] = MATH(function, .precision = PRECISION_HALF), \
    [OpenCLstd_Native_##name] = MATH(function, .precision = PRECISION_NATIVE)
#define BOTH_SIGNS(name, recipe_name, ...)                  \
    [OpenCLstd_U##name] = RECIPE(recipe_name, __VA_ARGS__), \
    [OpenCLstd_S##name] = RECIPE(recipe_name, .is_signed = true, __VA_ARGS__)

static const struct builtin builtins[] = {
    [OpenCLstd_Acos] = MATH(ACOS),
    [OpenCLstd_Acosh] = MATH(ACOSH),
    [OpenCLstd_Acospi] = RECIPE(over_pi, .code = MATH_ACOS),
    [OpenCLstd_Asin] = MATH(ASIN),
    [OpenCLstd_Asinh] = MATH(ASINH),
    [OpenCLstd_Asinpi] = RECIPE(over_pi, .code = MATH_ASIN),
    [OpenCLstd_Atan] = MATH(ATAN),
    [OpenCLstd_Atan2] = MATH(ATAN2),
    [OpenCLstd_Atanh] = MATH(ATANH),
    [OpenCLstd_Atanpi] = RECIPE(over_pi, .code = MATH_ATAN),
    [OpenCLstd_Atan2pi] = RECIPE(over_pi, .code = MATH_ATAN2),
    [OpenCLstd_Cbrt] = MATH(CBRT),
    [OpenCLstd_Ceil] = MATH(CEIL),
    [OpenCLstd_Copysign] = MATH(COPYSIGN),
    [OpenCLstd_Cos] = MATH(COS),
    [OpenCLstd_Cosh] = MATH(COSH),
    [OpenCLstd_Cospi] = MATH(COSPI),
    [OpenCLstd_Erfc] = MATH(ERFC),
    [OpenCLstd_Erf] = MATH(ERF),
    [OpenCLstd_Exp] = MATH(EXP),
    [OpenCLstd_Exp2] = MATH(EXP2),
    [OpenCLstd_Exp10] = MATH(EXP10),
    [OpenCLstd_Expm1] = MATH(EXPM1),
    [OpenCLstd_Fabs] = OPERATION(OP_FLOAT_ABS),
    [OpenCLstd_Fdim] = MATH(FDIM),
    [OpenCLstd_Floor] = MATH(FLOOR),
    [OpenCLstd_Fma] = MATH(FMA),
    [OpenCLstd_Fmax] = OPERATION(OP_FLOAT_MAX),
    [OpenCLstd_Fmin] = OPERATION(OP_FLOAT_MIN),
    [OpenCLstd_Fmod] = MATH(FMOD),
    [OpenCLstd_Fract] = WHOLE(with_second_result),
    [OpenCLstd_Frexp] = WHOLE(with_second_result),
    [OpenCLstd_Hypot] = MATH(HYPOT),
    [OpenCLstd_Ilogb] = MATH(ILOGB_AS_INT),
    [OpenCLstd_Ldexp] = MATH(LDEXP_INT),
    [OpenCLstd_Lgamma] = MATH(LGAMMA),
    [OpenCLstd_Lgamma_r] = WHOLE(with_second_result),
    [OpenCLstd_Log] = MATH(LOG),
    [OpenCLstd_Log2] = MATH(LOG2),
    [OpenCLstd_Log10] = MATH(LOG10),
    [OpenCLstd_Log1p] = MATH(LOG1P),
    [OpenCLstd_Logb] = MATH(LOGB),
    [OpenCLstd_Mad] = RECIPE(multiply_add),
    [OpenCLstd_Maxmag] = RECIPE(by_magnitude, .code = OP_FLOAT_MAX),
    [OpenCLstd_Minmag] = RECIPE(by_magnitude, .code = OP_FLOAT_MIN),
    [OpenCLstd_Modf] = WHOLE(with_second_result),
    [OpenCLstd_Nan] = RECIPE(nan),
    [OpenCLstd_Nextafter] = MATH(NEXTAFTER),
    [OpenCLstd_Pow] = MATH(POW),
    [OpenCLstd_Pown] = MATH(POW_INT),
    [OpenCLstd_Powr] = MATH(POWR),
    [OpenCLstd_Remainder] = MATH(REMAINDER),
    [OpenCLstd_Remquo] = WHOLE(with_second_result),
    [OpenCLstd_Rint] = MATH(RINT),
    [OpenCLstd_Rootn] = MATH(ROOT_INT),
    [OpenCLstd_Round] = MATH(ROUND),
    [OpenCLstd_Rsqrt] = MATH(RSQRT),
    [OpenCLstd_Sin] = MATH(SIN),
    [OpenCLstd_Sincos] = WHOLE(with_second_result),
    [OpenCLstd_Sinh] = MATH(SINH),
    [OpenCLstd_Sinpi] = MATH(SINPI),
    [OpenCLstd_Sqrt] = MATH(SQRT),
    [OpenCLstd_Tan] = MATH(TAN),
    [OpenCLstd_Tanh] = MATH(TANH),
    [OpenCLstd_Tanpi] = MATH(TANPI),
    [OpenCLstd_Tgamma] = MATH(TGAMMA),
    [OpenCLstd_Trunc] = MATH(TRUNC),
    APPROXIMATE(cos, COS),
    APPROXIMATE(divide, DIVIDE),
    APPROXIMATE(exp, EXP),
    APPROXIMATE(exp2, EXP2),
    APPROXIMATE(exp10, EXP10),
    APPROXIMATE(log, LOG),
    APPROXIMATE(log2, LOG2),
    APPROXIMATE(log10, LOG10),
    APPROXIMATE(powr, POWR),
    APPROXIMATE(rsqrt, RSQRT),
    APPROXIMATE(sin, SIN),
    APPROXIMATE(sqrt, SQRT),
    APPROXIMATE(tan, TAN),
    [OpenCLstd_Half_recip] = RECIPE(reciprocal, .code = MATH_DIVIDE, .precision = PRECISION_HALF),
    [OpenCLstd_Native_recip] =
        RECIPE(reciprocal, .code = MATH_DIVIDE, .precision = PRECISION_NATIVE),

    BOTH_SIGNS(Abs, abs, ),
    BOTH_SIGNS(Abs_diff, abs_diff, ),
    BOTH_SIGNS(Add_sat, saturating, .code = OP_ADD),
    BOTH_SIGNS(Sub_sat, saturating, .code = OP_SUBTRACT),
    BOTH_SIGNS(Hadd, average, .code = OP_AND),
    BOTH_SIGNS(Rhadd, average, .code = OP_OR),
    BOTH_SIGNS(Clamp, clamp, ),
    BOTH_SIGNS(Mad_hi, mad_hi, ),
    BOTH_SIGNS(Mad_sat, mad_sat, ),
    BOTH_SIGNS(_Upsample, upsample, ),
    BOTH_SIGNS(Mad24, mad24, ),
    BOTH_SIGNS(Mul24, mad24, ),
    [OpenCLstd_SMax] = OPERATION(OP_MAX_SIGNED),
    [OpenCLstd_UMax] = OPERATION(OP_MAX),
    [OpenCLstd_SMin] = OPERATION(OP_MIN_SIGNED),
    [OpenCLstd_UMin] = OPERATION(OP_MIN),
    [OpenCLstd_SMul_hi] = OPERATION(OP_MULTIPLY_HIGH_SIGNED),
    [OpenCLstd_UMul_hi] = OPERATION(OP_MULTIPLY_HIGH),
    [OpenCLstd_Clz] = OPERATION(OP_LEADING_ZEROS),
    [OpenCLstd_Ctz] = RECIPE(trailing_zeros),
    [OpenCLstd_Popcount] = OPERATION(OP_COUNT_BITS),
    [OpenCLstd_Rotate] = RECIPE(rotate),

    [OpenCLstd_FClamp] = RECIPE(float_clamp),
    [OpenCLstd_Degrees] = RECIPE(degrees),
    [OpenCLstd_FMax_common] = RECIPE(loose, .code = OP_FLOAT_MAX),
    [OpenCLstd_FMin_common] = RECIPE(loose, .code = OP_FLOAT_MIN),
    [OpenCLstd_Mix] = RECIPE(mix),
    [OpenCLstd_Radians] = RECIPE(radians),
    [OpenCLstd_Step] = RECIPE(step),
    [OpenCLstd_Smoothstep] = RECIPE(smoothstep),
    [OpenCLstd_Sign] = MATH(SIGN),
    [OpenCLstd_Cross] = WHOLE(cross),
    [OpenCLstd_Distance] = WHOLE(distance),
    [OpenCLstd_Length] = WHOLE(length),
    [OpenCLstd_Normalize] = WHOLE(normalize),
    [OpenCLstd_Fast_distance] = WHOLE(distance),
    [OpenCLstd_Fast_length] = WHOLE(length),
    [OpenCLstd_Fast_normalize] = WHOLE(normalize),
    [OpenCLstd_Bitselect] = RECIPE(bitselect),
    [OpenCLstd_Select] = RECIPE(select),

    [OpenCLstd_Vloadn] = WHOLE(vload),
    [OpenCLstd_Vload_half] = WHOLE(vload),
    [OpenCLstd_Vload_halfn] = WHOLE(vload),
    [OpenCLstd_Vloada_halfn] = WHOLE(vload),
    [OpenCLstd_Vstoren] = WHOLE(vstore),
    [OpenCLstd_Vstore_half... OpenCLstd_Vstore_halfn_r] = WHOLE(vstore),
    [OpenCLstd_Vstorea_halfn] = WHOLE(vstore),
    [OpenCLstd_Vstorea_halfn_r] = WHOLE(vstore),
    [OpenCLstd_Shuffle] = WHOLE(shuffle),
    [OpenCLstd_Shuffle2] = WHOLE(shuffle),
    [OpenCLstd_Printf] = WHOLE(without_effect),
    [OpenCLstd_Prefetch] = WHOLE(without_effect),
};

const struct builtin *opencl_builtin(uint32_t number)
{
    const struct builtin *builtin = number < LENGTH_OF(builtins) ? &builtins[number] : NULL;
    return builtin && (builtin->recipe || builtin->whole) ? builtin : NULL;
}
