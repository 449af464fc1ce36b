#include "replay/gl/probes/fill.h"

#include "model/gl/objects/textures.h"
#include "proto/gl/formats.h"
#include "replay/gl/names.h"
#include "shader/layout/layout.h"

static uint8_t fill_of(const struct context *context)
{
    return replay_fill(context->owner->replay);
}

void *replay_gl_fill_memory(struct context *context, struct invocation *invocation, uint64_t size)
{
    void *data = invocation_alloc(invocation, size);
    uint8_t fill = fill_of(context);
    return data && fill ? memset(data, fill, size) : data;
}

void replay_gl_fill_buffer(struct context *context, struct invocation *invocation)
{
    int64_t size = (int64_t)call_arg(invocation->call, ARG_size);
    if (!call_arg(invocation->call, ARG_data) && size > 0) {
        *invocation_arg(invocation, ARG_data) =
            word_from_pointer(replay_gl_fill_memory(context, invocation, size));
    }
}

/* In a context of its own, since a clear depends on much of the program's state. */
void replay_gl_fill_surface(const struct context *context, EGLSurface surface)
{
    EGLDisplay display = context->owner->display;
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE};
    float value = (float)fill_of(context) / UINT8_MAX;
    DRIVER(eglBindAPI)(context->client_api);
    EGLContext own = DRIVER(eglCreateContext)(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    if (!own)
        return;
    if (DRIVER(eglMakeCurrent)(display, surface, surface, own)) {
        DRIVER(glClearColor)(value, value, value, value);
        DRIVER(glClear)(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT);
        DRIVER(glFinish)();
        DRIVER(eglMakeCurrent)(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    }
    DRIVER(eglDestroyContext)(display, own);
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

/* Of the texture that is bound to `target`. */
static void upload_blocks(struct context *context, struct invocation *invocation, GLenum target,
                          GLint level, struct gl_level shape)
{
    struct gl_block block = gl_compressed_block(shape.format);
    if (!block.size)
        return;
    bool is_flat = target == GL_TEXTURE_2D || target == GL_TEXTURE_CUBE_MAP;
    GLsizei width = (GLsizei)shape.width;
    GLsizei height = (GLsizei)shape.height;
    GLsizei depth = is_flat ? 1 : (GLsizei)shape.depth;
    uint64_t blocks = ((uint64_t)shape.width + block.width - 1) / block.width *
                      (((uint64_t)shape.height + block.height - 1) / block.height);
    GLsizei size;
    if (__builtin_mul_overflow(blocks, (uint64_t)depth * block.size, &size))
        return;
    const void *data = replay_gl_fill_memory(context, invocation, size);
    if (data && !is_flat) {
        DRIVER(glCompressedTexSubImage3D)
        (target, level, 0, 0, 0, width, height, depth, shape.format, size, data);
    }
    for (GLenum face = 0; data && is_flat && face < shape.depth; face++) {
        GLenum image = target == GL_TEXTURE_2D ? target : GL_TEXTURE_CUBE_MAP_POSITIVE_X + face;
        DRIVER(glCompressedTexSubImage2D)
        (image, level, 0, 0, width, height, shape.format, size, data);
    }
}

static void fill_compressed(struct context *context, struct invocation *invocation,
                            const struct gl_texture *texture, GLuint name)
{
    const struct gl_context *state = replay_gl_state(invocation);
    int index = gl_texture_target_index(texture->target);
    if (index < 0 || state->active_texture >= GL_MODEL_BINDINGS)
        return;
    const struct gl_object *bound = &gl_unit_texture(state, state->active_texture, index)->object;
    GLuint bound_name = replay_gl_name(context, OBJECT_gl_texture, bound->name);
    if (bound->name && !bound_name)
        return;
    /* Without a block size, no pixel-store state applies to compressed pixels. */
    GLint block_size = gl_driver_integer(&context->driver, GL_UNPACK_COMPRESSED_BLOCK_SIZE);
    GLint buffer = gl_driver_integer(&context->driver, GL_PIXEL_UNPACK_BUFFER_BINDING);
    DRIVER(glPixelStorei)(GL_UNPACK_COMPRESSED_BLOCK_SIZE, 0);
    DRIVER(glBindBuffer)(GL_PIXEL_UNPACK_BUFFER, 0);
    DRIVER(glBindTexture)(texture->target, name);
    uint64_t first = call_arg(invocation->call, ARG_level);
    uint64_t end = first + gl_extent(invocation->call, ARG_levels);
    for (uint64_t level = first; level < end && gl_texture_level(texture, level).width; level++)
        upload_blocks(context, invocation, texture->target, (GLint)level, texture->levels[level]);
    DRIVER(glBindTexture)(texture->target, bound_name);
    DRIVER(glBindBuffer)(GL_PIXEL_UNPACK_BUFFER, buffer);
    DRIVER(glPixelStorei)(GL_UNPACK_COMPRESSED_BLOCK_SIZE, block_size);
    replay_gl_refused();
}

static void fill_texture(struct context *context, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    const struct gl_context *state = replay_gl_state(invocation);
    const struct gl_texture *texture = gl_call_texture(state, call);
    GLuint name = texture ? replay_gl_name(context, OBJECT_gl_texture, texture->object.name) : 0;
    if (!name || state->listing.open)
        return;
    if (gl_compressed_block(call_arg(call, ARG_internalformat)).size) {
        fill_compressed(context, invocation, texture, name);
        return;
    }
    struct range levels = range_at(call_arg(call, ARG_level), call_arg_or(call, ARG_levels, 1));
    for (uint64_t level = levels.start; level < levels.end && level < GL_MODEL_LEVELS; level++)
        fill_level(context, name, (GLint)level);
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
static void fill_renderbuffer(struct context *context, const struct invocation *invocation)
{
    const struct call *call = invocation->call;
    GLuint name = call_has(call, ARG_renderbuffer)
                      ? invocation->args[0]
                      : (GLuint)gl_driver_integer(&context->driver, GL_RENDERBUFFER_BINDING);
    const struct gl_context *state = replay_gl_state(invocation);
    if (!state || state->listing.open || !has_storage(context, name))
        return;
    GLenum format = call_arg(call, ARG_internalformat);
    GLsizei samples = (GLsizei)call_arg(call, ARG_samples);
    GLsizei width = (GLsizei)call_arg(call, ARG_width);
    GLsizei height = (GLsizei)call_arg(call, ARG_height);
    GLenum target = samples ? GL_TEXTURE_2D_MULTISAMPLE : GL_TEXTURE_2D;
    GLint bound = gl_driver_integer(&context->driver, samples ? GL_TEXTURE_BINDING_2D_MULTISAMPLE
                                                              : GL_TEXTURE_BINDING_2D);
    GLuint texture = 0;
    DRIVER(glGenTextures)(1, &texture);
    DRIVER(glBindTexture)(target, texture);
    allocate_texture(context, samples, format, width, height);
    if (!replay_gl_refused()) {
        fill_level(context, texture, 0);
        DRIVER(glCopyImageSubData)
        (texture, target, 0, 0, 0, 0, name, GL_RENDERBUFFER, 0, 0, 0, 0, width, height, 1);
    }
    DRIVER(glBindTexture)(target, bound);
    DRIVER(glDeleteTextures)(1, &texture);
    replay_gl_refused();
}

/* A clear needs a name, would reach all the faces of a cube map, and would join an open list. */
static bool can_be_cleared(const struct gl_context *state, const struct call *call)
{
    const struct gl_texture *texture = gl_call_texture(state, call);
    return texture && texture->object.name && gl_cube_face(call_arg(call, ARG_target)) < 0 &&
           !state->listing.open && !call_has(call, ARG_imageSize);
}

void replay_gl_fill_pixels(struct context *context, struct invocation *invocation,
                           const struct gl_transfer *transfer)
{
    const struct call *call = invocation->call;
    const struct gl_context *state = replay_gl_state(invocation);
    if (!transfer->sized || !call_has(call, ARG_internalformat) || !gl_call_texture(state, call) ||
        can_be_cleared(state, call))
        return;
    uint64_t size = region_extent(&transfer->region);
    if (size < gl_extent(call, ARG_imageSize))
        size = gl_extent(call, ARG_imageSize);
    invocation->args[transfer->arg] =
        word_from_pointer(replay_gl_fill_memory(context, invocation, size));
}

static bool makes_empty_level(const struct invocation *invocation)
{
    const struct gl_context *state = replay_gl_state(invocation);
    return !call_arg(invocation->call, ARG_pixels) &&
           !gl_context_buffer(state, GL_PIXEL_UNPACK_BUFFER) &&
           can_be_cleared(state, invocation->call);
}

void replay_gl_fill_images(struct context *context, struct invocation *invocation)
{
    switch (call_id(invocation->call)) {
    case FN_glTexImage1D:
    case FN_glTexImage2D:
    case FN_glTexImage3D:
        if (makes_empty_level(invocation))
            fill_texture(context, invocation);
        break;
    default:
        if (gl_call_gives_empty_storage(invocation->call))
            fill_texture(context, invocation);
        else if (gl_call_gives_renderbuffer_storage(invocation->call))
            fill_renderbuffer(context, invocation);
    }
}
