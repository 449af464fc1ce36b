#include "viewer/json.h"

#include <inttypes.h>
#include <math.h>

/* The size of the character at the start, by jansson's own judgement; 0 if there is none. */
static size_t character_size(const char *text, size_t available)
{
    unsigned char lead = *text;
    if (lead < 0x80)
        return 1;
    size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    json_t *character = size <= available ? json_stringn(text, size) : NULL;
    json_decref(character);
    return character ? size : 0;
}

json_t *json_sized_text(const char *text, size_t size)
{
    json_t *string = json_stringn(size ? text : "", size);
    if (string)
        return string;
    text_buffer valid = {0};
    for (size_t at = 0; at < size;) {
        size_t length = character_size(text + at, size - at);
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
    return number <= INT64_MAX ? json_integer((json_int_t)number)
                               : json_sprintf("%" PRIu64, number);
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

json_t *json_word(enum type type, uint64_t word)
{
    if (type == TYPE_F32 || type == TYPE_F64) {
        double real = type == TYPE_F32 ? word_to_float(word) : word_to_double(word);
        if (isfinite(real))
            return json_real(real);
    } else if (type != TYPE_POINTER) {
        return type == TYPE_U64 ? json_unsigned(word) : json_integer((json_int_t)word);
    } else if (!word) {
        return json_null();
    }
    text_buffer text = {0};
    put_number(&text, type, word);
    return json_take(&text);
}

static int collect(const char *token, size_t size, void *text)
{
    put_bytes(text, token, size);
    return 0;
}

static void print(json_t *value, size_t layout)
{
    /* One write for the whole value is much faster than json_dumpf's one for each token. */
    text_buffer text = {0};
    json_dump_callback(value, collect, &text, layout | JSON_ENSURE_ASCII);
    put(&text, "\n");
    put_out(&text);
    ARRAY_FREE(&text);
    json_decref(value);
}

void json_print(json_t *value)
{
    print(value, JSON_INDENT(2));
}

void json_print_line(json_t *value)
{
    print(value, JSON_COMPACT);
}
