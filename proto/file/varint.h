/* Protobuf's varints, for the columns of a batch. A difference is zigzag-coded, as sint64 is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arch/cpu.h"
#include "base/array.h"

enum { MAX_VARINT_SIZE = 10 };

/* Returns the end of what it wrote. */
static inline unsigned char *varint_write(unsigned char *output, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *output++ = (unsigned char)(value | 0x80);
    *output = (unsigned char)value;
    return output + 1;
}

static inline void varint_put(byte_array *bytes, uint64_t value)
{
    if (UNLIKELY(bytes->capacity - bytes->count < MAX_VARINT_SIZE))
        ARRAY_RESERVE(bytes, MAX_VARINT_SIZE);
    unsigned char *items = bytes->items;
    bytes->count = (size_t)(varint_write(items + bytes->count, value) - items);
}

struct column_writer {
    byte_array bytes;
    uint64_t last;
};

static inline void column_put(struct column_writer *column, uint64_t value)
{
    uint64_t difference = value - column->last;
    column->last = value;
    varint_put(&column->bytes, difference << 1 ^ -(difference >> 63));
}

struct cursor {
    const unsigned char *next;
    const unsigned char *end;
    uint64_t last;
};

/* Sets *malformed, and never clears it, if no whole varint is left. */
static inline uint64_t varint_get(struct cursor *cursor, bool *malformed)
{
    const unsigned char *next = cursor->next;
    if (__builtin_expect(next != cursor->end && *next < 0x80, true)) {
        cursor->next = next + 1;
        return *next;
    }
    uint64_t value = 0;
    for (unsigned shift = 0; next != cursor->end && shift < 64; shift += 7) {
        value |= (uint64_t)(*next & 0x7f) << shift;
        if (*next++ < 0x80) {
            cursor->next = next;
            return value;
        }
    }
    *malformed = true;
    return 0;
}

static inline uint64_t column_get(struct cursor *cursor, bool *malformed)
{
    uint64_t zigzag = varint_get(cursor, malformed);
    return cursor->last += zigzag >> 1 ^ -(zigzag & 1);
}
