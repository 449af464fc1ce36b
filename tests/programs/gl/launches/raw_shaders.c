/* GLSL's built-in functions, types, layouts and uniforms. */
#include "tests/programs/gl/launches/results.h"

#define COMMON_FUNCTIONS                                                                       \
    "put(sqrt(abs(a))); put(inversesqrt(abs(a))); put(a / b); put(a * b + c); put(sign(a));\n" \
    "put(floor(a)); put(ceil(a)); put(trunc(a)); put(round(a)); put(roundEven(a));\n"          \
    "put(fract(a)); put(mod(a, b)); put(mix(a, b, c)); put(mix(a, b, lessThan(b, c)));\n"      \
    "put(step(a, b)); put(smoothstep(-abs(a), abs(b), c)); put(clamp(a, -abs(b), abs(c)));\n"  \
    "put(normalize(a)); put(a * length(b)); put(a * distance(b, c)); put(a * dot(b, c));\n"    \
    "put(cross(a.xyz, b.xyz).xyzx); put(faceforward(a, b, c)); put(reflect(a, b));\n"          \
    "put(refract(normalize(a), normalize(b), 0.7)); put(isnan(a)); put(isinf(a));\n"           \
    "put(ldexp(a, ivec4(u % 9u) - 4)); ivec4 e; put(frexp(a, e)); put(e);\n"                   \
    "put(modf(a, c)); put(c); put(ivec4(a * 100.0)); put(uvec4(abs(a) * 100.0));\n"

#define TRANSCENDENTAL_FUNCTIONS                                                             \
    "put(sin(a)); put(cos(a * 9.0)); put(tan(a)); put(asin(a / 2.0)); put(acos(a / 2.0));\n" \
    "put(atan(a * 9.0)); put(atan(a, b)); put(sinh(a)); put(cosh(a)); put(tanh(a * 9.0));\n" \
    "put(asinh(a * 9.0)); put(acosh(abs(a) + 1.0)); put(atanh(a / 2.0)); put(radians(a));\n" \
    "put(degrees(a)); put(exp(a * 4.0)); put(exp2(a * 6.0)); put(log(abs(a)));\n"            \
    "put(log2(abs(a))); put(pow(abs(a), b));\n"

#define INTEGER_FUNCTIONS                                                                         \
    "ivec4 s = ivec4(u), t = ivec4(v); int first = int(v.x % 17u), count = int(v.y % 17u);\n"     \
    "put(bitfieldExtract(u, first, count)); put(bitfieldExtract(s, first, count));\n"             \
    "put(bitfieldInsert(u, v, first, count)); put(bitfieldReverse(u)); put(bitCount(s));\n"       \
    "put(findLSB(u << (v % 32u))); put(findMSB(u >> (v % 32u))); put(findMSB(s >> (v % 32u)));\n" \
    "uvec4 high, low; put(uaddCarry(u, v, high)); put(high); put(usubBorrow(u, v, high));\n"      \
    "put(high); umulExtended(u, v, high, low); put(high); put(low);\n"                            \
    "ivec4 upper, lower; imulExtended(s, t, upper, lower); put(upper); put(lower);\n"             \
    "put(s / (t >> 20 | 1)); put(u % (v >> 20 | 1u)); put(vec4(s)); put(vec4(u));\n"              \
    "put(uvec4(packUnorm4x8(a), packSnorm4x8(a), packUnorm2x16(a.xy), packSnorm2x16(a.xy)));\n"   \
    "put(unpackUnorm4x8(u.x)); put(unpackSnorm4x8(u.x));\n"                                       \
    "put(vec4(unpackUnorm2x16(u.x), unpackSnorm2x16(u.x)));\n"                                    \
    "put(vec4(unpackHalf2x16(u.x), unpackHalf2x16(packHalf2x16(a.xy))));\n"                       \
    "put(floatBitsToUint(a)); put(uintBitsToFloat(u >> 2));\n"

static void functions(void)
{
    evaluate("", TRANSCENDENTAL_FUNCTIONS COMMON_FUNCTIONS
             "put(fma(a, b, c)); put(vec4(distance(a * b, b * a) < 1e-5));\n"
             "put(mix(a, given.reals[i + uint(c.x > 9)], abs(b) / 3)); put(mix(a * 1e9, b, vec4(u "
             ">> 31)));");
    evaluate("", INTEGER_FUNCTIONS);
}

