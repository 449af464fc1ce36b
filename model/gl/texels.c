/* What the commands that work on textures read and write. */
#include "model/gl/objects/framebuffers.h"
#include "model/gl/objects/textures.h"

static struct gl_access *add_access(const struct gl_step *step, struct gl_texture *texture,
                                    struct range levels, struct range layers, enum gl_path path,
                                    unsigned flags)
{
    levels = range_common(levels, (struct range){0, GL_MODEL_LEVELS - texture->first_level});
    if (range_is_empty(levels) || range_is_empty(layers))
        return NULL;
    uint32_t mask = (UINT32_C(1) << levels.end) - (UINT32_C(1) << levels.start);
    gl_access_array *accesses = &step->model->accesses;
    ARRAY_PUSH(accesses, (struct gl_access){
                             .object = &texture->object,
                             .storage = texture->storage,
                             .range = {texture->first_layer + layers.start,
                                       texture->first_layer + layers.end},
                             .levels = mask << texture->first_level,
                             .path = path,
                             .flags = flags,
                         });
    return &accesses->items[accesses->count - 1];
}

struct gl_access *gl_access_texture(const struct gl_step *step, struct gl_texture *texture,
                                    struct range levels, struct range layers, enum gl_path path,
                                    unsigned flags)
{
    if (!texture)
        return NULL;
    if (texture->target == GL_TEXTURE_BUFFER) {
        struct gl_buffer_range texels = texture->texels;
        struct gl_access *access = gl_access_buffer(
            step, texels.buffer, range_at(texels.offset, texels.size), path, flags);
        if (access)
            access->object = &texture->object;
        return access;
    }
    uint64_t end = levels.start;
    while (end < levels.end && gl_texture_level(texture, end).width)
        end++;
    layers = range_common(layers, (struct range){0, gl_texture_layers(texture, levels.start)});
    return add_access(step, texture, (struct range){levels.start, end}, layers, path, flags);
}

struct gl_access *gl_access_image(const struct gl_step *step, const struct gl_image *image,
                                  enum gl_path path, unsigned flags)
{
    if (!image->texture)
        return NULL;
    bool every_layer = image->layered || gl_texture_layers(image->texture, image->level) == 1;
    struct range layers = every_layer ? range_at(0, UINT32_MAX) : range_at(image->layer, 1);
    return gl_access_texture(step, image->texture, range_at(image->level, 1), layers, path, flags);
}

struct gl_box gl_call_box(const struct call *call, const struct gl_texture *texture)
{
    struct gl_box box = {
        .level = call_arg_or(call, ARG_level, call_arg(call, ARG_lod)),
        .x = (uint32_t)call_arg(call, ARG_xoffset),
        .y = (uint32_t)call_arg(call, ARG_yoffset),
        .z = (uint32_t)call_arg(call, ARG_zoffset),
        .width = gl_extent(call, ARG_width),
        .height = gl_extent(call, ARG_height),
        .depth = gl_extent(call, ARG_depth),
    };
    if (!call_has(call, ARG_width)) {
        struct gl_level shape =
            texture ? gl_texture_level(texture, box.level) : (struct gl_level){0};
        box.width = shape.width;
        box.height = shape.height;
        box.depth = shape.depth;
    }
    int face = gl_cube_face(call_arg(call, ARG_target));
    if (face >= 0) {
        box.z = (uint32_t)face;
        box.depth = 1;
    }
    return box;
}

static struct range box_layers(const struct gl_texture *texture, struct gl_box box)
{
    if (texture->target == GL_TEXTURE_1D_ARRAY)
        return range_at(box.y, box.height);
    return range_at(box.z, box.depth);
}

static void access_box(const struct gl_step *step, struct gl_texture *texture, struct gl_box box,
                       enum gl_path path, unsigned flags)
{
    if (!texture || !box.width || !box.height)
        return;
    struct gl_level shape = gl_texture_level(texture, box.level);
    if (box.width >= shape.width &&
        (box.height >= shape.height || texture->target == GL_TEXTURE_1D_ARRAY))
        flags |= GL_ACCESS_WHOLE;
    gl_access_texture(step, texture, range_at(box.level, 1), box_layers(texture, box), path, flags);
}

