/* A shader on OpenGL ES squares values up to 511. The faulty form works in mediump,
 * which may be 16 bits wide and then ends at 65504. */
#include "tests/cases/gl/harness.h"

#define SQUARE(precision)                                              \
    "precision " precision " float;\n"                                 \
    "layout(local_size_x = 64) in;\n"                                  \
    "layout(std430, binding = 0) buffer Values { float values[]; };\n" \
    "void main() {\n"                                                  \
    "    float x = values[gl_GlobalInvocationID.x];\n"                 \
    "    values[gl_GlobalInvocationID.x] = x * x;\n"                   \
    "}\n"

static GLuint expected(size_t k)
{
    return (k + WIDTH) * (k + WIDTH);
}

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, GLES);
    float values[WIDTH];
    for (int k = 0; k < WIDTH; k++)
        values[k] = k + WIDTH;
    glUseProgram(compute_program(bug ? SQUARE("mediump") : SQUARE("highp")));
    GLuint buffer = make_buffer(sizeof values, values);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);

    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    read_buffer(buffer, sizeof values, values);
    GLuint rounded[WIDTH];
    for (int k = 0; k < WIDTH; k++)
        rounded[k] = values[k] >= 0 && values[k] < 1e6f ? (GLuint)values[k] : 0xffffffffu;
    return finish(rounded, WIDTH, expected);
}
