#include "replay/gl/probes/fill.h"

#include "replay/gl/names.h"
#include "replay/gl/surfaces.h"
#include "shader/layout/layout.h"

static uint8_t fill_of(const struct context *context)
{
    return replay_fill(context->owner->replay);
}

void replay_gl_fill_surface(const struct context *context, const struct lowered_surface *surface)
{
    float value = (float)fill_of(context) / UINT8_MAX;
    struct surface_visit visit;
    if (!replay_gl_begin_visit(&visit, context->owner, surface))
        return;
    DRIVER(glClearColor)(value, value, value, value);
    DRIVER(glClear)(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT);
    DRIVER(glFinish)();
    replay_gl_end_visit(&visit);
}

/* Mesa crashes when it clears a texture that it chose to compress. OpenGL ES leaves it no choice.
 */
static bool is_compressed(const struct context *context, GLuint texture, GLint level)
{
    GLint compressed = GL_FALSE;
    if (!context->driver.es)
        DRIVER(glGetTextureLevelParameteriv)(texture, level, GL_TEXTURE_COMPRESSED, &compressed);
    return !replay_gl_refused() && compressed;
}

/* The driver accepts just one of these, by the class of the texture's format. */
static void fill_level(struct context *context, GLuint texture, GLint level)
{
    static const GLenum pixels[][2] = {
        {GL_RGBA, GL_UNSIGNED_BYTE},           {GL_RGBA_INTEGER, GL_UNSIGNED_INT},
        {GL_DEPTH_COMPONENT, GL_UNSIGNED_INT}, {GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8},
        {GL_STENCIL_INDEX, GL_UNSIGNED_BYTE},
    };
    if (is_compressed(context, texture, level))
        return;
    GLuint value[4];
    memset(value, fill_of(context), sizeof value);
    PFNGLCLEARTEXIMAGEPROC clear =
        replay_gl_find(context->driver.es ? FN_glClearTexImageEXT : FN_glClearTexImage);
    for (size_t i = 0; i < LENGTH_OF(pixels); i++) {
        clear(texture, level, pixels[i][0], pixels[i][1], value[0] ? value : NULL);
        if (!replay_gl_refused())
            return;
    }
}

/* Mesa accepts formats that it cannot draw to, gives them no storage, and crashes in a copy. */
static bool has_storage(const struct context *context, GLuint renderbuffer)
{
    static const GLenum sizes[] = {GL_RENDERBUFFER_RED_SIZE, GL_RENDERBUFFER_DEPTH_SIZE,
                                   GL_RENDERBUFFER_STENCIL_SIZE};
    GLint bound = gl_driver_integer(&context->driver, GL_RENDERBUFFER_BINDING);
    GLint bits = 0;
    DRIVER(glBindRenderbuffer)(GL_RENDERBUFFER, renderbuffer);
    for (size_t i = 0; i < LENGTH_OF(sizes) && bits == 0; i++)
        DRIVER(glGetRenderbufferParameteriv)(GL_RENDERBUFFER, sizes[i], &bits);
    DRIVER(glBindRenderbuffer)(GL_RENDERBUFFER, bound);
    return bits > 0;
}

/* For the bound texture. A renderbuffer's format may be unsized, which glTexStorage refuses. */
static void allocate_texture(const struct context *context, GLsizei samples, GLenum format,
                             GLsizei width, GLsizei height)
{
    struct image image = image_of_gl_format(format);
    bool is_sized = image.channels != format;
    if (samples) {
        (is_sized ? DRIVER(glTexStorage2DMultisample) : DRIVER(glTexImage2DMultisample))(
            GL_TEXTURE_2D_MULTISAMPLE, samples, format, width, height, GL_TRUE);
        return;
    }
    if (is_sized) {
        DRIVER(glTexStorage2D)(GL_TEXTURE_2D, 1, format, width, height);
    } else {
        GLint buffer = gl_driver_integer(&context->driver, GL_PIXEL_UNPACK_BUFFER_BINDING);
        DRIVER(glBindBuffer)(GL_PIXEL_UNPACK_BUFFER, 0);
        DRIVER(glTexImage2D)
        (GL_TEXTURE_2D, 0, (GLint)format, width, height, 0, format, image.type, NULL);
        DRIVER(glBindBuffer)(GL_PIXEL_UNPACK_BUFFER, buffer);
    }
    DRIVER(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    DRIVER(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
}

/* A copy from a texture depends on less state than a clear does. */
static void fill_renderbuffer(struct context *context, GLuint name, const struct new_image *image)
{
    GLsizei samples = image->samples, width = image->width, height = image->height;
    GLenum target = samples ? GL_TEXTURE_2D_MULTISAMPLE : GL_TEXTURE_2D;
    GLint bound = gl_driver_integer(&context->driver, samples ? GL_TEXTURE_BINDING_2D_MULTISAMPLE
                                                              : GL_TEXTURE_BINDING_2D);
    GLuint texture = 0;
    DRIVER(glGenTextures)(1, &texture);
    DRIVER(glBindTexture)(target, texture);
    allocate_texture(context, samples, image->format, width, height);
    if (!replay_gl_refused()) {
        fill_level(context, texture, 0);
        DRIVER(glCopyImageSubData)
        (texture, target, 0, 0, 0, 0, name, GL_RENDERBUFFER, 0, 0, 0, 0, width, height, 1);
    }
    DRIVER(glBindTexture)(target, bound);
    DRIVER(glDeleteTextures)(1, &texture);
    replay_gl_refused();
}

void replay_gl_fill_image(struct context *context, const struct new_image *image)
{
    GLuint name = replay_gl_name(context, image->kind, image->name);
    if (name && image->kind == OBJECT_gl_texture)
        fill_level(context, name, (GLint)image->level);
    else if (name && has_storage(context, name))
        fill_renderbuffer(context, name, image);
}
