/* No fault: an image is updated one tile at a time, as long jobs are to keep each
 * dispatch short. The tiles do not overlap, so one barrier at the end is enough. */
#include "tests/cases/gl/harness.h"

enum { HEIGHT = 16 };

static const char tile_source[] = "layout(local_size_x = 8, local_size_y = 8) in;\n"
                                  "layout(location = 0) uniform ivec2 corner;\n"
                                  "layout(r32ui, binding = 0) uniform uimage2D picture;\n"
                                  "void main() {\n"
                                  "    ivec2 at = corner + ivec2(gl_GlobalInvocationID.xy);\n"
                                  "    imageStore(picture, at, imageLoad(picture, at) + 256u);\n"
                                  "}\n";

int main(int argc, char **argv)
{
    static GLuint pixels[WIDTH * HEIGHT];
    start_clean(argc, argv, DESKTOP_GL);
    for (int y = 0; y < HEIGHT; y++)
        count_from(y * WIDTH, pixels + y * WIDTH);
    glUseProgram(compute_program(tile_source));
    GLuint picture = make_texture(1, HEIGHT);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, WIDTH, HEIGHT, GL_RED_INTEGER, GL_UNSIGNED_INT, pixels);
    glBindImageTexture(0, picture, 0, GL_FALSE, 0, GL_READ_WRITE, GL_R32UI);

    for (int x = 0; x < WIDTH; x += 64) {
        glUniform2i(0, x, 0);
        glDispatchCompute(64 / 8, HEIGHT / 8, 1);
    }

    glMemoryBarrier(GL_TEXTURE_UPDATE_BARRIER_BIT);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, pixels);
    return finish(pixels, WIDTH * HEIGHT, stepped);
}
