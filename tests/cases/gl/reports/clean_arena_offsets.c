/* No fault: one large buffer is bound whole, and each dispatch updates its own row
 * of it, chosen by a uniform. No two dispatches touch the same bytes. */
#include "tests/cases/gl/harness.h"

enum { ROWS = 16 };

static const char step_source[] = "layout(local_size_x = 64) in;\n"
                                  "layout(location = 0) uniform uint base;\n"
                                  "layout(std430, binding = 0) buffer Arena { uint arena[]; };\n"
                                  "void main() {\n"
                                  "    arena[base + gl_GlobalInvocationID.x] += 256u;\n"
                                  "}\n";

int main(int argc, char **argv)
{
    static GLuint values[ROWS * WIDTH];
    start_clean(argc, argv, DESKTOP_GL);
    for (int row = 0; row < ROWS; row++)
        count_from(row * WIDTH, values + row * WIDTH);
    glUseProgram(compute_program(step_source));
    GLuint arena = make_buffer(sizeof values, values);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, arena);

    for (int row = 0; row < ROWS; row++) {
        glUniform1ui(0, row * WIDTH);
        glDispatchCompute(GROUPS, 1, 1);
    }

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(arena, ROWS * WIDTH, stepped);
}
