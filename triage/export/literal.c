#include "triage/export/literal.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "proto/constant.h"
#include "shader/layout/scalar.h"

enum {
    MAX_LABEL = 32,
    MAX_STRING_COLUMNS = 90,
    EXACT_IN_FLOAT = 1 << 24,
};

const struct c_type c_types[TYPE_COUNT] = {
    [TYPE_VOID] = {"uint8_t", "uint8", .format = "%u"},
    [TYPE_CHAR] = {"char", "int8", .format = "%d"},
    [TYPE_I8] = {"int8_t", "int8", .format = "%d"},
    [TYPE_U8] = {"uint8_t", "uint8", .format = "%u"},
    [TYPE_I16] = {"int16_t", "int16", .format = "%d"},
    [TYPE_U16] = {"uint16_t", "uint16", .format = "%u"},
    [TYPE_I32] = {"int", "int", .format = "%d"},
    [TYPE_U32] = {"unsigned", "uint", .format = "%u"},
    [TYPE_I64] = {"int64_t", "int64", .format = "%ld"},
    [TYPE_U64] = {"uint64_t", "uint64", .format = "%lu"},
    [TYPE_F32] = {"float", "float", "%.9g", "int32_t", "0x1p-126"},
    [TYPE_F64] = {"double", "double", "%.17g", "int64_t", "0x1p-1022"},
    [TYPE_POINTER] = {"const void *", "", .format = ""},
};

static const char *integer(struct script *script, int64_t number, bool fixed)
{
    if (number == INT64_MIN)
        return "INT64_MIN";
    return fixed ? script_text(script, "%" PRId64, number) : script_number(script, number);
}

static const char *real(struct script *script, double value, bool single, bool fixed)
{
    if (!isfinite(value))
        return script_text(script, "%s%s", signbit(value) ? "-" : "",
                           isnan(value) ? "NAN" : "INFINITY");
    if (fabs(value) <= EXACT_IN_FLOAT && value == trunc(value) && (value != 0 || !signbit(value)))
        return integer(script, (int64_t)value, fixed);
    struct short_text digits = real_format(value, single);
    return script_text(script, "%s%s%s", digits.text, strpbrk(digits.text, ".e") ? "" : ".0",
                       single ? "f" : "");
}

const char *literal_number(struct script *script, enum type type, uint64_t word, bool fixed)
{
    if (type == TYPE_F32)
        return real(script, word_to_float(word), true, fixed);
    if (type == TYPE_F64)
        return real(script, word_to_double(word), false, fixed);
    if (type == TYPE_POINTER)
        return word ? script_text(script, "(void *)%" PRId64, (int64_t)word) : "NULL";
    /* As the type has it, whatever a trace holds in the other bits. */
    word = type_load(type, &word, 0);
    if ((type == TYPE_U32 || type == TYPE_U64) && word >= STEPPING_LIMIT)
        return script_text(script, "%#" PRIx64, word);
    return integer(script, (int64_t)word, fixed);
}

static bool is_truth(enum api api, const struct param *param)
{
    static const enum arg_key gl_truths[] = {ARG_layered, ARG_normalized, ARG_transpose, ARG_flag,
                                             ARG_fixedsamplelocations};
    for (size_t i = 0; api == API_GL && param->type == TYPE_U8 && i < LENGTH_OF(gl_truths); i++) {
        if (param->key == gl_truths[i])
            return true;
    }
    return false;
}

const char *literal_value(struct script *script, enum api api, const struct param *param,
                          uint64_t word)
{
    struct symbol symbol;
    if (is_truth(api, param))
        return word ? "GL_TRUE" : "GL_FALSE";
    if ((param->bits && !word) || !symbol_find(&symbol, api, param, word))
        return literal_number(script, param->type, word, false);
    text_buffer text = {0};
    for (size_t i = 0; i < symbol.count; i++)
        put_printf(&text, "%s%s", i ? " | " : "", symbol.names[i]);
    if (symbol.unnamed)
        put_printf(&text, "%s%#" PRIx64, symbol.count ? " | " : "", symbol.unnamed);
    return script_take(script, &text);
}

const char *literal_argument(struct script *script, enum function_id function, enum arg_key key,
                             uint64_t word)
{
    const struct function *owner = &functions[function];
    return literal_value(script, owner->api, &owner->params[function_param_index(owner, key)],
                         word);
}

const char *literal_string(struct script *script, const char *bytes, size_t size,
                           const char *separator)
{
    static const char special[] = "\"\\\n\t\r", letters[] = "\"\\ntr";
    text_buffer text = {0};
    size_t line_start = 0;
    put(&text, "\"");
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = bytes[i];
        const char *found = byte ? strchr(special, byte) : NULL;
        if (found)
            put_printf(&text, "\\%c", letters[found - special]);
        else if (byte == '?' && i > 0 && bytes[i - 1] == '?')
            put(&text, "\\?");
        else if (byte < ' ' || byte > '~')
            put_printf(&text, "\\%03o", byte);
        else
            ARRAY_PUSH(&text, byte);
        bool is_full = text.count - line_start > MAX_STRING_COLUMNS && byte == ' ';
        if (separator && (byte == '\n' || is_full) && i + 1 < size) {
            put_printf(&text, "\"%s\"", separator);
            line_start = text.count;
        }
    }
    put(&text, "\"");
    return script_take(script, &text);
}

const char *string_end(const char *quote)
{
    for (quote++; *quote != '"'; quote++)
        quote += *quote == '\\';
    return quote;
}

const char *literal_comment(struct script *script, const char *text)
{
    char *safe = arena_copy(&script->scratch, text, strlen(text));
    for (char *next = safe; *next; next++) {
        if (*next < ' ' || *next > '~' || strchr("*?\\\"", *next))
            *next = '_';
    }
    return safe;
}

const char *literal_name(struct script *script, const char *label, const char *noun)
{
    char name[MAX_LABEL + 3];
    size_t length = 0;
    for (const char *next = label; next && *next && length < MAX_LABEL; next++) {
        unsigned char byte = *next;
        if (!isalpha(byte) && !(length && isdigit(byte)))
            continue;
        unsigned char before = length ? next[-1] : 0;
        if (length && (!isalnum(before) || (islower(before) && isupper(byte))))
            name[length++] = '_';
        name[length++] = (char)tolower(byte);
    }
    name[length] = '\0';
    /* OpenCL has types such as cl_kernel. */
    if (!length || strcmp(name, "cl") == 0 || strcmp(name, noun) == 0)
        return script_keep(script, noun);
    return script_keep(script, script_text(script, "%s_%s", name, noun));
}