static void mediump(void)
{
    evaluate("", "mediump vec4 x = a, y = b, z = c; mediump ivec4 n = ivec4(u) >> 25;\n"
                 "{ mediump vec4 a = x, b = y, c = z;\n" TRANSCENDENTAL_FUNCTIONS COMMON_FUNCTIONS
                 "} put(n * n); put(vec4(n) * x);");
    evaluate("", INTEGER_FUNCTIONS);
    GLuint program = use_shader("uniform mediump vec4 scale; uniform lowp vec4 tint;\n"
                                "layout(binding = 0) uniform Block { mediump vec4 offset; };",
                                "put(scale); put(tint); put(offset); put(scale * tint + offset);");
    glUniform4f(glGetUniformLocation(program, "scale"), 0.1F, 1234.567F, 1e-6F, -3.3F);
    glUniform4f(glGetUniformLocation(program, "tint"), 0.1F, 0.7F, 1e-6F, -1.3F);
    bind_random_buffer(GL_UNIFORM_BUFFER, 0);
    run_shader();
}

static void doubles(void)
{
    evaluate(
        "layout(std430, binding = 3) writeonly buffer Doubles { dvec2 double_results[]; };\n"
        "#define put_doubles(x) double_results[slot] = (x).xy, slot += 64u",
        "dvec4 x = dvec4(a) / 3, y = dvec4(b) / 7, z = c;\n"
        "put_doubles(x * y + z); put_doubles(sqrt(abs(x))); put_doubles(inversesqrt(abs(x)));\n"
        "put_doubles(fma(x, y, z)); put_doubles(fract(x)); put_doubles(mod(x, y));\n"
        "put_doubles(roundEven(z)); put_doubles(normalize(x)); put_doubles(mix(x, y, z));\n"
        "put_doubles(ldexp(x, ivec4(u % 99u))); ivec4 e; put_doubles(frexp(z, e)); put(e);\n"
        "put_doubles(inverse(dmat2(x)) * y.xy); put_doubles(dvec4(u) - dvec4(ivec4(v)));\n"
        "put(vec4(x)); put(ivec4(x * 1e6)); put(lessThan(x, y));\n"
        "put(unpackDouble2x32(z.x).xyxy); put_doubles(dvec2(packDouble2x32(u.xy >> 2)));");
}

static void long_integers(void)
{
    require_extension("GL_ARB_gpu_shader_int64");
    GLuint program = use_shader(
        "#extension GL_ARB_gpu_shader_int64 : require\nuniform i64vec2 k;\n"
        "#define put_long(x) put(unpackUint2x32(uint64_t(x)).xyxy)",
        "uint64_t x = packUint2x32(u.xy); int64_t y = packInt2x32(ivec2(v.xy));\n"
        "put_long(x * x); put_long(x / (u.z | 1u)); put_long(y / k.x); put_long(y >> v.z % 64u);\n"
        "put_long(abs(y) % k.y); put_long(sign(y)); put_long(int64_t(a.x * 1073741824.0));\n"
        "put(vec4(x, y, 0, 0)); put_long(doubleBitsToInt64(double(a.x)));");
    glUniform2i64ARB(glGetUniformLocation(program, "k"), -5000000000, 7000000000);
    run_shader();
}

static void matrices(void)
{
    evaluate("",
             "mat4 m = mat4(a, b, c, a.wzyx * b); mat2x4 n = mat2x4(b, c); mat3 r = mat3(m);\n"
             "put(m * a); put(a * m); put((m * n)[1]); put((transpose(n) * m)[i % 4u].xyxy);\n"
             "put(inverse(m)[i % 4u]); put(inverse(r)[1].xyzx); put(vec4(determinant(m)));\n"
             "put(outerProduct(a, b.xy)[1]); put(matrixCompMult(m, m)[2]); put((m / 3)[0]);\n"
             "m[i % 4u][u.x % 4u] = 5; put(m[1]); put(bvec4(m == m, mat2(m) != mat2(n), 0, 1));");
}

