/* No fault on a driver without GL_NV_shader_sm_builtins: the only store to A is compiled out. */
#include "tests/cases/gl/harness.h"

static const char source[] = "layout(local_size_x = 64) in;\n"
                             "layout(std430, binding = 0) buffer A { uint a[]; };\n"
                             "layout(std430, binding = 1) buffer B { uint b[]; };\n"
                             "void main() {\n"
                             "    uint i = gl_GlobalInvocationID.x;\n"
                             "#ifdef GL_NV_shader_sm_builtins\n"
                             "    a[i] += 1u;\n"
                             "#endif\n"
                             "    b[i] = a[i];\n"
                             "}\n";

static GLuint expected(size_t k)
{
    return k;
}

int main(int argc, char **argv)
{
    start_clean(argc, argv, DESKTOP_GL);
    if (epoxy_has_gl_extension("GL_NV_shader_sm_builtins"))
        die(STATUS_SKIP, "this driver has the extension");
    glUseProgram(compute_program(source));
    GLuint a = make_state_buffer();
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, make_buffer(ROW_BYTES, NULL));
    glDispatchCompute(GROUPS, 1, 1);
    return finish_buffer(a, WIDTH, expected);
}
