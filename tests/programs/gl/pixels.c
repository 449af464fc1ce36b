/* Pixels and query results on their way between the program and the driver. */
#include "scenes.h"

static GLubyte pattern[4096];

static GLuint bind_new_texture(GLenum target)
{
    GLuint texture;
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (GLubyte)(i * 7 + 1);
    glGenTextures(1, &texture);
    glBindTexture(target, texture);
    return texture;
}

static void pixel_store(void)
{
    GLubyte pixels[512];
    bind_new_texture(GL_TEXTURE_3D);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 8);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 7);
    glPixelStorei(GL_UNPACK_IMAGE_HEIGHT, 5);
    glPixelStorei(GL_UNPACK_SKIP_PIXELS, 1);
    glPixelStorei(GL_UNPACK_SKIP_ROWS, 2);
    glPixelStorei(GL_UNPACK_SKIP_IMAGES, 3);
    glTexImage3D(GL_TEXTURE_3D, 0, GL_RGB8, 3, 2, 2, 0, GL_RGB, GL_UNSIGNED_BYTE, pattern);
    memset(pixels, 0xee, sizeof pixels);
    glPixelStorei(GL_PACK_SKIP_ROWS, 1);
    glGetTexImage(GL_TEXTURE_3D, 0, GL_RGB, GL_UNSIGNED_BYTE, pixels);
    EXPECT(pixels[12] == pattern[3 * 5 * 24 + 2 * 24 + 3] && pixels[21] == 0xee);
}

static void pixel_buffers(void)
{
    bind_new_texture(GL_TEXTURE_2D);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, make_buffer(sizeof pattern, pattern));
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 4, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE, (void *)64);
    GLuint packed = make_buffer(256, NULL);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, packed);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, (void *)16);
    EXPECT((buffer_word(packed, 4) & 0xff) == pattern[64]);
}

static void compressed(void)
{
    GLubyte blocks[32];
    bind_new_texture(GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RED, 16, 16, 0, GL_RED, GL_UNSIGNED_BYTE, NULL);
    glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RED_RGTC1, 8, 8, 0, 32, pattern);
    glCompressedTexSubImage2D(GL_TEXTURE_2D, 0, 4, 4, 4, 4, GL_COMPRESSED_RED_RGTC1, 8, pattern);
    glGetCompressedTexImage(GL_TEXTURE_2D, 0, blocks);
    EXPECT(memcmp(blocks, pattern, 24) == 0 && memcmp(blocks + 24, pattern, 8) == 0);
}

static void direct_state_access(void)
{
    const GLuint values[] = {11, 22, 33, 44, 55, 66};
    GLuint cube, renderbuffer, framebuffer, buffer, texel;
    require_gl(45);
    glCreateTextures(GL_TEXTURE_CUBE_MAP, 1, &cube);
    glTextureStorage2D(cube, 1, GL_R32UI, 1, 1);
    glTextureSubImage3D(cube, 0, 0, 0, 0, 1, 1, 6, GL_RED_INTEGER, GL_UNSIGNED_INT, values);
    glTextureParameteri(cube, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTextureParameteri(cube, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glGetTextureSubImage(cube, 0, 0, 0, 4, 1, 1, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, 4, &texel);
    EXPECT(texel == 55);

    glCreateRenderbuffers(1, &renderbuffer);
    glNamedRenderbufferStorage(renderbuffer, GL_RGB9_E5, 16, 16);
    glGetError(); /* a driver need not accept that format */
    glNamedRenderbufferStorage(renderbuffer, GL_R32UI, 2, 1);
    glCreateFramebuffers(1, &framebuffer);
    glNamedFramebufferRenderbuffer(framebuffer, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER,
                                   renderbuffer);
    glClearNamedFramebufferuiv(framebuffer, GL_COLOR, 0, values);
    glCopyImageSubData(cube, GL_TEXTURE_CUBE_MAP, 0, 0, 0, 2, renderbuffer, GL_RENDERBUFFER, 0, 1,
                       0, 0, 1, 1, 1);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    EXPECT(pixel_at(0, 0) == 11 && pixel_at(1, 0) == 33);

    glCreateBuffers(1, &buffer);
    glNamedBufferStorage(buffer, 64, NULL, 0);
    glClearNamedBufferData(buffer, GL_RG32UI, GL_RG_INTEGER, GL_UNSIGNED_INT, values);
    glGetNamedBufferSubData(buffer, 12, 4, &texel);
    EXPECT(texel == 22);
}

static void saved_pixel_store(void)
{
    GLubyte pixels[16];
    bind_new_texture(GL_TEXTURE_2D);
    glPixelStorei(GL_UNPACK_SKIP_ROWS, 100);
    glPushClientAttrib(GL_CLIENT_PIXEL_STORE_BIT);
    glPixelStorei(GL_UNPACK_SKIP_ROWS, 0);
    glPopClientAttrib();
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 2, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE, pattern);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    EXPECT(pixels[0] == pattern[800]);
}

static void pbuffer(void)
{
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                             EGL_OPENGL_BIT,   EGL_RED_SIZE,    8,
                             EGL_NONE};
    EGLConfig config;
    EGLint count = 0;
    GLubyte pixel[4];
    EXPECT(eglChooseConfig(display, wanted, &config, 1, &count) && count == 1);
    EGLSurface surface = eglCreatePbufferSurface(
        display, config, (const EGLint[]){EGL_WIDTH, 40, EGL_HEIGHT, 30, EGL_NONE});
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, NULL);
    EXPECT(eglMakeCurrent(display, surface, surface, context));
    glClearColor(1, 0, 1, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    glReadPixels(39, 29, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    EXPECT(pixel[0] == 255 && pixel[1] == 0);
}

static void queries(void)
{
    GLuint names[2], available = 0, points = 0;
    GLuint64 time;
    prepare_drawing();
    glUseProgram(point_program("flat out uint value;\n"
                               "void main() { value = 1u; gl_Position = vec4(0, 0, 0, 1); }\n"));
    glGenQueries(2, names);
    glBeginQuery(GL_PRIMITIVES_GENERATED, names[0]);
    glDrawArrays(GL_POINTS, 0, 17);
    glEndQuery(GL_PRIMITIVES_GENERATED);
    glQueryCounter(names[1], GL_TIMESTAMP);
    while (!available)
        glGetQueryObjectuiv(names[0], GL_QUERY_RESULT_AVAILABLE, &available);
    glGetQueryObjectuiv(names[0], GL_QUERY_RESULT, &points);
    glGetQueryObjectui64v(names[1], GL_QUERY_RESULT, &time);
    EXPECT(points == 17);

    require_gl(44);
    GLuint results = make_buffer(16, NULL);
    glBindBuffer(GL_QUERY_BUFFER, results);
    glGetQueryObjectui64v(names[1], GL_QUERY_RESULT, NULL);
    glGetQueryObjectuiv(names[0], GL_QUERY_RESULT, (void *)8);
    EXPECT(buffer_word(results, 2) == 17);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"pixel_store", pixel_store, CORE},
        {"pixel_buffers", pixel_buffers, CORE},
        {"compressed", compressed, CORE},
        {"direct_state_access", direct_state_access, CORE},
        {"saved_pixel_store", saved_pixel_store, COMPATIBILITY},
        {"pbuffer", pbuffer, CORE},
        {"queries", queries, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
