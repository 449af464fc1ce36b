/* A shader counts 70000 jobs into the arguments of an indirect dispatch. The faulty
 * form puts them all on the z axis, past the 65535 groups that most drivers allow. */
#include "tests/cases/gl/harness.h"

enum { JOBS = 70000 };

static const char plan_source[] =
    "layout(local_size_x = 1) in;\n"
    "layout(location = 0) uniform uvec3 shape;\n"
    "layout(std430, binding = 1) writeonly buffer Arguments { uint x, y, z; };\n"
    "void main() { x = shape.x; y = shape.y; z = shape.z; }\n";

static const char work_source[] = "layout(local_size_x = 1) in;\n"
                                  "layout(std430, binding = 0) buffer Done { uint done; };\n"
                                  "void main() { atomicAdd(done, 1u); }\n";

static GLuint expected(size_t k)
{
    (void)k;
    return JOBS;
}

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    GLuint done = make_buffer(sizeof(GLuint), NULL);
    GLuint arguments = make_buffer(3 * sizeof(GLuint), NULL);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, done);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, arguments);
    glBindBuffer(GL_DISPATCH_INDIRECT_BUFFER, arguments);
    glUseProgram(compute_program(plan_source));
    glUniform3ui(0, 1, bug ? 1 : 2, bug ? JOBS : JOBS / 2);
    glDispatchCompute(1, 1, 1);

    glMemoryBarrier(GL_COMMAND_BARRIER_BIT);
    glUseProgram(compute_program(work_source));
    glDispatchComputeIndirect(0);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(done, 1, expected);
}
