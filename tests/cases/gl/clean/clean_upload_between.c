/* No fault: glBufferSubData replaces a buffer between dispatches that only
 * read it. The GL orders its own updates, so no barrier or fence is needed. */
#include "tests/cases/gl/harness.h"

int main(int argc, char **argv)
{
    start_clean(argc, argv, DESKTOP_GL);
    glUseProgram(copy_program());
    GLuint results = make_buffer(TOTAL_BYTES, NULL);
    glBindBuffer(GL_COPY_WRITE_BUFFER, make_state_buffer());

    for (int round = 0; round < ROUNDS; round++) {
        GLuint row[WIDTH];
        count_from(stepped(round * WIDTH), row);
        glBufferSubData(GL_COPY_WRITE_BUFFER, 0, sizeof row, row);
        bind_row(1, results, round);
        glDispatchCompute(GROUPS, 1, 1);
    }

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(results, TOTAL, stepped);
}
