#include "proto/constant.h"

#include <stdlib.h>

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
    const struct constant *found =
        bsearch(&value, constants + first, count, sizeof *constants, compare_value);
    return found ? constant_text + found->name : NULL;
}

const char *api_error_name(enum api api, int32_t error)
{
    static const enum constant_group groups[API_COUNT] = {[API_GL] = GROUP_gl,
                                                          [API_EGL] = GROUP_egl,
                                                          [API_GLX] = GROUP_none,
                                                          [API_CL] = GROUP_cl_error};
    return constant_name(groups[api], (uint64_t)error);
}
