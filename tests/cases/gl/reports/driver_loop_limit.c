/* The program is valid in both forms. With "bug" one dispatch loops 100000 times,
 * and llvmpipe leaves the loop after 65535; "fixed" spreads that over four. */
#include "tests/cases/gl/harness.h"

enum { STEPS = 100000, COUNT = 64 };

static const char walk_source[] = "layout(local_size_x = 64) in;\n"
                                  "layout(location = 0) uniform uint steps;\n"
                                  "layout(std430, binding = 0) buffer State { uint state[]; };\n"
                                  "void main() {\n"
                                  "    uint x = state[gl_GlobalInvocationID.x];\n"
                                  "    for (uint n = 0u; n < steps; n++)\n"
                                  "        x = x * 5u + 1u;\n"
                                  "    state[gl_GlobalInvocationID.x] = x;\n"
                                  "}\n";

static GLuint expected(size_t k)
{
    GLuint x = k;
    for (int n = 0; n < STEPS; n++)
        x = x * 5 + 1;
    return x;
}

int main(int argc, char **argv)
{
    int parts = start(argc, argv, DESKTOP_GL) ? 1 : 4;
    glUseProgram(compute_program(walk_source));
    glUniform1ui(0, STEPS / parts);
    GLuint state = make_state_buffer();

    for (int part = 0; part < parts; part++) {
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_BUFFER_UPDATE_BARRIER_BIT);
    }

    return finish_buffer(state, COUNT, expected);
}
