/* Compares a driver's bytes with what the specification allows for them. */
#include <math.h>
#include <sys/param.h>

#include "shader/bytecode/floats.h"
#include "shader/interpreter/doubts/freedom.h"

enum { WORD = sizeof(uint32_t) };

void comparison_add(struct comparison *comparison, uint64_t offset, unsigned size, double expected,
                    double bound, double actual, double limit)
{
    if (!(bound < INFINITY)) {
        comparison->open += size;
        return;
    }
    comparison->compared += size;
    if (bound > BOUND_NEGLIGIBLE && bound > fabs(expected) / (size < sizeof(float) ? 8 : 1024))
        comparison->loose += size;
    if (bound > BOUND_NEGLIGIBLE && bound > fabs(expected) && size >= sizeof(float))
        comparison->wide += size;
    double widened = bound + bound * comparison->margin;
    bool may_overflow = bound > 0 && fabs(expected) + widened > limit;
    if (expected == actual || fabs(expected - actual) <= widened ||
        (isnan(expected) && isnan(actual)) || (may_overflow && isinf(actual)))
        return;
    if (!comparison->wrong)
        comparison->first = (struct wrong_number){offset, size, expected, bound, .actual = actual};
    comparison->wrong += size;
}

bool device_memory_holds(const struct device_memory *memory, uint64_t offset, const void *bytes,
                         uint64_t size)
{
    const uint8_t *states = memory->states + offset;
    return size && device_memory_length(memory, range_at(offset, size)) == size &&
           *states == BYTE_DEFINED && memcmp(states, states + 1, size - 1) == 0 &&
           memcmp(memory->data + offset, bytes, size) == 0;
}

/* Nothing promises the sign of a float's zero, and the bytes do not say where a float lies. */
static bool are_zeros(const struct device_memory *memory, uint64_t at, const uint8_t *actual,
                      uint64_t before)
{
    enum { SIGN = 0x80 };
    return memory->may_hold_floats && before && at % 2 &&
           ((memory->data[at] | *actual) & ~SIGN) == 0 && !memory->data[at - 1] && !actual[-1];
}

unsigned compare_number(const struct device_memory *memory, uint64_t at, const uint8_t *actual,
                        uint64_t before, uint64_t left, struct comparison *comparison)
{
    unsigned state = memory->states[at] & ~BYTE_FREE;
    if (state == BYTE_DEFINED) {
        bool is_equal = memory->data[at] == *actual || are_zeros(memory, at, actual, before);
        comparison->has_other_zero |= is_equal && memory->data[at] != *actual;
        comparison_add(comparison, at, 1, memory->data[at], 0,
                       is_equal ? memory->data[at] : *actual, UINT8_MAX);
        return 1;
    }
    unsigned size = state / byte_inexact_of_size(1);
    if ((size != 2 && size != 4 && size != 8) || at % size || size > left ||
        state != (BYTE_DEFINED | byte_inexact_of_size(size)) ||
        memcmp(memory->states + at, memory->states + at + 1, size - 1) != 0)
        return 0;
    comparison_add(comparison, at, size, float_decode(word_load(memory->data + at, size), size),
                   bound_unpack(memory->bounds[at / WORD]),
                   float_decode(word_load(actual, size), size), float_format_of(size).max);
    return size;
}

void device_memory_compare(const struct device_memory *memory, uint64_t offset, const void *actual,
                           uint64_t size, struct comparison *comparison)
{
    const uint8_t *bytes = actual;
    size = device_memory_length(memory, range_at(offset, size));
    for (uint64_t i = 0, width; i < size; i += MAX(width, 1)) {
        unsigned state = memory->states[offset + i];
        width = state & BYTE_FREE
                    ? 0
                    : compare_number(memory, offset + i, &bytes[i], i, size - i, comparison);
        comparison->open += state && !width;
    }
    if (memory->freedom)
        freedom_judge(memory, range_at(offset, size), bytes, comparison);
}
