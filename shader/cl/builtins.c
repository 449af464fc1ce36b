#include "shader/cl/builtins.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { READ_WRITE = USE_READ | USE_WRITE };

/* The first match counts. */
static const struct {
    const char *pattern;
    uint8_t first; /* what it does with its first argument */
    uint8_t others;
    uint8_t atomics;
} builtins[] = {
    {"vload*", USE_READ, USE_READ, 0},
    {"vstore*", USE_WRITE, USE_WRITE, 0},
    {"read_image*", USE_READ, 0, 0},
    {"write_image*", USE_WRITE, 0, 0},
    {"intel_sub_group_block_read*", USE_READ, 0, 0},
    {"intel_sub_group_block_write*", USE_WRITE, 0, 0},
    {"@(async_work_group_*copy*|llvm.memcpy*|llvm.memmove*)", USE_WRITE, USE_READ, 0},
    {"llvm.memset*", USE_WRITE, 0, 0},
    {"@(fract|frexp|lgamma_r|modf|remquo|sincos)", 0, USE_WRITE, 0},
    {"@(get_image_*|get_fence|prefetch|printf|llvm.assume|llvm.lifetime*)", 0, 0, 0},
    {"atomic_load*", USE_READ, 0, 0},
    {"atomic_@(store*|init|flag_clear*)", USE_WRITE, 0, 0},
    {"atom*_@(add|sub|inc|dec)?(_explicit)", USE_ATOMIC, 0, ATOMIC_ADD},
    {"atom*_?(u)min?(_explicit)", USE_ATOMIC, 0, ATOMIC_MIN},
    {"atom*_?(u)max?(_explicit)", USE_ATOMIC, 0, ATOMIC_MAX},
    {"atom*_and?(_explicit)", USE_ATOMIC, 0, ATOMIC_AND},
    {"atom*_or?(_explicit)", USE_ATOMIC, 0, ATOMIC_OR},
    {"atom*_xor?(_explicit)", USE_ATOMIC, 0, ATOMIC_XOR},
    {"atom?(ic)_*", USE_ATOMIC, READ_WRITE, ATOMIC_OTHER},
};

static struct effect effect_named(const char *name, size_t position)
{
    for (size_t i = 0; i < LENGTH_OF(builtins); i++) {
        if (fnmatch(builtins[i].pattern, name, FNM_EXTMATCH) != 0)
            continue;
        if (position > 0)
            return (struct effect){true, builtins[i].others, 0};
        return (struct effect){true, builtins[i].first, builtins[i].atomics};
    }
    return (struct effect){0};
}

struct effect builtin_effect(const char *symbol, size_t position)
{
    char *start = (char *)symbol;
    size_t length = strncmp(symbol, "_Z", 2) == 0 ? strtoul(symbol + 2, &start, 10) : SIZE_MAX;
    char *name = memory_copy(start, strnlen(start, length));
    struct effect effect = effect_named(name, position);
    free(name);
    /* The order of floating-point additions shows in the sum. */
    if (effect.atomics == ATOMIC_ADD && fnmatch("*_Atomic[fdD]*", symbol, 0) == 0)
        effect.atomics = ATOMIC_OTHER;
    return effect;
}

struct effect builtin_instruction_effect(const char *text, size_t position)
{
    const char *operation = strchr(text, ' ') + 1;
    if (strncmp(operation, "volatile ", strlen("volatile ")) == 0)
        operation += strlen("volatile ");
    char *name = memory_printf("atomic_%.*s", (int)strcspn(operation, " "), operation);
    struct effect effect = position == 0 ? effect_named(name, 0) : (struct effect){0};
    free(name);
    return effect;
}

static bool has_any(const char *text, const char *const *words)
{
    for (; *words; words++) {
        if (strstr(text, *words))
            return true;
    }
    return false;
}

/* A lone sum, product or conversion is correctly rounded. Clang marks those that may be fused. */
bool builtin_is_inexact(const char *text, const char *callee)
{
    static const char *const loose[] = {"fdiv ",     "frem ",      " fast ",
                                        " reassoc ", " contract ", NULL};
    static const char *const reals[] = {"float", "double", "half", NULL};
    /* As they are mangled, after the length of the name. */
    static const char *const exact[] = {
        "4fabs",   "4fmin",     "4fmax",    "3min",  "3max",   "5clamp",  "5floor",
        "4ceil",   "5trunc",    "4rint",    "3fma",  "5round", "5isnan",  "5isinf",
        "6select", "8copysign", "convert_", "vload", "vstore", "shuffle", "async_work",
        "6printf", "llvm.mem",  "lifetime", NULL,
    };
    return has_any(text, loose) || (callee && has_any(text, reals) && !has_any(callee, exact));
}
