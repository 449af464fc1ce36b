#include "proto/text.h"

#include <stdbool.h>
#include <stdint.h>

#include "proto/array.h"

static bool is_printable(uint32_t code)
{
    static const uint32_t unprintable[][2] = {
        {0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},   {0x200e, 0x200f},
        {0x2028, 0x202e}, {0x2066, 0x2069}, {0xd800, 0xdfff}, {0x110000, UINT32_MAX},
    };
    for (size_t i = 0; i < LENGTH_OF(unprintable); i++) {
        if (code >= unprintable[i][0] && code <= unprintable[i][1])
            return false;
    }
    return true;
}

/* The length of the printable character at the start, or 0. */
static size_t printable_length(const unsigned char *bytes, size_t size)
{
    static const uint32_t least_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (bytes[0] < 0x80)
        return is_printable(bytes[0]);
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > size)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code >= least_code[length] && is_printable(code) ? length : 0;
}

static void append_escaped(byte_array *out, unsigned char byte)
{
    static const char digits[] = "0123456789abcdef";
    char hex[] = {'\\', 'x', digits[byte >> 4], digits[byte & 15], '\0'};
    const char *escape = byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : hex;
    ARRAY_APPEND(out, escape, strlen(escape));
}

char *text_escape(const char *text, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)text;
    byte_array out = {0};
    for (size_t at = 0; at < size;) {
        size_t length = printable_length(bytes + at, size - at);
        if (length)
            ARRAY_APPEND(&out, bytes + at, length);
        else
            append_escaped(&out, bytes[at]);
        at += length ? length : 1;
    }
    ARRAY_PUSH(&out, '\0');
    return (char *)out.items;
}

char *text_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *raw = memory_vprintf(format, args);
    va_end(args);
    char *text = text_escape(raw, strlen(raw));
    free(raw);
    return text;
}
