/* No fault: consecutive dispatches write adjacent but disjoint bound ranges of
 * one buffer, so they need no barrier between them. */
#include "tests/cases/gl/harness.h"

int main(int argc, char **argv)
{
    start_clean(argc, argv, DESKTOP_GL);
    glUseProgram(fill_program());
    GLuint results = make_buffer(TOTAL_BYTES, NULL);

    for (int round = 0; round < ROUNDS; round++) {
        bind_row(1, results, round);
        glUniform1ui(0, stepped(round * WIDTH));
        glDispatchCompute(GROUPS, 1, 1);
    }

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(results, TOTAL, stepped);
}
