/* A work group reverses 200 values through shared memory. In the faulty form
 * the 56 spare invocations return before barrier(), which may hang a GPU. */
#include "harness.h"

enum { COUNT = 200 };

#define REVERSE_SOURCE(early_exit)                                                  \
    "layout(local_size_x = 256) in;\n"                                              \
    "layout(location = 0) uniform uint count;\n"                                    \
    "layout(std430, binding = 0) buffer State { uint state[]; };\n"                 \
    "shared uint tile[256];\n"                                                      \
    "void main() {\n"                                                               \
    "    uint i = gl_LocalInvocationID.x;\n" early_exit "    tile[i] = state[i];\n" \
    "    barrier();\n"                                                              \
    "    if (i < count)\n"                                                          \
    "        state[i] = tile[count - 1u - i];\n"                                    \
    "}\n"

static const char faulty_source[] = REVERSE_SOURCE("    if (i >= count)\n        return;\n");
static const char correct_source[] = REVERSE_SOURCE("");

static GLuint expected(size_t k)
{
    return COUNT - 1 - k;
}

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    glUseProgram(compute_program(bug ? faulty_source : correct_source));
    GLuint state = make_state_buffer();
    glUniform1ui(0, COUNT);

    glDispatchCompute(1, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(state, COUNT, expected);
}
