/* The faulty form gives glBindBufferBase each block's index in place of its
 * binding, so both storage blocks are left with no buffer. */
#include "tests/cases/gl/harness.h"

static const char step_source[] =
    "layout(local_size_x = 64) in;\n"
    "layout(std430, binding = 4) readonly buffer Before { uint before[]; };\n"
    "layout(std430, binding = 5) writeonly buffer After { uint after[]; };\n"
    "void main() {\n"
    "    uint i = gl_GlobalInvocationID.x;\n"
    "    after[i] = before[i] + 256u;\n"
    "}\n";

static void attach(GLuint program, const char *block, GLuint buffer, bool bug)
{
    static const GLenum property = GL_BUFFER_BINDING;
    GLuint index = glGetProgramResourceIndex(program, GL_SHADER_STORAGE_BLOCK, block);
    GLint binding;
    glGetProgramResourceiv(program, GL_SHADER_STORAGE_BLOCK, index, 1, &property, 1, NULL,
                           &binding);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, bug ? index : (GLuint)binding, buffer);
}

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    GLuint program = compute_program(step_source);
    glUseProgram(program);
    GLuint row[WIDTH];
    count_from(0, row);
    GLuint after = make_buffer(ROW_BYTES, NULL);
    attach(program, "Before", make_buffer(sizeof row, row), bug);
    attach(program, "After", after, bug);

    glDispatchCompute(GROUPS, 1, 1);

    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return finish_buffer(after, WIDTH, stepped);
}
