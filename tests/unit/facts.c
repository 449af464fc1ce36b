/* What the front ends and the declarations say of shaders and kernels. */
#include <GL/glcorearb.h>
#include <setjmp.h>
#include <spirv/unified1/spirv.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/memory.h"
#include "shader/compile/toolchain.h"
#include "shader/declarations.h"
#include "shader/uses/uses.h"

typedef Pb__SourceFacts *reader(const Pb__Source *source);

/* "name=rw?" for each: read, write, atomic, its result, the operations, and ? unless certain. */
static void describe(FILE *out, Pb__Resource *const *resources, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Pb__Resource *resource = resources[i];
        fprintf(out, " %s=", resource->name);
        for (int bit = 0; bit < 4; bit++) {
            if (resource->uses & 1U << bit)
                fputc("rwau"[bit], out);
        }
        for (int bit = 0; bit < 7; bit++) {
            if (resource->atomics & 1U << bit)
                fputc("+<>&|^x"[bit], out);
        }
        fputs(resource->certain ? " " : "? ", out);
    }
}

/* Each word of `expected` must be in the description, except that "!name" must not be. */
static void expect(Pb__SourceFacts *facts, const char *expected)
{
    assert_non_null(facts);
    assert_null(facts->failure);
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    describe(out, facts->resources, facts->n_resources);
    for (size_t i = 0; i < facts->n_kernels; i++)
        describe(out, facts->kernels[i]->arguments, facts->kernels[i]->n_arguments);
    fclose(out);
    while (*expected) {
        int length = (int)strcspn(expected, " ");
        bool absent = *expected == '!';
        char *word =
            memory_printf(" %.*s%s", length - absent, expected + absent, absent ? "=" : " ");
        if ((strstr(text, word) == NULL) != absent)
            fail_msg("%s%s in%s", absent ? "found" : "missed", word, text);
        free(word);
        expected += length + (expected[length] != '\0');
    }
    free(text);
    facts_destroy(facts);
}

static void expect_rejection(Pb__SourceFacts *facts)
{
    assert_true(!facts->compiled && facts->failure->is_rejected);
    facts_destroy(facts);
}

static Pb__SourceFile file_of(const char *path, const char *text)
{
    Pb__SourceFile file = PB__SOURCE_FILE__INIT;
    file.path = (char *)path;
    file.contents = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    return file;
}

static Pb__SourceFacts *shader(reader *read, uint32_t stage, const char *text, const char *second)
{
    Pb__SourceFile files[] = {file_of("", text), file_of("", second ? second : "")};
    Pb__Source source = PB__SOURCE__INIT;
    source.stage = stage;
    source.files = (Pb__SourceFile *[]){&files[0], &files[1]};
    source.n_files = second ? 2 : 1;
    return read(&source);
}

static Pb__SourceFacts *compute(const char *body)
{
    char *text = memory_printf("#version 460\nlayout(local_size_x = 1) in;\n%s", body);
    Pb__SourceFacts *facts = shader(source_facts, GL_COMPUTE_SHADER, text, NULL);
    free(text);
    return facts;
}

static Pb__SourceFacts *program(reader *read, const char *text, const char *options)
{
    Pb__SourceFile files[] = {file_of("", text),
                              file_of("/app/include/put.h", "#define PUT(p) (*(p) = 1)\n")};
    Pb__Source source = PB__SOURCE__INIT;
    source.language = LANGUAGE_OPENCL_C;
    source.options = (char *)options;
    source.directory = "/app";
    source.files = (Pb__SourceFile *[]){&files[0], &files[1]};
    source.n_files = 2;
    return read(&source);
}

static Pb__SourceFacts *kernel(const char *text, const char *options)
{
    if (toolchain_find()->lacks)
        skip();
    return program(source_facts, text, options);
}

