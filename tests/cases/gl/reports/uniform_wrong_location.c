/* The faulty form assumes that the uint uniform has location 0, which belongs to
 * a float. The call fails, unnoticed, and the uniform stays 0. */
#include "tests/cases/gl/harness.h"

static const char add_source[] =
    "layout(local_size_x = 64) in;\n"
    "layout(location = 0) uniform float gain = 1.0;\n"
    "uniform uint passes;\n"
    "layout(std430, binding = 0) buffer State { uint state[]; };\n"
    "void main() {\n"
    "    state[gl_GlobalInvocationID.x] += passes * uint(gain * 128.0);\n"
    "}\n";

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    GLuint program = compute_program(add_source);
    glUseProgram(program);
    GLuint state = make_state_buffer();
    glUniform1ui(bug ? 0 : glGetUniformLocation(program, "passes"), 2);

    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glGetError(); /* Discarded, as in a program that never asks. */
    return finish_buffer(state, WIDTH, stepped);
}
