/* Preloaded into a replay, makes the installed driver choose as another vendor's might: other names
 * and locations, the largest alignments, a low limit, no binaries and a function of its own. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "proto/gl/khronos.h"

enum { ALIGNMENT = 256, MAX_TEXTURE_SIZE = 1024, MOVED_LOCATION = 5, WASTED_NAMES = 7 };

static __typeof__(&eglGetProcAddress) real_lookup;

#define REAL(name) ((__typeof__(&name))real_lookup(#name))

static void gen_buffers(GLsizei count, GLuint *names)
{
    REAL(glGenBuffers)(WASTED_NAMES, (GLuint[WASTED_NAMES]){0});
    REAL(glGenBuffers)(count, names);
}

static GLuint create_program(void)
{
    REAL(glCreateProgram)();
    GLuint program = REAL(glCreateProgram)();
    REAL(glBindAttribLocation)(program, MOVED_LOCATION, "moved");
    return program;
}

/* The strings as one, with the marks of each special comment blanked out. */
static char *uncommented(GLsizei count, const GLchar *const *strings, const GLint *lengths)
{
    static char source[1 << 16];
    *source = '\0';
    for (GLsizei i = 0; i < count; i++) {
        size_t room = sizeof source - 1 - strlen(source);
        size_t length = lengths && lengths[i] >= 0 ? (size_t)lengths[i] : strlen(strings[i]);
        strncat(source, strings[i], length < room ? length : room);
    }
    for (char *mark; (mark = strstr(source, "/*!"));) {
        memset(mark, ' ', 3);
        memset(strstr(mark, "*/"), ' ', 2);
    }
    return source;
}

static void shader_source(GLuint shader, GLsizei count, const GLchar *const *strings,
                          const GLint *lengths)
{
    const char *source = uncommented(count, strings, lengths);
    REAL(glShaderSource)(shader, 1, &source, NULL);
}

static GLuint create_shader_program(GLenum stage, GLsizei count, const GLchar *const *strings)
{
    const char *source = uncommented(count, strings, NULL);
    return REAL(glCreateShaderProgramv)(stage, 1, &source);
}

static void get_integer(GLenum name, GLint *value)
{
    REAL(glGetIntegerv)(name, value);
    if (name == GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT || name == GL_TEXTURE_BUFFER_OFFSET_ALIGNMENT ||
        name == GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT)
        *value = ALIGNMENT;
    else if (name == GL_MAX_TEXTURE_SIZE)
        *value = MAX_TEXTURE_SIZE;
}

/* In these, -1 makes the driver give the error. */

static void bind_range(GLenum target, GLuint index, GLuint buffer, GLintptr offset, GLsizeiptr size)
{
    REAL(glBindBufferRange)(target, index, buffer, offset % ALIGNMENT ? -1 : offset, size);
}

static void texel_range(GLenum target, GLenum format, GLuint buffer, GLintptr offset,
                        GLsizeiptr size)
{
    REAL(glTexBufferRange)(target, format, buffer, offset % ALIGNMENT ? -1 : offset, size);
}

static void storage(GLenum target, GLsizei levels, GLenum format, GLsizei width, GLsizei height)
{
    REAL(glTexStorage2D)(target, levels, format, width, height > MAX_TEXTURE_SIZE ? -1 : height);
}

static void program_binary(GLuint program, GLenum format, const void *binary, GLsizei size)
{
    REAL(glProgramBinary)(program, format + 1, binary, size);
}

/* An extension that no registry has. */
static void copy_word(GLuint buffer, GLintptr from, GLintptr to)
{
    REAL(glCopyNamedBufferSubData)(buffer, buffer, from, to, sizeof(GLuint));
}

static void *lookup(const char *name)
{
    static const struct {
        const char *name;
        void *function;
    } replaced[] = {
        {"glGenBuffers", gen_buffers},       {"glCreateProgram", create_program},
        {"glShaderSource", shader_source},   {"glCreateShaderProgramv", create_shader_program},
        {"glGetIntegerv", get_integer},      {"glBindBufferRange", bind_range},
        {"glTexBufferRange", texel_range},   {"glTexStorage2D", storage},
        {"glProgramBinary", program_binary}, {"glCopyWordFOREIGN", copy_word},
    };
    for (size_t i = 0; i < sizeof replaced / sizeof *replaced; i++) {
        if (strcmp(name, replaced[i].name) == 0)
            return replaced[i].function;
    }
    return (void *)real_lookup(name);
}

void *dlsym(void *restrict handle, const char *restrict name)
{
    __typeof__(&dlsym) real_dlsym = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    void *address = real_dlsym(handle, name);
    if (!address || strcmp(name, "eglGetProcAddress") != 0)
        return address;
    real_lookup = address;
    return lookup;
}
