#include "replay/gl/probes/capture.h"

#include <limits.h>

#include "model/gl/objects/textures.h"
#include "replay/gl/names.h"
#include "replay/gl/window_system.h"

/* Returns what was bound. The binding of the copy targets has the same number as the target. */
static GLuint rebind(const struct context *context, GLenum target, GLuint buffer)
{
    GLenum binding = target == GL_PIXEL_PACK_BUFFER ? GL_PIXEL_PACK_BUFFER_BINDING : target;
    GLuint bound = gl_driver_integer(&context->driver, binding);
    DRIVER(glBindBuffer)(target, buffer);
    return bound;
}

GLuint replay_gl_make_buffer(const struct context *context, uint64_t size, const void *data)
{
    GLuint buffer = 0;
    DRIVER(glGenBuffers)(1, &buffer);
    GLuint bound = rebind(context, GL_COPY_WRITE_BUFFER, buffer);
    DRIVER(glBufferData)(GL_COPY_WRITE_BUFFER, (GLsizeiptr)size, data, GL_STREAM_READ);
    rebind(context, GL_COPY_WRITE_BUFFER, bound);
    return buffer;
}

void replay_gl_copy_buffer(const struct context *context, struct buffer_place from,
                           struct buffer_place to, uint64_t size)
{
    if (context->driver.has[GL_HAS_IMAGES])
        DRIVER(glMemoryBarrier)(GL_BUFFER_UPDATE_BARRIER_BIT);
    GLuint read = rebind(context, GL_COPY_READ_BUFFER, from.buffer);
    GLuint write = rebind(context, GL_COPY_WRITE_BUFFER, to.buffer);
    DRIVER(glCopyBufferSubData)
    (GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, (GLintptr)from.offset, (GLintptr)to.offset,
     (GLsizeiptr)size);
    rebind(context, GL_COPY_READ_BUFFER, read);
    rebind(context, GL_COPY_WRITE_BUFFER, write);
}

/* A driver whose copies are wrong must not seem to have wrong contents too. */
static bool read_directly(const struct context *context, struct buffer_place from, uint64_t size,
                          void *contents)
{
    if (context->driver.es)
        return false;
    if (context->driver.has[GL_HAS_IMAGES])
        DRIVER(glMemoryBarrier)(GL_BUFFER_UPDATE_BARRIER_BIT);
    GLuint bound = rebind(context, GL_COPY_READ_BUFFER, from.buffer);
    GLint is_mapped = GL_TRUE;
    DRIVER(glGetBufferParameteriv)(GL_COPY_READ_BUFFER, GL_BUFFER_MAPPED, &is_mapped);
    if (!is_mapped)
        DRIVER(glGetBufferSubData)
    (GL_COPY_READ_BUFFER, (GLintptr)from.offset, (GLsizeiptr)size, contents);
    rebind(context, GL_COPY_READ_BUFFER, bound);
    return !is_mapped;
}

/* By way of a copy if the buffer itself is mapped, or may not allow it. */
bool replay_gl_read_buffer(const struct context *context, struct buffer_place from, uint64_t size,
                           void *contents)
{
    if (read_directly(context, from, size, contents))
        return !replay_gl_refused();
    GLuint copy = replay_gl_make_buffer(context, size, NULL);
    replay_gl_copy_buffer(context, from, (struct buffer_place){copy, 0}, size);
    GLuint bound = rebind(context, GL_COPY_READ_BUFFER, copy);
    const void *mapped =
        DRIVER(glMapBufferRange)(GL_COPY_READ_BUFFER, 0, (GLsizeiptr)size, GL_MAP_READ_BIT);
    if (mapped)
        memcpy(contents, mapped, size);
    rebind(context, GL_COPY_READ_BUFFER, bound);
    DRIVER(glDeleteBuffers)(1, &copy);
    return !replay_gl_refused() && mapped;
}

/* One level of a texture or renderbuffer on its way to host memory. */
struct reader {
    struct context *context;
    const struct gl_texture *texture;
    GLuint name;
    GLint level;
    struct image image;
    uint64_t slice_size;
};