static void block_layouts(void)
{
    static const char *const blocks[][2] = {
        {"std140", "uniform"},           {"std140, row_major", "buffer"},  {"std430", "buffer"},
        {"std430, row_major", "buffer"}, {"shared, row_major", "uniform"}, {"packed", "buffer"},
    };
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        char declarations[512];
        bool is_storage = blocks[i][1][0] == 'b';
        snprintf(declarations, sizeof declarations,
                 "struct Part { float f; mat2x3 m; vec3 v[2]; };\n#define IS_STORAGE %d\n"
                 "#define IS_ROW_MAJOR %d\n"
                 "layout(%s, binding = 4) %s Block {\n"
                 "    float f; vec3 v; bool flag; float fs[3][2]; mat3x2 m[2]; Part parts[2];\n"
                 "    layout(column_major) mat4x3 n; vec2 w; dvec3 d; mat2 written[64];\n"
                 "} blocks[2];",
                 is_storage, strstr(blocks[i][0], "row_major") != NULL, blocks[i][0], blocks[i][1]);
        bind_random_buffer(is_storage ? GL_SHADER_STORAGE_BUFFER : GL_UNIFORM_BUFFER, 4);
        GLuint buffer =
            bind_random_buffer(is_storage ? GL_SHADER_STORAGE_BUFFER : GL_UNIFORM_BUFFER, 5);
        evaluate(declarations,
                 "uint j = i % 2u, k = i % 3u; Part part = blocks[1].parts[j];\n"
                 "put(vec4(blocks[0].f, blocks[1].v)); put(vec4(part.f, part.m[1]));\n"
                 "put(vec4(blocks[0].fs[k][j], blocks[0].m[j][k], blocks[0].flag));\n"
                 "put(vec4(part.v[j], blocks[0].parts[1].m[j][k])); put(blocks[0].n[k].xyzx);\n"
                 "put(vec4(blocks[0].w, blocks[0].d.zx));\n"
                 "#if IS_STORAGE\n"
                 "blocks[1].written[i] = mat2(a);\n"
                 "#endif\n"
                 /* NVIDIA's compiler refuses to assign to a column of a row-major matrix. */
                 "#if IS_STORAGE && !IS_ROW_MAJOR\n"
                 "blocks[1].written[i][j] = b.xy;\n"
                 "#endif");
        buffer_word(buffer, 2047);
    }
    GLuint buffer = bind_random_buffer(GL_SHADER_STORAGE_BUFFER, 4);
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, 4, buffer, 256, 1000);
    evaluate("#extension GL_ARB_enhanced_layouts : require\n"
             "layout(std430, binding = 4) buffer Block {\n"
             "    layout(offset = 20) float f; layout(align = 64) vec2 w; vec3 rest[];\n"
             "};",
             "put(vec4(f, w, rest.length())); put(rest[i / 2u].xyzx);");
}

static void uniforms(void)
{
    GLuint program = use_shader(
        "struct Part { float f; ivec2 n[2]; }; uniform Part parts[2]; uniform bvec3 flags;\n"
        "uniform mat2x3 m[2]; uniform dmat2 d; uniform float grid[2][3]; uniform uvec2 unset;\n"
        "uniform vec4 preset = vec4(1, 2, 3, 4), replaced = vec4(5); uniform bool on = true;\n"
        "layout(location = 100) uniform int placed[4];",
        "uint j = i % 2u; put(vec4(parts[j].f, parts[j].n[i / 2u % 2u], on));\n"
        "put(flags.xyzx); put(m[j][i / 2u % 2u].xyzx); put(vec4(d[0], d[1]));\n"
        "put(vec4(grid[j][i % 3u], unset, placed[i % 4u])); put(preset); put(replaced);");
    const float reals[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    glUniform1f(glGetUniformLocation(program, "parts[1].f"), 0.5F);
    glUniform2iv(glGetUniformLocation(program, "parts[0].n"), 2, (GLint[]){-1, 2, -3, 4});
    glUniform3f(glGetUniformLocation(program, "flags"), 0.5F, 0, -2);
    glUniformMatrix2x3fv(glGetUniformLocation(program, "m"), 2, GL_TRUE, reals);
    glUniformMatrix2dv(glGetUniformLocation(program, "d"), 1, GL_FALSE, (double[]){1, 2, 3, 4});
    glUniform1fv(glGetUniformLocation(program, "grid[1][1]"), 2, reals);
    glProgramUniform4fv(program, glGetUniformLocation(program, "replaced"), 1, reals);
    glUniform1iv(102, 5, (GLint[]){7, 8, 9, 10, 11});
    run_shader();
}

static void samplers_in_structures(void)
{
    GLuint row[WIDTH];
    for (GLuint unit = 0; unit < 4; unit++) {
        glActiveTexture(GL_TEXTURE0 + unit);
        make_texture(1, 1);
        count_from(1000 * unit, row);
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, WIDTH, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, row);
    }
    evaluate("layout(binding = 0) uniform usampler2D grid[2][2];\n"
             "uvec4 fetch(usampler2D t, uint x) { return texelFetch(t, ivec2(x, 0), 0); }",
             "for (int j = 0; j < 4; j++) put(fetch(grid[j / 2][j % 2], i));");
    GLuint program = use_shader("struct Layer { uint k; usampler2D t; }; uniform Layer layers[2];",
                                "for (int j = 0; j < 2; j++)\n"
                                "    put(texelFetch(layers[j].t, ivec2(i, 0), 0) + layers[j].k);");
    glUniform1i(glGetUniformLocation(program, "layers[1].t"), 3);
    glUniform1ui(glGetUniformLocation(program, "layers[1].k"), 7);
    run_shader();
}

