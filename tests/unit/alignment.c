#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <sys/param.h>

#include "model/compare/alignment.h"

enum { MAX_SHORT = 24, LONG = 100000 };

static size_t longest_by_table(const key_array *first, const key_array *second)
{
    size_t best[MAX_SHORT + 1][MAX_SHORT + 1] = {0};
    for (size_t i = 0; i < first->count; i++) {
        for (size_t j = 0; j < second->count; j++)
            best[i + 1][j + 1] = first->items[i] == second->items[j]
                                     ? best[i][j] + 1
                                     : MAX(best[i][j + 1], best[i + 1][j]);
    }
    return best[first->count][second->count];
}

/* Frees the sequences. */
static void assert_matches(key_array *first, key_array *second, size_t count)
{
    match_array matches = align_keys(first, second);
    assert_int_equal(matches.count, count);
    ARRAY_FOREACH (match, &matches) {
        assert_int_equal(first->items[match->first], second->items[match->second]);
        assert_true(match == matches.items ||
                    (match->first > match[-1].first && match->second > match[-1].second));
    }
    ARRAY_FREE(&matches);
    ARRAY_FREE(first);
    ARRAY_FREE(second);
}

static void short_sequences_get_the_longest_match(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 1000; round++) {
        key_array keys[2] = {0};
        for (size_t side = 0; side < 2; side++) {
            ARRAY_RESERVE(&keys[side], MAX_SHORT);
            for (int left = rand_r(&seed) % MAX_SHORT; left > 0; left--)
                ARRAY_PUSH(&keys[side], (uint64_t)rand_r(&seed) % 3);
        }
        assert_matches(&keys[0], &keys[1], longest_by_table(&keys[0], &keys[1]));
    }
}

static void a_key_added_to_each_round_of_a_loop_loses_no_match(void **state)
{
    (void)state;
    key_array first = {0};
    key_array second = {0};
    for (uint64_t i = 0; i < LONG; i++) {
        ARRAY_PUSH(&first, i % 3);
        ARRAY_PUSH(&second, i % 3);
        if (i % 3 == 0)
            ARRAY_PUSH(&second, 3);
    }
    assert_matches(&first, &second, LONG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_sequences_get_the_longest_match),
        cmocka_unit_test(a_key_added_to_each_round_of_a_loop_loses_no_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
