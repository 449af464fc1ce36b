/* Runs the compute shader in its last argument on a buffer and an image, neither of which has
 * contents, and reads both back by way of copies. The first argument is "gl" or "es". */
#include "tests/programs/gl/scenes.h"

enum { SIDE = 8, BYTES = 1024 };

int main(int argc, char **argv)
{
    if (argc != 3)
        return STATUS_ERROR;
    open_profile(strcmp(argv[1], "es") == 0 ? ES : CORE);
    GLuint buffers[2];
    glGenBuffers(2, buffers);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffers[0]);
    glBufferData(GL_SHADER_STORAGE_BUFFER, BYTES, NULL, GL_DYNAMIC_COPY);
    glBindBuffer(GL_COPY_WRITE_BUFFER, buffers[1]);
    glBufferData(GL_COPY_WRITE_BUFFER, BYTES, NULL, GL_STREAM_READ);

    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, 2, GL_R32F, 2 * SIDE, 2 * SIDE);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST_MIPMAP_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glBindImageTexture(0, texture, 1, GL_FALSE, 0, GL_READ_WRITE, GL_R32F);

    glUseProgram(compute_program(argv[2]));
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);

    glCopyBufferSubData(GL_SHADER_STORAGE_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, BYTES);
    glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, BYTES, GL_MAP_READ_BIT);
    glUnmapBuffer(GL_COPY_WRITE_BUFFER);

    GLuint framebuffer;
    GLfloat pixels[SIDE * SIDE];
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 1);
    glReadPixels(2, 1, SIDE - 2, SIDE - 1, GL_RED, GL_FLOAT, pixels);
    check_gl_error();
    return STATUS_RIGHT;
}
