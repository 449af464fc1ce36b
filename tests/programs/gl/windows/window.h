/* What the windowed programs draw: a texture that a compute shader fills, copied to the window. */
#pragma once

#include "tests/programs/gl/scenes.h"

/* Prints a texel of the texture and a pixel at the window's far corner. */
static inline void draw_frame(GLuint frame, GLint width, GLint height)
{
    GLuint texture;
    GLubyte texel[4], pixel[4], copied[4];
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, 1, 1);
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_WRITE_ONLY, GL_RGBA8);
    glUseProgram(
        compute_program("layout(local_size_x = 1) in;\n"
                        "layout(rgba8, binding = 0) writeonly uniform highp image2D image;\n"
                        "layout(location = 0) uniform float red;\n"
                        "void main() { imageStore(image, ivec2(0), vec4(red, 1, 0, 1)); }"));
    glUniform1f(0, (GLfloat)(frame + 1) / 255);
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_FRAMEBUFFER_BARRIER_BIT | GL_TEXTURE_UPDATE_BARRIER_BIT);
    bind_new_framebuffer(texture);
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, texel);

    GLint own;
    glGetIntegerv(GL_READ_FRAMEBUFFER_BINDING, &own);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
    glBlitFramebuffer(0, 0, 1, 1, 0, 0, width, height, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    glClearBufferfv(GL_DEPTH, 0, (const GLfloat[]){1});
    glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);
    glReadBuffer(GL_BACK);
    glReadPixels(width - 1, height - 1, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    GLuint buffer = make_buffer(sizeof pixel, NULL);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
    glReadPixels(width - 1, height - 1, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    read_buffer(buffer, sizeof pixel, pixel);

    /* Back again, to where a replay compares it: this needs a stand-in of the window's size. */
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, own);
    glClear(GL_COLOR_BUFFER_BIT);
    glBlitFramebuffer(width - 1, height - 1, width, height, 0, 0, 1, 1, GL_COLOR_BUFFER_BIT,
                      GL_NEAREST);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, own);
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, copied);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    check_gl_error();
    printf("%d by %d: %u %u %u\n", width, height, texel[0], pixel[0], copied[0]);
    EXPECT(texel[0] == frame + 1 && pixel[0] == texel[0] && copied[0] == texel[0]);
}
