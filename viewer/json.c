#include "viewer/json.h"

#include <math.h>

json_t *json_sized_text(const char *text, size_t size)
{
    json_t *string = json_stringn(size ? text : "", size);
    if (string)
        return string;
    text_buffer valid = {0};
    for (size_t at = 0; at < size;) {
        size_t length = text_character(text + at, size - at).size;
        if (length)
            put_bytes(&valid, text + at, length);
        else
            put(&valid, "\ufffd");
        at += length ? length : 1;
    }
    string = json_stringn(valid.items, valid.count);
    ARRAY_FREE(&valid);
    return string;
}

json_t *json_text(const char *text)
{
    return text ? json_sized_text(text, strlen(text)) : json_null();
}

json_t *json_unsigned(uint64_t number)
{
    return json_word(TYPE_U64, number);
}

json_t *json_take(text_buffer *text)
{
    json_t *string = json_sized_text(text->items, text->count);
    ARRAY_FREE(text);
    return string;
}

json_t *json_escaped(const char *text)
{
    text_buffer escaped = {0};
    if (!text)
        return json_null();
    put_escaped(&escaped, text, strlen(text));
    return json_take(&escaped);
}

static int collect(const char *token, size_t size, void *text)
{
    put_bytes(text, token, size);
    return 0;
}

/* Takes over the value. */
static void put_json(text_buffer *text, json_t *value, size_t layout)
{
    json_dump_callback(value, collect, text, layout | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
    json_decref(value);
}

json_t *json_add_fields(json_t *object, const struct json_field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, fields[i].key, fields[i].value ? fields[i].value : json_null());
    return object;
}

void json_print(json_t *value)
{
    /* One write for the whole value is much faster than json_dumpf's one for each token. */
    text_buffer text = {0};
    put_json(&text, value, JSON_INDENT(2));
    put(&text, "\n");
    put_out(&text);
    ARRAY_FREE(&text);
}

void put_json_string(text_buffer *text, const char *bytes, size_t size)
{
    char *start = text_room(text, 2 * size + 2);
    char *end = start;
    *end++ = '"';
    for (size_t i = 0; i < size; i++) {
        if (!text_plain_length(&bytes[i], 1)) {
            put_json(text, json_sized_text(bytes, size), JSON_COMPACT);
            return;
        }
        if (bytes[i] == '"' || bytes[i] == '\\')
            *end++ = '\\';
        *end++ = bytes[i];
    }
    *end++ = '"';
    text->count += (size_t)(end - start);
}

void put_json_text(text_buffer *text, const char *string)
{
    if (string)
        put_json_string(text, string, strlen(string));
    else
        put(text, "null");
}

static double real_of(enum type type, uint64_t word)
{
    return type == TYPE_F32 ? word_to_float(word) : word_to_double(word);
}

static bool is_real(enum type type)
{
    return type == TYPE_F32 || type == TYPE_F64;
}

/* Whether JSON's readers would not take it for a number. */
static bool needs_quotes(enum type type, uint64_t word)
{
    if (is_real(type))
        return !isfinite(real_of(type, word));
    return type == TYPE_POINTER || (type == TYPE_U64 && word > INT64_MAX);
}

json_t *json_word(enum type type, uint64_t word)
{
    if (type == TYPE_POINTER && !word)
        return json_null();
    if (!needs_quotes(type, word))
        return is_real(type) ? json_real(real_of(type, word)) : json_integer((json_int_t)word);
    text_buffer text = {0};
    put_number(&text, type, word);
    return json_take(&text);
}

void put_json_word(text_buffer *text, enum type type, uint64_t word)
{
    if (type == TYPE_POINTER && !word) {
        put(text, "null");
    } else if (needs_quotes(type, word)) {
        put(text, "\"");
        put_number(text, type, word);
        put(text, "\"");
    } else if (!is_real(type)) {
        put_number(text, type, word);
    } else if (fabs(real_of(type, word)) < 1e9 && real_of(type, word) == (int)real_of(type, word)) {
        put_number(text, type, word);
        put(text, ".0");
    } else {
        put_json(text, json_word(type, word), JSON_COMPACT);
    }
}
