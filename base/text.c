#include "base/text.h"

#include <stdio.h>

void put_vprintf(text_buffer *text, const char *format, va_list args)
{
    enum { USUAL_SIZE = 100 };
    for (size_t size = USUAL_SIZE;;) {
        char *room = text_room(text, size);
        size_t available = text->capacity - text->count;
        va_list copy;
        va_copy(copy, args);
        int length = vsnprintf(room, available, format, copy);
        va_end(copy);
        if (length < 0)
            memory_exhausted();
        size = (size_t)length;
        if (size < available) {
            text->count += size;
            return;
        }
    }
}

void put_printf(text_buffer *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put_vprintf(text, format, args);
    va_end(args);
}

struct character text_character(const char *text, size_t size)
{
    static const uint32_t least_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return (struct character){bytes[0], 1};
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > size)
        return (struct character){0};
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return (struct character){0};
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    bool is_valid = code >= least_code[length] && code <= 0x10ffff && !is_surrogate;
    return (struct character){code, is_valid ? length : 0};
}

static bool is_printable(struct character character)
{
    static const uint32_t unprintable[][2] = {
        {0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},
        {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069},
    };
    for (size_t i = 0; i < LENGTH_OF(unprintable); i++) {
        if (character.code >= unprintable[i][0] && character.code <= unprintable[i][1])
            return false;
    }
    return character.size;
}

static void put_escape(text_buffer *text, unsigned char byte)
{
    static const char digits[] = "0123456789abcdef";
    char hex[] = {'\\', 'x', digits[byte >> 4], digits[byte & 15], '\0'};
    put(text, byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : hex);
}

void put_escaped(text_buffer *text, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size;) {
        size_t length = text_plain_length(bytes + at, size - at);
        if (!length) {
            struct character character = text_character(bytes + at, size - at);
            length = is_printable(character) ? character.size : 0;
        }
        if (length)
            put_bytes(text, bytes + at, length);
        else
            put_escape(text, (unsigned char)bytes[at]);
        at += length ? length : 1;
    }
}

void put_vformat(text_buffer *text, const char *format, va_list args)
{
    char *raw = memory_vprintf(format, args);
    put_escaped(text, raw, strlen(raw));
    free(raw);
}

static char *as_string(text_buffer text)
{
    ARRAY_PUSH(&text, '\0');
    return text.items;
}

char *text_escape(const char *text, size_t size)
{
    text_buffer escaped = {0};
    put_escaped(&escaped, text, size);
    return as_string(escaped);
}

char *text_vprintf(const char *format, va_list args)
{
    text_buffer text = {0};
    put_vformat(&text, format, args);
    return as_string(text);
}

char *text_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = text_vprintf(format, args);
    va_end(args);
    return text;
}

void string_list_add(string_list *list, const char *string)
{
    ARRAY_PUSH(list, memory_printf("%s", string));
}

void string_list_free(string_list *list)
{
    ARRAY_FOREACH (string, list)
        free(*string);
    ARRAY_FREE(list);
}
