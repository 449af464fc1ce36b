/* No fault: two programs share one block. Each reads a member that no shader writes
 * and writes a member of its own, so they need no barrier between them. */
#include "tests/cases/gl/harness.h"

#define PASS(statement)                                                                          \
    "layout(local_size_x = 64) in;\n"                                                            \
    "layout(std430, binding = 0) buffer Frame { uint low[256]; uint high[256]; uint seed[256]; " \
    "};\n"                                                                                       \
    "void main() {\n"                                                                            \
    "    uint i = gl_GlobalInvocationID.x;\n" statement "}\n"

int main(int argc, char **argv)
{
    static GLuint values[3 * WIDTH];
    start_clean(argc, argv, DESKTOP_GL);
    count_from(0, values + 2 * WIDTH);
    GLuint frame = make_buffer(sizeof values, values);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, frame);

    glUseProgram(compute_program(PASS("    low[i] = seed[i] + 256u;\n")));
    glDispatchCompute(GROUPS, 1, 1);
    glUseProgram(compute_program(PASS("    high[i] = seed[i] + 512u;\n")));
    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(frame, 2 * WIDTH, stepped);
}
