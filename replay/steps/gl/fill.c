/* Fills storage that the program made without contents, so that each run gives the same results. */
#include <sys/param.h>

#include "model/gl/objects/textures.h"
#include "proto/gl/formats.h"
#include "replay/steps/gl/state.h"

void lower_gl_fill_buffer(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const struct gl_buffer *buffer = gl_call_buffer(lowering_gl_state(lowering), call);
    int64_t size = (int64_t)call_arg(call, ARG_size);
    if (!call_arg(call, ARG_data) && size > 0 &&
        lower_wants_fill(lowering, OBJECT_gl_buffer, buffer ? buffer->object.name : 0))
        lower_pass(lowering, ARG_data, argument_fill(size));
}

/* NULL unless the call works on a texture that is to get a fill. */
static const struct gl_texture *texture_to_fill(struct call_lowering *lowering)
{
    const struct gl_texture *texture = gl_call_texture(lowering_gl_state(lowering), lowering->call);
    return texture && lower_wants_fill(lowering, OBJECT_gl_texture, texture->object.name) ? texture
                                                                                          : NULL;
}

/* A clear needs a name, would reach all the faces of a cube map, and would join an open list. */
static bool can_be_cleared(const struct call_lowering *lowering, const struct gl_texture *texture)
{
    const struct call *call = lowering->call;
    return texture->object.name && gl_cube_face(call_arg(call, ARG_target)) < 0 &&
           !lowering_gl_state(lowering)->listing.open && !call_has(call, ARG_imageSize);
}

void lower_gl_fill_pixels(struct call_lowering *lowering, const struct gl_transfer *transfer)
{
    const struct call *call = lowering->call;
    const struct gl_texture *texture = texture_to_fill(lowering);
    if (transfer->sized && call_has(call, ARG_internalformat) && texture &&
        !can_be_cleared(lowering, texture))
        lowering->own.args[transfer->arg] =
            argument_fill(MAX(region_extent(&transfer->region), gl_extent(call, ARG_imageSize)));
}

/* Of the texture that is bound to `target`. */
static void upload_blocks(struct call_lowering *lowering, GLenum target, uint64_t level,
                          struct gl_level shape)
{
    struct gl_block block = gl_compressed_block(shape.format);
    if (!block.size)
        return;
    bool is_flat = target == GL_TEXTURE_2D || target == GL_TEXTURE_CUBE_MAP;
    uint64_t blocks = ((uint64_t)shape.width + block.width - 1) / block.width *
                      (((uint64_t)shape.height + block.height - 1) / block.height);
    GLsizei size;
    if (__builtin_mul_overflow(blocks, (uint64_t)(is_flat ? 1 : shape.depth) * block.size, &size))
        return;
    if (!is_flat)
        LOWER_CALL(glCompressedTexSubImage3D, .may_fail = true,
                   .args = {WORD(target), WORD(level), WORD(0), WORD(0), WORD(0), WORD(shape.width),
                            WORD(shape.height), WORD(shape.depth), WORD(shape.format), WORD(size),
                            argument_fill(size)});
    for (GLenum face = 0; is_flat && face < shape.depth; face++) {
        GLenum image = target == GL_TEXTURE_2D ? target : GL_TEXTURE_CUBE_MAP_POSITIVE_X + face;
        LOWER_CALL(glCompressedTexSubImage2D, .may_fail = true,
                   .args = {WORD(image), WORD(level), WORD(0), WORD(0), WORD(shape.width),
                            WORD(shape.height), WORD(shape.format), WORD(size),
                            argument_fill(size)});
    }
}

/* Without a block size, no pixel-store state applies to compressed pixels. */
static void set_unpacking(struct call_lowering *lowering, GLenum target, uint32_t texture,
                          uint32_t buffer, uint32_t block_size)
{
    LOWER_CALL(glBindTexture, .may_fail = true,
               .args = {WORD(target), OBJECT(gl_texture, texture)});
    LOWER_CALL(glBindBuffer, .may_fail = true,
               .args = {WORD(GL_PIXEL_UNPACK_BUFFER), OBJECT(gl_buffer, buffer)});
    LOWER_CALL(glPixelStorei, .may_fail = true,
               .args = {WORD(GL_UNPACK_COMPRESSED_BLOCK_SIZE), WORD(block_size)});
}