static void blocks_are_followed(void **state)
{
    (void)state;
    expect(compute("buffer In { uint x[]; } a; buffer Out { vec4 y[]; }; buffer Both { uint z; };"
                   "layout(shared) buffer Length { uint n[]; }; uniform Config { uint k; };"
                   "buffer Many { uint m; } many[2]; buffer Part { float whole; }; uniform float f;"
                   "void main() { y[a.x[k]].xy = vec2(n.length()); z++; many[1].m = 1;"
                   "  modf(f, whole); }"),
           "In=r Out=w Both=rw Length= Config=r Many=w Part=w");
}

static void folded_constants_change_nothing(void **state)
{
    (void)state;
    expect(compute("buffer In { float x; }; buffer Out { float y; };"
                   "void main() { y = x * (1.0 / 3.0) + sin(1.0); }"),
           "In=r Out=w");
}

static void images_are_followed_into_functions(void **state)
{
    (void)state;
    expect(compute("layout(r32f) uniform image2D from, to[2], sized; uniform sampler2D tex, other;"
                   "layout(r32ui) uniform uimage2D tally;"
                   "void put(writeonly image2D image, vec4 v) { imageStore(image, ivec2(0), v); }"
                   "vec4 get(sampler2D s) { return texelFetch(s, textureSize(other, 0), 0); }"
                   "void main() { put(to[1], imageLoad(from, imageSize(sized)) + get(tex));"
                   "  imageAtomicOr(tally, ivec2(0), 1u); }"),
           "from=r to=w sized= tex=r other= tally=a|");
}

static void atomics_tell_their_operation_and_result(void **state)
{
    (void)state;
    expect(compute("buffer Sum { uint s; }; buffer Slot { uint t; }; buffer Kept { uint u; };"
                   "buffer Lock { uint l; }; buffer Range { int lo, hi; };"
                   "layout(binding = 3) uniform atomic_uint counter, peeked;"
                   "void main() { atomicAdd(s, atomicCounter(peeked)); uint i = atomicAdd(t, 1);"
                   "  uint old = atomicXor(u, i); while (atomicCompSwap(l, 0, 1) != 0) {}"
                   "  atomicMin(lo, 1); atomicMax(hi, 1); atomicCounterIncrement(counter); }"),
           "Sum=a+ Slot=au+ Kept=a^ Lock=aux Range=a<> counter=a+ peeked=r");
}

static void code_that_cannot_run_does_nothing(void **state)
{
    (void)state;
    expect(compute("buffer Data { uint d; }; buffer Out { uint o; }; const bool debug = false;"
                   "void never() { d = 1; } void note() { d = 2; }\n#if 0\nd = 3;\n#endif\n"
                   "void main() { if (debug) note(); if (debug && d > 0) d = 4;"
                   "  switch (d) { case 7: o = 1; } }"),
           "Data=r Out=w");
}

static void other_dialects_compile(void **state)
{
    (void)state;
    expect(shader(source_facts, GL_FRAGMENT_SHADER,
                  "#version 310 es\nlayout(binding = 0) buffer B { int b; };"
                  "void main() { b = 1; }",
                  NULL),
           "B=w");
    expect(shader(source_facts, GL_FRAGMENT_SHADER,
                  "uniform sampler2D t; varying vec2 v;"
                  "void main() { gl_FragColor = texture2D(t, v) * gl_Color; }",
                  NULL),
           "t=r");
    expect(shader(source_facts, GL_VERTEX_SHADER,
                  "#version 430\nvoid put(); void main() { put(); }",
                  "#version 430\nbuffer B { int b; }; void put() { b = 1; }"),
           "B=w");
    expect(shader(source_facts, GL_COMPUTE_SHADER,
                  "#version 330\n#extension GL_ARB_compute_shader : require\n"
                  "#extension GL_ARB_arrays_of_arrays : require\n"
                  "layout(local_size_x = 1) in; layout(binding = 0) uniform atomic_uint c[2][2];"
                  "void main() { atomicCounterIncrement(c[1][1]); }",
                  NULL),
           "c=a+");
    expect(shader(source_facts, GL_FRAGMENT_SHADER,
                  "#version 430\n#extension GL_NV_shader_atomic_float : require\n"
                  "buffer B { float b; }; void main() { atomicAdd(b, 1.0); }",
                  NULL),
           "B=ax");
    expect_rejection(compute("not a shader"));
}

