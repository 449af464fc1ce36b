/* Names of the APIs' constants. GROUP_gl, GROUP_egl, GROUP_glx and GROUP_cl hold all the plain
 * constants of an API; the other groups hold what one kind of parameter accepts. */
#pragma once

#include <stdint.h>

#include "proto/function.h"

struct constant {
    uint64_t value;
    uint32_t name; /* an offset into constant_text, which spares the loader a relocation */
};

extern const char constant_text[];
extern const struct constant constants[]; /* by group, then by value */
extern const uint32_t constant_group_starts[CONSTANT_GROUP_COUNT + 1];

/* NULL if the group has no such value. */
const char *constant_name(enum constant_group group, uint64_t value);

/* The name of a call's `error`, or NULL. */
const char *api_error_name(enum api api, int32_t error);

/* A constant, or a mask: the union of its named bits and the others. */
struct symbol {
    const char *names[64];
    size_t count;
    uint64_t unnamed;
};

static inline bool param_may_be_symbol(const struct param *param)
{
    return (param->group != GROUP_none || param->passing == PASS_LIST) && param->type != TYPE_F32 &&
           param->type != TYPE_F64;
}

/* For a value of `param`, or one of its elements. False if it is a plain number or has no name. */
bool symbol_find(struct symbol *symbol, enum api api, const struct param *param, uint64_t word);
