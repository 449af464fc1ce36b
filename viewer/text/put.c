#include "viewer/text/put.h"

#include <math.h>
#include <stdio.h>

#include "proto/constant.h"
#include "shader/layout/scalar.h"

enum { MAX_DIGITS = 20 };

void put_source_line(text_buffer *text, const char *bytes, size_t size)
{
    size -= size && bytes[size - 1] == '\r';
    for (size_t at = 0; at < size;) {
        const char *tab = memchr(bytes + at, '\t', size - at);
        size_t stop = tab ? (size_t)(tab - bytes) : size;
        put_escaped(text, bytes + at, stop - at);
        put(text, tab ? "    " : "");
        at = stop + 1;
    }
    put(text, "\n");
}

void put_quotation(text_buffer *text, const char *bytes, size_t size)
{
    for (size_t start = 0, length; start < size; start += length + 1) {
        const char *newline = memchr(bytes + start, '\n', size - start);
        length = newline ? (size_t)(newline - bytes) - start : size - start;
        put(text, "    | ");
        put_source_line(text, bytes + start, length);
    }
}

void put_format(text_buffer *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put_vformat(text, format, args);
    va_end(args);
}

void put_line(text_buffer *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put_vformat(text, format, args);
    va_end(args);
    put(text, "\n");
}

#define TENS(a) a "0" a "1" a "2" a "3" a "4" a "5" a "6" a "7" a "8" a "9"

void put_digits(text_buffer *text, uint64_t number, size_t least)
{
    static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5")
        TENS("6") TENS("7") TENS("8") TENS("9");
    size_t count = 1;
    for (uint64_t limit = 10; count < MAX_DIGITS && number >= limit; limit *= 10)
        count++;
    count = count < least ? least : count;
    char *digits = text_room(text, count);
    text->count += count;
    for (; count >= 2; count -= 2, number /= 100)
        memcpy(digits + count - 2, pairs + number % 100 * 2, 2);
    if (count)
        *digits = (char)('0' + number);
}

void put_hex(text_buffer *text, uint64_t number)
{
    size_t count = (size_t)(67 - __builtin_clzll(number | 1)) / 4;
    put(text, "0x");
    char *digits = text_room(text, count);
    text->count += count;
    for (; count > 0; number >>= 4)
        digits[--count] = "0123456789abcdef"[number & 15];
}

/* Finds the fewest decimals that give the value back. False if it needs an exponent or more digits
 * than a double computes exactly. */
static bool put_plain_real(text_buffer *text, double value, bool single)
{
    double size = fabs(value);
    if (size != 0 && !(size >= 1e-4 && size < 1e9))
        return false;
    uint64_t scale = 1;
    for (size_t decimals = 0; size * (double)scale < 1e15; decimals++, scale *= 10) {
        int64_t scaled = llrint(size * (double)scale);
        double rounded = (double)scaled / (double)scale;
        if ((single ? (float)rounded : rounded) != size)
            continue;
        if (signbit(value))
            put(text, "-");
        put_decimal(text, (uint64_t)size);
        if (decimals) {
            put(text, ".");
            put_digits(text, (uint64_t)scaled % scale, decimals);
        }
        return true;
    }
    return false;
}

static void put_real(text_buffer *text, double value, bool single)
{
    if (!put_plain_real(text, value, single))
        put(text, real_format(value, single).text);
}

void put_number(text_buffer *text, enum type type, uint64_t word)
{
    if (type == TYPE_F32) {
        put_real(text, word_to_float(word), true);
    } else if (type == TYPE_F64) {
        put_real(text, word_to_double(word), false);
    } else if (type == TYPE_POINTER) {
        if (word)
            put_hex(text, word);
        else
            put(text, "NULL");
    } else if (type != TYPE_U64 && (int64_t)word < 0) {
        put(text, "-");
        put_decimal(text, -word);
    } else {
        put_decimal(text, word);
    }
}

bool put_symbol(text_buffer *text, enum api api, const struct param *param, uint64_t word)
{
    struct symbol symbol;
    if (!symbol_find(&symbol, api, param, word))
        return false;
    for (size_t i = 0; i < symbol.count; i++) {
        if (i)
            put(text, " | ");
        put(text, symbol.names[i]);
    }
    if (symbol.unnamed) {
        put(text, symbol.count ? " | " : "");
        put_hex(text, symbol.unnamed);
    }
    return true;
}

void put_error(text_buffer *text, enum api api, int32_t error)
{
    const char *name = api_error_name(api, error);
    if (name)
        put(text, name);
    else
        put_number(text, TYPE_I32, (uint64_t)error);
}

void put_count(text_buffer *text, uint64_t count, const char *noun)
{
    put_decimal(text, count);
    put(text, " ");
    put(text, noun);
    if (count != 1)
        put(text, "s");
}

bool put_out(text_buffer *text)
{
    size_t size = text->count;
    text->count = 0;
    return !size || fwrite(text->items, 1, size, stdout) == size;
}
