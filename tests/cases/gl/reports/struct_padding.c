/* A std430 structure starts with a scalar and a two-component vector, which is
 * aligned to 8. The faulty form packs it on the host: 32 bytes in place of 48. */
#include "tests/cases/gl/harness.h"

static const char move_source[] =
    "layout(local_size_x = 64) in;\n"
    "struct Walker { uint heading; uvec2 place; uint team; uvec4 colour; };\n"
    "layout(std430, binding = 0) buffer Walkers { Walker walkers[]; };\n"
    "layout(location = 0) uniform uint count;\n"
    "void main() {\n"
    "    uint i = gl_GlobalInvocationID.x;\n"
    "    if (i < count)\n"
    "        walkers[i].place.x += walkers[i].heading;\n"
    "}\n";

int main(int argc, char **argv)
{
    static GLuint words[WIDTH * 12];
    bool bug = start(argc, argv, DESKTOP_GL);
    size_t stride = bug ? 8 : 12, place = bug ? 1 : 2;
    for (size_t k = 0; k < WIDTH; k++) {
        words[k * stride] = WIDTH;
        words[k * stride + place] = k;
    }
    glUseProgram(compute_program(move_source));
    glUniform1ui(0, WIDTH);
    GLuint buffer = make_buffer(WIDTH * stride * sizeof(GLuint), words);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);

    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    read_buffer(buffer, WIDTH * stride * sizeof(GLuint), words);
    GLuint places[WIDTH];
    for (size_t k = 0; k < WIDTH; k++)
        places[k] = words[k * stride + place];
    return finish(places, WIDTH, stepped);
}
