/* A program made of scenes, each of which checks its own results. With no argument it lists them.
 */
#pragma once

#include <stdint.h>

#include "tests/cases/gl/harness.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define EXPECT(condition) \
    ((condition) ? (void)0 : die(STATUS_WRONG, __FILE__ ": this does not hold: " #condition))

enum profile { CORE, COMPATIBILITY, ES };

struct scene {
    const char *name;
    void (*play)(void);
    enum profile profile;
};

static inline void open_profile(enum profile profile)
{
    current_api = profile == ES ? GLES : DESKTOP_GL;
    open_display();
    if (profile != COMPATIBILITY) {
        main_context = open_context(EGL_NO_CONTEXT);
        return;
    }
    eglBindAPI(EGL_OPENGL_API);
    main_context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
    if (!eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, main_context) ||
        epoxy_gl_version() < 43)
        die(STATUS_SKIP, "no compatibility profile of OpenGL 4.3");
}

static inline int play(int argc, char **argv, const struct scene *scenes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (argc < 2) {
            puts(scenes[i].name);
        } else if (strcmp(argv[1], scenes[i].name) == 0) {
            open_profile(scenes[i].profile);
            scenes[i].play();
            check_gl_error();
            return STATUS_RIGHT;
        }
    }
    return argc < 2 ? STATUS_RIGHT : STATUS_ERROR;
}

static inline void require_gl(int version)
{
    if (epoxy_gl_version() < version)
        die(STATUS_SKIP, "the driver's version of OpenGL is too low");
}

static inline void require_extension(const char *name)
{
    if (!epoxy_has_gl_extension(name))
        die(STATUS_SKIP, name);
}

/* Word `index` of a buffer, after any shader's writes. */
static inline GLuint buffer_word(GLuint buffer, size_t index)
{
    static GLuint words[TOTAL];
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    read_buffer(buffer, (index + 1) * sizeof(GLuint), words);
    return words[index];
}

/* A pixel of the framebuffer of prepare_drawing(). */
static inline GLuint pixel_at(GLint x, GLint y)
{
    GLuint pixel[4] = {0};
    glReadPixels(x, y, 1, 1, GL_RGBA_INTEGER, GL_UNSIGNED_INT, pixel);
    return pixel[0];
}
