#include "driver/gl/contents.h"

#include <limits.h>

#include "model/gl/objects/textures.h"

static bool has_refused(const struct gl_driver *driver)
{
    return GL_CALL(driver, glGetError)() != GL_NO_ERROR;
}

void gl_driver_drain(const struct gl_driver *driver)
{
    if (driver->has[GL_HAS_IMAGES])
        GL_CALL(driver, glMemoryBarrier)(GL_ALL_BARRIER_BITS);
    GL_CALL(driver, glFinish)();
}

/* Returns what was bound. The binding of the copy targets has the same number as the target. */
static GLuint rebind(const struct gl_driver *driver, GLenum target, GLuint buffer)
{
    GLenum binding = target == GL_PIXEL_PACK_BUFFER ? GL_PIXEL_PACK_BUFFER_BINDING : target;
    GLuint bound = gl_driver_integer(driver, binding);
    GL_CALL(driver, glBindBuffer)(target, buffer);
    return bound;
}

GLuint gl_driver_make_buffer(const struct gl_driver *driver, uint64_t size, const void *data)
{
    GLuint buffer = 0;
    GL_CALL(driver, glGenBuffers)(1, &buffer);
    GLuint bound = rebind(driver, GL_COPY_WRITE_BUFFER, buffer);
    GL_CALL(driver, glBufferData)(GL_COPY_WRITE_BUFFER, (GLsizeiptr)size, data, GL_STREAM_READ);
    rebind(driver, GL_COPY_WRITE_BUFFER, bound);
    return buffer;
}

void gl_driver_copy_buffer(const struct gl_driver *driver, struct buffer_place from,
                           struct buffer_place to, uint64_t size)
{
    if (driver->has[GL_HAS_IMAGES])
        GL_CALL(driver, glMemoryBarrier)(GL_BUFFER_UPDATE_BARRIER_BIT);
    GLuint read = rebind(driver, GL_COPY_READ_BUFFER, from.buffer);
    GLuint write = rebind(driver, GL_COPY_WRITE_BUFFER, to.buffer);
    GL_CALL(driver, glCopyBufferSubData)
    (GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, (GLintptr)from.offset, (GLintptr)to.offset,
     (GLsizeiptr)size);
    rebind(driver, GL_COPY_READ_BUFFER, read);
    rebind(driver, GL_COPY_WRITE_BUFFER, write);
}

/* A driver whose copies are wrong must not seem to have wrong contents too. */
static bool read_directly(const struct gl_driver *driver, struct buffer_place from, uint64_t size,
                          void *contents)
{
    if (driver->es)
        return false;
    if (driver->has[GL_HAS_IMAGES])
        GL_CALL(driver, glMemoryBarrier)(GL_BUFFER_UPDATE_BARRIER_BIT);
    GLuint bound = rebind(driver, GL_COPY_READ_BUFFER, from.buffer);
    GLint is_mapped = GL_TRUE;
    GL_CALL(driver, glGetBufferParameteriv)(GL_COPY_READ_BUFFER, GL_BUFFER_MAPPED, &is_mapped);
    if (!is_mapped)
        GL_CALL(driver, glGetBufferSubData)
    (GL_COPY_READ_BUFFER, (GLintptr)from.offset, (GLsizeiptr)size, contents);
    rebind(driver, GL_COPY_READ_BUFFER, bound);
    return !is_mapped;
}

/* By way of a copy if the buffer itself is mapped, or may not allow it. */
bool gl_driver_read_buffer(const struct gl_driver *driver, struct buffer_place from, uint64_t size,
                           void *contents)
{
    if (read_directly(driver, from, size, contents))
        return !has_refused(driver);
    GLuint copy = gl_driver_make_buffer(driver, size, NULL);
    gl_driver_copy_buffer(driver, from, (struct buffer_place){copy, 0}, size);
    GLuint bound = rebind(driver, GL_COPY_READ_BUFFER, copy);
    const void *mapped = GL_CALL(driver, glMapBufferRange)(GL_COPY_READ_BUFFER, 0, (GLsizeiptr)size,
                                                           GL_MAP_READ_BIT);
    if (mapped)
        memcpy(contents, mapped, size);
    rebind(driver, GL_COPY_READ_BUFFER, bound);
    GL_CALL(driver, glDeleteBuffers)(1, &copy);
    return !has_refused(driver) && mapped;
}

static uint64_t slice_size(const struct image *image)
{
    return image_pixel_size(image) * image->width * image->height;
}

static GLenum binding_of(GLenum target)
{
    static const GLenum bindings[][2] = {
        {GL_TEXTURE_1D, GL_TEXTURE_BINDING_1D},
        {GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D},
        {GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D},
        {GL_TEXTURE_1D_ARRAY, GL_TEXTURE_BINDING_1D_ARRAY},
        {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY},
        {GL_TEXTURE_RECTANGLE, GL_TEXTURE_BINDING_RECTANGLE},
        {GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP},
        {GL_TEXTURE_CUBE_MAP_ARRAY, GL_TEXTURE_BINDING_CUBE_MAP_ARRAY},
    };
    for (size_t i = 0; i < LENGTH_OF(bindings); i++) {
        if (bindings[i][0] == target)
            return bindings[i][1];
    }
    return GL_NONE;
}

