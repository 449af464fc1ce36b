/* Folding of repeats, and its bounds. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "check/checker.h"

static const struct rule rule = {.name = "test-rule"};

/* Returns whether the finding is new. */
static bool report(struct checker *checker, uint64_t call, uint32_t site, uint64_t variant)
{
    struct hazard hazard = {
        &rule, SEVERITY_ERROR, {call, .site = site}, .variant = variant, .object = 1};
    struct finding *finding = checker_report(checker, &hazard);
    if (finding)
        finding_summary(finding, "fault");
    return finding;
}

static void repeats_are_counted_once_a_call(void **state)
{
    (void)state;
    struct checker *checker = checker_create(&(struct checker_options){0});
    assert_true(report(checker, 1, 1, 0));
    assert_false(report(checker, 1, 1, 0));
    assert_false(report(checker, 2, 1, 0));
    assert_true(report(checker, 3, 2, 0));
    assert_true(report(checker, 4, 1, 7));
    assert_int_equal(checker_finding(checker, 0)->count, 2);
    assert_int_equal(checker_finding(checker, 0)->hazard.call.number, 1);
    assert_int_equal(checker_totals(checker).findings[SEVERITY_ERROR], 3);
    assert_null(checker_finding(checker, 3));
    checker_destroy(checker);
}

static void the_first_objects_have_findings_of_their_own(void **state)
{
    (void)state;
    struct checker *checker = checker_create(&(struct checker_options){0});
    for (uint64_t call = 1; call <= 20; call++)
        checker_report(
            checker,
            &(struct hazard){&rule, SEVERITY_ERROR, {call, .site = 1}, .object = 1 + call % 10});
    assert_int_equal(checker_totals(checker).findings[SEVERITY_ERROR], 4);
    assert_int_equal(checker_finding(checker, 0)->count, 14);
    assert_int_equal(checker_finding(checker, 3)->count, 2);
    checker_destroy(checker);
}

static void endless_variants_fold_without_hiding_a_new_site(void **state)
{
    (void)state;
    enum { CALLS = 100000 };
    struct checker *checker = checker_create(&(struct checker_options){0});
    for (uint64_t call = 1; call <= CALLS; call++)
        report(checker, call, 1, call);
    uint64_t counted = 0;
    size_t distinct = 0;
    for (; checker_finding(checker, distinct); distinct++)
        counted += checker_finding(checker, distinct)->count;
    assert_int_equal(counted, CALLS);
    assert_in_range(distinct, 1000, 1001);
    assert_true(report(checker, CALLS + 1, 2, 0));
    checker_destroy(checker);
}

static void checkers_share_the_facts_of_one_cache(void **state)
{
    (void)state;
    char text[] = "kernel void first(global int *a) {}";
    Pb__SourceFile file = PB__SOURCE_FILE__INIT;
    file.contents = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    Pb__Source source = PB__SOURCE__INIT;
    source.language = LANGUAGE_OPENCL_C;
    source.files = (Pb__SourceFile *[]){&file};
    source.n_files = 1;

    struct facts_cache *cache = facts_cache_create(NULL);
    struct checker *checker = checker_create(&(struct checker_options){.facts = cache});
    const Pb__SourceFacts *facts = facts_cache_get(checker_options(checker)->facts, &source);
    checker_destroy(checker);
    assert_ptr_equal(facts_cache_get(cache, &source), facts);
    assert_non_null(facts_kernel(facts, "first"));
    assert_int_equal(facts_cache_uncompiled(cache), 1);

    *strchr(text, 'f') = 'F';
    assert_non_null(facts_kernel(facts_cache_get(cache, &source), "First"));
    assert_int_equal(facts_cache_uncompiled(cache), 2);
    facts_cache_destroy(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeats_are_counted_once_a_call),
        cmocka_unit_test(the_first_objects_have_findings_of_their_own),
        cmocka_unit_test(endless_variants_fold_without_hiding_a_new_site),
        cmocka_unit_test(checkers_share_the_facts_of_one_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
