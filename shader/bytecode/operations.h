/* The operations of the bytecode. Each works on scalars, for all active lanes at once. A register
 * holds its scalar's bits extended by zeros, and a boolean as 0 or 1. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Below, a, b and c are the operands. */
enum opcode {
    OP_NOTHING,
    OP_MOVE,
    OP_UNDEFINE, /* a value of variable `number` that nothing has written */
    /* a, which a driver may choose differently for enum free_reason `number`; with `variant`, only
     * if it is -0. */
    OP_MARK_FREE,
    OP_SELECT, /* a ? b : c */
    /* a, but undefined unless b. `variant` is an enum undefined_operation, and c the operand to
     * show, of `number` bytes. */
    OP_REQUIRE,
    OP_BUILTIN,  /* dimension `variant` of SpvBuiltIn `number` */
    OP_ARGUMENT, /* the pointer or image that the launch gives variable `number` */

    /* Integers. Each signed operation follows its unsigned twin. With OP_NO_SIGNED_WRAP, overflow
       of the first three is undefined. */
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_RIGHT_SIGNED,
    OP_DIVIDE,
    OP_DIVIDE_SIGNED,
    OP_REMAINDER,
    OP_REMAINDER_SIGNED,
    OP_MULTIPLY_HIGH,
    OP_MULTIPLY_HIGH_SIGNED,
    OP_MIN,
    OP_MIN_SIGNED,
    OP_MAX,
    OP_MAX_SIGNED,
    OP_LEADING_ZEROS,
    OP_COUNT_BITS,
    OP_REVERSE_BITS,
    OP_RESIZE, /* from `variant` bytes, and so is the next */
    OP_RESIZE_SIGNED,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_LESS,
    OP_LESS_SIGNED,

    /* Floating point. The `variant` of the first two is an enum regrouping, and the `number` of the
       first four an enum precision. */
    OP_FLOAT_ADD,
    OP_FLOAT_SUBTRACT,
    OP_FLOAT_MULTIPLY, /* with `variant`, a driver may fuse it with a sum */
    OP_FLOAT_DIVIDE,
    OP_FLOAT_NEGATE,
    OP_FLOAT_ABS,
    OP_FLOAT_MIN, /* a NaN allows any result, and with `variant` an infinity; so for the next */
    OP_FLOAT_MAX,
    OP_FLOAT_COMPARE, /* whether they stand in one of the enum relation in `variant` */
    OP_FLOAT_RELAX,   /* a, which a driver may keep at medium precision */
    OP_MATH,          /* enum math_function `variant`, at enum precision `number` */
    /* From `variant` bytes, by SpvFPRoundingMode `number`. Integers saturate. */
    OP_FLOAT_RESIZE,
    OP_FLOAT_FROM_UNSIGNED,
    OP_FLOAT_FROM_SIGNED,
    OP_FLOAT_TO_UNSIGNED,
    OP_FLOAT_TO_SIGNED,

    /* Memory. The address is a + `number`, and a must be a multiple of `variant`. */
    OP_LOAD,
    OP_BYTES_LEFT,    /* from a to the end of what is bound */
    OP_SPACE_OF,      /* the enum space that a points into */
    OP_IMAGE_QUERY,   /* enum image_query `variant` of image a, at level b */
    OP_TEXEL_ADDRESS, /* in image a, of the staged coordinates */
    OP_COLLECTIVE,    /* see enum collective */

    /* Does nothing but show b to a journal. `variant` is an enum entry_kind, a + `number` the
     * address of an access, and c holds a struct shown_type. */
    OP_SHOW,

    /* The rest do more than give a result. */
    OP_CHECK_INDEX, /* b, which must be below c as an index into what a points at */
    OP_STORE,       /* of b */
    OP_ATOMIC,      /* see enum atomic_kind */
    OP_COPY,        /* c bytes from b to a */
    OP_FORGET,      /* makes private variable `number` undefined */
    OP_FENCE,       /* for each enum space with a bit in `variant` */
    OP_SUBGROUP_BARRIER,
    OP_ASYNC_COPY, /* from b to a, of elements of `number` bytes: see enum staged */
    OP_ASYNC_WAIT, /* for event a */
    /* On image a with sampler b, through the staged registers. `variant` is an enum image_flags. */
    OP_IMAGE_READ,
    OP_IMAGE_WRITE,
    OP_IMAGE_SAMPLE,
    OP_COUNT
};