static bool get_texture(const struct gl_driver *driver, const struct level_place *from,
                        char *contents)
{
    GLenum target = from->target;
    GLuint bound = gl_driver_integer(driver, binding_of(target));
    size_t faces = target == GL_TEXTURE_CUBE_MAP ? from->image.depth : 1;
    uint64_t size = slice_size(&from->image) * from->image.depth / faces;
    GL_CALL(driver, glBindTexture)(target, from->name);
    for (size_t face = 0; face < faces && size <= INT_MAX; face++)
        GL_CALL(driver, glGetnTexImageARB)
    (faces > 1 ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + face : target, from->level, from->image.channels,
     from->image.type, (GLsizei)size, contents + face * size);
    GL_CALL(driver, glBindTexture)(target, bound);
    return !has_refused(driver) && size <= INT_MAX;
}

static void attach(const struct gl_driver *driver, const struct level_place *from, GLint layer)
{
    GLenum channels = from->image.channels;
    GLenum point = channels == GL_DEPTH_COMPONENT ? GL_DEPTH_ATTACHMENT
                   : channels == GL_DEPTH_STENCIL ? GL_DEPTH_STENCIL_ATTACHMENT
                   : channels == GL_STENCIL_INDEX ? GL_STENCIL_ATTACHMENT
                                                  : GL_COLOR_ATTACHMENT0;
    GLenum target = from->target;
    if (target == GL_TEXTURE_CUBE_MAP)
        target = GL_TEXTURE_CUBE_MAP_POSITIVE_X + layer;
    if (target == GL_RENDERBUFFER)
        GL_CALL(driver, glFramebufferRenderbuffer)(GL_READ_FRAMEBUFFER, point, target, from->name);
    else if (target == GL_TEXTURE_2D || gl_cube_face(target) >= 0)
        GL_CALL(driver, glFramebufferTexture2D)
    (GL_READ_FRAMEBUFFER, point, target, from->name, from->level);
    else GL_CALL(driver, glFramebufferTextureLayer)(GL_READ_FRAMEBUFFER, point, from->name,
                                                    from->level, layer);
}

/* OpenGL ES need not give fewer channels than four. */
static bool read_slice(const struct gl_driver *driver, const struct level_place *from,
                       char *contents)
{
    static const GLenum wide_channels[] = {GL_RGBA, GL_RGBA_INTEGER};
    struct image image = from->image;
    uint64_t pixel = image_pixel_size(&image);
    GL_CALL(driver, glReadPixels)
    (0, 0, (GLsizei)image.width, (GLsizei)image.height, image.channels, image.type, contents);
    bool has_read = !has_refused(driver);
    for (size_t i = 0; i < LENGTH_OF(wide_channels) && !has_read; i++) {
        image.channels = wide_channels[i];
        uint64_t wide_pixel = image_pixel_size(&image);
        char *wide = calloc(image.width * image.height, wide_pixel);
        if (wide)
            GL_CALL(driver, glReadPixels)
        (0, 0, (GLsizei)image.width, (GLsizei)image.height, image.channels, image.type, wide);
        has_read = wide && !has_refused(driver);
        struct region narrow = {0, pixel, image.width * image.height, 1, wide_pixel, 0};
        if (has_read)
            region_gather(&narrow, wide, 0, slice_size(&from->image), contents);
        free(wide);
    }
    return has_read;
}

static bool read_attachment(const struct gl_driver *driver, const struct level_place *from,
                            char *contents)
{
    GLuint bound = gl_driver_integer(driver, GL_READ_FRAMEBUFFER_BINDING);
    GLuint framebuffer = 0;
    GL_CALL(driver, glGenFramebuffers)(1, &framebuffer);
    GL_CALL(driver, glBindFramebuffer)(GL_READ_FRAMEBUFFER, framebuffer);
    bool has_read = true;
    for (uint64_t layer = 0; has_read && layer < from->image.depth; layer++) {
        attach(driver, from, (GLint)layer);
        has_read = !has_refused(driver) &&
                   read_slice(driver, from, contents + layer * slice_size(&from->image));
    }
    GL_CALL(driver, glBindFramebuffer)(GL_READ_FRAMEBUFFER, bound);
    GL_CALL(driver, glDeleteFramebuffers)(1, &framebuffer);
    return has_read;
}

bool gl_driver_read_level(const struct gl_driver *driver, const struct level_place *from,
                          void *contents)
{
    static const GLenum settings[] = {GL_PACK_ALIGNMENT,  GL_PACK_ROW_LENGTH, GL_PACK_SKIP_PIXELS,
                                      GL_PACK_SKIP_ROWS,  GL_PACK_SWAP_BYTES, GL_PACK_IMAGE_HEIGHT,
                                      GL_PACK_SKIP_IMAGES};
    if (from->target != GL_RENDERBUFFER && !binding_of(from->target))
        return false;
    size_t count = driver->es ? 4 : LENGTH_OF(settings);
    GLint saved[LENGTH_OF(settings)];
    for (size_t i = 0; i < count; i++) {
        saved[i] = gl_driver_integer(driver, settings[i]);
        GL_CALL(driver, glPixelStorei)(settings[i], settings[i] == GL_PACK_ALIGNMENT);
    }
    GLuint pack_buffer = rebind(driver, GL_PIXEL_PACK_BUFFER, 0);
    bool has_read = driver->es || from->target == GL_RENDERBUFFER
                        ? read_attachment(driver, from, contents)
                        : get_texture(driver, from, contents);
    rebind(driver, GL_PIXEL_PACK_BUFFER, pack_buffer);
    for (size_t i = 0; i < count; i++)
        GL_CALL(driver, glPixelStorei)(settings[i], saved[i]);
    return !has_refused(driver) && has_read;
}
