/* The small pieces that every layer uses. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/region.h"
#include "model/compare/tolerance.h"
#include "proto/call.h"
#include "proto/constant.h"
#include "proto/sync.h"

static void a_map_agrees_with_an_array(void **state)
{
    (void)state;
    enum { KEYS = 300 };
    static void *values[KEYS];
    struct map map = {0};
    uint64_t seed = 1;
    for (uint64_t step = 1; step < 100000; step++) {
        seed = seed * UINT64_C(6364136223846793005) + 1;
        uint64_t key = (seed >> 33) % KEYS;
        void *value = seed >> 63 ? word_to_pointer(step) : NULL;
        assert_ptr_equal(map_get(&map, key << 12), values[key]);
        assert_ptr_equal(value ? map_put(&map, key << 12, value) : map_remove(&map, key << 12),
                         values[key]);
        values[key] = value;
    }
    map_free(&map, NULL);
}

static void a_region_skips_its_padding(void **state)
{
    (void)state;
    struct region region = {
        .skip = 1, .row_size = 2, .rows = 2, .slices = 2, .row_pitch = 3, .slice_pitch = 7};
    char memory[] = ".ab.cd..ef.gh";
    char packed[7] = "";
    assert_int_equal(region_size(&region), 8);
    assert_int_equal(region_extent(&region), 13);
    region_gather(&region, memory, 1, 6, packed);
    assert_string_equal(packed, "bcdefg");
    region_scatter(&region, memory, 3, 4, "WXYZ");
    assert_string_equal(memory, ".ab.cW..XY.Zh");
    region.slice_pitch = UINT64_MAX - 2;
    assert_int_equal(region_extent(&region), UINT64_MAX);
}

static void descriptors_size_and_name_arguments(void **state)
{
    (void)state;
    const struct function *alias = function_find("glUniform4fvARB");
    assert_int_equal(alias->canonical, FN_glUniform4fv);
    struct call call = {.function = alias, .args = {0, 3}};
    assert_int_equal(call_pointee_size(&call, 2), 48);
    call.args[1] = (uint64_t)-1;
    assert_int_equal(call_pointee_size(&call, 2), 0);
    assert_null(function_find("glInvented"));
    assert_string_equal(api_error_name(API_CL, -30), "CL_INVALID_VALUE");
    assert_string_equal(api_error_name(API_GL, 0x502), "GL_INVALID_OPERATION");
    assert_int_equal(type_load(TYPE_I16, "\x01\x00\xfe\xff", 1), (uint64_t)-2);
}

static void sync_plans_are_read_strictly(void **state)
{
    (void)state;
    struct sync_plan plan;
    assert_true(sync_plan_parse(&plan, "flush:3-5"));
    assert_int_equal(sync_plan_at(&plan, 5), SYNC_FLUSH);
    assert_int_equal(sync_plan_at(&plan, 6), SYNC_NONE);
    const char *wrong[] = {"",           "fin",      "finish:",   "finish:3",
                           "finish:5-3", "fix:1-2x", "flush:-1-2"};
    for (size_t i = 0; i < LENGTH_OF(wrong); i++)
        assert_false(sync_plan_parse(&plan, wrong[i]));
}

static void floats_agree_within_their_tolerance(void **state)
{
    (void)state;
    const struct scalar single = scalar_plain(ENCODING_FLOAT, 4);
    const struct {
        struct scalar scalar;
        uint64_t a, b;
        struct tolerance tolerance;
        bool agree;
    } pairs[] = {
        {single, 0x3f800000, 0x3f800020, {0}, true},
        {single, 0x3f800000, 0x3f800021, {0}, false},
        {single, 0x3f800000, 0x3f800001, {.has_ulps = true}, false},
        {single, 0x3f800000, 0x3fc00000, {.absolute = 0.5}, true},
        {single, 0x3f800000, 0x3fc00000, {.relative = 0.3}, false},
        {single, 0x3f800000, 0x3fc00000, {.relative = 0.34}, true},
        {single, 0x3f800000, 0xbf800000, {0}, false},
        {single, 0x80000000, 0, {.has_ulps = true}, true},
        {single, 0x80000000, 0, {.exact = true}, false},
        {single, 0x007fffff, 0, {0}, true}, /* a flushed denormal */
        {single, 0x00800000, 0, {0}, false},
        {single, 0x7fc00000, 0xffc00001, {0}, true}, /* two NaNs */
        {single, 0x7fc00000, 0x7f800000, {0}, false},
        {single, 0x7f7fffff, 0x7f800000, {.relative = 1}, false},
        {scalar_plain(ENCODING_FLOAT, 2), 0x3c00, 0x3c02, {0}, true},
        {scalar_plain(ENCODING_FLOAT, 2), 0x3c00, 0x3c03, {0}, false},
        {scalar_plain(ENCODING_FLOAT, 8),
         word_from_double(-1),
         word_from_double(-1) + 32,
         {0},
         true},
        {scalar_plain(ENCODING_SNORM, 1), 0xff, 0, {0}, true},
        {scalar_plain(ENCODING_UNORM, 1), 7, 9, {0}, false},
        {scalar_plain(ENCODING_UINT, 8), UINT64_MAX, UINT64_MAX - 1, {.absolute = 9}, false},
    };
    for (size_t i = 0; i < LENGTH_OF(pairs); i++) {
        if (tolerance_measure(&pairs[i].tolerance, pairs[i].scalar, &pairs[i].a, &pairs[i].b)
                .tolerated != pairs[i].agree)
            fail_msg("pair %zu", i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(a_region_skips_its_padding),
        cmocka_unit_test(descriptors_size_and_name_arguments),
        cmocka_unit_test(sync_plans_are_read_strictly),
        cmocka_unit_test(floats_agree_within_their_tolerance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
