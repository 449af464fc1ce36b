/* Reads back as many bytes of a buffer as its argument says, up to 16. */
#include "tests/programs/gl/scenes.h"

int main(int argc, char **argv)
{
    char bytes[16] = "part of a whole";
    if (argc != 2)
        return STATUS_ERROR;
    open_profile(CORE);
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_COPY_READ_BUFFER, buffer);
    glBufferData(GL_COPY_READ_BUFFER, sizeof bytes, bytes, GL_STREAM_READ);
    glGetBufferSubData(GL_COPY_READ_BUFFER, 0, strtol(argv[1], NULL, 10), bytes);
    check_gl_error();
    return STATUS_RIGHT;
}
