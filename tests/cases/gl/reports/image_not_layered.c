/* A dispatch fills a 3D texture through an image3D. The faulty form binds it
 * with layered set to GL_FALSE, so the unit holds one slice and not the volume. */
#include "tests/cases/gl/harness.h"

enum { SIDE = 8, CELLS = SIDE * SIDE * SIDE };

static const char fill_source[] =
    "layout(local_size_x = 4, local_size_y = 4, local_size_z = 4) in;\n"
    "layout(r32ui, binding = 0) writeonly uniform uimage3D volume;\n"
    "void main() {\n"
    "    uvec3 id = gl_GlobalInvocationID;\n"
    "    imageStore(volume, ivec3(id), uvec4((id.z * 8u + id.y) * 8u + id.x + 256u));\n"
    "}\n";

int main(int argc, char **argv)
{
    static GLuint cells[CELLS];
    bool bug = start(argc, argv, DESKTOP_GL);
    glUseProgram(compute_program(fill_source));
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_3D, texture);
    glTexStorage3D(GL_TEXTURE_3D, 1, GL_R32UI, SIDE, SIDE, SIDE);
    glTexParameteri(GL_TEXTURE_3D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_3D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glBindImageTexture(0, texture, 0, bug ? GL_FALSE : GL_TRUE, 0, GL_WRITE_ONLY, GL_R32UI);

    glDispatchCompute(SIDE / 4, SIDE / 4, SIDE / 4);

    glMemoryBarrier(GL_TEXTURE_UPDATE_BARRIER_BIT);
    glGetTexImage(GL_TEXTURE_3D, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, cells);
    return finish(cells, CELLS, stepped);
}
