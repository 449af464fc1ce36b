/* The layout of pixels: GL 4.6 tables 8.2 to 8.13, and OpenCL 3.0 section 5.3.1.1. */
#include <CL/cl.h>

#include "proto/constant.h"
#include "proto/gl/khronos.h"
#include "shader/layout/layout.h"

/* The constants of OpenCL lie apart from those of OpenGL, so each table serves both. */

struct channels {
    uint32_t code;
    const char *letters; /* "-" is padding */
    bool integer;
};

// clang-format off
#define BOTH(name, letters) {GL_##name, letters, false}, {GL_##name##_INTEGER, letters, true}

static const struct channels channel_orders[] = {
    BOTH(RED, "r"), BOTH(GREEN, "g"), BOTH(BLUE, "b"), BOTH(ALPHA, "a"), BOTH(RG, "rg"),
    BOTH(RGB, "rgb"), BOTH(BGR, "bgr"), BOTH(RGBA, "rgba"), BOTH(BGRA, "bgra"),
    {GL_ABGR_EXT, "abgr", false}, {GL_LUMINANCE, "l", false}, {GL_LUMINANCE_ALPHA, "la", false},
    {GL_DEPTH_COMPONENT, "d", false}, {GL_STENCIL_INDEX, "s", true}, {GL_DEPTH_STENCIL, "ds", false},
#define ORDER(name, letters) {CL_##name, letters, false}
    ORDER(R, "r"), ORDER(A, "a"), ORDER(INTENSITY, "i"), ORDER(LUMINANCE, "l"), ORDER(DEPTH, "d"),
    ORDER(RG, "rg"), ORDER(RA, "ra"), ORDER(Rx, "r-"), ORDER(RGx, "rg-"), ORDER(RGB, "rgb"),
    ORDER(sRGB, "rgb"), ORDER(RGBx, "rgb-"), ORDER(sRGBx, "rgb-"), ORDER(RGBA, "rgba"),
    ORDER(sRGBA, "rgba"), ORDER(BGRA, "bgra"), ORDER(sBGRA, "bgra"), ORDER(ARGB, "argb"),
    ORDER(ABGR, "abgr"),
};

struct channel_type {
    uint32_t code;
    uint8_t encoding;
    uint8_t size;      /* of a channel, or of all if they are packed */
    uint8_t widths[4]; /* of packed channels, the first in the highest bits unless reversed */
    bool reversed;
};

#define PLAIN(code, encoding, size) {code, ENCODING_##encoding, size, {0}, false}
#define PACKED(code, size, ...) {code, ENCODING_UNORM, size, {__VA_ARGS__}, false}
#define REVERSED(code, encoding, size, ...) {code, ENCODING_##encoding, size, {__VA_ARGS__}, true}

