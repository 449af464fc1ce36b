/* OpenGL ES binds only immutable textures as images. The faulty form makes its
 * table with glTexImage2D, so glBindImageTexture fails, unnoticed, and loads give 0. */
#include "tests/cases/gl/harness.h"

static const char lookup_source[] =
    "layout(local_size_x = 64) in;\n"
    "layout(r32ui, binding = 0) readonly uniform highp uimage2D table;\n"
    "layout(std430, binding = 0) writeonly buffer Row { uint row[]; };\n"
    "void main() {\n"
    "    uint i = gl_GlobalInvocationID.x;\n"
    "    row[i] = imageLoad(table, ivec2(i, 0)).x + 256u;\n"
    "}\n";

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, GLES);
    glUseProgram(compute_program(lookup_source));
    GLuint row[WIDTH];
    count_from(0, row);
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    if (bug)
        glTexImage2D(GL_TEXTURE_2D, 0, GL_R32UI, WIDTH, 1, 0, GL_RED_INTEGER, GL_UNSIGNED_INT,
                     NULL);
    else
        glTexStorage2D(GL_TEXTURE_2D, 1, GL_R32UI, WIDTH, 1);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, WIDTH, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, row);
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_READ_ONLY, GL_R32UI);
    GLuint output = make_buffer(ROW_BYTES, NULL);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, output);

    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glGetError(); /* Discarded, as in a program that never asks. */
    return finish_buffer(output, WIDTH, stepped);
}
