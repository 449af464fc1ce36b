#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/range/set.h"
#include "model/spans.h"

enum { SIZE = 40000, ROUNDS = 60000 };

static uint64_t random_below(uint64_t limit)
{
    static uint64_t seed;
    seed = seed * UINT64_C(6364136223846793005) + 1;
    return (seed >> 33) % limit;
}

/* `calls` has the call of each byte, or zero. */
static void assert_holds(const struct spans *spans, const uint64_t *calls, struct range range)
{
    uint64_t at = range.start;
    size_t count = 0;
    SPANS_FOREACH (span, spans, range) {
        struct range part = range_common(span->range, range);
        assert_true(at <= part.start && part.start < part.end);
        for (; at < part.end; at++)
            assert_int_equal(calls[at], at < part.start ? 0 : span->call.number);
        count++;
    }
    for (; at < range.end; at++)
        assert_int_equal(calls[at], 0);
    if (range.start == 0 && range.end == SIZE)
        assert_int_equal(count, spans->list.count);
}

/* A change moves the spans of one page, so their number bounds its cost. */
static void scattered_changes_stay_right_and_local(void **state)
{
    (void)state;
    static uint64_t calls[SIZE];
    struct spans spans = {0};
    size_t most_pages = 0;
    for (uint64_t call = 1; call <= ROUNDS; call++) {
        uint64_t size = 1 + random_below(call % 3000 ? 6 : SIZE);
        struct range range = range_common(range_at(random_below(SIZE), size), range_at(0, SIZE));
        bool puts = random_below(3);
        if (puts)
            spans_put(&spans, (struct span){range, {.number = call}});
        else
            spans_erase(&spans, range);
        for (uint64_t at = range.start; at < range.end; at++)
            calls[at] = puts ? call : 0;
        if (call % 25000 == 0) {
            spans_forget(&spans, call - 50);
            for (size_t at = 0; at < SIZE; at++)
                calls[at] = calls[at] > call - 50 ? calls[at] : 0;
        }
        assert_holds(&spans, calls,
                     call % 1000 ? range_at(random_below(SIZE - 20), 20) : range_at(0, SIZE));
        assert_in_range(spans.list.first.count, 0, MAX_RANGES_IN_PAGE);
        ARRAY_FOREACH (page, &spans.list.further)
            assert_in_range(page->count, 1, MAX_RANGES_IN_PAGE);
        most_pages = spans.list.further.count > most_pages ? spans.list.further.count : most_pages;
    }
    assert_true(most_pages > 20);
    spans_erase(&spans, RANGE_ALL);
    assert_int_equal(spans.list.count + spans.list.further.count, 0);
    spans_free(&spans);
}

/* Each range of the set is a whole run of the bytes that are held. */
static void assert_set_holds(const struct range_set *set, const bool *held)
{
    uint64_t at = 0;
    RANGE_SET_FOREACH (range, set) {
        assert_true(range->start < range->end && (at < range->start || !at));
        for (; at < range->end; at++)
            assert_int_equal(held[at], at >= range->start);
    }
    for (; at < SIZE; at++)
        assert_false(held[at]);
}

static void a_set_joins_ranges_that_touch(void **state)
{
    (void)state;
    static bool held[SIZE];
    struct range_set set = {0};
    size_t most_pages = 0;
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        uint64_t size = 1 + random_below(round % 3000 ? 6 : SIZE);
        struct range range = range_common(range_at(random_below(SIZE), size), range_at(0, SIZE));
        bool adds = random_below(2);
        (adds ? range_set_add : range_set_remove)(&set, range);
        memset(held + range.start, adds, range.end - range.start);
        assert_int_equal(range_set_missing(&set, range), adds ? 0 : range.end - range.start);
        if (round % 500 == 0)
            assert_set_holds(&set, held);
        most_pages = set.list.further.count > most_pages ? set.list.further.count : most_pages;
    }
    assert_true(most_pages > 5);
    range_set_add(&set, (struct range){SIZE, UINT64_MAX});
    range_set_add(&set, (struct range){0, SIZE});
    assert_int_equal(set.list.count, 1);
    assert_int_equal(range_set_missing(&set, RANGE_ALL), 0);
    range_set_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scattered_changes_stay_right_and_local),
        cmocka_unit_test(a_set_joins_ranges_that_touch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