static const struct channel_type channel_types[] = {
    PLAIN(GL_UNSIGNED_BYTE, UNORM, 1), PLAIN(GL_BYTE, SNORM, 1),
    PLAIN(GL_UNSIGNED_SHORT, UNORM, 2), PLAIN(GL_SHORT, SNORM, 2),
    PLAIN(GL_UNSIGNED_INT, UNORM, 4), PLAIN(GL_INT, SNORM, 4),
    PLAIN(GL_HALF_FLOAT, FLOAT, 2), PLAIN(0x8D61 /* its equivalent in ES */, FLOAT, 2),
    PLAIN(GL_FLOAT, FLOAT, 4),
    PACKED(GL_UNSIGNED_BYTE_3_3_2, 1, 3, 3, 2),
    PACKED(GL_UNSIGNED_SHORT_5_6_5, 2, 5, 6, 5),
    PACKED(GL_UNSIGNED_SHORT_4_4_4_4, 2, 4, 4, 4, 4),
    PACKED(GL_UNSIGNED_SHORT_5_5_5_1, 2, 5, 5, 5, 1),
    PACKED(GL_UNSIGNED_INT_8_8_8_8, 4, 8, 8, 8, 8),
    PACKED(GL_UNSIGNED_INT_10_10_10_2, 4, 10, 10, 10, 2),
    PACKED(GL_UNSIGNED_INT_24_8, 4, 24, 8),
    REVERSED(GL_UNSIGNED_BYTE_2_3_3_REV, UNORM, 1, 3, 3, 2),
    REVERSED(GL_UNSIGNED_SHORT_5_6_5_REV, UNORM, 2, 5, 6, 5),
    REVERSED(GL_UNSIGNED_SHORT_4_4_4_4_REV, UNORM, 2, 4, 4, 4, 4),
    REVERSED(GL_UNSIGNED_SHORT_1_5_5_5_REV, UNORM, 2, 5, 5, 5, 1),
    REVERSED(GL_UNSIGNED_INT_8_8_8_8_REV, UNORM, 4, 8, 8, 8, 8),
    REVERSED(GL_UNSIGNED_INT_2_10_10_10_REV, UNORM, 4, 10, 10, 10, 2),
    REVERSED(GL_UNSIGNED_INT_10F_11F_11F_REV, FLOAT, 4, 11, 11, 10),
    REVERSED(GL_UNSIGNED_INT_5_9_9_9_REV, SHARED_EXPONENT, 4, 9, 9, 9),
    REVERSED(GL_FLOAT_32_UNSIGNED_INT_24_8_REV, FLOAT, 8, 32, 8),

    PLAIN(CL_UNORM_INT8, UNORM, 1), PLAIN(CL_SNORM_INT8, SNORM, 1),
    PLAIN(CL_UNORM_INT16, UNORM, 2), PLAIN(CL_SNORM_INT16, SNORM, 2),
    PLAIN(CL_UNSIGNED_INT8, UINT, 1), PLAIN(CL_SIGNED_INT8, INT, 1),
    PLAIN(CL_UNSIGNED_INT16, UINT, 2), PLAIN(CL_SIGNED_INT16, INT, 2),
    PLAIN(CL_UNSIGNED_INT32, UINT, 4), PLAIN(CL_SIGNED_INT32, INT, 4),
    PLAIN(CL_HALF_FLOAT, FLOAT, 2), PLAIN(CL_FLOAT, FLOAT, 4),
    PACKED(CL_UNORM_SHORT_565, 2, 5, 6, 5),
    PACKED(CL_UNORM_SHORT_555, 2, 5, 5, 5),
    PACKED(CL_UNORM_INT_101010, 4, 10, 10, 10),
    PACKED(CL_UNORM_INT_101010_2, 4, 10, 10, 10, 2),
};

