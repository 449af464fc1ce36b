#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <CL/cl.h>
#include <cmocka.h>

#include "proto/gl/formats.h"
#include "shader/compile/toolchain.h"
#include "shader/layout/layout.h"
#include "shader/uses/uses.h"

static void assert_element(const struct layout *layout, uint64_t offset, const char *name,
                           const char *type)
{
    struct element element = layout_element_at(layout, offset);
    char *found = element_name(element);
    assert_string_equal(found, name);
    assert_string_equal(element.field ? scalar_name(element.field->scalar).text : "padding", type);
    free(found);
}

/* Of an argument that points to `type`. */
static struct layout *layout_in(const char *type, const char *definitions)
{
    if (toolchain_find()->lacks || !toolchain_find()->translator)
        skip();
    char *text = memory_printf("%s\nkernel void k(global %s *a) {}", definitions, type);
    Pb__SourceFile file = PB__SOURCE_FILE__INIT;
    file.contents = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    Pb__Source source = PB__SOURCE__INIT;
    source.language = LANGUAGE_OPENCL_C;
    source.files = &(Pb__SourceFile *){&file};
    source.n_files = 1;
    Pb__SourceFacts *facts = source_facts(&source);
    assert_non_null(facts);
    struct layout *layout = layout_of_argument(facts->kernels[0]->arguments[0]);
    facts_destroy(facts);
    free(text);
    return layout;
}

struct expectation {
    const char *type;
    uint64_t stride, offset;
    const char *name, *scalar;
};

static void expect(struct layout *layout, const struct expectation *expected)
{
    assert_non_null(layout);
    assert_int_equal(layout->tables.items[0].stride, expected->stride);
    assert_element(layout, expected->offset, expected->name, expected->scalar);
    layout_destroy(layout);
}