static void qualifiers_are_read(void **state)
{
    (void)state;
    static const char text[] =
        "#version 430\nlayout(local_size_x = 1) in;\n"
        "layout(std430) /* writeonly */ readonly buffer In { uint x; };\n"
        "coherent buffer Out { uint y; } outs[2];\n"
        "layout(binding = 2, rg16i) writeonly uniform iimage2D image;\n"
        "void main() { outs[0].y = x; imageStore(image, ivec2(0), ivec4(0)); }";
    reader *readers[] = {source_facts, declarations_read};
    for (size_t i = 0; i < LENGTH_OF(readers); i++) {
        Pb__SourceFacts *facts = shader(readers[i], GL_COMPUTE_SHADER, text, NULL);
        const Pb__Resource *image = facts_resource(facts, RESOURCE_IMAGE, "image");
        assert_int_equal(facts_resource(facts, RESOURCE_STORAGE_BLOCK, "In")->qualifiers,
                         QUALIFIER_READONLY);
        assert_int_equal(facts_resource(facts, RESOURCE_STORAGE_BLOCK, "Out[1]")->qualifiers,
                         QUALIFIER_COHERENT);
        assert_int_equal(image->qualifiers, QUALIFIER_WRITEONLY);
        assert_int_equal(image->image_format, GL_RG16I);
        assert_null(facts_resource(facts, RESOURCE_STORAGE_BLOCK, "I"));
        expect(facts, i == 0 ? "In=r Out=w image=w" : "In=r? Out=rwaux? image=w?");
    }
}

static void declarations_under_conditions_promise_nothing(void **state)
{
    (void)state;
    expect(
        shader(declarations_read, GL_COMPUTE_SHADER,
               "#define X readonly \\\n buffer Hidden { int h; };\n"
               "#if A\nreadonly buffer Twice { int t; };\n#else\nbuffer Twice { int t; };\n#endif\n"
               "#if B\nreadonly\n#endif\nbuffer Maybe { int m; };",
               NULL),
        "Twice=rwaux? Maybe=rwaux? !Hidden");
    expect(program(declarations_read,
                   "// kernel void fake(global int *no)\n"
                   "__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(\n"
                   " __global const float *restrict in, global int *const out, constant int c[],"
                   " image2d_t image, write_only image2d_t target, const unsigned int n,\n"
                   "#if A\n global int *extra,\n#endif\n global int *last) {}",
                   ""),
           "in=r? out=rwaux? c=r? image=r? target=w? n= !no !extra !last");
}

