/* haystack ROUNDS: each round uploads 32 kB that do not compress and mixes them into a large
 * buffer. One late round also copies that buffer, which a faulty driver gets wrong. */
#include "tests/cases/gl/harness.h"

enum { INPUT_WORDS = 8192, STATE_WORDS = 32 * INPUT_WORDS, ROUNDS_BETWEEN_READS = 50 };

static const char mix_source[] =
    "layout(local_size_x = 64) in;\n"
    "layout(std430, binding = 0) buffer State { uint state[]; };\n"
    "layout(std430, binding = 1) readonly buffer Input { uint inputs[]; };\n"
    "layout(location = 0) uniform uint first;\n"
    "void main() {\n"
    "    uint i = gl_GlobalInvocationID.x;\n"
    "    state[first + i] = 3u * state[first + i] + inputs[i];\n"
    "}\n";

static const GLuint *random_words(size_t count)
{
    static GLuint words[STATE_WORDS];
    static uint64_t seed;
    for (size_t i = 0; i < count; i++)
        words[i] = (GLuint)((seed = seed * UINT64_C(6364136223846793005) + 1) >> 32);
    return words;
}

int main(int argc, char **argv)
{
    static GLuint seen[STATE_WORDS];
    long rounds = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    start(2, (char *[]){argv[0], "fixed"}, DESKTOP_GL);
    GLuint state = make_buffer(sizeof seen, random_words(STATE_WORDS));
    GLuint copy = make_buffer(sizeof seen, random_words(STATE_WORDS));
    GLuint inputs[3];
    for (int i = 0; i < 3; i++)
        inputs[i] = make_buffer(INPUT_WORDS * sizeof(GLuint), NULL);
    glUseProgram(compute_program(mix_source));
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, state);

    for (long round = 0; round < rounds; round++) {
        glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, inputs[round % 3]);
        glBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, INPUT_WORDS * sizeof(GLuint),
                        random_words(INPUT_WORDS));
        glUniform1ui(0, round * INPUT_WORDS % STATE_WORDS);
        glDispatchCompute(INPUT_WORDS / 64, 1, 1);
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_BUFFER_UPDATE_BARRIER_BIT);
        glFlush();
        if (round % ROUNDS_BETWEEN_READS == 0)
            read_buffer(state, 1024, seen);
        if (round == rounds * 9 / 10) {
            glBindBuffer(GL_COPY_READ_BUFFER, state);
            glBindBuffer(GL_COPY_WRITE_BUFFER, copy);
            glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, sizeof seen);
        }
    }
    read_buffer(copy, sizeof seen, seen);
    check_gl_error();
    return 0;
}
