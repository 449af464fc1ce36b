/* What the programs that show the checker's rules share. Each runs as `bug` or `fixed`. A comment
 * "expect SEVERITY RULE WORDS" stands before each call at which the `bug` form has a finding. */
#pragma once

#include "tests/cases/gl/harness.h"

enum { BYTES = 1024, SIDE = 16 };

static bool bug;
static GLuint scratch[BYTES];

/* A barrier that only the `fixed` form has. The `bug` form has every other bit, but not `unless`.
 */
static inline void need_unless(GLbitfield bit, GLbitfield unless)
{
    glMemoryBarrier(bug ? 0xffef & ~bit & ~unless : bit);
}

static inline void need(GLbitfield bit)
{
    need_unless(bit, 0);
}

static inline void barrier_if_fixed(GLbitfield bits)
{
    if (!bug)
        glMemoryBarrier(bits);
}

static inline GLuint kernel(const char *declarations, const char *statements)
{
    char source[1024];
    (void)snprintf(source, sizeof source,
                   "layout(local_size_x = 1) in;\n%s\n"
                   "layout(std430, binding = 7) buffer Sink { uint sink; };\n"
                   "void main() { %s }\n",
                   declarations, statements);
    return compute_program(source);
}

/* Gives the kernels a new place for their results, so that those never conflict. */
static inline void use(GLuint program)
{
    glUseProgram(program);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 7, make_buffer(16, NULL));
}

#define DATA_BLOCK "layout(std430, binding = 0) buffer Data { uint data[]; };"

static inline GLuint writer(void)
{
    static GLuint program;
    return program ? program : (program = kernel(DATA_BLOCK, "data[0] = 0u;"));
}

static inline GLuint reader(void)
{
    static GLuint program;
    return program ? program : (program = kernel(DATA_BLOCK, "sink = data[0];"));
}

static inline GLuint bound_buffer(void)
{
    GLuint buffer = make_buffer(BYTES, NULL);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    return buffer;
}

static inline void run(GLuint program)
{
    use(program);
    glDispatchCompute(1, 1, 1);
}

static inline GLuint written_buffer(void)
{
    GLuint buffer = bound_buffer();
    run(writer());
    return buffer;
}

static inline int run_scenes(int argc, char **argv, void (*const scenes[])(void))
{
    bug = start(argc, argv, DESKTOP_GL);
    if (epoxy_gl_version() < 45)
        die(STATUS_SKIP, "OpenGL 4.5 is not available");
    for (size_t i = 0; scenes[i]; i++) {
        prepare_drawing();
        scenes[i]();
        check_gl_error();
    }
    return STATUS_RIGHT;
}
