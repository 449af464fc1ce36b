#include "replay/compare.h"

struct comparer {
    struct comparison *result;
    const struct window *window;
    const unsigned char *expected; /* both from the window's offset `start` */
    const unsigned char *actual;
    uint64_t start;
    uint64_t end;
    uint8_t fill;
    uint64_t last_element; /* the offset of the latest that differed */
    bool last_was_as_filled;
};

static enum type element_type(const struct window *window, uint64_t offset, uint64_t size)
{
    enum type type = window->type == TYPE_VOID ? TYPE_U32 : window->type;
    return (offset | size) % type_size(type) == 0 ? type : TYPE_U8;
}

static void describe(struct comparer *comparer, uint64_t element)
{
    struct comparison *result = comparer->result;
    result->offset = comparer->window->object_offset + element;
    result->expected = type_load(result->type, comparer->expected + (element - comparer->start), 0);
    result->actual = type_load(result->type, comparer->actual + (element - comparer->start), 0);
}

/* Counts the element that holds a differing byte. It is "as filled" while all such bytes are. */
static void count_difference(struct comparer *comparer, uint64_t element, bool as_filled)
{
    struct comparison *result = comparer->result;
    bool had_only_filled = result->differing == result->differing_as_filled;
    if (result->differing == 0 || (had_only_filled && !as_filled))
        describe(comparer, element);
    if (result->differing == 0 || element != comparer->last_element) {
        result->differing++;
        result->differing_as_filled += as_filled;
        comparer->last_element = element;
        comparer->last_was_as_filled = as_filled;
    } else if (comparer->last_was_as_filled && !as_filled) {
        result->differing_as_filled--;
        comparer->last_was_as_filled = false;
    }
}

static void compare_range(struct comparer *comparer, uint64_t from, uint64_t to)
{
    enum { PIECE = 4096 };
    const struct window *window = comparer->window;
    size_t unit = type_size(comparer->result->type);
    for (; from < to; from += PIECE) {
        size_t size = to - from < PIECE ? to - from : PIECE;
        const unsigned char *expected = comparer->expected + (from - comparer->start);
        const unsigned char *actual = comparer->actual + (from - comparer->start);
        if (memcmp(expected, actual, size) == 0)
            continue;
        for (size_t i = 0; i < size; i++) {
            size_t byte = (from + i) & (unit - 1);
            if ((expected[i] ^ actual[i]) & ~(window->ignored_bits >> 8 * byte))
                count_difference(comparer, from + i - byte,
                                 window->filled && actual[i] == comparer->fill);
        }
    }
}

static uint64_t clamp(uint64_t value, uint64_t low, uint64_t high)
{
    return value < low ? low : value > high ? high : value;
}

void compare_bytes(struct comparison *comparison, const struct window *window, uint64_t offset,
                   uint64_t size, const void *expected, const void *actual, uint8_t fill)
{
    comparison->object = window->object;
    comparison->type = element_type(window, offset, size);
    comparison->size = size;
    struct comparer comparer = {
        .result = comparison,
        .window = window,
        .expected = expected,
        .actual = actual,
        .start = offset,
        .end = offset + size,
        .fill = fill,
    };
    uint64_t from = offset;
    ARRAY_FOREACH (span, &window->undefined) {
        uint64_t skip_from = clamp(span->offset, from, comparer.end);
        uint64_t skip_to = clamp(span->offset + span->size, skip_from, comparer.end);
        compare_range(&comparer, from, skip_from);
        comparison->undefined += skip_to - skip_from;
        from = skip_to;
    }
    compare_range(&comparer, from, comparer.end);
}