/* Adds the access to a pixel buffer, and returns whether the call has one. */
static bool access_pixel_buffer(const struct gl_step *step)
{
    struct gl_transfer transfer;
    if (!gl_call_transfer(step->context, step->call, &transfer) || !transfer.buffer)
        return false;
    uint64_t offset = step->call->args[transfer.arg];
    struct range range = range_at(offset, UINT64_MAX);
    unsigned flags = transfer.packs ? GL_ACCESS_WRITES : GL_ACCESS_READS;
    if (transfer.sized) {
        range.start = range_at(offset, transfer.region.skip).end;
        range.end = range_at(offset, region_extent(&transfer.region)).end;
        if (range.end - range.start == region_size(&transfer.region))
            flags |= GL_ACCESS_WHOLE;
    }
    gl_access_buffer(step, transfer.buffer, range, GL_PATH_PIXEL_BUFFER, flags);
    return true;
}

/* Adds the access to where a texture's new contents come from, and returns whether there are any.
 */
static bool access_source(const struct gl_step *step)
{
    if (call_has(step->call, ARG_x)) {
        gl_access_read_buffer(step, step->context->read_framebuffer, 0);
        return true;
    }
    return access_pixel_buffer(step) || gl_arg(step, ARG_pixels) || gl_arg(step, ARG_data);
}

static void access_definition(const struct gl_step *step)
{
    struct gl_texture *texture = gl_call_texture(step->context, step->call);
    unsigned flags = access_source(step) ? GL_ACCESS_WRITES | GL_ACCESS_WHOLE : 0;
    if (!texture)
        return;
    struct gl_box box = gl_call_box(step->call, texture);
    add_access(step, texture, range_at(box.level, 1), box_layers(texture, box),
               GL_PATH_TEXTURE_UPDATE, flags | GL_ACCESS_DISCARDS);
}

static void access_named_box(const struct gl_step *step, unsigned flags)
{
    struct gl_texture *texture = gl_call_texture(step->context, step->call);
    access_box(step, texture, gl_call_box(step->call, texture), GL_PATH_TEXTURE_UPDATE, flags);
}

static void access_update(const struct gl_step *step)
{
    access_source(step);
    access_named_box(step, GL_ACCESS_WRITES);
}

static void access_readback(const struct gl_step *step)
{
    access_named_box(step, GL_ACCESS_READS | (access_pixel_buffer(step) ? 0 : GL_ACCESS_WAITS));
}

static void access_read_pixels(const struct gl_step *step)
{
    if (gl_extent(step->call, ARG_width) && gl_extent(step->call, ARG_height))
        gl_access_read_buffer(step, step->context->read_framebuffer,
                              access_pixel_buffer(step) ? 0 : GL_ACCESS_WAITS);
}

static void access_legacy_pixels(const struct gl_step *step)
{
    access_pixel_buffer(step);
}

static void access_invalidation(const struct gl_step *step)
{
    gl_access_texture(step, gl_call_texture(step->context, step->call),
                      range_at(gl_arg(step, ARG_level), 1), range_at(0, UINT32_MAX),
                      GL_PATH_TEXTURE_UPDATE, GL_ACCESS_DISCARDS);
}

/* The name, target, level, x, y and z. */
static const uint64_t *copy_side(const struct call *call, bool of_target)
{
    return call->args + (of_target ? 6 : 0);
}

struct gl_box gl_copied_box(const struct call *call, bool of_target)
{
    const uint64_t *side = copy_side(call, of_target);
    struct gl_box box = {
        side[2],
        (uint32_t)side[3],
        (uint32_t)side[4],
        (uint32_t)side[5],
        gl_extent(call, ARG_srcWidth),
        gl_extent(call, ARG_srcHeight),
        gl_extent(call, ARG_srcDepth),
    };
    /* Here alone, the layers of a 1D array count along z. */
    return side[1] == GL_TEXTURE_1D_ARRAY
               ? (struct gl_box){box.level, box.x, box.z, 0, box.width, box.depth, 1}
               : box;
}