static void counters(void)
{
    require_extension("GL_ARB_shader_atomic_counter_ops");
    GLuint buffer = bind_random_buffer(GL_ATOMIC_COUNTER_BUFFER, 0);
    glBindBufferRange(GL_ATOMIC_COUNTER_BUFFER, 1, buffer, 256, 64);
    evaluate(
        "#extension GL_ARB_shader_atomic_counter_ops : require\n"
        "layout(binding = 0, offset = 8) uniform atomic_uint up;\n"
        "layout(binding = 0) uniform atomic_uint down, still;\n"
        "layout(binding = 1) uniform atomic_uint several[2], others[6];",
        "atomicCounterIncrement(up); atomicCounterDecrement(down);\n"
        "put(uvec4(atomicCounter(still), u.xyz)); put(v); atomicCounterAddARB(several[1], u.x);\n"
        "atomicCounterSubtractARB(others[0], u.x); atomicCounterMinARB(others[1], u.x);\n"
        "atomicCounterMaxARB(others[2], u.x); atomicCounterAndARB(others[3], ~i);\n"
        "atomicCounterOrARB(others[4], i); atomicCounterXorARB(others[5], u.x);");
    buffer_word(buffer, 79);
}

static void indirect(void)
{
    GLuint buffer = bind_random_buffer(GL_SHADER_STORAGE_BUFFER, 4);
    evaluate("layout(std430, binding = 4) buffer Counts { uvec4 counts[]; };",
             "counts[i] = uvec4(3, 2, i, 0); put(u);");
    glUseProgram(compute_program(
        "layout(local_size_x = 2, local_size_y = 3, local_size_z = 2) in;\n"
        "layout(std430, binding = 4) buffer Places { uvec4 places[]; };\n"
        "void main() {\n"
        "    uvec3 at = gl_GlobalInvocationID;\n"
        "    places[64u + at.x + 6u * at.y + 36u * at.z] =\n"
        "        uvec4(gl_WorkGroupID + 10u * gl_NumWorkGroups + 100u * gl_LocalInvocationID,\n"
        "              gl_LocalInvocationIndex);\n"
        "}\n"));
    glBindBuffer(GL_DISPATCH_INDIRECT_BUFFER, buffer);
    glDispatchComputeIndirect(2 * RESULT_SIZE);
    buffer_word(buffer, 1023);
}

static void variable_group_size(void)
{
    require_extension("GL_ARB_compute_variable_group_size");
    GLuint buffer = bind_random_buffer(GL_SHADER_STORAGE_BUFFER, 4);
    glUseProgram(compute_program(
        "#extension GL_ARB_compute_variable_group_size : require\n"
        "layout(local_size_variable) in;\n"
        "layout(std430, binding = 4) buffer Places { uvec4 places[]; };\n"
        "void main() {\n"
        "    uvec3 at = gl_GlobalInvocationID;\n"
        "    places[at.x + 10u * at.y] = uvec4(gl_LocalGroupSizeARB, gl_LocalInvocationIndex);\n"
        "}\n"));
    glDispatchComputeGroupSizeARB(2, 2, 1, 5, 3, 1);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    glDispatchComputeGroupSizeARB(1, 1, 1, 2, 4, 1);
    buffer_word(buffer, 1023);
}

