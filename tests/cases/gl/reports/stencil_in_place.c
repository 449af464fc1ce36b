/* Each texel is made from its left neighbour. The faulty form binds one texture as
 * both images, so invocations read texels that others have already replaced. */
#include "tests/cases/gl/harness.h"

static const char shift_source[] =
    "layout(local_size_x = 64) in;\n"
    "layout(r32ui, binding = 0) readonly uniform uimage2D before;\n"
    "layout(r32ui, binding = 1) writeonly uniform uimage2D after;\n"
    "void main() {\n"
    "    int i = int(gl_GlobalInvocationID.x);\n"
    "    uint left = imageLoad(before, ivec2((i + 255) % 256, 0)).x;\n"
    "    imageStore(after, ivec2(i, 0), uvec4(left + 256u));\n"
    "}\n";

static GLuint expected(size_t k)
{
    return (k + WIDTH - 1) % WIDTH + WIDTH;
}

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    glUseProgram(compute_program(shift_source));
    GLuint before = make_state_texture();
    GLuint after = bug ? before : make_texture(1, 1);
    glBindImageTexture(0, before, 0, GL_FALSE, 0, GL_READ_ONLY, GL_R32UI);
    glBindImageTexture(1, after, 0, GL_FALSE, 0, GL_WRITE_ONLY, GL_R32UI);

    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_TEXTURE_UPDATE_BARRIER_BIT);
    GLuint row[WIDTH];
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, row);
    return finish(row, WIDTH, expected);
}