static void access_copy_side(const struct gl_step *step, bool of_target)
{
    const uint64_t *side = copy_side(step->call, of_target);
    enum gl_kind kind = side[1] == GL_RENDERBUFFER ? GL_KIND_RENDERBUFFER : GL_KIND_TEXTURE;
    access_box(step, (void *)gl_context_object(step->context, kind, side[0]),
               gl_copied_box(step->call, of_target), GL_PATH_COPY_IMAGE,
               of_target ? GL_ACCESS_WRITES : GL_ACCESS_READS);
}

static void access_copy(const struct gl_step *step)
{
    access_copy_side(step, false);
    access_copy_side(step, true);
}

static void access_mipmaps(const struct gl_step *step)
{
    struct gl_texture *texture = gl_call_texture(step->context, step->call);
    if (!texture)
        return;
    uint64_t base = texture->base_level;
    struct range layers = range_at(0, UINT32_MAX);
    gl_access_texture(step, texture, range_at(base, 1), layers, GL_PATH_MIPMAP,
                      GL_ACCESS_READS | GL_ACCESS_WHOLE);
    /* The call defines the levels that a mutable texture lacks. */
    struct range levels = range_at(base + 1, 0);
    while (levels.end <= texture->max_level && gl_mipmap_shape(texture, base, levels.end).width &&
           (!texture->is_immutable || gl_texture_level(texture, levels.end).width))
        levels.end++;
    struct gl_level first = gl_mipmap_shape(texture, base, base + 1);
    layers.end = texture->target == GL_TEXTURE_1D_ARRAY ? first.height : first.depth;
    add_access(step, texture, levels, layers, GL_PATH_MIPMAP, GL_ACCESS_WRITES | GL_ACCESS_WHOLE);
}

const struct gl_handler gl_texel_handlers[] = {
    {GL_ON_ACCESS, access_definition, {GL_LEVEL_DEFINERS}},
    {GL_ON_ACCESS,
     access_update,
     {FN_glTexSubImage1D, FN_glTexSubImage2D, FN_glTexSubImage3D, FN_glTextureSubImage1D,
      FN_glTextureSubImage2D, FN_glTextureSubImage3D, FN_glCompressedTexSubImage1D,
      FN_glCompressedTexSubImage2D, FN_glCompressedTexSubImage3D, FN_glCompressedTextureSubImage1D,
      FN_glCompressedTextureSubImage2D, FN_glCompressedTextureSubImage3D}},
    {GL_ON_ACCESS,
     access_update,
     {FN_glCopyTexSubImage1D, FN_glCopyTexSubImage2D, FN_glCopyTexSubImage3D,
      FN_glCopyTextureSubImage1D, FN_glCopyTextureSubImage2D, FN_glCopyTextureSubImage3D,
      FN_glClearTexImage, FN_glClearTexSubImage}},
    {GL_ON_ACCESS,
     access_readback,
     {FN_glGetTexImage, FN_glGetnTexImage, FN_glGetTextureImage, FN_glGetTextureSubImage,
      FN_glGetCompressedTexImage, FN_glGetnCompressedTexImage, FN_glGetCompressedTextureImage,
      FN_glGetCompressedTextureSubImage}},
    {GL_ON_ACCESS, access_read_pixels, {FN_glReadPixels, FN_glReadnPixels}},
    {GL_ON_ACCESS, access_legacy_pixels, {FN_glDrawPixels, FN_glBitmap, FN_glPolygonStipple}},
    {GL_ON_ACCESS, access_invalidation, {FN_glInvalidateTexImage}},
    {GL_ON_ACCESS, access_copy, {FN_glCopyImageSubData}},
    {GL_ON_ACCESS, access_mipmaps, {FN_glGenerateMipmap, FN_glGenerateTextureMipmap}},
    {0},
};
