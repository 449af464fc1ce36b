#include "shader/interpreter/device_memory.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "shader/bytecode/floats.h"

enum { WORD = sizeof(uint32_t), BYTES_FOR_BYTE = 3 };

static _Atomic uint64_t reserved;

uint64_t device_memory_limit(void)
{
    static _Atomic uint64_t limit;
    struct rlimit resident;
    if (!limit) {
        uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
        limit = MIN(machine, getrlimit(RLIMIT_RSS, &resident) == 0 ? resident.rlim_cur : machine);
    }
    return limit;
}

bool device_memory_reserve(uint64_t size)
{
    for (uint64_t before = reserved; size <= device_memory_limit() - before;) {
        if (atomic_compare_exchange_weak(&reserved, &before, before + size))
            return true;
    }
    return false;
}

void device_memory_release(uint64_t size)
{
    reserved -= size;
}

bool device_memory_init(struct device_memory *memory, uint64_t size)
{
    *memory = (struct device_memory){0};
    if (size > device_memory_limit() || !device_memory_reserve(BYTES_FOR_BYTE * size))
        return false;
    *memory = (struct device_memory){size, calloc(size + 1, 1), calloc(size + 1, 1),
                                     calloc(size / WORD + 1, WORD)};
    if (memory->data && memory->states && memory->bounds)
        return true;
    device_memory_free(memory);
    return false;
}

void device_memory_free(struct device_memory *memory)
{
    device_memory_release(BYTES_FOR_BYTE * memory->size);
    free(memory->data);
    free(memory->states);
    free(memory->bounds);
    *memory = (struct device_memory){0};
}

static uint64_t length_within(const struct device_memory *memory, struct range range)
{
    range = range_common(range, (struct range){0, memory->size});
    return range_is_empty(range) ? 0 : range.end - range.start;
}

void device_memory_write(struct device_memory *memory, uint64_t offset, const void *data,
                         uint64_t size)
{
    size = length_within(memory, range_at(offset, size));
    if (size) {
        memcpy(memory->data + offset, data, size);
        memset(memory->states + offset, BYTE_DEFINED, size);
    }
}

void device_memory_set_state(struct device_memory *memory, struct range range, unsigned state)
{
    uint64_t size = length_within(memory, range);
    if (size)
        memset(memory->states + range.start, (int)state, size);
}

void device_memory_taint(struct device_memory *memory, struct range range, unsigned taint)
{
    if (taint & BYTE_UNKNOWN) {
        device_memory_set_state(memory, range, BYTE_DEFINED | BYTE_UNKNOWN);
        return;
    }
    uint64_t size = length_within(memory, range);
    for (uint64_t i = range.start; i < range.start + size; i++)
        memory->states[i] |= memory->states[i] & BYTE_DEFINED ? taint : 0;
}

void device_memory_copy(struct device_memory *to, uint64_t offset, const struct device_memory *from,
                        struct range range)
{
    uint64_t size = length_within(to, range_at(offset, length_within(from, range)));
    if (!size)
        return;
    memmove(to->data + offset, from->data + range.start, size);
    memmove(to->states + offset, from->states + range.start, size);
    /* Only whole words take their bounds along, and a double must stay aligned. */
    struct range words = {roundup(offset, WORD), (offset + size) / WORD * WORD};
    uint64_t shift = range.start - offset;
    if (shift % WORD || range_is_empty(words))
        words = (struct range){0, 0};
    else
        memmove(to->bounds + words.start / WORD, from->bounds + (words.start + shift) / WORD,
                words.end - words.start);
    unsigned lost_in_words = shift % sizeof(double) ? BYTE_INEXACT_DOUBLE : 0;
    for (uint64_t i = offset; i < offset + size; i++) {
        unsigned lost = i >= words.start && i < words.end ? lost_in_words : BYTE_INEXACT;
        if (to->states[i] & lost)
            to->states[i] = BYTE_DEFINED | BYTE_FREE;
    }
}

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
        comparison->first = (struct wrong_number){offset, size, expected, bound, actual};
    comparison->wrong += size;
}

bool device_memory_holds(const struct device_memory *memory, uint64_t offset, const void *bytes,
                         uint64_t size)
{
    const uint8_t *states = memory->states + offset;
    return size && length_within(memory, range_at(offset, size)) == size &&
           *states == BYTE_DEFINED && memcmp(states, states + 1, size - 1) == 0 &&
           memcmp(memory->data + offset, bytes, size) == 0;
}

/* Nothing promises the sign of a zero, and the bytes do not say whether they are a float. */
static bool are_zeros(const struct device_memory *memory, uint64_t at, const uint8_t *actual,
                      uint64_t before)
{
    enum { SIGN = 0x80 };
    return before && at % 2 && ((memory->data[at] | *actual) & ~SIGN) == 0 &&
           !memory->data[at - 1] && !actual[-1];
}

/* Compares a number or an exact byte as if it were not free. Returns its size, or zero if it has no
 * value to compare. `before` and `left` count the driver's bytes before it and from it on. */
static unsigned compare_number(const struct device_memory *memory, uint64_t at,
                               const uint8_t *actual, uint64_t before, uint64_t left,
                               struct comparison *comparison)
{
    unsigned state = memory->states[at] & ~BYTE_FREE;
    if (state == BYTE_DEFINED) {
        bool is_equal = memory->data[at] == *actual || are_zeros(memory, at, actual, before);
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

/* Sums of these are equal only for the same bytes in some order, but for chance. */
static uint64_t weight_of(uint8_t byte)
{
    uint64_t spread = byte * UINT64_C(0x9e3779b97f4a7c15);
    return (spread ^ spread >> 29) * spread;
}

void device_memory_compare(const struct device_memory *memory, uint64_t offset, const void *actual,
                           uint64_t size, struct comparison *comparison)
{
    const uint8_t *bytes = actual;
    struct comparison of_free = {.margin = comparison->margin};
    size = length_within(memory, range_at(offset, size));
    for (uint64_t i = 0, width; i < size; i += MAX(width, 1)) {
        uint64_t at = offset + i;
        unsigned state = memory->states[at];
        width = compare_number(memory, at, &bytes[i], i, size - i,
                               state & BYTE_FREE ? &of_free : comparison);
        if (!width || state & BYTE_FREE)
            comparison->open += state ? MAX(width, 1) : 0;
        if (state == (BYTE_DEFINED | BYTE_FREE))
            comparison->imbalance += weight_of(bytes[i]) - weight_of(memory->data[at]);
        else if (state & BYTE_FREE)
            comparison->has_free_inexact = true;
    }
    comparison->unlike += of_free.wrong;
}
