/* JSON from text that may hold any byte. */
#pragma once

#include <jansson.h>

#include "viewer/put.h"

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

/* Prints `value` on stdout in ASCII, with a newline, and releases it. */
void json_print(json_t *value);
/* The same, on one line. */
void json_print_line(json_t *value);