static bool get_texture(const struct reader *self, const struct gl_context *state, char *contents)
{
    GLenum target = self->texture->target;
    if (gl_texture_target_index(target) < 0 || state->active_texture >= GL_MODEL_BINDINGS)
        return false;
    const struct gl_texture *bound =
        gl_unit_texture(state, state->active_texture, gl_texture_target_index(target));
    size_t faces = target == GL_TEXTURE_CUBE_MAP ? self->image.depth : 1;
    uint64_t size = self->slice_size * self->image.depth / faces;
    DRIVER(glBindTexture)(target, self->name);
    for (size_t face = 0; face < faces && size <= INT_MAX; face++)
        DRIVER(glGetnTexImageARB)
    (faces > 1 ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + face : target, self->level, self->image.channels,
     self->image.type, (GLsizei)size, contents + face * size);
    DRIVER(glBindTexture)
    (target, replay_gl_name(self->context, OBJECT_gl_texture, bound->object.name));
    return !replay_gl_refused() && size <= INT_MAX;
}

static void attach(const struct reader *self, GLint layer)
{
    GLenum channels = self->image.channels;
    GLenum point = channels == GL_DEPTH_COMPONENT ? GL_DEPTH_ATTACHMENT
                   : channels == GL_DEPTH_STENCIL ? GL_DEPTH_STENCIL_ATTACHMENT
                   : channels == GL_STENCIL_INDEX ? GL_STENCIL_ATTACHMENT
                                                  : GL_COLOR_ATTACHMENT0;
    GLenum target = self->texture->target;
    if (target == GL_TEXTURE_CUBE_MAP)
        target = GL_TEXTURE_CUBE_MAP_POSITIVE_X + layer;
    if (target == GL_RENDERBUFFER)
        DRIVER(glFramebufferRenderbuffer)(GL_READ_FRAMEBUFFER, point, target, self->name);
    else if (target == GL_TEXTURE_2D || gl_cube_face(target) >= 0)
        DRIVER(glFramebufferTexture2D)(GL_READ_FRAMEBUFFER, point, target, self->name, self->level);
    else
        DRIVER(glFramebufferTextureLayer)
    (GL_READ_FRAMEBUFFER, point, self->name, self->level, layer);
}

/* OpenGL ES need not give fewer channels than four. */
static bool read_slice(const struct reader *self, char *contents)
{
    static const GLenum wide_channels[] = {GL_RGBA, GL_RGBA_INTEGER};
    struct image image = self->image;
    uint64_t pixel = image_pixel_size(&image);
    DRIVER(glReadPixels)
    (0, 0, (GLsizei)image.width, (GLsizei)image.height, image.channels, image.type, contents);
    bool has_read = !replay_gl_refused();
    for (size_t i = 0; i < LENGTH_OF(wide_channels) && !has_read; i++) {
        image.channels = wide_channels[i];
        uint64_t wide_pixel = image_pixel_size(&image);
        char *wide = calloc(image.width * image.height, wide_pixel);
        if (wide)
            DRIVER(glReadPixels)
        (0, 0, (GLsizei)image.width, (GLsizei)image.height, image.channels, image.type, wide);
        has_read = wide && !replay_gl_refused();
        struct region narrow = {0, pixel, image.width * image.height, 1, wide_pixel, 0};
        if (has_read)
            region_gather(&narrow, wide, 0, self->slice_size, contents);
        free(wide);
    }
    return has_read;
}

static bool read_attachment(const struct reader *self, char *contents)
{
    GLuint bound = gl_driver_integer(&self->context->driver, GL_READ_FRAMEBUFFER_BINDING);
    GLuint framebuffer = 0;
    DRIVER(glGenFramebuffers)(1, &framebuffer);
    DRIVER(glBindFramebuffer)(GL_READ_FRAMEBUFFER, framebuffer);
    bool has_read = true;
    for (uint64_t layer = 0; has_read && layer < self->image.depth; layer++) {
        attach(self, (GLint)layer);
        has_read = !replay_gl_refused() && read_slice(self, contents + layer * self->slice_size);
    }
    DRIVER(glBindFramebuffer)(GL_READ_FRAMEBUFFER, bound);
    DRIVER(glDeleteFramebuffers)(1, &framebuffer);
    return has_read;
}

