/* No fault: two textures swap roles as sampler and image. The fetch bit covers
 * the next read and the image access bit covers overwriting what was just read. */
#include "tests/cases/gl/harness.h"

static const char step_source[] =
    GLSL_DELAYED "layout(local_size_x = 64) in;\n"
                 "layout(binding = 0) uniform usampler2D before;\n"
                 "layout(r32ui, binding = 0) writeonly uniform uimage2D after;\n"
                 "void main() {\n"
                 "    int i = int(gl_GlobalInvocationID.x);\n"
                 "    uint mirrored = texelFetch(before, ivec2(255 - i, 0), 0).x;\n"
                 "    imageStore(after, ivec2(i, 0), uvec4(delayed(mirrored) + 256u));\n"
                 "}\n";

_Static_assert(ROUNDS % 2 == 0, "the mirroring must cancel out");

int main(int argc, char **argv)
{
    start_clean(argc, argv, DESKTOP_GL);
    glUseProgram(compute_program(step_source));
    GLuint textures[2];
    textures[0] = make_state_texture();
    textures[1] = make_texture(1, 1);

    for (int round = 0; round < ROUNDS; round++) {
        if (round > 0)
            glMemoryBarrier(GL_TEXTURE_FETCH_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
        glBindTexture(GL_TEXTURE_2D, textures[round % 2]);
        glBindImageTexture(0, textures[1 - round % 2], 0, GL_FALSE, 0, GL_WRITE_ONLY, GL_R32UI);
        glDispatchCompute(GROUPS, 1, 1);
    }

    glMemoryBarrier(GL_TEXTURE_UPDATE_BARRIER_BIT);
    GLuint results[WIDTH];
    glBindTexture(GL_TEXTURE_2D, textures[0]);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, results);
    return finish(results, WIDTH, final_state);
}
