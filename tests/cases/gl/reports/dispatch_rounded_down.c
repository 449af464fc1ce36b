/* The faulty form divides 1000 elements by the group size and rounds down, so
 * the last 40 are never processed. */
#include "tests/cases/gl/harness.h"

enum { COUNT = 1000 };

static const char step_source[] = "layout(local_size_x = 64) in;\n"
                                  "layout(location = 0) uniform uint count;\n"
                                  "layout(std430, binding = 0) buffer State { uint state[]; };\n"
                                  "void main() {\n"
                                  "    uint i = gl_GlobalInvocationID.x;\n"
                                  "    if (i < count)\n"
                                  "        state[i] += 256u;\n"
                                  "}\n";

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    GLuint values[COUNT];
    for (GLuint k = 0; k < COUNT; k++)
        values[k] = k;
    glUseProgram(compute_program(step_source));
    glUniform1ui(0, COUNT);
    GLuint state = make_buffer(sizeof values, values);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, state);

    glDispatchCompute(bug ? COUNT / 64 : (COUNT + 63) / 64, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(state, COUNT, stepped);
}
