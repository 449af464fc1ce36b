#include "proto/gl/formats.h"

#include "base/memory.h"

/* Only the headers of OpenGL ES have these. */
enum { HALF_FLOAT_OES = 0x8D61, ETC1_RGB8 = 0x8D64 };

struct data_type {
    GLenum name;
    enum type component;
    uint32_t packed_size; /* of all the components together, or zero if they are not packed */
};

static const struct data_type data_types[] = {
    {GL_FLOAT, TYPE_F32, 0},
    {GL_UNSIGNED_BYTE, TYPE_U8, 0},
    {GL_UNSIGNED_SHORT, TYPE_U16, 0},
    {GL_UNSIGNED_INT, TYPE_U32, 0},
    {GL_BYTE, TYPE_I8, 0},
    {GL_SHORT, TYPE_I16, 0},
    {GL_INT, TYPE_I32, 0},
    {GL_HALF_FLOAT, TYPE_U16, 0},
    {HALF_FLOAT_OES, TYPE_U16, 0},
    {GL_DOUBLE, TYPE_F64, 0},
    {GL_FIXED, TYPE_I32, 0},
    {GL_UNSIGNED_INT64_ARB, TYPE_U64, 0},
    {GL_INT64_ARB, TYPE_I64, 0},
    {GL_UNSIGNED_BYTE_3_3_2, TYPE_U8, 1},
    {GL_UNSIGNED_BYTE_2_3_3_REV, TYPE_U8, 1},
    {GL_UNSIGNED_SHORT_5_6_5, TYPE_U16, 2},
    {GL_UNSIGNED_SHORT_5_6_5_REV, TYPE_U16, 2},
    {GL_UNSIGNED_SHORT_4_4_4_4, TYPE_U16, 2},
    {GL_UNSIGNED_SHORT_4_4_4_4_REV, TYPE_U16, 2},
    {GL_UNSIGNED_SHORT_5_5_5_1, TYPE_U16, 2},
    {GL_UNSIGNED_SHORT_1_5_5_5_REV, TYPE_U16, 2},
    {GL_UNSIGNED_INT_8_8_8_8, TYPE_U32, 4},
    {GL_UNSIGNED_INT_8_8_8_8_REV, TYPE_U32, 4},
    {GL_UNSIGNED_INT_10_10_10_2, TYPE_U32, 4},
    {GL_UNSIGNED_INT_2_10_10_10_REV, TYPE_U32, 4},
    {GL_INT_2_10_10_10_REV, TYPE_U32, 4},
    {GL_UNSIGNED_INT_24_8, TYPE_U32, 4},
    {GL_UNSIGNED_INT_10F_11F_11F_REV, TYPE_U32, 4},
    {GL_UNSIGNED_INT_5_9_9_9_REV, TYPE_U32, 4},
    {GL_FLOAT_32_UNSIGNED_INT_24_8_REV, TYPE_U32, 8},
};

static const struct {
    GLenum format;
    uint32_t components;
} pixel_formats[] = {
    {GL_RGBA, 4},
    {GL_RGBA_INTEGER, 4},
    {GL_BGRA, 4},
    {GL_BGRA_INTEGER, 4},
    {GL_ABGR_EXT, 4},
    {GL_SRGB_ALPHA, 4},
    {GL_RGB, 3},
    {GL_RGB_INTEGER, 3},
    {GL_BGR, 3},
    {GL_BGR_INTEGER, 3},
    {GL_SRGB, 3},
    {GL_RG, 2},
    {GL_RG_INTEGER, 2},
    {GL_DEPTH_STENCIL, 2},
    {GL_LUMINANCE_ALPHA, 2},
    {GL_LUMINANCE_ALPHA_INTEGER_EXT, 2},
    {GL_RED, 1},
    {GL_RED_INTEGER, 1},
    {GL_GREEN, 1},
    {GL_GREEN_INTEGER, 1},
    {GL_BLUE, 1},
    {GL_BLUE_INTEGER, 1},
    {GL_ALPHA, 1},
    {GL_ALPHA_INTEGER, 1},
    {GL_LUMINANCE, 1},
    {GL_LUMINANCE_INTEGER_EXT, 1},
    {GL_DEPTH_COMPONENT, 1},
    {GL_STENCIL_INDEX, 1},
    {GL_COLOR_INDEX, 1},
};

