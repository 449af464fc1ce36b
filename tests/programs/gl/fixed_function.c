/* Arrays in the program's memory, in a context without shaders: OpenGL ES 1, or with the argument
 * "desktop" whatever OpenGL the driver gives. */
#include "scenes.h"

int main(int argc, char **argv)
{
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, 8, EGL_HEIGHT, 8, EGL_NONE};
    const GLfloat corners[] = {-1, -1, 3, -1, -1, 3};
    const GLubyte colors[] = {9, 0, 0, 255, 9, 0, 0, 255, 9, 0, 0, 255};
    EGLConfig config;
    EGLint count;
    GLubyte pixel[4];
    open_display();
    eglBindAPI(argc > 1 && strcmp(argv[1], "desktop") == 0 ? EGL_OPENGL_API : EGL_OPENGL_ES_API);
    EXPECT(eglChooseConfig(display, wanted, &config, 1, &count) && count == 1);
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, NULL);
    if (!context || !eglMakeCurrent(display, surface, surface, context))
        die(STATUS_SKIP, "the driver lacks this API");

/* libepoxy would need the library of OpenGL ES 1. */
#define GL(name) ((__typeof__(name))eglGetProcAddress(#name))
    GL(glVertexPointer)(2, GL_FLOAT, 0, corners);
    GL(glColorPointer)(4, GL_UNSIGNED_BYTE, 0, colors);
    GL(glEnableClientState)(GL_VERTEX_ARRAY);
    GL(glEnableClientState)(GL_COLOR_ARRAY);
    GL(glDrawElements)(GL_TRIANGLES, 3, GL_UNSIGNED_BYTE, "\0\1\2");
    GL(glReadPixels)(2, 2, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    EXPECT(pixel[0] == 9 && GL(glGetError)() == GL_NO_ERROR);
    return STATUS_RIGHT;
}
