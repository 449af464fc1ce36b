/* Builds text, and makes what comes from a trace or a driver safe for a terminal. */
#pragma once

#include <stdint.h>

#include "base/array.h"

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* For text that ends at `end` and needs no NUL. */
static inline bool text_starts_with(const char *text, const char *end, const char *prefix)
{
    size_t length = strlen(prefix);
    return (size_t)(end - text) >= length && memcmp(text, prefix, length) == 0;
}

static inline size_t text_count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

/* The ending for a noun after this number. */
static inline const char *plural(uint64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

/* Zero is empty. It has no closing NUL, and ARRAY_FREE() releases it. */
typedef ARRAY(char) text_buffer;

/* Where the next `size` bytes go. The caller adds what it wrote to the count. */
static inline char *text_room(text_buffer *text, size_t size)
{
    if (__builtin_expect(text->capacity - text->count <= size, false))
        ARRAY_RESERVE(text, size + 1);
    return text->items + text->count;
}

static inline void put_bytes(text_buffer *text, const char *bytes, size_t size)
{
    size_t count = text->count;
    memcpy(text_room(text, size), bytes, size);
    text->count = count + size;
}

static inline void put(text_buffer *text, const char *string)
{
    put_bytes(text, string, strlen(string));
}

/* These escape nothing. No argument may point into the buffer. */
void put_printf(text_buffer *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void put_vprintf(text_buffer *text, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

/* These put valid UTF-8 on one line. Control characters, those that reorder text and stray bytes
 * become \n, \t or \xNN. Escaping the result again changes nothing. */
void put_escaped(text_buffer *text, const char *bytes, size_t size);
void put_vformat(text_buffer *text, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

/* The same, as strings that the caller frees. */
char *text_escape(const char *text, size_t size) __attribute__((returns_nonnull));
char *text_printf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *text_vprintf(const char *format, va_list args)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* How many of the first bytes are printable ASCII. */
static inline size_t text_plain_length(const char *bytes, size_t size)
{
    size_t length = 0;
    while (length < size && bytes[length] >= ' ' && bytes[length] <= '~')
        length++;
    return length;
}

struct character {
    uint32_t code;
    size_t size; /* zero if the bytes are not UTF-8 */
};

/* Decodes the first character. `size` must not be 0. */
struct character text_character(const char *text, size_t size);

/* Owns its strings. */
typedef ARRAY(char *) string_list;

void string_list_add(string_list *list, const char *string);
void string_list_free(string_list *list);
