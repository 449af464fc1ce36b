/* Each way of using a texture that a shader wrote: by level and layer, and through aliases. */
#include "tests/programs/gl/hazards/hazards.h"

#define IMAGE "layout(r32ui, binding = 0) uniform uimage2D image;"

enum { LEVELS = 3, LAYERS = 4 };

static GLuint store;
static GLuint load;
static GLuint fetch;

static void compile(void)
{
    store = kernel(IMAGE, "for (int i = 0; i < 256; i++)"
                          "imageStore(image, ivec2(i % 16, i / 16), uvec4(1));");
    load = kernel(IMAGE, "sink = imageLoad(image, ivec2(0)).x;");
    fetch = kernel("uniform usampler2D source;", "sink = texelFetch(source, ivec2(0), 0).x;");
    glProgramUniform1i(fetch, glGetUniformLocation(fetch, "source"), 3);
}

static GLuint new_texture(GLenum target, GLenum format)
{
    GLuint texture;
    glCreateTextures(target, 1, &texture);
    if (target == GL_TEXTURE_2D)
        glTextureStorage2D(texture, LEVELS, format, SIDE, SIDE);
    else
        glTextureStorage3D(texture, LEVELS, format, SIDE, SIDE, LAYERS);
    glTextureParameteri(texture, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTextureParameteri(texture, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return texture;
}

static void bind_image(GLuint texture, int level, int layer)
{
    glBindImageTexture(0, texture, level, GL_FALSE, layer, GL_READ_WRITE, GL_R32UI);
}

static GLuint written(GLenum target, GLenum format, int level, int layer)
{
    GLuint texture = new_texture(target, format);
    bind_image(texture, level, layer);
    run(store);
    return texture;
}

static GLuint written_texture(void)
{
    return written(GL_TEXTURE_2D, GL_R32UI, 0, 0);
}

static GLuint view_of(GLuint texture, GLenum target, GLuint level, GLuint layer, GLuint layers)
{
    GLuint view;
    glGenTextures(1, &view);
    glTextureView(view, target, texture, GL_R32UI, level, LEVELS, layer, layers);
    return view;
}

static void levels_and_layers(void)
{
    GLuint array = written(GL_TEXTURE_2D_ARRAY, GL_R32UI, 1, 2);
    bind_image(array, 1, 1);
    run(load);
    bind_image(array, 0, 2);
    run(load);
    glGetTextureSubImage(array, 1, 0, 0, 3, 1, 1, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, 4, scratch);
    need(GL_TEXTURE_UPDATE_BARRIER_BIT);
    /* expect error gl-missing-barrier level 1, layer 2 */
    glGetTextureImage(array, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, sizeof scratch, scratch);
}

static void views(void)
{
    GLuint array = written(GL_TEXTURE_2D_ARRAY, GL_R32UI, 2, 3);
    GLuint view = view_of(array, GL_TEXTURE_2D_ARRAY, 1, 1, 3);
    glDeleteTextures(1, &array);
    bind_image(view_of(view, GL_TEXTURE_2D, 1, 1, 1), 0, 0);
    run(load);
    bind_image(view_of(view, GL_TEXTURE_2D, 1, 2, 1), 0, 0);
    need(GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
    use(load);
    /* expect error gl-missing-barrier level 2, layer 3 */
    glDispatchCompute(1, 1, 1);
}

static void sampled_levels(void)
{
    GLuint texture = written(GL_TEXTURE_2D, GL_R32UI, 1, 0);
    glBindTextureUnit(3, texture);
    run(fetch);
    glTextureParameteri(texture, GL_TEXTURE_BASE_LEVEL, 1);
    need(GL_TEXTURE_FETCH_BARRIER_BIT);
    use(fetch);
    /* expect error gl-missing-barrier GL_TEXTURE_FETCH_BARRIER_BIT */
    glDispatchCompute(1, 1, 1);

    texture = new_texture(GL_TEXTURE_2D, GL_R32UI);
    glBindTextures(3, 1, &texture);
    run(fetch);
    glBindImageTextures(0, 1, &texture);
    need(GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
    use(store);
    /* expect warning gl-write-after-read GL_SHADER_IMAGE_ACCESS_BARRIER_BIT */
    glDispatchCompute(1, 1, 1);
}

static void pyramid(void)
{
    GLuint reduce = kernel(IMAGE "layout(binding = 3) uniform usampler2D source;",
                           "imageStore(image, ivec2(0), texelFetch(source, ivec2(0), 0));");
    GLuint texture = new_texture(GL_TEXTURE_2D, GL_R32UI);
    glTextureParameteri(texture, GL_TEXTURE_MIN_FILTER, GL_NEAREST_MIPMAP_NEAREST);
    glBindTextureUnit(3, texture);
    for (int level = 1; level < LEVELS; level++) {
        bind_image(texture, level, 0);
        run(reduce);
        glMemoryBarrier(GL_TEXTURE_FETCH_BARRIER_BIT);
    }
}

static void buffer_textures(void)
{
    GLuint buffer = make_buffer(BYTES, NULL);
    GLuint texture;
    glCreateTextures(GL_TEXTURE_BUFFER, 1, &texture);
    glTextureBufferRange(texture, GL_R32UI, buffer, 256, 256);
    bind_image(texture, 0, 0);
    run(kernel("layout(r32ui) uniform uimageBuffer b;", "imageStore(b, 0, uvec4(1));"));
    glGetNamedBufferSubData(buffer, 0, 256, scratch);
    need(GL_BUFFER_UPDATE_BARRIER_BIT);
    /* expect error gl-missing-barrier bytes 256-511 */
    glGetNamedBufferSubData(buffer, 0, 260, scratch);

    glTextureBuffer(texture, GL_R32UI, written_buffer());
    glBindTextureUnit(0, texture);
    need(GL_TEXTURE_FETCH_BARRIER_BIT);
    use(kernel("uniform usamplerBuffer b;", "sink = texelFetch(b, 0).x;"));
    /* expect error gl-missing-barrier GL_TEXTURE_FETCH_BARRIER_BIT */
    glDispatchCompute(1, 1, 1);
}

static void framebuffers(void)
{
    const GLbitfield plausible = GL_TEXTURE_UPDATE_BARRIER_BIT | GL_PIXEL_BUFFER_BARRIER_BIT;
    bind_new_framebuffer(written_texture());
    need_unless(GL_FRAMEBUFFER_BARRIER_BIT, plausible);
    /* expect error gl-missing-barrier GL_FRAMEBUFFER_BARRIER_BIT */
    glReadPixels(0, 0, 1, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, scratch);

    bind_new_framebuffer(written_texture());
    need(GL_FRAMEBUFFER_BARRIER_BIT);
    /* expect warning gl-missing-barrier GL_FRAMEBUFFER_BARRIER_BIT */
    glReadPixels(0, 0, 1, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, scratch);

    bind_new_framebuffer(written_texture());
    barrier_if_fixed(GL_FRAMEBUFFER_BARRIER_BIT);
    glUseProgram(cover_program("out uint p; void main() { p = 1u; }"));
    /* expect warning gl-write-after-write GL_FRAMEBUFFER_BARRIER_BIT */
    glDrawArrays(GL_TRIANGLES, 0, 3);
    need(GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
    use(load);
    /* expect warning gl-missing-barrier GL_SHADER_IMAGE_ACCESS_BARRIER_BIT */
    glDispatchCompute(1, 1, 1);

    bind_new_framebuffer(written_texture());
    need(GL_FRAMEBUFFER_BARRIER_BIT);
    /* expect error gl-write-after-write GL_FRAMEBUFFER_BARRIER_BIT */
    glClearBufferuiv(GL_COLOR, 0, scratch);

    bind_new_framebuffer(new_texture(GL_TEXTURE_2D, GL_R32UI));
    GLuint source;
    glCreateFramebuffers(1, &source);
    glNamedFramebufferTextureLayer(source, GL_COLOR_ATTACHMENT1,
                                   written(GL_TEXTURE_3D, GL_R32UI, 0, 2), 0, 2);
    glNamedFramebufferReadBuffer(source, GL_COLOR_ATTACHMENT1);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, source);
    barrier_if_fixed(GL_FRAMEBUFFER_BARRIER_BIT);
    /* expect error gl-missing-barrier GL_FRAMEBUFFER_BARRIER_BIT */
    glBlitFramebuffer(0, 0, 1, 1, 0, 0, 1, 1, GL_COLOR_BUFFER_BIT, GL_NEAREST);
}

static void updates(void)
{
    GLuint texture = written_texture();
    need(GL_TEXTURE_UPDATE_BARRIER_BIT);
    /* expect warning gl-write-after-write GL_TEXTURE_UPDATE_BARRIER_BIT */
    glTextureSubImage2D(texture, 0, 0, 0, 1, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, scratch);

    texture = written_texture();
    need(GL_TEXTURE_UPDATE_BARRIER_BIT);
    /* expect error gl-write-after-write GL_TEXTURE_UPDATE_BARRIER_BIT */
    glClearTexImage(texture, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, NULL);
    run(load);
}

static void commands_without_a_bit(void)
{
    GLuint target = new_texture(GL_TEXTURE_2D, GL_R32UI);
    GLuint texture = written_texture();
    barrier_if_fixed(GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
    /* expect error gl-missing-barrier GL_TEXTURE_UPDATE_BARRIER_BIT */
    glCopyImageSubData(texture, GL_TEXTURE_2D, 0, 0, 0, 0, target, GL_TEXTURE_2D, 0, 0, 0, 0, 1, 1,
                       1);

    texture = written(GL_TEXTURE_2D, GL_RGBA8, 0, 0);
    glMemoryBarrier(bug ? GL_SHADER_IMAGE_ACCESS_BARRIER_BIT : GL_TEXTURE_FETCH_BARRIER_BIT);
    /* expect warning gl-missing-barrier GL_TEXTURE_UPDATE_BARRIER_BIT */
    glGenerateTextureMipmap(texture);
}

static void image_promises(void)
{
    GLuint texture = new_texture(GL_TEXTURE_2D, GL_R32UI);
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, bug ? GL_READ_ONLY : GL_WRITE_ONLY, GL_R32UI);
    use(store);
    /* expect error gl-image-access GL_READ_ONLY */
    glDispatchCompute(1, 1, 1);

    glBindImageTexture(0, texture, 1, GL_FALSE, 0, GL_WRITE_ONLY, GL_RGBA8UI);
    run(kernel("writeonly uniform uimage2D any;", "imageStore(any, ivec2(0), uvec4(1));"));
}

int main(int argc, char **argv)
{
    static void (*const scenes[])(void) = {
        compile,
        levels_and_layers,
        views,
        sampled_levels,
        pyramid,
        buffer_textures,
        framebuffers,
        updates,
        commands_without_a_bit,
        image_promises,
        NULL,
    };
    return run_scenes(argc, argv, scenes);
}
