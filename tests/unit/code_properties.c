#include "triage/verdict/code_properties.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/memory.h"

#define OWN "uint i = gl_GlobalInvocationID.x; "

static void sources_have_their_properties(void **state)
{
    static const struct {
        const char *source;
        struct launch_shape launch;
        unsigned properties;
    } examples[] = {
        {OWN "a[i] += 1u; /* shared */ // a[0]", {.dimensions = 1}, 0},
        {OWN "a[i] += 1u;", {.dimensions = 2}, CODE_MAY_RACE},
        {OWN "a[i] = a[i + 1u];", {.dimensions = 1}, CODE_MAY_RACE},
        {OWN "i >>= 1; a[i] = 1u;", {.dimensions = 1}, CODE_MAY_RACE},
        {OWN "--i; a[i] = 1u;", {.dimensions = 1}, CODE_MAY_RACE},
        {OWN "void f(uint i) { a[i] = 1u; }", {.dimensions = 1}, CODE_MAY_RACE},
        {OWN "if (i <= 3u && i == 2u) a[i] = 1u;", {.dimensions = 1}, 0},
        {"shared uint t;", {.dimensions = 1}, CODE_MAY_RACE},
        {"imageStore(m, ivec2(gl_GlobalInvocationID.xy), v);", {.dimensions = 2}, 0},
        {"imageStore(m, ivec2(gl_GlobalInvocationID), v);", {.dimensions = 3}, CODE_MAY_RACE},
        {"{ atomicAdd(n, 1u); atomicAdd(n, 2u); }", {0}, 0},
        {"{ atomicAdd(n, 1u); atomicMax(n, 2u); }", {0}, CODE_ATOMIC_ORDER},
        {"{ slot = atomicAdd(n, 1u); }", {0}, CODE_ATOMIC_ORDER},
        {"#define COUNT { \\\n atomicAdd(n, 1u); }", {0}, CODE_ATOMIC_ORDER},
        {"printf(\"%d\", n);", {0}, CODE_UNSPECIFIED},
        {"x = y / 2 + z % n;", {0}, CODE_UNSPECIFIED},
        {"float x = y + 1.0;", {0}, CODE_ROUNDS},
        {"n = m * 1.5e-3f;", {0}, CODE_ROUNDS},
        {"n = m * 1e3;", {0}, CODE_ROUNDS},
        {"n = m * .5lf;", {0}, CODE_ROUNDS},
        {"n = m * 0x1p-4h;", {0}, CODE_ROUNDS},
        {"n = v.x * 0x1e3u;", {0}, 0},
        {"kernel void a(global float *x) { *x = sin(*x); } kernel void b() { for (;;); }",
         {.kernel = "b"},
         CODE_MAY_RACE | CODE_LOOPS},
        {"kernel void k() { n = get_local_size(0); }",
         {"k", .has_chosen_group = true},
         CODE_MAY_RACE | CODE_UNSPECIFIED},
        {"n = mul24(a, b);", {0}, CODE_UNSPECIFIED},
        {"float x; n = (uint)x;", {.kernel = "k"}, CODE_MAY_RACE | CODE_ROUNDS | CODE_UNSPECIFIED},
        {"float x; n = convert_int_sat(x);", {.kernel = "k"}, CODE_MAY_RACE | CODE_ROUNDS},
        {"*(global int3 *)p = v;", {.kernel = "k"}, CODE_MAY_RACE | CODE_UNSPECIFIED},
        {"*(global int4 *)p = (int)v;", {.kernel = "k"}, CODE_MAY_RACE},
        {"{ int t[4]; }", {.kernel = "k"}, CODE_MAY_RACE | CODE_SCRATCH},
        {"local int t;", {.kernel = "k"}, CODE_MAY_RACE | CODE_SCRATCH},
        {"struct s { int t[4]; }; { return t[0]; }", {.kernel = "k"}, CODE_MAY_RACE},
        {"#ifdef cl_khr_fp16\n#pragma OPENCL\n#endif", {0}, 0},
        {"#ifdef __AMD__\nn = 64;\n#endif", {0}, CODE_UNSPECIFIED},
        {"a[ /* never closed", {0}, CODE_MAY_RACE},
    };
    (void)state;
    for (size_t i = 0; i < LENGTH_OF(examples); i++) {
        ProtobufCBinaryData file = {strlen(examples[i].source), (uint8_t *)examples[i].source};
        unsigned properties = code_properties_of(&file, 1, examples[i].launch);
        if (properties != examples[i].properties)
            fail_msg("%s: %#x", examples[i].source, properties);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sources_have_their_properties)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
