/* Every dispatch goes through one helper, as in an engine. The argument chooses a scene. */
#include "tests/cases/gl/harness.h"

__attribute__((noinline)) static void pass(const char *name)
{
    glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, name);
    glDispatchCompute(1, 1, 1); /* the dispatch */
    glPopDebugGroup();
}

__attribute__((noinline)) static void two_faults(void)
{
    for (volatile int round = 0; round < 3; round++) {
        pass("advect");  /* advect */
        pass("project"); /* project */
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
        pass("blur");    /* blur */
        pass("sharpen"); /* sharpen */
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    }
}

static void fault_in_third_frame(void)
{
    static const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                                    EGL_OPENGL_BIT, EGL_NONE};
    EGLConfig config;
    EGLint count;
    eglChooseConfig(display, wanted, &config, 1, &count);
    EGLSurface surface = eglCreatePbufferSurface(display, config, NULL);
    if (!eglMakeCurrent(display, surface, surface, main_context))
        die(STATUS_SKIP, "cannot draw to a pbuffer");
    glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "world\n\033[2J");
    eglSwapBuffers(display, surface);
    pass("advect");
    eglSwapBuffers(display, surface);
    glPushDebugGroup(GL_NONE, 0, -1, "refused");
    pass("project");
}

__attribute__((noinline)) static void set_uniform(GLint location)
{
    glUniform1i(location, 0); /* the uniform */
    __asm__ volatile("");     /* no tail call */
}

static void failed_calls(void)
{
    set_uniform(-1);
    set_uniform(77); /* the first failure */
    set_uniform(78); /* the second failure */
}

int main(int argc, char **argv)
{
    if (argc != 2)
        die(STATUS_ERROR, "expected a scene");
    start(2, (char *[]){argv[0], "bug"}, DESKTOP_GL);
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    glBufferData(GL_SHADER_STORAGE_BUFFER, sizeof(GLuint), &(GLuint){0}, GL_DYNAMIC_COPY);
    bool races = strcmp(argv[1], "race") == 0;
    glUseProgram(compute_program(races ? "layout(local_size_x = 2) in;\n"
                                         "layout(std430, binding = 0) buffer Count { uint n; };\n"
                                         "void main() { n = gl_LocalInvocationIndex; }\n"
                                       : "layout(local_size_x = 1) in;\n"
                                         "layout(std430, binding = 0) buffer Count { uint n; };\n"
                                         "void main() { n++; }\n"));
    if (races)
        pass("scatter"); /* scatter */
    else if (strcmp(argv[1], "frames") == 0)
        fault_in_third_frame();
    else if (strcmp(argv[1], "failures") == 0)
        failed_calls();
    else
        two_faults(); /* the scene */
    glFinish();
    return STATUS_RIGHT;
}
