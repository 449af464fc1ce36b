#include "proto/constant.h"

#include "proto/call.h"

#include <stdlib.h>

static const struct {
    enum constant_group all;
    enum constant_group errors;
} api_groups[API_COUNT] = {
    [API_GL] = {GROUP_gl, GROUP_ErrorCode},
    [API_EGL] = {GROUP_egl, GROUP_egl},
    [API_GLX] = {GROUP_glx, GROUP_none},
    [API_CL] = {GROUP_cl, GROUP_cl_error},
};

static int compare_value(const void *wanted, const void *constant)
{
    uint64_t left = *(const uint64_t *)wanted;
    uint64_t right = ((const struct constant *)constant)->value;
    return (left > right) - (left < right);
}

const char *constant_name(enum constant_group group, uint64_t value)
{
    uint32_t first = constant_group_starts[group];
    uint32_t count = constant_group_starts[group + 1] - first;
    if (count && constants[first].value == value) /* as CL_SUCCESS is */
        return constant_text + constants[first].name;
    const struct constant *found =
        bsearch(&value, constants + first, count, sizeof *constants, compare_value);
    return found ? constant_text + found->name : NULL;
}

const char *api_error_name(enum api api, int32_t error)
{
    if (error == CALL_NEVER_RETURNED)
        return "NEVER_RETURNED";
    return constant_name(api_groups[api].errors, (uint64_t)error);
}

static void name_bits(struct symbol *symbol, enum constant_group group, uint64_t mask)
{
    for (; mask; mask &= mask - 1) {
        const char *name = constant_name(group, mask & -mask);
        if (name)
            symbol->names[symbol->count++] = name;
        else
            symbol->unnamed |= mask & -mask;
    }
}

bool symbol_find(struct symbol *symbol, enum api api, const struct param *param, uint64_t word)
{
    /* Below this, an API's constants share values, and a name from outside the group misleads. */
    enum { FIRST_DISTINCT_CONSTANT = 0x200 };
    bool is_key = param->passing == PASS_LIST;
    if (!param_may_be_symbol(param))
        return false;
    symbol->count = symbol->unnamed = 0;
    const char *name = constant_name(param->group, word);
    if (!name && param->bits) {
        name_bits(symbol, param->group, word);
        return word != 0;
    }
    if (!name && word >= FIRST_DISTINCT_CONSTANT && (param->type == TYPE_U32 || is_key))
        name = constant_name(api_groups[api].all, word);
    symbol->names[symbol->count++] = name;
    return name != NULL;
}
