/* Programs to triage, by the name of a scene. */
#include "tests/cases/gl/harness.h"

#define HEAD                                                        \
    "layout(local_size_x = 64) in;\n"                               \
    "layout(std430, binding = 0) buffer Data { uint data[]; };\n"   \
    "layout(std430, binding = 1) buffer Other { uint other[]; };\n" \
    "void main() {\n"                                               \
    "    uint i = gl_GlobalInvocationID.x;\n"

enum { COUNT = 64, SIZE = COUNT * sizeof(GLuint) };

static GLuint bind_zeros(GLuint binding)
{
    static const GLuint zeros[COUNT];
    GLuint buffer = make_buffer(SIZE, zeros);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, binding, buffer);
    return buffer;
}

static void run_once(const char *source)
{
    glUseProgram(compute_program(source));
    glDispatchCompute(1, 1, 1);
}

/* A write after a read, with no barrier, on buffers that nothing else uses. */
static void earn_warning(void)
{
    bind_zeros(0);
    bind_zeros(1);
    run_once(HEAD "other[i] = data[i]; }");
    run_once(HEAD "data[i] = i; }");
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
}

/* A race in a buffer that nothing else uses. */
static void race(void)
{
    bind_zeros(0);
    run_once(HEAD "data[0] = i; }");
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
}

static GLuint copy_of(GLuint source)
{
    GLuint target = bind_zeros(1);
    glBindBuffer(GL_COPY_READ_BUFFER, source);
    glBindBuffer(GL_COPY_WRITE_BUFFER, target);
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, SIZE);
    return target;
}

/* Arguments: `warned`, `racy`, `unread` or `plain`, the shader's statements, and how often to run
 * them. */
int main(int argc, char **argv)
{
    if (argc != 4)
        die(STATUS_ERROR, "give a scene, statements and a count");
    start(2, (char *[]){argv[0], "fixed"}, DESKTOP_GL);
    if (strcmp(argv[1], "warned") == 0)
        earn_warning();
    if (strcmp(argv[1], "racy") == 0)
        race();

    char source[1024];
    snprintf(source, sizeof source, HEAD "%s }", argv[2]);
    GLuint data = bind_zeros(0);
    bind_zeros(1);
    glUseProgram(compute_program(source));
    for (long pass = strtol(argv[3], NULL, 10); pass > 0; pass--) {
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
    }
    if (strcmp(argv[1], "unread") == 0)
        return 0;
    GLuint results[COUNT];
    glBindBuffer(GL_COPY_WRITE_BUFFER, copy_of(data));
    glGetBufferSubData(GL_COPY_WRITE_BUFFER, 0, SIZE, results);
    return 0;
}
