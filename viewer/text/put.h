/* Builds text for a terminal. What a dump needs avoids printf, which is too slow for it. */
#pragma once

#include "base/text.h"
#include "proto/function.h"

/* These four take untrusted text, and escape it. A quotation keeps its lines, indented. */
void put_source_line(text_buffer *text, const char *bytes, size_t size); /* adds the newline */
void put_quotation(text_buffer *text, const char *bytes, size_t size);
void put_format(text_buffer *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void put_line(text_buffer *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* With zeros in front, if it has fewer than `least` digits. */
void put_digits(text_buffer *text, uint64_t number, size_t least);

static inline void put_decimal(text_buffer *text, uint64_t number)
{
    if (number < 10)
        put_bytes(text, &"0123456789"[number], 1);
    else
        put_digits(text, number, 0);
}

void put_hex(text_buffer *text, uint64_t number);

/* A word as its type has it. A float gets enough digits to tell it from its neighbours. */
void put_number(text_buffer *text, enum type type, uint64_t word);

/* A value of `param`, or one of its elements, as a constant or a mask. False, with nothing put, if
 * it is a plain number or has no name. */
bool put_symbol(text_buffer *text, enum api api, const struct param *param, uint64_t word);

/* The name of a call's error, or its number. */
void put_error(text_buffer *text, enum api api, int32_t error);

/* "3 calls", "1 call". */
void put_count(text_buffer *text, uint64_t count, const char *noun);

/* Writes the text to stdout and empties it. False if that failed. */
bool put_out(text_buffer *text);
