#include "replay/cl/parameters.h"

#include <stdio.h>

#define SPACES " \t\r\n"
#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

static const struct {
    const char *name;
    enum type type, unsigned_type;
} scalars[] = {
    {"char", TYPE_I8, TYPE_U8},     {"uchar", TYPE_U8, TYPE_U8},
    {"short", TYPE_I16, TYPE_U16},  {"ushort", TYPE_U16, TYPE_U16},
    {"int", TYPE_I32, TYPE_U32},    {"uint", TYPE_U32, TYPE_U32},
    {"long", TYPE_I64, TYPE_U64},   {"ulong", TYPE_U64, TYPE_U64},
    {"half", TYPE_U16, TYPE_U16},   {"float", TYPE_F32, TYPE_F32},
    {"double", TYPE_F64, TYPE_F64}, {"unsigned", TYPE_U32, TYPE_U32},
};

/* A parameter's last word is its name, so the one before may be part of its type. */
static void add_word(struct cl_parameter *parameter, const char *word, size_t length)
{
    char *width = parameter->name + strcspn(parameter->name, DIGITS);
    bool is_triple = strcmp(width, "3") == 0;
    *width = '\0';
    for (size_t i = 0; i < LENGTH_OF(scalars); i++) {
        if (strcmp(parameter->name, scalars[i].name) != 0)
            continue;
        parameter->type = parameter->type == TYPE_U32 ? scalars[i].unsigned_type : scalars[i].type;
        parameter->is_triple = is_triple;
    }
    (void)snprintf(parameter->name, sizeof parameter->name, "%.*s", (int)length, word);
}

/* What follows `void KERNEL(`, or NULL. */
static const char *find_list(const char *source, const char *kernel)
{
    size_t length = strlen(kernel);
    while ((source = strstr(source, "void"))) {
        source += strlen("void");
        source += strspn(source, SPACES);
        if (strncmp(source, kernel, length) != 0)
            continue;
        const char *after = source + length + strspn(source + length, SPACES);
        if (*after == '(')
            return after + 1;
    }
    return NULL;
}

struct cl_parameters cl_parameters_find(const char *source, const char *kernel)
{
    struct cl_parameters parameters = {0};
    struct cl_parameter parameter = {0};
    /* A macro or a directive hides how many parameters follow. */
    for (const char *text = find_list(source, kernel); text && *text && !strchr("(#", *text);) {
        size_t length = strspn(text, NAME_CHARACTERS);
        if (length) {
            add_word(&parameter, text, length);
            text += length;
        } else if (strncmp(text, "//", 2) == 0) {
            text = strchr(text, '\n');
        } else if (strncmp(text, "/*", 2) == 0) {
            text = strstr(text + 2, "*/");
            text = text ? text + 2 : NULL;
        } else if (*text == ',' || *text == ')') {
            ARRAY_PUSH(&parameters, parameter);
            parameter = (struct cl_parameter){0};
            text = *text == ',' ? text + 1 : NULL;
        } else {
            text++;
        }
    }
    return parameters;
}