#define OP(name, ...)                                                                             \
    (sizeof((uint32_t[]){0, __VA_ARGS__}) / sizeof(uint32_t) << SpvWordCountShift | SpvOp##name), \
        ##__VA_ARGS__

static Pb__SourceFacts *spirv_facts(const uint32_t *words, size_t count, const Pb__Source *source)
{
    struct module *module = module_create(words, count * sizeof *words);
    Pb__SourceFacts *facts = module_facts(module, source);
    module_destroy(module);
    return facts;
}

static void spirv_is_read_by_entry_point_and_binding(void **state)
{
    (void)state;
    enum {
        VOID = 1,
        SIGNATURE,
        UINT,
        BLOCK,
        POINTER,
        DATA,
        GET,
        PUT,
        VALUE,
        FIRST,
        SECOND,
        ZERO,
        BOUND
    };
    /* clang-format off */
    static const uint32_t words[] = {
        SpvMagicNumber, SpvVersion, 0, BOUND, 0,
        OP(EntryPoint, SpvExecutionModelGLCompute, GET, 'g'),
        OP(EntryPoint, SpvExecutionModelGLCompute, PUT, 'p'),
        OP(Decorate, DATA, SpvDecorationBinding, 5),
        OP(TypeVoid, VOID), OP(TypeFunction, SIGNATURE, VOID), OP(TypeInt, UINT, 32, 0),
        OP(TypeStruct, BLOCK, UINT), OP(TypePointer, POINTER, SpvStorageClassStorageBuffer, BLOCK),
        OP(ConstantNull, BLOCK, ZERO), OP(Variable, POINTER, DATA, SpvStorageClassStorageBuffer),
        OP(Function, VOID, GET, 0, SIGNATURE), OP(Label, FIRST), OP(Load, BLOCK, VALUE, DATA),
        OP(Return), OP(FunctionEnd),
        OP(Function, VOID, PUT, 0, SIGNATURE), OP(Label, SECOND), OP(Store, DATA, ZERO),
        OP(Return), OP(FunctionEnd),
    };
    /* clang-format on */
    Pb__SourceFacts *facts = spirv_facts(words, LENGTH_OF(words), &(Pb__Source){.options = "g"});
    assert_non_null(facts_resource_at(facts, RESOURCE_STORAGE_BLOCK, 5));
    assert_null(facts_resource_at(facts, RESOURCE_STORAGE_BLOCK, 0));
    expect(facts, "=r");
    expect(spirv_facts(words, LENGTH_OF(words), &(Pb__Source){.options = "p"}), "=w");
    assert_null(spirv_facts(words, LENGTH_OF(words), &(Pb__Source){.options = "main"}));
    assert_null(spirv_facts(words, LENGTH_OF(words) - 1, &(Pb__Source){.options = "g"}));

    for (size_t i = 0; i < LENGTH_OF(words); i++) {
        uint32_t *damaged = memory_copy(words, sizeof words);
        damaged[i] = UINT32_MAX;
        facts = spirv_facts(damaged, LENGTH_OF(words), &(Pb__Source){.options = ""});
        assert_true(!facts || facts->n_resources <= 1);
        facts_destroy(facts);
        free(damaged);
    }
}

static void pointers_are_followed(void **state)
{
    (void)state;
    expect(
        kernel("typedef struct { int a[64]; } Big;"
               "__attribute__((noinline)) global int *next(global int *p) { return p + 1; }"
               "__attribute__((noinline)) void put(int v, global int *p) { *p = v; }"
               "kernel void k(global int *in, global int *out, global int *both, global int *idle,"
               "  global const int *cast, global Big *from, global Big *to, global int *walked, "
               "int n) {"
               "  put(*in, next(out)); *both += idle != 0; *(global int *)cast = 1; *to = *from;"
               "  for (global int *p = walked; p < walked + n; p += n) *p = n; }",
               ""),
        "in=r out=w both=rw idle= cast=w from=r to=w walked=w n=");
}

static void builtins_are_known(void **state)
{
    (void)state;
    expect(
        kernel(
            "kernel void k(global float *in, global float *out, global int *sum, global int *slot,"
            "  global float *copied, local float *tile, image2d_t sized, image2d_t image,"
            "  write_only image2d_t target, global float *part, global int *bits) {"
            "  vstore4(vload4(0, in), atomic_inc(slot), out); atomic_add(sum, 2); atomic_dec(sum);"
            "  async_work_group_copy(tile, copied, 4, 0); fract(*in, part); atomic_xor(bits, 1);"
            "  write_imagef(target, get_image_dim(sized), read_imagef(image, (int2)0)); }",
            ""),
        "in=r out=w sum=a+ slot=au+ copied=r tile=w sized= image=r target=w part=w bits=a^");
    expect(kernel("kernel void k(global atomic_int *flag, global atomic_int *top) {"
                  "  atomic_fetch_max_explicit(top, atomic_load(flag), memory_order_relaxed); }",
                  ""),
           "flag=r top=a>");
}

static void doubtful_pointers_say_may(void **state)
{
    (void)state;
    expect(kernel("kernel void k(global int *a, global int *b, int flip, global int *kept,"
                  "  global const int *constant_kept, global ulong *table) {"
                  "  *(flip ? a : b) = *(flip ? b : a); table[0] = (ulong)kept;"
                  "  table[1] = (ulong)constant_kept; }",
                  ""),
           "a=rw? b=rw? kept=rwaux? constant_kept=r? table=w");
    expect(kernel("kernel void k(global char *text, global int *tally) {"
                  "  global char *end = text; while (*end) end++; tally[end - text]++; }",
                  ""),
           "text=r? tally=rw");
    expect(kernel("struct node { global struct node *next; int value; };"
                  "kernel void k(global ulong *list, global int *plain) {"
                  "  ((global struct node *)list)->next->value = *plain; }",
                  ""),
           "list=rwaux? plain=r");
}

/* Unoptimised code has loads, calls and branches that no driver runs. */
static void only_what_a_kernel_needs_counts(void **state)
{
    (void)state;
    expect(
        kernel(
            "void move(global int *p, bool is_put, int *v) { if (is_put) *p = *v; else *v = *p; }"
            "global int *same(global int *p) { return p; }"
            "kernel void k(global int *in, global int *out, global float4 *part,"
            "  global float4 *summed, global float2 *turned, global int *idle,"
            "  volatile global int *polled, global int *optional, global int *listed) {"
            "  int v; move(same(in), false, &v); move(same(out), true, &v);"
            "  part->x = 1; part->yz = 2; summed->x += 1; *turned = turned->yx;"
            "  int unused = *idle, flag = *polled; int off = 0; if (off) *idle = 1;"
            "  global int *maybe = 0; if (v) maybe = optional; if (maybe) *maybe = 1;"
            "  global int *list[] = {listed, 0}; *list[v] = 1; }",
            ""),
        "in=r out=w part=w summed=rw turned=rw idle= polled=r optional=w listed=rwaux?");
}

static uint32_t uses_in_case(const Pb__Kernel *found, uint32_t argument, uint32_t value, size_t of)
{
    for (size_t i = 0; i < found->n_cases; i++) {
        if (found->cases[i]->argument == argument && found->cases[i]->value == value)
            return found->cases[i]->kernel->arguments[of]->uses;
    }
    return found->arguments[of]->uses;
}

static void cases_reach_into_functions_and_loops(void **state)
{
    (void)state;
    Pb__SourceFacts *facts =
        kernel("void blend(global float *p, float beta) { *p = beta == 0 ? 1 : beta + *p; }"
               "kernel void k(float beta, int n, long mode, global float *a, global float *b) {"
               "  blend(a, beta); for (int i = 0; i < n; i++) b[i] = 0;"
               "  switch (mode) { case 1L << 32 | 1: break; case 2: return; default: *a = *b; } }"
               "kernel void fused(global float *a) { *a = a[1] * a[2] + a[3]; }",
               "");
    const Pb__Kernel *found = facts_kernel(facts, "k");
    assert_int_equal(uses_in_case(found, 0, 0, 3), USE_WRITE);
    assert_int_equal(uses_in_case(found, 0, 1, 3), USE_READ | USE_WRITE);
    assert_int_equal(uses_in_case(found, 1, 0, 4), USE_READ);
    assert_int_equal(uses_in_case(found, 2, 1, 4), USE_READ | USE_WRITE);
    assert_int_equal(uses_in_case(found, 2, 2, 4), USE_WRITE);
    assert_true(found->exact && !facts_kernel(facts, "fused")->exact);
    facts_destroy(facts);
}

static void any_number_of_resources_are_followed(void **state)
{
    (void)state;
    Pb__SourceFacts *facts = compute("buffer A { int v; } a[32]; buffer B { int v; } b[32];"
                                     "void main() { a[31].v = b[0].v; b[31].v = 1; }");
    const Pb__Resource *second = facts_resource(facts, RESOURCE_STORAGE_BLOCK, "B");
    assert_int_equal(second->n_elements, 32);
    assert_int_equal(second->elements[0]->uses, USE_READ);
    assert_int_equal(second->elements[31]->uses, USE_WRITE);
    expect(facts, "A=w B=rw");
    expect(kernel("#define P(n) global int *n##0, global int *n##1, global int *n##2\n"
                  "#define Q(n) P(n##0), P(n##1), P(n##2), P(n##3), P(n##4), P(n##5)\n"
                  "kernel void k(Q(a), Q(b), Q(c), Q(d)) { *d52 = *a00; *(*a00 ? a01 : d51) = 1; }",
                  ""),
           "a00=r a01=w? d50= d51=w? d52=w");
}

static void types_are_resolved(void **state)
{
    (void)state;
    Pb__SourceFacts *facts = kernel("typedef float3 point; kernel void k(global point *p, constant "
                                    "uint *c, local int *l, uint4 v) {}",
                                    "");
    static const struct {
        const char *type;
        enum resource_kind kind;
    } expected[] = {{"float3*", RESOURCE_GLOBAL_POINTER},
                    {"uint*", RESOURCE_CONSTANT_POINTER},
                    {"int*", RESOURCE_LOCAL_POINTER},
                    {"uint4", RESOURCE_VALUE}};
    const Pb__Kernel *found = facts_kernel(facts, "k");
    assert_int_equal(found->n_arguments, LENGTH_OF(expected));
    for (size_t i = 0; i < LENGTH_OF(expected); i++) {
        assert_string_equal(found->arguments[i]->type, expected[i].type);
        assert_int_equal(found->arguments[i]->kind, expected[i].kind);
    }
    facts_destroy(facts);
}

static void options_and_included_files_count(void **state)
{
    (void)state;
    static const char text[] =
        "#include \"put.h\"\nkernel void k(global int *p) { if (MODE) PUT(p); }";
    expect(kernel(text, "-I include -DMODE=1"), "p=w");
    expect(kernel(text, "-I/app/include -D MODE=\"1 - 1\" -cl-nv-verbose"), "p=");
    expect_rejection(kernel(text, "-I include"));
}

/* Any of these that reached clang would leave a file, or fail for want of one. */
static void options_cannot_write_or_load(void **state)
{
    (void)state;
    static const char text[] = "kernel void k(global int *p) { *p = 1; }";
    static const char *const attempts[] = {
        "-o %s/out",
        "-MD -MF %s/out",
        "-Xclang -dependency-file -Xclang %s/out -Xclang -MT -Xclang x",
        "-Wp,-MD,%s/out",
        "--serialize-diagnostics %s/out",
        "-fplugin=%s/missing.so",
        "-Xclang -load -Xclang %s/missing.so",
        "@%s/missing",
    };
    expect(kernel(text, ""), "p=w");
    char directory[] = "/tmp/gpusync-test-XXXXXX";
    assert_non_null(mkdtemp(directory));
    for (size_t i = 0; i < LENGTH_OF(attempts); i++) {
        char *options = memory_printf(attempts[i], directory);
        expect(kernel(text, options), "p=w");
        free(options);
    }
    assert_int_equal(rmdir(directory), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_followed),
        cmocka_unit_test(folded_constants_change_nothing),
        cmocka_unit_test(images_are_followed_into_functions),
        cmocka_unit_test(atomics_tell_their_operation_and_result),
        cmocka_unit_test(code_that_cannot_run_does_nothing),
        cmocka_unit_test(other_dialects_compile),
        cmocka_unit_test(qualifiers_are_read),
        cmocka_unit_test(declarations_under_conditions_promise_nothing),
        cmocka_unit_test(spirv_is_read_by_entry_point_and_binding),
        cmocka_unit_test(pointers_are_followed),
        cmocka_unit_test(builtins_are_known),
        cmocka_unit_test(doubtful_pointers_say_may),
        cmocka_unit_test(only_what_a_kernel_needs_counts),
        cmocka_unit_test(cases_reach_into_functions_and_loops),
        cmocka_unit_test(any_number_of_resources_are_followed),
        cmocka_unit_test(types_are_resolved),
        cmocka_unit_test(options_and_included_files_count),
        cmocka_unit_test(options_cannot_write_or_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
