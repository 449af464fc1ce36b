#include "proto/function.h"

#include <stdlib.h>
#include <string.h>

static int compare_name(const void *name, const void *function)
{
    return strcmp(name, ((const struct function *)function)->name);
}

const struct function *function_find(const char *name)
{
    return bsearch(name, functions, FUNCTION_COUNT, sizeof *functions, compare_name);
}

static enum api api_of(const char *name)
{
    return strncmp(name, "cl", 2) == 0    ? API_CL
           : strncmp(name, "egl", 3) == 0 ? API_EGL
           : strncmp(name, "glX", 3) == 0 ? API_GLX
                                          : API_GL;
}

struct function function_unknown(const char *name)
{
    bool shares_with_gl = api_of(name) == API_CL && strstr(name, "GL");
    return (struct function){
        .name = name,
        .id = FUNCTION_COUNT,
        .canonical = FUNCTION_COUNT,
        .api = api_of(name),
        .flags = FUNCTION_UNSUPPORTED | (shares_with_gl ? FUNCTION_SHARES_WITH_GL : 0),
    };
}

void type_store(enum type type, void *array, size_t index, uint64_t word)
{
    memcpy((char *)array + index * type_size(type), &word, type_size(type));
}
