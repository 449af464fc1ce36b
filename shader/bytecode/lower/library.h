/* The built-in functions of the extended instruction sets, as tables. */
#pragma once

#include "shader/bytecode/lower/lowering.h"

enum { FIRST_ARGUMENT = 2 /* of an OpExtInst */ };

/* One component of a call. lowering->size is that of the first argument. */
struct builtin_call {
    struct lowering *lowering;
    const struct builtin *builtin;
    uint32_t x, y, z;
};

/* Where a function is defined. */
enum domain {
    DOMAIN_ALL,
    DOMAIN_NOT_NEGATIVE,
    DOMAIN_POSITIVE,
    DOMAIN_UNIT,      /* from -1 to 1 */
    DOMAIN_OPEN_UNIT, /* the same without the ends */
    DOMAIN_FROM_ONE,
    DOMAIN_POWER,
    DOMAIN_NOT_ORIGIN,
};

/* It has either a recipe for each component, or a function for the whole instruction. */
struct builtin {
    uint32_t (*recipe)(const struct builtin_call *call);
    void (*whole)(struct lowering *lowering);
    uint8_t code; /* an opcode or math function, for the recipe */
    bool is_signed;
    uint8_t precision; /* enum precision */
    uint8_t domain;    /* enum domain */
};

/* NULL for a number that is not supported. */
const struct builtin *glsl_builtin(uint32_t number);
const struct builtin *opencl_builtin(uint32_t number);

/* A minimum or maximum that promises nothing for a NaN or an infinity. */
uint32_t emit_finite_extreme(struct lowering *lowering, enum opcode code, uint32_t x, uint32_t y);

/* The recipes that both languages have. */
uint32_t recipe_operation(const struct builtin_call *call);
uint32_t recipe_math(const struct builtin_call *call);
uint32_t recipe_abs(const struct builtin_call *call);
uint32_t recipe_clamp(const struct builtin_call *call);
uint32_t recipe_float_clamp(const struct builtin_call *call);
uint32_t recipe_multiply_add(const struct builtin_call *call);
uint32_t recipe_degrees(const struct builtin_call *call);
uint32_t recipe_radians(const struct builtin_call *call);
uint32_t recipe_mix(const struct builtin_call *call);
uint32_t recipe_step(const struct builtin_call *call);
uint32_t recipe_smoothstep(const struct builtin_call *call);

/* For a function with a second result: stores that through the last argument, or else puts it in
 * the second half of a structure. */
void lower_two_results(struct lowering *lowering, enum math_function first,
                       enum math_function second);

#define OPERATION(opcode)                  \
    {                                      \
        recipe_operation, .code = (opcode) \
    }
#define MATH(function, ...)                               \
    {                                                     \
        recipe_math, .code = MATH_##function, __VA_ARGS__ \
    }
#define RECIPE(name, ...)                    \
    {                                        \
        .recipe = recipe_##name, __VA_ARGS__ \
    }
#define WHOLE(name)           \
    {                         \
        .whole = lower_##name \
    }