static const struct {
    GLenum first;
    GLenum last;
    struct gl_block block;
} compressed_formats[] = {
    {GL_COMPRESSED_RGB_S3TC_DXT1_EXT, GL_COMPRESSED_RGBA_S3TC_DXT1_EXT, {4, 4, 8}},
    {GL_COMPRESSED_RGBA_S3TC_DXT3_EXT, GL_COMPRESSED_RGBA_S3TC_DXT5_EXT, {4, 4, 16}},
    {GL_COMPRESSED_SRGB_S3TC_DXT1_EXT, GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT1_EXT, {4, 4, 8}},
    {GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT3_EXT, GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT, {4, 4, 16}},
    {GL_COMPRESSED_RGB_FXT1_3DFX, GL_COMPRESSED_RGBA_FXT1_3DFX, {8, 4, 16}},
    {GL_COMPRESSED_LUMINANCE_LATC1_EXT, GL_COMPRESSED_SIGNED_LUMINANCE_LATC1_EXT, {4, 4, 8}},
    {GL_COMPRESSED_LUMINANCE_ALPHA_LATC2_EXT,
     GL_COMPRESSED_SIGNED_LUMINANCE_ALPHA_LATC2_EXT,
     {4, 4, 16}},
    {GL_COMPRESSED_RED_RGTC1, GL_COMPRESSED_SIGNED_RED_RGTC1, {4, 4, 8}},
    {GL_COMPRESSED_RG_RGTC2, GL_COMPRESSED_SIGNED_RG_RGTC2, {4, 4, 16}},
    {GL_COMPRESSED_RGBA_BPTC_UNORM, GL_COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT, {4, 4, 16}},
    {ETC1_RGB8, ETC1_RGB8, {4, 4, 8}},
    {GL_COMPRESSED_R11_EAC, GL_COMPRESSED_SIGNED_R11_EAC, {4, 4, 8}},
    {GL_COMPRESSED_RG11_EAC, GL_COMPRESSED_SIGNED_RG11_EAC, {4, 4, 16}},
    {GL_COMPRESSED_RGB8_ETC2, GL_COMPRESSED_SRGB8_PUNCHTHROUGH_ALPHA1_ETC2, {4, 4, 8}},
    {GL_COMPRESSED_RGBA8_ETC2_EAC, GL_COMPRESSED_SRGB8_ALPHA8_ETC2_EAC, {4, 4, 16}},
};

/* In the order of their constants, which is the same for linear and for sRGB. */
static const struct gl_block astc_blocks[] = {
    {4, 4, 16}, {5, 4, 16},  {5, 5, 16},  {6, 5, 16},  {6, 6, 16},   {8, 5, 16},   {8, 6, 16},
    {8, 8, 16}, {10, 5, 16}, {10, 6, 16}, {10, 8, 16}, {10, 10, 16}, {12, 10, 16}, {12, 12, 16},
};

static struct data_type find_type(GLenum name)
{
    for (size_t i = 0; i < LENGTH_OF(data_types); i++) {
        if (data_types[i].name == name)
            return data_types[i];
    }
    return (struct data_type){0};
}

static uint32_t size_of(uint32_t components, GLenum name)
{
    struct data_type type = find_type(name);
    if (!type.name)
        return 0;
    return type.packed_size ? type.packed_size : components * (uint32_t)type_size(type.component);
}

uint32_t gl_pixel_size(GLenum format, GLenum type)
{
    for (size_t i = 0; i < LENGTH_OF(pixel_formats); i++) {
        if (pixel_formats[i].format == format)
            return size_of(pixel_formats[i].components, type);
    }
    return 0;
}

enum type gl_component_type(GLenum type)
{
    return find_type(type).component;
}

uint32_t gl_attrib_size(GLint size, GLenum type)
{
    if (size == GL_BGRA)
        return size_of(4, type);
    return size >= 1 && size <= 4 ? size_of((uint32_t)size, type) : 0;
}

struct gl_block gl_compressed_block(GLenum format)
{
    for (size_t i = 0; i < LENGTH_OF(compressed_formats); i++) {
        if (format >= compressed_formats[i].first && format <= compressed_formats[i].last)
            return compressed_formats[i].block;
    }
    GLenum astc = format - (format < GL_COMPRESSED_SRGB8_ALPHA8_ASTC_4x4_KHR
                                ? GL_COMPRESSED_RGBA_ASTC_4x4_KHR
                                : GL_COMPRESSED_SRGB8_ALPHA8_ASTC_4x4_KHR);
    return astc < LENGTH_OF(astc_blocks) ? astc_blocks[astc] : (struct gl_block){0};
}
