/* Reads of what nothing wrote. A replay finds other bytes there, and that is no difference. */
#include <malloc.h>

#include "scenes.h"

enum { SIDE = 16 };

static GLubyte pixels[6 * SIDE * SIDE * 4];

/* A software driver's new storage comes from the heap, as it is. */
static void soil_heap(void)
{
    mallopt(M_PERTURB, 0x5c);
    memset(pixels, 0x33, sizeof pixels);
}

static void bind_new_texture(GLenum target)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(target, texture);
}

static void define_level(GLenum target, GLenum format, const void *data)
{
    glTexImage2D(target, 0, (GLint)format, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, data);
}

static void read_level(GLenum target)
{
    glGetTexImage(target, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
}

static void cube_faces(void)
{
    soil_heap();
    bind_new_texture(GL_TEXTURE_CUBE_MAP);
    for (GLenum face = 0; face < 6; face++)
        define_level(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, GL_RGBA8, face == 1 ? pixels : NULL);
    read_level(GL_TEXTURE_CUBE_MAP_POSITIVE_Z);
    read_level(GL_TEXTURE_CUBE_MAP_NEGATIVE_X);
    EXPECT(pixels[0] == 0x33);
}

static void default_texture(void)
{
    soil_heap();
    define_level(GL_TEXTURE_2D, GL_RGBA8, NULL);
    read_level(GL_TEXTURE_2D);
}

static void compressed_textures(void)
{
    soil_heap();
    bind_new_texture(GL_TEXTURE_2D);
    glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RG_RGTC2, SIDE, SIDE, 0, SIDE * SIDE,
                           NULL);
    glGetCompressedTexImage(GL_TEXTURE_2D, 0, pixels);
    bind_new_texture(GL_TEXTURE_2D);
    define_level(GL_TEXTURE_2D, GL_COMPRESSED_RED_RGTC1, NULL);
    glGetCompressedTexImage(GL_TEXTURE_2D, 0, pixels);
    bind_new_texture(GL_TEXTURE_2D_ARRAY);
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 2, GL_COMPRESSED_RG_RGTC2, SIDE, SIDE, 3);
    glGetCompressedTexImage(GL_TEXTURE_2D_ARRAY, 1, pixels);
    bind_new_texture(GL_TEXTURE_CUBE_MAP);
    glTexStorage2D(GL_TEXTURE_CUBE_MAP, 1, GL_COMPRESSED_RG_RGTC2, SIDE, SIDE);
    glGetCompressedTexImage(GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, 0, pixels);
}

static void one_corner(void)
{
    soil_heap();
    bind_new_texture(GL_TEXTURE_2D);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, SIDE, SIDE);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 2, 3, 4, 5, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    read_level(GL_TEXTURE_2D);
}

/* It finds zeros, by luck, in the texels that its shader leaves alone. */
static void one_stored_texel(void)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, SIDE, SIDE);
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_WRITE_ONLY, GL_RGBA8);
    glUseProgram(compute_program("layout(local_size_x = 1) in;\n"
                                 "layout(binding = 0) writeonly uniform image2D target;\n"
                                 "void main() { imageStore(target, ivec2(1), vec4(1)); }\n"));
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_TEXTURE_UPDATE_BARRIER_BIT);
    read_level(GL_TEXTURE_2D);
}

/* The same for a renderbuffer and a clear. */
static void clear_one_pixel(GLenum format)
{
    GLuint renderbuffer;
    GLuint framebuffer;
    glGenRenderbuffers(1, &renderbuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    glRenderbufferStorage(GL_RENDERBUFFER, format, SIDE, SIDE);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
    glEnable(GL_SCISSOR_TEST);
    glScissor(1, 1, 1, 1);
    glClearColor(1, 1, 1, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
}

static void one_cleared_pixel(void)
{
    clear_one_pixel(GL_RGBA8);
}

static void unsized_renderbuffer(void)
{
    clear_one_pixel(GL_RGBA);
}

static void beyond_the_framebuffer(void)
{
    soil_heap();
    prepare_drawing();
    glReadPixels(-2, -2, 4, 4, GL_RED_INTEGER, GL_UNSIGNED_INT, pixels);
}

static void undefined_level(void)
{
    soil_heap();
    bind_new_texture(GL_TEXTURE_2D);
    read_level(GL_TEXTURE_2D);
    define_level(GL_TEXTURE_2D, GL_RGBA8, pixels);
    read_level(GL_TEXTURE_2D);
}

static void use_new_pbuffer(void)
{
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                             EGL_OPENGL_BIT,   EGL_RED_SIZE,    8,
                             EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE};
    EGLConfig config;
    EGLint count;
    EXPECT(eglChooseConfig(display, wanted, &config, 1, &count) && count == 1);
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    EXPECT(eglMakeCurrent(display, surface, surface, main_context));
    glDrawBuffer(GL_BACK);
    glReadBuffer(GL_BACK);
    glGetError();
    glClearColor(1, 0, 0, 1);
}

static void second_pbuffer(void)
{
    soil_heap();
    for (int i = 0; i < 2; i++) {
        use_new_pbuffer();
        glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
        glClear(GL_COLOR_BUFFER_BIT);
        glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    }
}

static void corner_of_pbuffer(void)
{
    soil_heap();
    use_new_pbuffer();
    glEnable(GL_SCISSOR_TEST);
    glScissor(0, 0, 2, 2);
    glClear(GL_COLOR_BUFFER_BIT);
    glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
}

static void every_other_element(void)
{
    GLuint buffer;
    soil_heap();
    glGenBuffers(1, &buffer);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    glBufferData(GL_SHADER_STORAGE_BUFFER, 8 * sizeof(GLuint), NULL, GL_DYNAMIC_COPY);
    glUseProgram(compute_program("layout(local_size_x = 4) in;\n"
                                 "layout(std430, binding = 0) buffer Data { uint data[]; };\n"
                                 "void main() { data[2 * gl_LocalInvocationIndex] = 7; }\n"));
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, 8 * sizeof(GLuint), pixels);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"cube_faces", cube_faces, CORE},
        {"default_texture", default_texture, CORE},
        {"compressed_textures", compressed_textures, CORE},
        {"one_corner", one_corner, CORE},
        {"one_stored_texel", one_stored_texel, CORE},
        {"one_cleared_pixel", one_cleared_pixel, CORE},
        {"unsized_renderbuffer", unsized_renderbuffer, CORE},
        {"beyond_the_framebuffer", beyond_the_framebuffer, CORE},
        {"undefined_level", undefined_level, CORE},
        {"second_pbuffer", second_pbuffer, CORE},
        {"corner_of_pbuffer", corner_of_pbuffer, CORE},
        {"every_other_element", every_other_element, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
