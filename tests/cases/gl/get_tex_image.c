/* A dispatch updates one face of a cube map and the host reads that face. The
 * faulty form uses the image access bit, which does not cover glGetTexImage. */
#include "harness.h"

enum { SIDE = 16, FACE = 3 };

static const char step_source[] =
    GLSL_DELAYED "layout(local_size_x = 8, local_size_y = 8) in;\n"
                 "layout(r32ui, binding = 0) uniform uimage2D face;\n"
                 "void main() {\n"
                 "    ivec2 at = ivec2(gl_GlobalInvocationID.xy);\n"
                 "    imageStore(face, at, uvec4(delayed(imageLoad(face, at).x) + 256u));\n"
                 "}\n";

int main(int argc, char **argv)
{
    static GLuint results[TOTAL];
    bool bug = start(argc, argv, DESKTOP_GL);
    glUseProgram(compute_program(step_source));
    const GLenum face = GL_TEXTURE_CUBE_MAP_POSITIVE_X + FACE;
    GLuint initial[WIDTH];
    count_from(0, initial);
    GLuint cube;
    glGenTextures(1, &cube);
    glBindTexture(GL_TEXTURE_CUBE_MAP, cube);
    glTexStorage2D(GL_TEXTURE_CUBE_MAP, 1, GL_R32UI, SIDE, SIDE);
    glTexParameteri(GL_TEXTURE_CUBE_MAP, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_CUBE_MAP, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glTexSubImage2D(face, 0, 0, 0, SIDE, SIDE, GL_RED_INTEGER, GL_UNSIGNED_INT, initial);
    glBindImageTexture(0, cube, 0, GL_FALSE, FACE, GL_READ_WRITE, GL_R32UI);

    for (int round = 0; round < ROUNDS; round++) {
        if (round > 0)
            glMemoryBarrier(GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
        glDispatchCompute(SIDE / 8, SIDE / 8, 1);
        glMemoryBarrier(bug ? GL_SHADER_IMAGE_ACCESS_BARRIER_BIT : GL_TEXTURE_UPDATE_BARRIER_BIT);
        glGetTexImage(face, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, results + round * WIDTH);
    }
    return finish(results, TOTAL, stepped);
}
