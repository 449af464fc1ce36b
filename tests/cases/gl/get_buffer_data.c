/* A fragment shader updates a storage buffer that the host reads after each
 * draw. The faulty form expects glGetBufferSubData to synchronise by itself. */
#include "harness.h"

static const char fragment_source[] =
    GLSL_DELAYED "layout(std430, binding = 0) buffer State { uint state[]; };\n"
                 "out uint pixel;\n"
                 "void main() {\n"
                 "    pixel = atomicAdd(state[delayed(uint(gl_FragCoord.x))], 256u);\n"
                 "}\n";

int main(int argc, char **argv)
{
    static GLuint results[TOTAL];
    bool bug = start(argc, argv, DESKTOP_GL);
    glUseProgram(cover_program(fragment_source));
    prepare_drawing();
    make_state_buffer();
    glViewport(0, 0, WIDTH, 1);

    for (int round = 0; round < ROUNDS; round++) {
        if (round > 0)
            glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        if (!bug)
            glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
        glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, ROW_BYTES, results + round * WIDTH);
    }
    return finish(results, TOTAL, stepped);
}
