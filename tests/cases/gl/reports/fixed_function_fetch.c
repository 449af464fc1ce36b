/* A dispatch writes a texture, and a draw with no program samples it. The faulty form has no
 * barrier. */
#include "tests/cases/gl/harness.h"

static const char source[] =
    "layout(local_size_x = 8, local_size_y = 8) in;\n"
    "layout(rgba8, binding = 0) writeonly uniform image2D picture;\n"
    "void main() { imageStore(picture, ivec2(gl_GlobalInvocationID.xy), vec4(1.0)); }\n";

static GLuint white(size_t k)
{
    (void)k;
    return 0xffffffffu;
}

int main(int argc, char **argv)
{
    static const GLfloat corners[] = {-1, -1, 3, -1, -1, 3};
    static const GLuint black[64];
    bool bug = start(argc, argv, DESKTOP_GL);
    EGLContext compatible = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, compatible);
    GLuint textures[2], pixel;
    glGenTextures(2, textures);
    for (int n = 0; n < 2; n++) {
        glBindTexture(GL_TEXTURE_2D, textures[n]);
        glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, 8, 8);
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 8, 8, GL_RGBA, GL_UNSIGNED_BYTE, black);
    }
    bind_new_framebuffer(textures[0]);
    glViewport(0, 0, 8, 8);
    glBindImageTexture(0, textures[1], 0, GL_FALSE, 0, GL_WRITE_ONLY, GL_RGBA8);
    glUseProgram(compute_program(source));
    glDispatchCompute(1, 1, 1);

    if (!bug)
        glMemoryBarrier(GL_TEXTURE_FETCH_BARRIER_BIT);
    glUseProgram(0);
    glEnable(GL_TEXTURE_2D);
    glEnableClientState(GL_VERTEX_ARRAY);
    glVertexPointer(2, GL_FLOAT, 0, corners);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glReadPixels(4, 4, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &pixel);
    return finish(&pixel, 1, white);
}
