/* An EGL vendor for glvnd that wraps the one in FAULTY_VENDOR, or Mesa's. */
#include <dlfcn.h>
#include <stdio.h>

#include "proto/gl/khronos.h"
#include "tests/faulty/fault.h"

#include <glvnd/libeglabi.h>

static void *(*real_lookup)(const char *name);

#define REAL(name) ((__typeof__(&name))real_lookup(#name))

/* The program of the last dispatch, until a flush. */
static _Thread_local GLint unflushed_program;

static const GLubyte *get_string(GLenum name)
{
    static char renamed[2][256];
    const GLubyte *string = REAL(glGetString)(name);
    if (!string || (name != GL_VENDOR && name != GL_RENDERER))
        return string;
    snprintf(renamed[name == GL_VENDOR], sizeof *renamed, FAULTY_NAME "%s",
             miscompiles() ? "GPU" : (const char *)string);
    return (const GLubyte *)renamed[name == GL_VENDOR];
}

static size_t length_of(const GLchar *const *strings, const GLint *lengths, GLsizei index)
{
    return lengths && lengths[index] >= 0 ? (size_t)lengths[index] : strlen(strings[index]);
}

static char **as_compiled(GLsizei count, const GLchar *const *strings, const GLint *lengths)
{
    static const char pragma[] = "#pragma optimize(off)";
    bool is_wrong = miscompiles();
    for (GLsizei i = 0; i < count && has_fault("misoptimise"); i++)
        is_wrong &= !memmem(strings[i], length_of(strings, lengths, i), pragma, strlen(pragma));
    char **sources = calloc(count + 1, sizeof *sources);
    for (GLsizei i = 0; i < count; i++)
        sources[i] = edit_source(strings[i], length_of(strings, lengths, i),
                                 is_wrong ? getenv("FAULT_NEW") : NULL);
    return sources;
}

static void shader_source(GLuint shader, GLsizei count, const GLchar *const *strings,
                          const GLint *lengths)
{
    char **sources = as_compiled(count, strings, lengths);
    REAL(glShaderSource)(shader, count, (const GLchar *const *)sources, NULL);
    free_sources(sources, count);
}

static GLuint create_shader_program(GLenum type, GLsizei count, const GLchar *const *strings)
{
    char **sources = as_compiled(count, strings, NULL);
    GLuint program = REAL(glCreateShaderProgramv)(type, count, (const GLchar *const *)sources);
    free_sources(sources, count);
    return program;
}

static void link_program(GLuint program)
{
    before_build();
    REAL(glLinkProgram)(program);
}

/* A dispatch that reads what its predecessor read also writes the same, so one of them is lost. */
static void dispatch(GLuint x, GLuint y, GLuint z)
{
    before_launch();
    GLint program;
    REAL(glGetIntegerv)(GL_CURRENT_PROGRAM, &program);
    bool lost = program == unflushed_program && strikes("lost-update");
    unflushed_program = lost ? 0 : program;
    if (!lost && !strikes("skipped-launch"))
        REAL(glDispatchCompute)(x, y, z);
}

static void flush(void)
{
    unflushed_program = 0;
    REAL(glFlush)();
}

static void finish(void)
{
    unflushed_program = 0;
    REAL(glFinish)();
}

static void barrier(GLbitfield bits)
{
    if (!strikes("no-barrier"))
        REAL(glMemoryBarrier)(bits);
}

static void copy(GLenum from, GLenum to, GLintptr from_offset, GLintptr to_offset, GLsizeiptr size)
{
    bool wrong = size > 4 && strikes("wrong-copy");
    REAL(glCopyBufferSubData)(from, to, from_offset, to_offset, wrong ? size - 4 : size);
}

static void *lookup(const char *name)
{
    static const struct {
        const char *name;
        void *function;
    } replaced[] = {
        {"glGetString", get_string},
        {"glShaderSource", shader_source},
        {"glCreateShaderProgramv", create_shader_program},
        {"glLinkProgram", link_program},
        {"glDispatchCompute", dispatch},
        {"glFlush", flush},
        {"glFinish", finish},
        {"glMemoryBarrier", barrier},
        {"glCopyBufferSubData", copy},
    };
    for (size_t i = 0; i < sizeof replaced / sizeof *replaced; i++) {
        if (strcmp(name, replaced[i].name) == 0)
            return replaced[i].function;
    }
    return real_lookup(name);
}

EGLBoolean __egl_Main(uint32_t version, const __EGLapiExports *exports, __EGLvendorInfo *vendor,
                      __EGLapiImports *imports)
{
    const char *name = getenv("FAULTY_VENDOR");
    void *library = dlopen(name ? name : "libEGL_mesa.so.0", RTLD_LAZY);
    __PFNEGLMAINPROC real_main = library ? dlsym(library, __EGL_MAIN_PROTO_NAME) : NULL;
    if (!real_main || !real_main(version, exports, vendor, imports))
        return EGL_FALSE;
    real_lookup = imports->getProcAddress;
    imports->getProcAddress = lookup;
    /* Or the real vendor would point glvnd's entries straight at its own functions. */
    imports->isPatchSupported = NULL;
    imports->initiatePatch = NULL;
    return EGL_TRUE;
}