enum operation_flags {
    OP_NO_SIGNED_WRAP = 1 << 0,
    OP_VOLATILE = 1 << 1,
    OP_MASKED = 1 << 2, /* inactive lanes still need their result register */
    OP_SUBGROUP = 1 << 3,
    OP_SHOWS_FLOAT = 1 << 4, /* of OP_REQUIRE */
    OP_SHOWS_SIGNED = 1 << 5,
    OP_REARRANGES = 1 << 6,     /* it is part of a cast, which only copies bytes */
    OP_MUST_BE_FINITE = 1 << 7, /* a NaN or an infinity as its result is undefined */
    /* Of a kernel's load or store that may alias only accesses of its own type and size. */
    OP_TYPED_FLOAT = OP_SHOWS_FLOAT,
    OP_TYPED_INTEGER = OP_SHOWS_SIGNED,
    OP_TYPED = OP_TYPED_FLOAT | OP_TYPED_INTEGER,
};

enum entry_kind {
    ENTRY_READ,
    ENTRY_WRITE,
    ENTRY_ATOMIC, /* what the memory held */
    ENTRY_CONDITION,
    ENTRY_BARRIER,
    ENTRY_RETURN,
};

enum number_kind {
    NUMBER_UNSIGNED,
    NUMBER_SIGNED,
    NUMBER_INTEGER, /* a kernel's SPIR-V does not say which of those */
    NUMBER_FLOAT,
    NUMBER_BOOLEAN,
    NUMBER_POINTER,
};

struct shown_type {
    uint8_t number; /* enum number_kind */
    uint8_t component;
    uint8_t components; /* of its vector or matrix */
};

enum free_reason { FREE_BY_CHOICE, FREE_MEDIUMP_UNSIGNED, FREE_MEDIUMP_SIGNED };

struct operation {
    uint8_t code;
    uint8_t size; /* of the result in bytes; of the operands for a comparison or store */
    uint8_t variant;
    uint8_t flags;
    uint32_t result; /* registers, or zero */
    uint32_t operands[3];
    uint32_t number;
    uint32_t line; /* an index into the bytecode's lines */
};

static inline bool operation_has_effect(const struct operation *operation)
{
    return operation->code >= OP_CHECK_INDEX;
}

static inline bool operation_computes_float(const struct operation *operation)
{
    return (operation->code >= OP_FLOAT_ADD && operation->code <= OP_FLOAT_DIVIDE) ||
           operation->code == OP_MATH;
}

static inline bool operation_compares(const struct operation *operation)
{
    return (operation->code >= OP_EQUAL && operation->code <= OP_LESS_SIGNED) ||
           operation->code == OP_FLOAT_COMPARE;
}

static inline uint64_t size_mask(unsigned size)
{
    return size >= sizeof(uint64_t) ? UINT64_MAX : (UINT64_C(1) << 8 * size) - 1;
}

static inline int64_t sign_extend(uint64_t bits, unsigned size)
{
    uint64_t sign = size_mask(size) / 2 + 1;
    return (int64_t)((bits ^ sign) - sign);
}

/* Operations with more than three operands, or several results, pass them in these registers. */
enum staged {
    NO_REGISTER,
    STAGED_COORDINATE,                     /* four */
    STAGED_OFFSET = STAGED_COORDINATE + 4, /* three */
    STAGED_LEVEL = STAGED_OFFSET + 3,
    STAGED_REFERENCE, /* of a depth comparison, or the channel to gather */
    STAGED_TEXEL,     /* four, in either direction */
    STAGED_END = STAGED_TEXEL + 4,
    /* An asynchronous copy's. */
    STAGED_ELEMENTS = STAGED_COORDINATE,
    STAGED_TARGET_STRIDE,
    STAGED_SOURCE_STRIDE,
    STAGED_EVENT,
};

enum image_flags {
    IMAGE_FLOAT_COORDINATES = 1 << 0,
    IMAGE_INTEGER_TEXELS = 1 << 1,
    IMAGE_SIGNED_TEXELS = 1 << 2,
    IMAGE_HAS_OFFSET = 1 << 3,
    IMAGE_COMPARES = 1 << 4,
    IMAGE_GATHERS = 1 << 5,
    IMAGE_FETCHES = 1 << 6, /* texelFetch, as against imageLoad */
};

enum image_query {
    QUERY_WIDTH,
    QUERY_HEIGHT,
    QUERY_DEPTH,
    QUERY_LEVELS,
    QUERY_CHANNEL_ORDER,
    QUERY_CHANNEL_TYPE,
};

enum relation {
    RELATION_LESS = 1 << 0,
    RELATION_EQUAL = 1 << 1,
    RELATION_GREATER = 1 << 2,
    RELATION_UNORDERED = 1 << 3,
    RELATION_OF_FINITE = 1 << 4, /* the driver may take both operands to be finite */
};

