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

uint64_t type_load(enum type type, const void *array, size_t index)
{
    size_t size = type_size(type);
    uint64_t word = 0;
    memcpy(&word, (const char *)array + index * size, size);
    bool is_signed = type == TYPE_I8 || type == TYPE_I16 || type == TYPE_I32;
    uint64_t sign = (uint64_t)is_signed << (8 * size - 1);
    return (word ^ sign) - sign;
}

void type_store(enum type type, void *array, size_t index, uint64_t word)
{
    memcpy((char *)array + index * type_size(type), &word, type_size(type));
}
