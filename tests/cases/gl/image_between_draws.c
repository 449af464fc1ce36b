/* Each draw's fragment shader loads what the previous draw stored in an image.
 * The faulty form assumes that only dispatches need barriers. */
#include "harness.h"

static const char fragment_source[] =
    GLSL_DELAYED "layout(r32ui, binding = 0) uniform uimage2D state;\n"
                 "out uint pixel;\n"
                 "void main() {\n"
                 "    ivec2 at = ivec2(gl_FragCoord.x, 0);\n"
                 "    pixel = delayed(imageLoad(state, at).x) + 256u;\n"
                 "    imageStore(state, at, uvec4(pixel));\n"
                 "}\n";

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    glUseProgram(cover_program(fragment_source));
    prepare_drawing();
    glBindImageTexture(0, make_state_texture(), 0, GL_FALSE, 0, GL_READ_WRITE, GL_R32UI);

    for (int round = 0; round < ROUNDS; round++) {
        if (round > 0 && !bug)
            glMemoryBarrier(GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
        glViewport(0, round, WIDTH, 1);
        glDrawArrays(GL_TRIANGLES, 0, 3);
    }
    return finish_drawing();
}
