/* Shaders that store raw results, for `sanitize --compare` to judge. Each run prints how many bytes
 * it stored. */
#pragma once

#include "tests/programs/gl/scenes.h"

enum { LANES = 64, RESULT_SIZE = 16, MAX_RESULTS = 256 };

static inline uint32_t random_word(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 32;
}

/* From 0 to 1. */
static inline float random_real(void)
{
    return (float)(random_word() >> 8) * 0x1p-24F;
}

/* `body` has the lane `i`, the vec4 `a`, `b` and `c` from -2 to 2, the uvec4 `u` and `v`, and
 * put(). Storage bindings from 4 are free. */
static inline GLuint use_shader(const char *declarations, const char *body)
{
    static char text[1 << 14];
    snprintf(text, sizeof text,
             "%s\n"
             "layout(local_size_x = 64) in;\n"
             "layout(std430, binding = 0) buffer Given {\n"
             "    vec4 reals[192]; uvec4 words[128]; uint used;\n"
             "} given;\n"
             "layout(std430, binding = 1) writeonly buffer Reals { vec4 real_results[]; };\n"
             "layout(std430, binding = 2) writeonly buffer Words { uvec4 word_results[]; };\n"
             "uint slot;\n"
             "void put(vec4 x) { real_results[slot] = x; slot += 64u; }\n"
             "void put(uvec4 x) { word_results[slot] = x; slot += 64u; }\n"
             "void put(ivec4 x) { put(uvec4(x)); }\n"
             "void put(bvec4 x) { put(uvec4(x)); }\n"
             "void main() {\n"
             "uint i = slot = gl_LocalInvocationIndex;\n"
             "vec4 a = given.reals[i], b = given.reals[i + 64u], c = given.reals[i + 128u];\n"
             "uvec4 u = given.words[i], v = given.words[i + 64u];\n"
             "%s\n"
             "if (i == 0u) given.used = slot;\n"
             "}\n",
             declarations, body);
    GLuint program = compute_program(text);
    glUseProgram(program);
    return program;
}

static inline void run_shader(void)
{
    static uint8_t results[MAX_RESULTS * LANES * RESULT_SIZE];
    struct {
        float reals[3 * LANES * 4];
        uint32_t words[2 * LANES * 4];
        uint32_t used[4];
    } given = {0};
    for (size_t i = 0; i < COUNT_OF(given.reals); i++)
        given.reals[i] = 4 * random_real() - 2;
    for (size_t i = 0; i < COUNT_OF(given.words); i++)
        given.words[i] = random_word();
    GLuint buffers[] = {make_buffer(sizeof given, &given), 0};
    glGenBuffers(1, &buffers[1]);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffers[0]);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, buffers[1]);
    glBufferData(GL_SHADER_STORAGE_BUFFER, sizeof results, NULL, GL_STREAM_READ);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 2, buffers[1]);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 3, buffers[1]);
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    glBindBuffer(GL_COPY_READ_BUFFER, buffers[0]);
    const uint32_t *used = glMapBufferRange(GL_COPY_READ_BUFFER, sizeof given - sizeof given.used,
                                            sizeof *used, GL_MAP_READ_BIT);
    size_t size = used ? *used * RESULT_SIZE : 0;
    glUnmapBuffer(GL_COPY_READ_BUFFER);
    if (size)
        read_buffer(buffers[1], size, results);
    glDeleteBuffers(2, buffers);
    check_gl_error();
    printf("%zu\n", size);
}

static inline void evaluate(const char *declarations, const char *body)
{
    use_shader(declarations, body);
    run_shader();
}

static inline GLuint bind_random_buffer(GLenum target, GLuint binding)
{
    float reals[2048];
    for (size_t i = 0; i < COUNT_OF(reals); i++)
        reals[i] = random_real();
    GLuint buffer = make_buffer(sizeof reals, reals);
    glBindBufferBase(target, binding, buffer);
    return buffer;
}
