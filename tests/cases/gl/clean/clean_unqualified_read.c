/* No fault: consecutive dispatches share a storage block that is not declared
 * readonly but is only ever read. Each writes a buffer of its own. */
#include "tests/cases/gl/harness.h"

static const char offset_source[] = "layout(local_size_x = 64) in;\n"
                                    "layout(location = 0) uniform uint first;\n"
                                    "layout(std430, binding = 0) buffer Table { uint table[]; };\n"
                                    "layout(std430, binding = 1) buffer Row { uint row[]; };\n"
                                    "void main() {\n"
                                    "    uint i = gl_GlobalInvocationID.x;\n"
                                    "    row[i] = table[i] + first;\n"
                                    "}\n";

int main(int argc, char **argv)
{
    static GLuint results[TOTAL];
    start_clean(argc, argv, DESKTOP_GL);
    glUseProgram(compute_program(offset_source));
    make_state_buffer();
    GLuint rows[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        rows[round] = make_buffer(ROW_BYTES, NULL);

    for (int round = 0; round < ROUNDS; round++) {
        glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, rows[round]);
        glUniform1ui(0, stepped(round * WIDTH));
        glDispatchCompute(GROUPS, 1, 1);
    }

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    for (int round = 0; round < ROUNDS; round++)
        read_buffer(rows[round], ROW_BYTES, results + round * WIDTH);
    return finish(results, TOTAL, stepped);
}
