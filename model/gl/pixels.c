/* Pixel-store state, and where it puts the pixels of a transfer (GL 4.6 sections 8.4.4 and 8.7). */
#include "model/gl/objects/textures.h"
#include "proto/gl/formats.h"

enum { STIPPLE_SIDE = 32 };

const struct gl_store_parameter gl_store_parameters[GL_STORE_PARAMETERS] = {
#define PARAMETER(name, field)                                                   \
    {                                                                            \
        GL_PACK_##name, GL_UNPACK_##name, offsetof(struct gl_pixel_store, field) \
    }
    PARAMETER(ALIGNMENT, alignment),
    PARAMETER(ROW_LENGTH, row_length),
    PARAMETER(IMAGE_HEIGHT, image_height),
    PARAMETER(SKIP_PIXELS, skip_pixels),
    PARAMETER(SKIP_ROWS, skip_rows),
    PARAMETER(SKIP_IMAGES, skip_images),
    PARAMETER(COMPRESSED_BLOCK_WIDTH, block_width),
    PARAMETER(COMPRESSED_BLOCK_HEIGHT, block_height),
    PARAMETER(COMPRESSED_BLOCK_DEPTH, block_depth),
    PARAMETER(COMPRESSED_BLOCK_SIZE, block_size),
#undef PARAMETER
};

static void set_parameter(const struct gl_step *step)
{
    uint64_t name = gl_arg(step, ARG_pname);
    uint32_t value = (uint32_t)gl_arg(step, ARG_param);
    if (call_id(step->call) == FN_glPixelStoref) {
        float given = word_to_float(value);
        value = given > 0 && given < (float)INT32_MAX ? (uint32_t)(given + 0.5F) : 0;
    }
    for (size_t i = 0; i < GL_STORE_PARAMETERS; i++) {
        if (name != gl_store_parameters[i].pack && name != gl_store_parameters[i].unpack)
            continue;
        struct gl_context *context = step->context;
        struct gl_pixel_store *store =
            name == gl_store_parameters[i].pack ? &context->pack : &context->unpack;
        memcpy((char *)store + gl_store_parameters[i].offset, &value, sizeof value);
    }
}

const struct gl_handler gl_pixel_handlers[] = {
    {GL_ON_SUCCESS, set_parameter, {FN_glPixelStorei, FN_glPixelStoref}},
    {0},
};

static uint64_t units_for(uint64_t count, uint64_t unit)
{
    return unit ? (count + unit - 1) / unit : 0;
}

/* Both stop at UINT64_MAX, which a region takes as an overflow. */
static uint64_t product(uint64_t a, uint64_t b)
{
    uint64_t result;
    return __builtin_mul_overflow(a, b, &result) ? UINT64_MAX : result;
}

static uint64_t sum(uint64_t a, uint64_t b)
{
    return range_at(a, b).end;
}

/* `size` and the state count in units of `unit_size` bytes: pixels, or compressed blocks. */
static struct region lay_out(const struct gl_pixel_store *store, struct gl_box size,
                             uint64_t unit_size)
{
    uint64_t alignment = store->alignment ? store->alignment : 1;
    uint64_t row = (store->row_length ? store->row_length : size.width) * unit_size;
    struct region region = {
        .row_size = size.width * unit_size,
        .rows = size.height,
        .slices = size.depth,
        .row_pitch = units_for(row, alignment) * alignment,
    };
    region.slice_pitch =
        product(region.row_pitch, store->image_height ? store->image_height : size.height);
    region.skip =
        sum(sum(store->skip_pixels * unit_size, product(store->skip_rows, region.row_pitch)),
            product(store->skip_images, region.slice_pitch));
    return region;
}

static struct region lay_out_bitmap(struct gl_pixel_store store, struct gl_box size)
{
    store.row_length = (uint32_t)units_for(store.row_length ? store.row_length : size.width, 8);
    size.width =
        size.width ? (uint32_t)units_for(store.skip_pixels % 8 + (uint64_t)size.width, 8) : 0;
    store.skip_pixels /= 8;
    return lay_out(&store, size, 1);
}

/* Each kind of state counts only once the program has given the block's size in that direction. */
static struct region lay_out_blocks(const struct gl_pixel_store *given, struct gl_box size,
                                    struct gl_block block, int dimensions)
{
    struct gl_pixel_store store = {0};
    if (given->block_size && given->block_width) {
        store.row_length = (uint32_t)units_for(given->row_length, given->block_width);
        store.skip_pixels = given->skip_pixels / given->block_width;
    }
    if (given->block_size && given->block_height && dimensions > 1) {
        store.image_height = (uint32_t)units_for(given->image_height, given->block_height);
        store.skip_rows = given->skip_rows / given->block_height;
    }
    if (given->block_size && given->block_depth)
        store.skip_images = given->skip_images / given->block_depth;
    size.width = (uint32_t)units_for(size.width, block.width);
    size.height = (uint32_t)units_for(size.height, block.height);
    return lay_out(&store, size, block.size);
}

static int dimensions_of(const struct call *call, const struct gl_texture *texture, bool packs)
{
    if (!packs || !texture)
        return call_has(call, ARG_depth) ? 3 : call_has(call, ARG_height) ? 2 : 1;
    switch (texture->target) {
    case GL_TEXTURE_1D:
        return 1;
    case GL_TEXTURE_3D:
    case GL_TEXTURE_2D_ARRAY:
    case GL_TEXTURE_CUBE_MAP_ARRAY:
        return 3;
    case GL_TEXTURE_CUBE_MAP:
        return call_has(call, ARG_target) ? 2 : 3;
    default:
        return 2;
    }
}