static bool read_level(const struct reader *self, const struct gl_context *state, char *contents)
{
    static const GLenum settings[] = {GL_PACK_ALIGNMENT,  GL_PACK_ROW_LENGTH, GL_PACK_SKIP_PIXELS,
                                      GL_PACK_SKIP_ROWS,  GL_PACK_SWAP_BYTES, GL_PACK_IMAGE_HEIGHT,
                                      GL_PACK_SKIP_IMAGES};
    const struct context *context = self->context;
    size_t count = context->driver.es ? 4 : LENGTH_OF(settings);
    GLint saved[LENGTH_OF(settings)];
    for (size_t i = 0; i < count; i++) {
        saved[i] = gl_driver_integer(&context->driver, settings[i]);
        DRIVER(glPixelStorei)(settings[i], settings[i] == GL_PACK_ALIGNMENT);
    }
    GLuint pack_buffer = rebind(context, GL_PIXEL_PACK_BUFFER, 0);
    bool has_read = context->driver.es || self->texture->target == GL_RENDERBUFFER
                        ? read_attachment(self, contents)
                        : get_texture(self, state, contents);
    rebind(context, GL_PIXEL_PACK_BUFFER, pack_buffer);
    for (size_t i = 0; i < count; i++)
        DRIVER(glPixelStorei)(settings[i], saved[i]);
    return !replay_gl_refused() && has_read;
}

static const char *capture_level(struct context *context, struct invocation *invocation,
                                 struct capture_target target, const struct gl_texture *texture)
{
    uint32_t own_level = target.level - texture->first_level;
    struct gl_level level = gl_texture_level(texture, own_level);
    enum object_kind kind =
        texture->target == GL_RENDERBUFFER ? OBJECT_gl_renderbuffer : OBJECT_gl_texture;
    struct reader reader = {context, texture, replay_gl_name(context, kind, texture->object.name),
                            (GLint)own_level, .image = image_of_gl_format(level.format)};
    reader.image.width = level.width;
    reader.image.height = level.height;
    reader.image.depth = level.depth;
    struct region whole = {0, image_pixel_size(&reader.image) * level.width, level.height,
                           .slices = level.depth};
    uint64_t size = region_size(&whole);
    void *contents = size ? invocation_alloc(invocation, size) : NULL;
    reader.slice_size = whole.row_size * whole.rows;
    if (!contents || !read_level(&reader, replay_gl_state(invocation), contents))
        return UNREADABLE_STORAGE;
    invocation_capture(invocation, target, contents, size);
    return NULL;
}

static const char *capture_buffer(struct context *context, struct invocation *invocation,
                                  struct capture_target target, const struct gl_buffer *buffer)
{
    struct buffer_place start = {replay_gl_name(context, OBJECT_gl_buffer, buffer->object.name), 0};
    void *contents = invocation_alloc(invocation, buffer->size);
    if (!contents || !replay_gl_read_buffer(context, start, buffer->size, contents))
        return buffer->mapping ? "the buffer is mapped" : UNREADABLE_STORAGE;
    invocation_capture(invocation, target, contents, buffer->size);
    return NULL;
}

void replay_gl_drain(void *self)
{
    (void)self;
    const struct context *context = replay_gl_current;
    if (!context || context->lowered->in_primitive)
        return;
    if (context->driver.has[GL_HAS_IMAGES])
        DRIVER(glMemoryBarrier)(GL_ALL_BARRIER_BITS);
    DRIVER(glFinish)();
}

const char *replay_gl_capture(void *self, struct invocation *invocation,
                              struct capture_target target)
{
    (void)self;
    struct context *context = replay_gl_current;
    if (!context || context->lowered->in_primitive || !context->driver.has[GL_HAS_GL3])
        return "no context of version 3.0 or later is free to read the object";
    for (enum gl_kind kind = GL_KIND_BUFFER; kind <= GL_KIND_RENDERBUFFER; kind++) {
        const void *object =
            gl_context_object(replay_gl_state(invocation), kind, (uint32_t)target.storage);
        const struct gl_buffer *buffer = kind == GL_KIND_BUFFER ? object : NULL;
        const struct gl_texture *texture = buffer ? NULL : object;
        const struct gl_storage *storage = buffer    ? buffer->storage
                                           : texture ? texture->storage
                                                     : NULL;
        if (!storage || gl_storage_id(storage, object) != target.storage)
            continue;
        return buffer ? capture_buffer(context, invocation, target, buffer)
                      : capture_level(context, invocation, target, texture);
    }
    return NO_SUCH_STORAGE;
}