/* How a driver may merge a sum with other arithmetic. */
enum regrouping {
    REGROUP_NOTHING,
    REGROUP_FORBIDDEN,
    REGROUP_OPERANDS, /* one of them is a sum too */
    REGROUP_RESULT,   /* it is a term of a sum, or a constant multiplies it */
};

/* OP_ATOMIC's `variant` is one of these, or the opcode that combines the memory with b. */
enum atomic_kind {
    ATOMIC_LOAD = OP_COUNT,
    ATOMIC_STORE,
    ATOMIC_EXCHANGE,
    ATOMIC_COMPARE_EXCHANGE, /* stores b if the memory holds c */
};

/* OP_COLLECTIVE's `number`, over the active lanes of a work-group or, with OP_SUBGROUP, of each
 * subgroup. The first three combine a by opcode `variant`, starting from b. */
enum collective {
    COLLECTIVE_REDUCE = 0, /* as SpvGroupOperation */
    COLLECTIVE_INCLUSIVE_SCAN,
    COLLECTIVE_EXCLUSIVE_SCAN,
    COLLECTIVE_SHUFFLE, /* a from lane b */
    COLLECTIVE_FIRST,   /* a from the first active lane */
};

enum undefined_operation {
    UNDEFINED_VALUE, /* not an operation: nothing wrote it */
    UNDEFINED_OVERFLOW,
    UNDEFINED_DIVISION_BY_ZERO,
    UNDEFINED_DIVISION_OVERFLOW,
    UNDEFINED_NEGATIVE_REMAINDER,
    UNDEFINED_SHIFT,
    UNDEFINED_CONVERSION,
    UNDEFINED_MUL24,
    UNDEFINED_BIT_FIELD,
    UNDEFINED_NEGATIVE_ARGUMENT,
    UNDEFINED_NOT_POSITIVE,
    UNDEFINED_DOMAIN,
    UNDEFINED_EMPTY_RANGE,
    UNDEFINED_NOT_FINITE,
    UNDEFINED_COMPONENT,
    UNDEFINED_TEXEL_FETCH,
    UNDEFINED_INACTIVE_LANE,
    UNDEFINED_EARLY_USE, /* of an asynchronous copy */
    UNDEFINED_NO_WAIT,   /* for one, before the kernel ends */
    UNDEFINED_COUNT
};

enum precision { PRECISION_FULL, PRECISION_HALF, PRECISION_NATIVE, PRECISION_MEDIUM };

/* Those that end in _INT take a 32-bit integer as b, and those with _AS_INT give one. */
enum math_function {
    MATH_ACOS,
    MATH_ACOSH,
    MATH_ASIN,
    MATH_ASINH,
    MATH_ATAN,
    MATH_ATAN2,
    MATH_ATANH,
    MATH_CBRT,
    MATH_CEIL,
    MATH_COPYSIGN,
    MATH_COS,
    MATH_COSH,
    MATH_COSPI,
    MATH_DIVIDE,
    MATH_ERF,
    MATH_ERFC,
    MATH_EXP,
    MATH_EXP10,
    MATH_EXP2,
    MATH_EXPM1,
    MATH_FDIM,
    MATH_FLOOR,
    MATH_FMA,
    MATH_FMOD,
    MATH_FRACT,
    MATH_FREXP,
    MATH_FREXP_AS_INT,
    MATH_HYPOT,
    MATH_ILOGB_AS_INT,
    MATH_LDEXP_INT,
    MATH_LGAMMA,
    MATH_LGAMMA_SIGN_AS_INT,
    MATH_LOG,
    MATH_LOG10,
    MATH_LOG1P,
    MATH_LOG2,
    MATH_LOGB,
    MATH_MODF,
    MATH_NEXTAFTER,
    MATH_POW,
    MATH_POW_INT,
    MATH_POWR,
    MATH_REMAINDER,
    MATH_REMQUO_AS_INT,
    MATH_RINT,
    MATH_ROOT_INT,
    MATH_ROUND,
    MATH_RSQRT,
    MATH_SIGN,
    MATH_SIGNBIT_AS_INT,
    MATH_SIN,
    MATH_SINH,
    MATH_SINPI,
    MATH_SQRT,
    MATH_SQRT_OF_SQUARES, /* whose sum no rounding makes negative */
    MATH_TAN,
    MATH_TANH,
    MATH_TANPI,
    MATH_TGAMMA,
    MATH_TRUNC,
    MATH_COUNT
};