#define FORMAT(name, channels, type) {GL_##name, GL_##channels, GL_##type}
#define FAMILY(suffix, kind, type)                                         \
    FORMAT(R##suffix, RED##kind, type), FORMAT(RG##suffix, RG##kind, type), \
    FORMAT(RGB##suffix, RGB##kind, type), FORMAT(RGBA##suffix, RGBA##kind, type)

static const GLenum internal_formats[][3] = {
    FAMILY(8, , UNSIGNED_BYTE), FAMILY(8_SNORM, , BYTE),
    FAMILY(16, , UNSIGNED_SHORT), FAMILY(16_SNORM, , SHORT),
    FAMILY(16F, , HALF_FLOAT), FAMILY(32F, , FLOAT),
    FAMILY(8UI, _INTEGER, UNSIGNED_BYTE), FAMILY(8I, _INTEGER, BYTE),
    FAMILY(16UI, _INTEGER, UNSIGNED_SHORT), FAMILY(16I, _INTEGER, SHORT),
    FAMILY(32UI, _INTEGER, UNSIGNED_INT), FAMILY(32I, _INTEGER, INT),
    FORMAT(RED, RED, UNSIGNED_BYTE), FORMAT(RG, RG, UNSIGNED_BYTE),
    FORMAT(RGB, RGB, UNSIGNED_BYTE), FORMAT(RGBA, RGBA, UNSIGNED_BYTE),
    FORMAT(SRGB8, RGB, UNSIGNED_BYTE), FORMAT(SRGB8_ALPHA8, RGBA, UNSIGNED_BYTE),
    FORMAT(ALPHA, ALPHA, UNSIGNED_BYTE), FORMAT(LUMINANCE, LUMINANCE, UNSIGNED_BYTE),
    FORMAT(LUMINANCE_ALPHA, LUMINANCE_ALPHA, UNSIGNED_BYTE),
    FORMAT(RGB565, RGB, UNSIGNED_SHORT_5_6_5),
    FORMAT(RGBA4, RGBA, UNSIGNED_SHORT_4_4_4_4),
    FORMAT(RGB5_A1, RGBA, UNSIGNED_SHORT_5_5_5_1),
    FORMAT(RGB10_A2, RGBA, UNSIGNED_INT_2_10_10_10_REV),
    FORMAT(RGB10_A2UI, RGBA_INTEGER, UNSIGNED_INT_2_10_10_10_REV),
    FORMAT(R11F_G11F_B10F, RGB, UNSIGNED_INT_10F_11F_11F_REV),
    FORMAT(RGB9_E5, RGB, UNSIGNED_INT_5_9_9_9_REV),
    FORMAT(DEPTH_COMPONENT, DEPTH_COMPONENT, UNSIGNED_INT),
    FORMAT(DEPTH_COMPONENT16, DEPTH_COMPONENT, UNSIGNED_SHORT),
    FORMAT(DEPTH_COMPONENT24, DEPTH_COMPONENT, UNSIGNED_INT),
    FORMAT(DEPTH_COMPONENT32, DEPTH_COMPONENT, UNSIGNED_INT),
    FORMAT(DEPTH_COMPONENT32F, DEPTH_COMPONENT, FLOAT),
    FORMAT(DEPTH24_STENCIL8, DEPTH_STENCIL, UNSIGNED_INT_24_8),
    FORMAT(DEPTH32F_STENCIL8, DEPTH_STENCIL, FLOAT_32_UNSIGNED_INT_24_8_REV),
    FORMAT(STENCIL_INDEX8, STENCIL_INDEX, UNSIGNED_BYTE),
};
// clang-format on

struct image image_of_gl_format(uint32_t internal_format)
{
    for (size_t i = 0; i < LENGTH_OF(internal_formats); i++) {
        if (internal_formats[i][0] == internal_format)
            return (struct image){API_GL, internal_formats[i][1], .type = internal_formats[i][2]};
    }
    return (struct image){.api = API_GL};
}

struct pixel {
    const struct channels *channels;
    const struct channel_type *type;
    uint64_t size; /* zero if either is unknown */
};

static struct pixel pixel_of(const struct image *image)
{
    struct pixel pixel = {0};
    for (size_t i = 0; i < LENGTH_OF(channel_orders) && !pixel.channels; i++)
        pixel.channels = channel_orders[i].code == image->channels ? &channel_orders[i] : NULL;
    for (size_t i = 0; i < LENGTH_OF(channel_types) && !pixel.type; i++)
        pixel.type = channel_types[i].code == image->type ? &channel_types[i] : NULL;
    if (pixel.channels && pixel.type)
        pixel.size =
            pixel.type->size * (pixel.type->widths[0] ? 1 : strlen(pixel.channels->letters));
    return pixel;
}

uint64_t image_pixel_size(const struct image *image)
{
    return pixel_of(image).size;
}

/* Its scalar has no bits if the type lacks the channel. */
static struct field field_of(struct pixel pixel, size_t index)
{
    const struct channel_type *type = pixel.type;
    struct field field = {.scalar = scalar_plain(type->encoding, type->size)};
    if (pixel.channels->letters[index] == 's')
        field.scalar.encoding = ENCODING_UINT;
    else if (pixel.channels->integer && type->encoding < ENCODING_FLOAT)
        field.scalar.encoding = type->encoding == ENCODING_SNORM ? ENCODING_INT : ENCODING_UINT;
    if (!type->widths[0]) {
        field.offset = index * type->size;
        return field;
    }
    field.scalar.bits = type->widths[index];
    for (size_t i = 0; i < LENGTH_OF(type->widths); i++)
        field.scalar.shift += (type->reversed ? i < index : i > index) ? type->widths[i] : 0;
    return field;
}

struct layout *layout_of_image(const struct image *image)
{
    struct pixel pixel = pixel_of(image);
    uint64_t rows = 0;
    if (!pixel.size || __builtin_mul_overflow(image->width, image->height, &rows) ||
        __builtin_mul_overflow(rows, image->depth, &rows) || !rows)
        return NULL;
    struct layout *layout = layout_create();
    struct table table = {"pixel", .stride = pixel.size, rows, true, image->width, image->height};
    const char *letters = pixel.channels->letters;
    for (size_t i = 0; letters[i]; i++) {
        struct field field = field_of(pixel, i);
        field.name = layout_printf(layout, ".%c", letters[i]);
        if (letters[i] != '-' && field.scalar.bits)
            ARRAY_PUSH(&table.fields, field);
    }
    enum constant_group group = image->api == API_CL ? GROUP_cl : GROUP_gl;
    const char *channels = constant_name(group, image->channels);
    const char *type = constant_name(group, image->type);
    table.type = layout_printf(layout, "%s %s", channels ? channels : letters, type ? type : "");
    layout->origin = "its pixel format";
    ARRAY_PUSH(&layout->tables, table);
    return layout_finish(layout);
}
