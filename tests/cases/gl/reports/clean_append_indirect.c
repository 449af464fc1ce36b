/* No fault: one dispatch appends the odd numbers to a list with an atomic counter,
 * and an indirect one works on them. The order of the list is free; the host sorts it. */
#include "tests/cases/gl/harness.h"

enum { INPUTS = 8192, KEPT = INPUTS / 2 };

static const char append_source[] =
    GLSL_DELAYED "layout(local_size_x = 64) in;\n"
                 "layout(std430, binding = 0) buffer Control { uint x, y, z, count; };\n"
                 "layout(std430, binding = 1) writeonly buffer List { uint list[]; };\n"
                 "void main() {\n"
                 "    uint i = delayed(gl_GlobalInvocationID.x);\n"
                 "    if (i % 2u == 0u) return;\n"
                 "    uint slot = atomicAdd(count, 1u);\n"
                 "    list[slot] = i;\n"
                 "    atomicMax(x, slot / 64u + 1u);\n"
                 "}\n";

static const char work_source[] =
    "layout(local_size_x = 64) in;\n"
    "layout(std430, binding = 0) readonly buffer Control { uint x, y, z, count; };\n"
    "layout(std430, binding = 1) buffer List { uint list[]; };\n"
    "void main() {\n"
    "    uint i = gl_GlobalInvocationID.x;\n"
    "    if (i < count)\n"
    "        list[i] = list[i] / 2u + 256u;\n"
    "}\n";

static int ascending(const void *a, const void *b)
{
    return (*(const GLuint *)a > *(const GLuint *)b) - (*(const GLuint *)a < *(const GLuint *)b);
}

int main(int argc, char **argv)
{
    static const GLuint empty[] = {0, 1, 1, 0};
    static GLuint values[KEPT];
    start_clean(argc, argv, DESKTOP_GL);
    GLuint control = make_buffer(sizeof empty, empty), list;
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, control);
    glBindBuffer(GL_DISPATCH_INDIRECT_BUFFER, control);
    glGenBuffers(1, &list);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, list);
    glBufferData(GL_SHADER_STORAGE_BUFFER, INPUTS * sizeof(GLuint), NULL, GL_DYNAMIC_COPY);

    glUseProgram(compute_program(append_source));
    glDispatchCompute(INPUTS / 64, 1, 1);
    glMemoryBarrier(GL_COMMAND_BARRIER_BIT | GL_SHADER_STORAGE_BARRIER_BIT);
    glUseProgram(compute_program(work_source));
    glDispatchComputeIndirect(0);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    read_buffer(list, sizeof values, values);
    qsort(values, KEPT, sizeof *values, ascending);
    return finish(values, KEPT, stepped);
}
