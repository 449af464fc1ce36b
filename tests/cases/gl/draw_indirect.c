/* A dispatch advances the first vertex of an indirect draw command. The faulty
 * form uses the storage bit, so the draw can fetch the previous command. */
#include "harness.h"

static const char advance_source[] = GLSL_DELAYED "layout(local_size_x = 1) in;\n"
                                                  "layout(std430, binding = 0) buffer Command {\n"
                                                  "    uint count;\n"
                                                  "    uint instances;\n"
                                                  "    uint first;\n"
                                                  "    uint base_instance;\n"
                                                  "};\n"
                                                  "void main() {\n"
                                                  "    first = delayed(first) + count;\n"
                                                  "}\n";

static const char vertex_source[] =
    "flat out uint value;\n"
    "void main() {\n"
    "    value = uint(gl_VertexID);\n"
    "    gl_Position = vec4((float(value % 256u) + 0.5) / 128.0 - 1.0, 0.0, 0.0, 1.0);\n"
    "}\n";

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    GLuint advance = compute_program(advance_source);
    GLuint draw = point_program(vertex_source);
    prepare_drawing();
    const GLuint initial[] = {WIDTH, 1, 0, 0};
    GLuint command = make_buffer(sizeof initial, initial);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, command);
    glBindBuffer(GL_DRAW_INDIRECT_BUFFER, command);

    for (int round = 0; round < ROUNDS; round++) {
        if (round > 0)
            glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
        glUseProgram(advance);
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(bug ? GL_SHADER_STORAGE_BARRIER_BIT : GL_COMMAND_BARRIER_BIT);
        glUseProgram(draw);
        glViewport(0, round, WIDTH, 1);
        glDrawArraysIndirect(GL_POINTS, NULL);
    }
    return finish_drawing();
}
