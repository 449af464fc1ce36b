/* A function adds to its parameter. The faulty form declares that out and not
 * inout, so the function starts from an undefined value. */
#include "tests/cases/gl/harness.h"

#define RAISE(direction)                                            \
    "layout(local_size_x = 64) in;\n"                               \
    "layout(std430, binding = 0) buffer State { uint state[]; };\n" \
    "void raise(" direction " uint value) { value += 256u; }\n"     \
    "void main() {\n"                                               \
    "    uint value = state[gl_GlobalInvocationID.x];\n"            \
    "    raise(value);\n"                                           \
    "    state[gl_GlobalInvocationID.x] = value;\n"                 \
    "}\n"

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    glUseProgram(compute_program(bug ? RAISE("out") : RAISE("inout")));
    GLuint state = make_state_buffer();

    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(state, WIDTH, stepped);
}
