/* Each subgroup counts its lanes with a ballot, and the counts are added. The
 * faulty form takes every subgroup to be 32 wide. */
#include "tests/cases/gl/harness.h"

#define COUNT(size)                                                                      \
    "#extension GL_ARB_shader_ballot : require\n"                                        \
    "#extension GL_ARB_gpu_shader_int64 : require\n"                                     \
    "layout(local_size_x = 64) in;\n"                                                    \
    "layout(std430, binding = 0) buffer Total { uint total; };\n"                        \
    "void main() {\n"                                                                    \
    "    uvec2 votes = unpackUint2x32(ballotARB(gl_GlobalInvocationID.x % 2u == 0u));\n" \
    "    if (gl_LocalInvocationIndex % " size " == 0u)\n"                                \
    "        atomicAdd(total, uint(bitCount(votes.x) + bitCount(votes.y)));\n"           \
    "}\n"

static GLuint expected(size_t k)
{
    (void)k;
    return WIDTH / 2;
}

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    if (!epoxy_has_gl_extension("GL_ARB_shader_ballot"))
        die(STATUS_SKIP, "GL_ARB_shader_ballot is not available");
    glUseProgram(compute_program(bug ? COUNT("32u") : COUNT("gl_SubGroupSizeARB")));
    GLuint total = make_buffer(sizeof(GLuint), NULL);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, total);

    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(total, 1, expected);
}
