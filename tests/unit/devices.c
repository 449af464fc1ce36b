/* Whether a device is the recorded one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "replay/runner/drivers.h"

#define LLVMPIPE_15 "llvmpipe (LLVM 15.0.6, 256 bits)"
#define LLVMPIPE_23 "llvmpipe (LLVM 23.1.1, 256 bits)"
#define MESA_22 "4.5 (Core Profile) Mesa 22.3.6"
#define MESA_26 "4.6 (Core Profile) Mesa 26.2.3"

struct description {
    char *platform;
    char *name;
    char *version;
};

static const struct {
    enum device_match match;
    struct description sides[2];
} rows[] = {
    {MATCH_RECORDED, {{"", LLVMPIPE_15, MESA_22}, {"", LLVMPIPE_15, "OpenGL ES 3.2 Mesa 22.3.6"}}},
    {MATCH_RECORDED, {{"", LLVMPIPE_15, MESA_22}, {"", LLVMPIPE_15, "2.1 Mesa 22.3.6"}}},
    {MATCH_RECORDED,
     {{"", "NVIDIA H100", "3.2.0 NVIDIA 550.54"},
      {"", "NVIDIA H100", "OpenGL ES 3.2 NVIDIA 550.54"}}},
    {MATCH_RECORDED,
     {{"", "Radeon", "3.2.0 Core Profile Context 23.10"},
      {"", "Radeon", "4.6.0 Compatibility Profile Context 23.10"}}},
    {MATCH_OTHER_VERSION,
     {{"", "NVIDIA H100", "4.6.0 NVIDIA 550.54"}, {"", "NVIDIA H100", "4.6.0 NVIDIA 570.1"}}},
    {MATCH_OTHER_VERSION, {{"", LLVMPIPE_15, MESA_22}, {"", LLVMPIPE_15, MESA_26}}},
    {MATCH_OTHER_VERSION, {{"", LLVMPIPE_15, MESA_22}, {"", LLVMPIPE_23, MESA_22}}},
    {MATCH_OTHER_VERSION,
     {{"", "zink (" LLVMPIPE_15 ")", MESA_22}, {"", "zink Vulkan 1.4(" LLVMPIPE_23 ")", MESA_26}}},
    {MATCH_OTHER_VERSION, {{"PoCL", "pthread-znver3", "3.1"}, {"PoCL", "cpu-znver3", "7.1"}}},
    {MATCH_OTHER_VERSION,
     {{"Acme", "GPU", "OpenCL 1.2, driver 1"}, {"Acme", "GPU", "OpenCL 3.0, driver 1"}}},
    {MATCH_OTHER_DEVICE, {{"PoCL", "cpu-znver3", "7.1"}, {"PoCL", "cpu-haswell", "7.1"}}},
    {MATCH_OTHER_DEVICE, {{"rusticl", LLVMPIPE_15, "1"}, {"Clover", LLVMPIPE_15, "1"}}},
    {MATCH_OTHER_DEVICE, {{"", LLVMPIPE_15, MESA_22}, {"", "zink (" LLVMPIPE_15 ")", MESA_22}}},
    {MATCH_OTHER_DEVICE, {{"", "zink Vulkan ", ""}, {"", "", ""}}},
};

static void test_match(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * LENGTH_OF(rows); i++) {
        const struct description *own = &rows[i / 2].sides[i % 2];
        const struct description *other = &rows[i / 2].sides[1 - i % 2];
        struct found_device device = {*own->platform ? FAMILY_CL : FAMILY_GL, .name = own->name,
                                      .version = own->version, .platform = own->platform};
        Pb__Driver recorded = {
            .device = other->name, .version = other->version, .platform = other->platform};
        if (device_match(&device, &recorded) != rows[i / 2].match)
            fail_msg("%s; %s against %s; %s", own->name, own->version, other->name, other->version);
        assert_int_equal(device_match(&device, NULL), MATCH_OTHER_DEVICE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_match)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
