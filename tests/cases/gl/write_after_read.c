/* A draw reads a storage buffer that the next dispatch overwrites. The faulty
 * form has a barrier only after the writer, so the write can overtake the draw. */
#include "harness.h"

static const char fragment_source[] =
    GLSL_DELAYED "layout(std430, binding = 1) readonly buffer Row { uint row[]; };\n"
                 "out uint pixel;\n"
                 "void main() {\n"
                 "    pixel = row[delayed(uint(gl_FragCoord.x))];\n"
                 "}\n";

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    GLuint fill = fill_program();
    GLuint draw = cover_program(fragment_source);
    prepare_drawing();
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, make_buffer(ROW_BYTES, NULL));

    for (int round = 0; round < ROUNDS; round++) {
        if (round > 0 && !bug)
            glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
        glUseProgram(fill);
        glUniform1ui(0, stepped(round * WIDTH));
        glDispatchCompute(GROUPS, 1, 1);
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
        glUseProgram(draw);
        glViewport(0, round, WIDTH, 1);
        glDrawArrays(GL_TRIANGLES, 0, 3);
    }
    return finish_drawing();
}
