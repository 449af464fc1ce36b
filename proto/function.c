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

void type_store(enum type type, void *array, size_t index, uint64_t word)
{
    memcpy((char *)array + index * type_size(type), &word, type_size(type));
}
