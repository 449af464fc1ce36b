/* Two components of a local vector are added. The faulty form sets only the first
 * and expects the second to be 0, as it is on some compilers. */
#include "tests/cases/gl/harness.h"

#define ADD(second)                                                                 \
    "layout(local_size_x = 64) in;\n"                                               \
    "layout(std430, binding = 0) buffer State { uint state[]; };\n"                 \
    "void main() {\n"                                                               \
    "    uint i = gl_GlobalInvocationID.x;\n"                                       \
    "    uvec4 parts;\n"                                                            \
    "    parts.x = state[i];\n" second "    state[i] = parts.x + parts.y + 256u;\n" \
    "}\n"

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    glUseProgram(compute_program(bug ? ADD("") : ADD("    parts.y = 0u;\n")));
    GLuint state = make_state_buffer();

    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(state, WIDTH, stepped);
}