static void specialisation(void)
{
    static uint32_t words[4096];
    require_extension("GL_ARB_gl_spirv");
    FILE *compiler =
        // NOLINTNEXTLINE(cert-env33-c): the command is constant
        popen("glslangValidator --quiet -G -o /dev/stdout --stdin -S comp <<END\n"
              "#version 450\n"
              "layout(local_size_x_id = 0) in;\n"
              "layout(constant_id = 1) const uint count = 2; layout(constant_id = 2) const bool on "
              "= false;\n"
              "layout(constant_id = 3) const float scale = 1; layout(constant_id = 4) const int "
              "kept = 7;\n"
              "layout(std430, binding = 4) buffer Results { vec4 results[]; };\n"
              "shared float row[count];\n"
              "void main() {\n"
              "    uint i = gl_LocalInvocationIndex;\n"
              "    row[i] = scale * i; barrier();\n"
              "    results[i] = vec4(row[count - 1 - i], on, kept * 2, gl_WorkGroupSize.x);\n"
              "}\nEND\n",
              "r");
    size_t size = compiler ? fread(words, 1, sizeof words, compiler) : 0;
    if (!compiler || pclose(compiler))
        die(STATUS_SKIP, "glslangValidator is not installed");
    GLuint shader = glCreateShader(GL_COMPUTE_SHADER), program = glCreateProgram();
    glShaderBinary(1, &shader, GL_SHADER_BINARY_FORMAT_SPIR_V, words, (GLsizei)size);
    glSpecializeShaderARB(shader, "main", 4, (GLuint[]){3, 2, 1, 0},
                          (GLuint[]){0x40400000, 1, 24, 24});
    glAttachShader(program, shader);
    glUseProgram(link_program(program));
    GLuint buffer = bind_random_buffer(GL_SHADER_STORAGE_BUFFER, 4);
    glDispatchCompute(1, 1, 1);
    buffer_word(buffer, 1023);
}

static void subgroups(void)
{
    require_extension("GL_ARB_shader_ballot");
    require_extension("GL_ARB_shader_group_vote");
    evaluate("#extension GL_ARB_shader_ballot : require\n"
             "#extension GL_ARB_shader_group_vote : require\n"
             "#extension GL_ARB_gpu_shader_int64 : require",
             "put(u); put(v); put(a); put(b); put(c); put(u + v); put(u - v); put(a + b);\n"
             "put(bvec4(anyInvocationARB(a.x > 1), allInvocationsARB(a.x > -3),\n"
             "          allInvocationsEqualARB(i < 32u), true));\n"
             "put(uvec4(unpackUint2x32(ballotARB(a.x > 0) & gl_SubGroupLtMaskARB),\n"
             "          gl_SubGroupSizeARB, gl_SubGroupInvocationARB));\n"
             "put(uvec4(readFirstInvocationARB(u.x), readInvocationARB(u.y, 1u), 0, 0));");
}

static void control_flow(void)
{
    evaluate("shared vec4 tile[64]; shared uint total; struct Pair { vec2 v; int n[2]; };\n"
             "const float table[] = float[](1.5, 2.5, 3.5); int calls = 0;\n"
             "int walk(inout uint x, out Pair p) {\n"
             "    p = Pair(vec2(x & 7u), int[](++calls, 2));\n"
             "    for (int n = 0;; n++, x >>= 1) {\n"
             "        switch (x & 3u) { case 0u: continue; case 1u: p.n[1]++; default: break; }\n"
             "        if (x < 999u) return n;\n"
             "    }\n"
             "}",
             "tile[i] = a; if (i == 0u) total = 0u; barrier(); atomicAdd(total, u.x); barrier();\n"
             "put(tile[63u - i]); put(uvec4(total)); Pair p, q; u |= 1u << 31;\n"
             "put(ivec4(walk(u.x, p), i % 2u == 0u && walk(u.y, q) > 3, p.n[1], calls));\n"
             "a.zx = p.v; a[i % 4u] = table[i % 3u]; put(a); put(u);\n"
             "do v.x /= 3u; while (v.x > 9u); put(v);");
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"functions", functions, CORE},
        {"mediump", mediump, ES},
        {"doubles", doubles, CORE},
        {"long_integers", long_integers, CORE},
        {"matrices", matrices, CORE},
        {"block_layouts", block_layouts, CORE},
        {"uniforms", uniforms, CORE},
        {"samplers_in_structures", samplers_in_structures, CORE},
        {"counters", counters, CORE},
        {"indirect", indirect, CORE},
        {"variable_group_size", variable_group_size, CORE},
        {"specialisation", specialisation, CORE},
        {"subgroups", subgroups, CORE},
        {"control_flow", control_flow, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
