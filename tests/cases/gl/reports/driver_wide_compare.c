/* The program is valid in both forms. With "bug" it widens an int to 64 bits before
 * comparing it with a constant, which Mesa before 24.1.3 folds wrongly. */
#include "tests/cases/gl/harness.h"

#define SIGN(test)                                                 \
    "#extension GL_ARB_gpu_shader_int64 : require\n"               \
    "layout(local_size_x = 64) in;\n"                              \
    "layout(std430, binding = 0) buffer State { int state[]; };\n" \
    "void main() {\n"                                              \
    "    int x = state[gl_GlobalInvocationID.x];\n"                \
    "    state[gl_GlobalInvocationID.x] = " test " ? 7 : 9;\n"     \
    "}\n"

static GLuint expected(size_t k)
{
    return k < 100 ? 7 : 9;
}

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    if (!epoxy_has_gl_extension("GL_ARB_gpu_shader_int64"))
        die(STATUS_SKIP, "GL_ARB_gpu_shader_int64 is not available");
    glUseProgram(compute_program(bug ? SIGN("int64_t(x) < 100l") : SIGN("x < 100")));
    GLuint state = make_state_buffer();

    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(state, WIDTH, expected);
}
