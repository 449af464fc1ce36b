/* The invocations of a group hand values to each other through a storage block,
 * with barriers between. The faulty form does not declare the block coherent. */
#include "tests/cases/gl/harness.h"

#define RELAY(qualifier)                                                          \
    "layout(local_size_x = 64) in;\n"                                             \
    "layout(std430, binding = 0) " qualifier " buffer State { uint state[]; };\n" \
    "void main() {\n"                                                             \
    "    uint i = gl_GlobalInvocationID.x;\n"                                     \
    "    for (int n = 0; n < 2; n++) {\n"                                         \
    "        uint theirs = state[i ^ 63u];\n"                                     \
    "        memoryBarrierBuffer();\n"                                            \
    "        barrier();\n"                                                        \
    "        state[i] = theirs + 128u;\n"                                         \
    "        memoryBarrierBuffer();\n"                                            \
    "        barrier();\n"                                                        \
    "    }\n"                                                                     \
    "}\n"

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    glUseProgram(compute_program(bug ? RELAY("") : RELAY("coherent")));
    GLuint state = make_state_buffer();

    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(state, WIDTH, stepped);
}
