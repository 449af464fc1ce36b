/* Five frames after GLFW's own, of a window that is resized, on "glx" or "egl"; or one, in a
 * "pbuffer". Each is blue, with a square of 8 pixels at its top right whose red is ten times its
 * number. */
#include "tests/programs/gl/scenes.h"

#include <GLFW/glfw3.h>

enum { SIDE = 8 };

static void cover(GLfloat depth, GLfloat red, GLfloat blue)
{
    glUniform4f(0, red, 0, blue, depth);
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

/* The square hides the blue by its depth alone. */
static void draw(int number, int width, int height)
{
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    glViewport(width - SIDE, height - SIDE, SIDE, SIDE);
    cover(0.25F, (GLfloat)number * 10 / 255, 0);
    glFlush();
    glViewport(0, 0, width, height);
    cover(0.5F, 0, 1);
}

/* The foreign driver of tests/layers compiles the comment, and so draws the square yellow. */
static void prepare(void)
{
    GLuint array;
    glGenVertexArrays(1, &array);
    glBindVertexArray(array);
    glEnable(GL_DEPTH_TEST);
    glUseProgram(cover_program("layout(location = 0) uniform vec4 given; out vec4 color;\n"
                               "void main() { color = given; gl_FragDepth = given.a;\n"
                               "  /*! color.g = given.r; */ }"));
}

static void draw_to_pbuffer(void)
{
    static const EGLint wanted[] = {EGL_SURFACE_TYPE,
                                    EGL_PBUFFER_BIT,
                                    EGL_RENDERABLE_TYPE,
                                    EGL_OPENGL_BIT,
                                    EGL_RED_SIZE,
                                    8,
                                    EGL_DEPTH_SIZE,
                                    16,
                                    EGL_NONE};
    EGLConfig config;
    EGLint count = 0;
    open_profile(CORE);
    if (!eglChooseConfig(display, wanted, &config, 1, &count) || !count)
        die(STATUS_SKIP, "no pbuffer");
    EGLSurface surface = eglCreatePbufferSurface(
        display, config, (EGLint[]){EGL_WIDTH, 16, EGL_HEIGHT, 16, EGL_NONE});
    eglMakeCurrent(display, surface, surface, main_context);
    glDrawBuffer(GL_BACK);
    glReadBuffer(GL_BACK);
    prepare();
    draw(3, 16, 16);
    GLubyte pixel[4];
    glReadPixels(15, 15, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    EXPECT(pixel[0] == 30);
}

static void resize(GLFWwindow *window, int width, int height)
{
    glfwSetWindowSize(window, width, height);
    for (int seen = 0; seen != width; glfwPollEvents())
        glfwGetFramebufferSize(window, &seen, NULL);
}

static void draw_to_window(int api)
{
    if (!glfwInit())
        die(STATUS_ERROR, "cannot start GLFW");
    glfwWindowHint(GLFW_CONTEXT_CREATION_API, api);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 4);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    GLFWwindow *window = glfwCreateWindow(64, 48, "gpusync", NULL, NULL);
    if (!window)
        die(STATUS_ERROR, "cannot open a window");
    glfwMakeContextCurrent(window);
    prepare();
    draw(2, 64, 48);
    glfwSwapBuffers(window);

    resize(window, 97, 60);
    glViewport(0, 0, 97, 60);
    for (int number = 3; number <= 5; number++) {
        draw(number, 97, 60);
        if (number == 5) /* too late for this frame */
            resize(window, 40, 30);
        glfwSwapBuffers(window);
    }

    /* None of this may reach a capture. */
    draw(6, 40, 30);
    glPixelStorei(GL_PACK_ROW_LENGTH, 3);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, make_buffer(4, NULL));
    bind_new_framebuffer(make_texture(1, 1));
    glfwSwapBuffers(window);
    check_gl_error();
    glfwTerminate();
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "glx";
    if (strcmp(kind, "pbuffer") == 0)
        draw_to_pbuffer();
    else
        draw_to_window(strcmp(kind, "egl") == 0 ? GLFW_EGL_CONTEXT_API : GLFW_NATIVE_CONTEXT_API);
    return STATUS_RIGHT;
}