static void spelled_types_follow_their_language(void **state)
{
    (void)state;
    const struct expectation cases[] = {
        {"uvec3", 16, 28, "a[1]", "padding"},
        {"uint[3]", 12, 28, "a[2][1]", "uint"},
        {"half8", 16, 15, "a[0].s7", "half"},
        {"unsigned char", 1, 5, "a[5]", "uchar"},
        {"mat3", 48, 20, "a[0][1].y", "float"},
        {"vec3 position; float mass", 16, 12 * 16 + 12, "a[12].mass", "float"},
        {"{char c, d; double e;}", 16, 9, "a[0].e", "double"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        expect(layout_of_type("a", cases[i].type), &cases[i]);
    const char *const doubtful[] = {
        "T",         "float a[N]",           "float *a",
        "int a : 3", "float a[99999999999]", "struct { char a; int b; } __attribute__((packed))",
    };
    for (size_t i = 0; i < LENGTH_OF(doubtful); i++)
        assert_null(layout_of_type("a", doubtful[i]));
}

static void arguments_have_the_compilers_layout(void **state)
{
    (void)state;
    static const char source[] =
        "#define N 3\n#if N\ntypedef float real;\n#else\ntypedef double real;\n#endif\n"
        "typedef struct { float3 at; real mass; } Body;"
        "typedef struct Pair { char tag; Body bodies[2]; } Pair;"
        "struct Grid { struct { const ushort cells[2][N]; }; long sum; };"
        "typedef struct __attribute__((packed)) { char a; int b; } Packed;";
    const struct expectation cases[] = {
        {"real", 4, 4, "a[1]", "float"},
        {"Body", 32, 16, "a[0].mass", "float"},
        {"struct Pair", 80, 52, "a[0].bodies[1].at.y", "float"},
        {"struct Grid", 24, 8, "a[0].cells[1][1]", "ushort"},
        {"Packed", 5, 6, "a[1].b", "int"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        expect(layout_in(cases[i].type, source), &cases[i]);
}

/* A member that was left out would pass for padding. */
static void doubtful_types_have_no_layout(void **state)
{
    (void)state;
    const char *const sources[] = {
        "typedef struct Opaque T;",
        "typedef struct Node { int a; global struct Node *next; } T;",
        "typedef struct { int a; union { int b; float c; }; } T;",
        "typedef struct { float a[99999]; } T;",
    };
    for (size_t i = 0; i < LENGTH_OF(sources); i++)
        assert_null(layout_in("T", sources[i]));
}

static void a_block_divides_into_tables(void **state)
{
    (void)state;
    Pb__GlVariable members[] = {
        {.name = "particles[0].ids[0]",
         .type = GL_UNSIGNED_INT,
         .array_size = 2,
         .offset = 76,
         .array_stride = 4,
         .top_level_array_stride = 32},
        {.name = "particles[0].position",
         .type = GL_FLOAT_VEC3,
         .array_size = 1,
         .offset = 64,
         .top_level_array_stride = 32},
        {.name = "count", .type = GL_INT, .array_size = 1},
        {.name = "turn",
         .type = GL_FLOAT_MAT2,
         .array_size = 1,
         .offset = 8,
         .matrix_stride = 8,
         .row_major = true},
        {.name = "weights[0]", .type = GL_FLOAT, .array_size = 2, .offset = 32, .array_stride = 16},
    };
    Pb__GlVariable *list[] = {members, members + 1, members + 2, members + 3, members + 4};
    struct layout *layout =
        layout_of_block(&(Pb__GlBlock){.name = "B", .size = 96, .n_members = 5, .members = list});
    assert_int_equal(layout->tables.count, 3);
    assert_element(layout, 0, "count", "int");
    assert_element(layout, 4, "byte 4", "padding");
    assert_element(layout, 12, "turn[1][0]", "float");
    assert_element(layout, 48, "weights[1]", "float");
    assert_element(layout, 64 + 12 * 32 + 5, "particles[12].position.y", "float");
    assert_element(layout, 80, "particles[0].ids[1]", "uint");
    layout_destroy(layout);
}

static void pixels_decode_exactly(void **state)
{
    (void)state;
    const struct {
        uint32_t channels, type;
        uint64_t bits;
        const char *values[4];
    } cases[] = {
        {GL_RGBA, GL_HALF_FLOAT, 0x7c000001c1003c00, {"1", "-2.5", "5.9604645e-08", "inf"}},
        {GL_RG_INTEGER, GL_BYTE, 0x7f80, {"-128", "127"}},
        {GL_RGB, GL_UNSIGNED_SHORT_5_6_5, 0xf841, {"31", "2", "1"}},
        {GL_RGBA, GL_UNSIGNED_INT_2_10_10_10_REV, 0xc0300801, {"1", "2", "3", "3"}},
        {GL_RGB, GL_UNSIGNED_INT_10F_11F_11F_REV, 0x702003c0, {"1", "2", "0.5"}},
        {GL_RGB, GL_UNSIGNED_INT_5_9_9_9_REV, 0x81010100, {"1", "0.5", "0.25"}},
        {GL_DEPTH_STENCIL, GL_FLOAT_32_UNSIGNED_INT_24_8_REV, 0xff073f000000, {"0.5", "7"}},
        {CL_RGB, CL_UNORM_SHORT_555, 0x8443, {"1", "2", "3"}},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct layout *layout =
            layout_of_image(&(struct image){API_GL, cases[i].channels, cases[i].type, 4, 4, 1});
        const struct table *table = layout->tables.items;
        ARRAY_FOREACH (field, &table->fields)
            assert_string_equal(
                scalar_format(field->scalar, (const char *)&cases[i].bits + field->offset).text,
                cases[i].values[field - table->fields.items]);
        if (i == 0)
            assert_element(layout, 8 * 6 + 2, "pixel(2, 1).g", "half");
        layout_destroy(layout);
    }
}

static void internal_formats_have_the_size_of_their_transfers(void **state)
{
    (void)state;
    unsigned known = 0;
    for (uint32_t format = 1; format <= UINT16_MAX; format++) {
        struct image image = image_of_gl_format(format);
        known += image.type != 0;
        assert_int_equal(image_pixel_size(&image), gl_pixel_size(image.channels, image.type));
    }
    assert_true(known > 60);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spelled_types_follow_their_language),
        cmocka_unit_test(arguments_have_the_compilers_layout),
        cmocka_unit_test(doubtful_types_have_no_layout),
        cmocka_unit_test(a_block_divides_into_tables),
        cmocka_unit_test(pixels_decode_exactly),
        cmocka_unit_test(internal_formats_have_the_size_of_their_transfers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