static void fill_compressed(struct call_lowering *lowering, const struct gl_texture *texture,
                            struct range levels)
{
    const struct gl_context *state = lowering_gl_state(lowering);
    int index = gl_texture_target_index(texture->target);
    if (index < 0 || state->active_texture >= GL_MODEL_BINDINGS)
        return;
    const struct gl_object *bound = &gl_unit_texture(state, state->active_texture, index)->object;
    const struct gl_buffer *buffer = gl_context_buffer(state, GL_PIXEL_UNPACK_BUFFER);
    /* Another context has deleted it, so it could not be bound again. */
    if (bound->name && gl_context_object(state, GL_KIND_TEXTURE, bound->name) != bound)
        return;
    set_unpacking(lowering, texture->target, texture->object.name, 0, 0);
    for (uint64_t level = levels.start; level < levels.end && texture->levels[level].width; level++)
        upload_blocks(lowering, texture->target, level, texture->levels[level]);
    set_unpacking(lowering, texture->target, bound->name, buffer ? buffer->object.name : 0,
                  state->unpack.block_size);
}

static void fill_texture(struct call_lowering *lowering, const struct gl_texture *texture)
{
    const struct call *call = lowering->call;
    GLenum format = call_arg(call, ARG_internalformat);
    struct range levels =
        range_common(range_at(call_arg(call, ARG_level), call_arg_or(call, ARG_levels, 1)),
                     range_at(0, GL_MODEL_LEVELS));
    if (gl_compressed_block(format).size) {
        fill_compressed(lowering, texture, levels);
        return;
    }
    for (uint64_t level = levels.start; level < levels.end; level++)
        lower_step(lowering, (struct lowered_step){
                                 STEP_FILL_IMAGE, .image = {OBJECT_gl_texture, texture->object.name,
                                                            level, .format = format}});
}

static void fill_renderbuffer(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const struct gl_texture *bound = lowering_gl_state(lowering)->renderbuffer;
    struct new_image image = {
        OBJECT_gl_renderbuffer,
        call_arg_or(call, ARG_renderbuffer, bound ? bound->object.name : 0),
        .format = call_arg(call, ARG_internalformat),
        .width = (GLsizei)call_arg(call, ARG_width),
        .height = (GLsizei)call_arg(call, ARG_height),
        .samples = (GLsizei)call_arg(call, ARG_samples),
    };
    if (image.name && lower_wants_fill(lowering, image.kind, image.name))
        lower_step(lowering, (struct lowered_step){STEP_FILL_IMAGE, .image = image});
}

/* Whether lower_gl_fill_pixels() has left a level of the texture without contents. */
static bool has_no_pixels(const struct call_lowering *lowering, const struct gl_texture *texture)
{
    return !call_arg_or(lowering->call, ARG_pixels, 1) &&
           !gl_context_buffer(lowering_gl_state(lowering), GL_PIXEL_UNPACK_BUFFER) &&
           can_be_cleared(lowering, texture);
}

void lower_gl_fill_images(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const struct gl_context *state = lowering_gl_state(lowering);
    bool is_copy = call_has(call, ARG_x);
    if (!state || state->listing.open || !call_has(call, ARG_width) || is_copy)
        return;
    if (call_has(call, ARG_renderbuffer) || call_arg(call, ARG_target) == GL_RENDERBUFFER) {
        fill_renderbuffer(lowering);
        return;
    }
    const struct gl_texture *texture = texture_to_fill(lowering);
    if (texture && texture->object.name &&
        (gl_call_role(call) != GL_ROLE_TRANSFER || has_no_pixels(lowering, texture)))
        fill_texture(lowering, texture);
}