static void size_compressed(const struct call *call, const struct gl_texture *texture,
                            const struct gl_pixel_store *store, struct gl_transfer *transfer)
{
    struct gl_box box = gl_call_box(call, texture);
    uint64_t format = call_arg_or(call, ARG_internalformat, call_arg(call, ARG_format));
    if (transfer->packs && texture)
        format = gl_texture_level(texture, box.level).format;
    struct gl_block block = gl_compressed_block((GLenum)format);
    if (!transfer->packs && (!block.size || !store->block_size)) {
        transfer->region = region_linear(gl_extent(call, ARG_imageSize));
        transfer->sized = true;
    } else if (block.size) {
        int dimensions = dimensions_of(call, texture, transfer->packs);
        transfer->region = lay_out_blocks(store, box, block, dimensions);
        transfer->sized = true;
    }
}

static void size_pixels(const struct call *call, const struct gl_texture *texture,
                        const struct gl_pixel_store *store, struct gl_transfer *transfer)
{
    struct gl_box box = gl_call_box(call, texture);
    if (call_id(call) == FN_glPolygonStipple)
        box = (struct gl_box){.width = STIPPLE_SIDE, .height = STIPPLE_SIDE, .depth = 1};
    GLenum type = (GLenum)call_arg_or(call, ARG_type, GL_BITMAP);
    uint32_t pixel_size = gl_pixel_size((GLenum)call_arg(call, ARG_format), type);
    if (!box.width && !call_has(call, ARG_width))
        return;
    if (type == GL_BITMAP) {
        transfer->region = lay_out_bitmap(*store, box);
        transfer->type = TYPE_U8;
    } else if (pixel_size) {
        transfer->region = lay_out(store, box, pixel_size);
        transfer->type = gl_component_type(type);
    }
    transfer->sized = transfer->type != TYPE_VOID;
}

enum { NOT_A_TRANSFER, UNPACKS = 1 << 0, PACKS = 1 << 1, COMPRESSED = 1 << 2 };

static const uint8_t transfers[FUNCTION_COUNT + 1] = {
    [FN_glTexImage1D] = UNPACKS,
    [FN_glTexImage2D] = UNPACKS,
    [FN_glTexImage3D] = UNPACKS,
    [FN_glTexSubImage1D] = UNPACKS,
    [FN_glTexSubImage2D] = UNPACKS,
    [FN_glTexSubImage3D] = UNPACKS,
    [FN_glTextureSubImage1D] = UNPACKS,
    [FN_glTextureSubImage2D] = UNPACKS,
    [FN_glTextureSubImage3D] = UNPACKS,
    [FN_glDrawPixels] = UNPACKS,
    [FN_glBitmap] = UNPACKS,
    [FN_glPolygonStipple] = UNPACKS,
    [FN_glCompressedTexImage1D] = UNPACKS | COMPRESSED,
    [FN_glCompressedTexImage2D] = UNPACKS | COMPRESSED,
    [FN_glCompressedTexImage3D] = UNPACKS | COMPRESSED,
    [FN_glCompressedTexSubImage1D] = UNPACKS | COMPRESSED,
    [FN_glCompressedTexSubImage2D] = UNPACKS | COMPRESSED,
    [FN_glCompressedTexSubImage3D] = UNPACKS | COMPRESSED,
    [FN_glCompressedTextureSubImage1D] = UNPACKS | COMPRESSED,
    [FN_glCompressedTextureSubImage2D] = UNPACKS | COMPRESSED,
    [FN_glCompressedTextureSubImage3D] = UNPACKS | COMPRESSED,
    [FN_glReadPixels] = PACKS,
    [FN_glReadnPixels] = PACKS,
    [FN_glGetTexImage] = PACKS,
    [FN_glGetnTexImage] = PACKS,
    [FN_glGetTextureImage] = PACKS,
    [FN_glGetTextureSubImage] = PACKS,
    [FN_glGetCompressedTexImage] = PACKS | COMPRESSED,
    [FN_glGetnCompressedTexImage] = PACKS | COMPRESSED,
    [FN_glGetCompressedTextureImage] = PACKS | COMPRESSED,
    [FN_glGetCompressedTextureSubImage] = PACKS | COMPRESSED,
};

bool gl_call_transfer(const struct gl_context *context, const struct call *call,
                      struct gl_transfer *transfer)
{
    unsigned kind = transfers[call_id(call)];
    if (kind == NOT_A_TRANSFER)
        return false;
    bool packs = kind & PACKS;
    *transfer = (struct gl_transfer){
        .arg = call->function->param_count - 1,
        .packs = packs,
        .buffer = gl_context_buffer(context, packs ? GL_PIXEL_PACK_BUFFER : GL_PIXEL_UNPACK_BUFFER),
    };
    if (!context)
        return true;
    const struct gl_texture *texture = gl_call_texture(context, call);
    struct gl_pixel_store store = packs ? context->pack : context->unpack;
    if (dimensions_of(call, texture, packs) < 3) {
        store.image_height = 0;
        store.skip_images = 0;
    }
    if (kind & COMPRESSED)
        size_compressed(call, texture, &store, transfer);
    else
        size_pixels(call, texture, &store, transfer);
    return true;
}
