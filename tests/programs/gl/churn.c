/* churn ROUNDS: each round makes, maps, uses, reads and deletes a buffer and a fence, so the trace
 * grows while what is alive does not. One more buffer lives throughout. */
#include "tests/cases/gl/harness.h"

static const char add_source[] = "layout(local_size_x = 1) in;\n"
                                 "layout(std430, binding = 0) buffer Sums { uint sums[]; };\n"
                                 "void main() { sums[0] += 1u; }\n";

static void use(GLuint buffer, GLuint value)
{
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    *(GLuint *)map_buffer(GL_SHADER_STORAGE_BUFFER, sizeof value, GL_MAP_WRITE_BIT) = value;
    glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    wait_for_gpu();
}

int main(int argc, char **argv)
{
    long rounds = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    start(2, (char *[]){argv[0], "fixed"}, DESKTOP_GL);
    glUseProgram(compute_program(add_source));
    GLuint seen = 0;
    GLuint lasting = make_buffer(sizeof seen, &seen);
    use(lasting, 41);
    for (long round = 0; round < rounds; round++) {
        GLuint buffer = make_buffer(sizeof seen, &seen);
        use(buffer, round);
        read_buffer(buffer, sizeof seen, &seen);
        glDeleteBuffers(1, &buffer);
    }
    read_buffer(lasting, sizeof seen, &seen);
    check_gl_error();
    return 0;
}
