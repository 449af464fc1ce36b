/* Makes one call of each kind that a listing shows differently. The `bug` form is then killed. */
#include "tests/cases/gl/harness.h"

#include <math.h>
#include <signal.h>

static void *call_from_thread(void *unused)
{
    eglGetCurrentContext();
    eglReleaseThread();
    return unused;
}

int main(int argc, char **argv)
{
    bool killed = start(argc, argv, DESKTOP_GL);
    GLuint buffers[20];
    glGenBuffers(20, buffers);
    glBindBuffer(GL_SHADER_STORAGE_BUFFER, buffers[0]);
    glObjectLabel(GL_BUFFER, buffers[0], -1, "\033[2J</script>\xff\xc3\xa9");
    glBufferData(GL_SHADER_STORAGE_BUFFER, sizeof buffers, buffers, GL_STATIC_DRAW);
    glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, sizeof buffers, buffers);
    glBlendColor(0.1F, -2.5F, 1e-20F, INFINITY);
    glMemoryBarrier(GL_UNIFORM_BARRIER_BIT | GL_COMMAND_BARRIER_BIT);
    glBindBuffer(GL_TEXTURE_2D, 0);
    glGetError();

    pthread_t thread;
    pthread_create(&thread, NULL, call_from_thread, NULL);
    pthread_join(thread, NULL);

    glUseProgram(compute_program("layout(local_size_x = 1) in;\nvoid main() {}\n"));
    glDispatchCompute(1, 1, 1);
    glFinish();
    glDispatchCompute(2, 1, 1);
    if (killed)
        raise(SIGKILL);
    return STATUS_RIGHT;
}
