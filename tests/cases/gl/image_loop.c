/* 99 dispatches each add one to every texel of a rectangle image. The faulty
 * form has no barrier in the loop, so increments can be lost. The correct form
 * deliberately uses GL_ALL_BARRIER_BITS: a wrong result there is the driver's. */
#include "harness.h"

enum { SIDE = 16, CHANNELS = SIDE * SIDE * 4, PASSES = 99 };

static const char increment_source[] = "layout(local_size_x = 8, local_size_y = 8) in;\n"
                                       "layout(rgba32f, binding = 0) uniform image2DRect tally;\n"
                                       "void main() {\n"
                                       "    ivec2 at = ivec2(gl_GlobalInvocationID.xy);\n"
                                       "    imageStore(tally, at, imageLoad(tally, at) + 1.0);\n"
                                       "}\n";

static GLuint expected(size_t k)
{
    (void)k;
    return PASSES;
}

int main(int argc, char **argv)
{
    bool bug = start(argc, argv, DESKTOP_GL);
    GLfloat texels[CHANNELS] = {0};
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_RECTANGLE, texture);
    glTexImage2D(GL_TEXTURE_RECTANGLE, 0, GL_RGBA32F, SIDE, SIDE, 0, GL_RGBA, GL_FLOAT, texels);
    glBindTexture(GL_TEXTURE_RECTANGLE, 0);
    glUseProgram(compute_program(increment_source));
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_READ_WRITE, GL_RGBA32F);

    for (int pass = 0; pass < PASSES; pass++) {
        glDispatchCompute(SIDE / 8, SIDE / 8, 1);
        if (!bug)
            glMemoryBarrier(GL_ALL_BARRIER_BITS);
    }

    /* Keeps the readback correct, so that the loop is the only fault. */
    if (bug)
        glMemoryBarrier(GL_TEXTURE_UPDATE_BARRIER_BIT);
    glBindTexture(GL_TEXTURE_RECTANGLE, texture);
    glGetTexImage(GL_TEXTURE_RECTANGLE, 0, GL_RGBA, GL_FLOAT, texels);
    GLuint values[CHANNELS];
    for (int k = 0; k < CHANNELS; k++)
        values[k] = (GLuint)texels[k];
    return finish(values, CHANNELS, expected);
}
