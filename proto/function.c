#include "proto/function.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    uint8_t size;
    bool is_signed;
} types[TYPE_COUNT] = {
    [TYPE_VOID] = {1, false},    [TYPE_CHAR] = {1, false}, [TYPE_I8] = {1, true},
    [TYPE_U8] = {1, false},      [TYPE_I16] = {2, true},   [TYPE_U16] = {2, false},
    [TYPE_I32] = {4, true},      [TYPE_U32] = {4, false},  [TYPE_I64] = {8, true},
    [TYPE_U64] = {8, false},     [TYPE_F32] = {4, false},  [TYPE_F64] = {8, false},
    [TYPE_POINTER] = {8, false},
};

static int compare_name(const void *name, const void *function)
{
    return strcmp(name, ((const struct function *)function)->name);
}

const struct function *function_find(const char *name)
{
    return bsearch(name, functions, FUNCTION_COUNT, sizeof *functions, compare_name);
}

size_t type_size(enum type type)
{
    return types[type].size;
}

uint64_t type_load(enum type type, const void *array, size_t index)
{
    size_t size = types[type].size;
    uint64_t word = 0;
    memcpy(&word, (const char *)array + index * size, size);
    uint64_t sign = (uint64_t)types[type].is_signed << (8 * size - 1);
    return (word ^ sign) - sign;
}

void type_store(enum type type, void *array, size_t index, uint64_t word)
{
    memcpy((char *)array + index * types[type].size, &word, types[type].size);
}
