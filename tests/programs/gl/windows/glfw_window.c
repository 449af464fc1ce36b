/* A GLFW program on GLX, whose window grows. */
#include "window.h"

#include <GLFW/glfw3.h>

int main(void)
{
    if (!glfwInit())
        die(STATUS_ERROR, "cannot start GLFW");
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 4);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    GLFWwindow *window = glfwCreateWindow(64, 48, "gpusync", NULL, NULL);
    if (!window)
        die(STATUS_ERROR, "cannot open a window");
    glfwMakeContextCurrent(window);
    draw_frame(0, 64, 48);
    glfwSwapBuffers(window);
    glfwSetWindowSize(window, 200, 100);
    for (int width = 0; width != 200; glfwPollEvents())
        glfwGetFramebufferSize(window, &width, NULL);
    glViewport(0, 0, 200, 100);
    draw_frame(1, 200, 100);
    glfwSwapBuffers(window);
    glfwTerminate();
    return STATUS_RIGHT;
}
