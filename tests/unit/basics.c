/* The small pieces that every layer uses. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/call.h"
#include "proto/constant.h"
#include "proto/map.h"
#include "proto/planes.h"
#include "proto/region.h"
#include "proto/sync.h"
#include "replay/compare.h"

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

static void planes_keep_every_byte(void **state)
{
    (void)state;
    unsigned char bytes[1003];
    unsigned char split[sizeof bytes];
    unsigned char joined[sizeof bytes];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(i * 7);
    for (unsigned planes = 2; planes <= 8; planes *= 2) {
        planes_split(planes, bytes, split, sizeof bytes);
        assert_int_equal(split[1], bytes[planes]);
        planes_join(planes, split, joined, sizeof bytes);
        assert_memory_equal(joined, bytes, sizeof bytes);
    }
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
    assert_int_equal(type_load(TYPE_I16, (int16_t[]){1, -2}, 1), (uint64_t)-2);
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

static void a_comparison_names_the_first_real_difference(void **state)
{
    (void)state;
    const uint32_t expected[] = {1, 2, 3, 4, 5, 6};
    const uint32_t actual[] = {9, 2, 0, 0xff000004, 7, 8};
    struct window window = {.object_offset = 100, .filled = true, .ignored_bits = 0xff000000};
    ARRAY_PUSH(&window.undefined, (struct window_span){0, 4});
    struct comparison result = {0};
    compare_bytes(&result, &window, 0, sizeof actual, expected, actual, 0);
    assert_int_equal(result.undefined, 4);
    assert_int_equal(result.differing, 3);
    assert_int_equal(result.differing_as_filled, 1);
    assert_int_equal(result.offset, 116);
    assert_int_equal(result.expected, 5);
    assert_int_equal(result.actual, 7);
    ARRAY_FREE(&window.undefined);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(a_region_skips_its_padding),
        cmocka_unit_test(planes_keep_every_byte),
        cmocka_unit_test(descriptors_size_and_name_arguments),
        cmocka_unit_test(sync_plans_are_read_strictly),
        cmocka_unit_test(a_comparison_names_the_first_real_difference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
