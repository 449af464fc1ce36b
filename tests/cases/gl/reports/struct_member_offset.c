/* A std430 structure holds two three-component vectors and a scalar. The faulty
 * form has the right size, 32 bytes, but puts the second vector at 12 and not 16. */
#include "tests/cases/gl/harness.h"

enum { LAMPS = 4 };

static const char shade_source[] =
    "layout(local_size_x = 64) in;\n"
    "struct Lamp { vec3 place; vec3 colour; float power; };\n"
    "layout(std430, binding = 1) readonly buffer Lamps { Lamp lamps[]; };\n"
    "layout(std430, binding = 0) buffer State { uint state[]; };\n"
    "void main() {\n"
    "    float light = 0.0;\n"
    "    for (int n = 0; n < 4; n++)\n"
    "        light += lamps[n].colour.r * lamps[n].power + lamps[n].place.x;\n"
    "    state[gl_GlobalInvocationID.x] += uint(light);\n"
    "}\n";

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    float lamps[LAMPS][8] = {{0}};
    size_t colour = bug ? 3 : 4;
    for (int n = 0; n < LAMPS; n++) {
        lamps[n][colour] = 0.5f;
        lamps[n][colour + 1] = 0.25f;
        lamps[n][colour + 2] = 0.75f;
        lamps[n][colour + 3] = 128.0f;
    }
    glUseProgram(compute_program(shade_source));
    GLuint state = make_state_buffer();
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, make_buffer(sizeof lamps, lamps));

    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(state, WIDTH, stepped);
}
