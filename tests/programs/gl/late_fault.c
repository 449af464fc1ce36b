/* Uploads 4 MiB that cannot be compressed, and only then leaves out a barrier. With an argument,
 * it also reads the result without one. */
#include "scenes.h"

int main(int argc, char **argv)
{
    (void)argv;
    static uint32_t noise[1 << 20];
    uint64_t state = 1;
    for (size_t i = 0; i < COUNT_OF(noise); i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        noise[i] = (uint32_t)(state >> 32);
    }
    open_profile(CORE);
    GLuint upload;
    glGenBuffers(1, &upload);
    glBindBuffer(GL_ARRAY_BUFFER, upload);
    glBufferData(GL_ARRAY_BUFFER, sizeof noise, noise, GL_STATIC_DRAW);
    GLuint buffer = make_state_buffer();
    glUseProgram(step_program());
    glDispatchCompute(GROUPS, 1, 1);
    glDispatchCompute(GROUPS, 1, 1);
    if (argc > 1)
        read_buffer(buffer, WIDTH * sizeof(GLuint), noise);
    glFinish();
    return STATUS_RIGHT;
}
