/* JSON from text that may hold any byte. */
#pragma once

#include <jansson.h>

#include "viewer/text/put.h"

/* Bytes that are not UTF-8 become U+FFFD. NULL gives null. */
json_t *json_text(const char *text);
json_t *json_sized_text(const char *text, size_t size);
/* As a terminal would show it. NULL gives null. */
json_t *json_escaped(const char *text);
/* Frees the buffer. */
json_t *json_take(text_buffer *text);

/* A string of digits if it is too large for a signed 64-bit integer. */
json_t *json_unsigned(uint64_t number);

/* A number, except that a pointer, an infinity and a NaN are strings and NULL is null. */
json_t *json_word(enum type type, uint64_t word);

struct json_field {
    const char *key;
    json_t *value; /* NULL gives null */
};

/* Takes over the values, and returns the object. */
json_t *json_add_fields(json_t *object, const struct json_field *fields, size_t count);

/* Prints `value` on stdout in ASCII, with a newline, and releases it. */
void json_print(json_t *value);

/* For output as long as a trace, where a tree of values is too slow. Each puts what jansson prints
 * for the like value above. */
void put_json_string(text_buffer *text, const char *bytes, size_t size);
void put_json_text(text_buffer *text, const char *string);
void put_json_word(text_buffer *text, enum type type, uint64_t word);

static inline void put_json_unsigned(text_buffer *text, uint64_t number)
{
    put_json_word(text, TYPE_U64, number);
}

static inline void put_json_boolean(text_buffer *text, bool value)
{
    if (value)
        put(text, "true");
    else
        put(text, "false");
}

/* Before each member of an array or object whose bracket is in the buffer. */
static inline void put_json_comma(text_buffer *text)
{
    char last = text->items[text->count - 1];
    if (last != '[' && last != '{')
        put(text, ",");
}
