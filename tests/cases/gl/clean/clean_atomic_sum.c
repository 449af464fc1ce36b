/* No fault: dispatches only atomicAdd to one coherent counter and ignore the
 * returned value. Atomics run in an undefined order but are indivisible (GL 4.6
 * section 7.13.1), so the sum needs just the barrier before the readback. */
#include "tests/cases/gl/harness.h"

static const char count_source[] =
    "layout(local_size_x = 64) in;\n"
    "layout(std430, binding = 0) coherent buffer Counter { uint counter; };\n"
    "void main() {\n"
    "    atomicAdd(counter, 1u);\n"
    "}\n";

int main(int argc, char **argv)
{
    start_clean(argc, argv, DESKTOP_GL);
    glUseProgram(compute_program(count_source));
    GLuint counter = make_buffer(4 * sizeof(GLuint), NULL);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, counter);

    for (int round = 0; round < ROUNDS; round++)
        glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(counter, 1, final_state);
}
