#include "tests/fuzz/null/gl_sizes.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"

enum { MAX_SIDE = 1 << 14 };

/* Table 8.2. A packed type has a size for the whole pixel. */
static const struct {
    GLenum type;
    int size;
    int packed_components;
} types[] = {
    {GL_BYTE, 1, 0},
    {GL_UNSIGNED_BYTE, 1, 0},
    {GL_SHORT, 2, 0},
    {GL_UNSIGNED_SHORT, 2, 0},
    {GL_HALF_FLOAT, 2, 0},
    {GL_INT, 4, 0},
    {GL_UNSIGNED_INT, 4, 0},
    {GL_FLOAT, 4, 0},
    {GL_UNSIGNED_BYTE_3_3_2, 1, 3},
    {GL_UNSIGNED_BYTE_2_3_3_REV, 1, 3},
    {GL_UNSIGNED_SHORT_5_6_5, 2, 3},
    {GL_UNSIGNED_SHORT_5_6_5_REV, 2, 3},
    {GL_UNSIGNED_SHORT_4_4_4_4, 2, 4},
    {GL_UNSIGNED_SHORT_4_4_4_4_REV, 2, 4},
    {GL_UNSIGNED_SHORT_5_5_5_1, 2, 4},
    {GL_UNSIGNED_SHORT_1_5_5_5_REV, 2, 4},
    {GL_UNSIGNED_INT_8_8_8_8, 4, 4},
    {GL_UNSIGNED_INT_8_8_8_8_REV, 4, 4},
    {GL_UNSIGNED_INT_10_10_10_2, 4, 4},
    {GL_UNSIGNED_INT_2_10_10_10_REV, 4, 4},
    {GL_UNSIGNED_INT_24_8, 4, 2},
    {GL_UNSIGNED_INT_10F_11F_11F_REV, 4, 3},
    {GL_UNSIGNED_INT_5_9_9_9_REV, 4, 3},
    {GL_FLOAT_32_UNSIGNED_INT_24_8_REV, 8, 2},
};

/* Table 8.3, by the number of components. */
static const GLenum formats[4][16] = {
    {GL_RED, GL_GREEN, GL_BLUE, GL_ALPHA, GL_LUMINANCE, GL_DEPTH_COMPONENT, GL_STENCIL_INDEX,
     GL_COLOR_INDEX, GL_RED_INTEGER, GL_GREEN_INTEGER, GL_BLUE_INTEGER, GL_ALPHA_INTEGER},
    {GL_RG, GL_RG_INTEGER, GL_LUMINANCE_ALPHA, GL_DEPTH_STENCIL},
    {GL_RGB, GL_BGR, GL_RGB_INTEGER, GL_BGR_INTEGER},
    {GL_RGBA, GL_BGRA, GL_RGBA_INTEGER, GL_BGRA_INTEGER, GL_ABGR_EXT},
};

static const GLenum vector_parameters[][16] = {
    [2] = {GL_PATCH_DEFAULT_INNER_LEVEL},
    [3] = {GL_SPOT_DIRECTION, GL_COLOR_INDEXES, GL_POINT_DISTANCE_ATTENUATION},
    [4] = {GL_TEXTURE_BORDER_COLOR, GL_TEXTURE_SWIZZLE_RGBA, GL_TEXTURE_ENV_COLOR, GL_FOG_COLOR,
           GL_AMBIENT, GL_DIFFUSE, GL_SPECULAR, GL_EMISSION, GL_AMBIENT_AND_DIFFUSE, GL_POSITION,
           GL_LIGHT_MODEL_AMBIENT, GL_OBJECT_PLANE, GL_EYE_PLANE, GL_PATCH_DEFAULT_OUTER_LEVEL},
};

/* The index of the row that holds the value, or -1. */
static int row_of(GLenum value, const GLenum rows[][16], int count)
{
    for (int i = 0; value && i < 16 * count; i++) {
        if (rows[i / 16][i % 16] == value)
            return i / 16;
    }
    return -1;
}

int64_t null_gl_type_size(GLenum type)
{
    for (size_t i = 0; i < LENGTH_OF(types); i++) {
        if (types[i].type == type && !types[i].packed_components)
            return types[i].size;
    }
    return 0;
}

int64_t null_gl_pixel_size(GLenum format, GLenum type)
{
    int components = 1 + row_of(format, formats, LENGTH_OF(formats));
    for (size_t i = 0; i < LENGTH_OF(types); i++) {
        if (types[i].type == type && types[i].packed_components)
            return types[i].packed_components == components ? types[i].size : 0;
    }
    return format == GL_DEPTH_STENCIL ? 0 : components * null_gl_type_size(type);
}

static int64_t bytes_for(int64_t bits)
{
    return (bits + 7) / 8;
}

/* Section 8.4.4.1. */
bool null_gl_touch_pixels(const struct call *call, struct pixel_store store, char *pixels,
                          bool writes)
{
    int64_t stipple = call_id(call) == FN_glPolygonStipple ? 32 : 1;
    int64_t width = null_signed(call, ARG_width, stipple);
    int64_t height = null_signed(call, ARG_height, stipple);
    int64_t depth = null_signed(call, ARG_depth, 1);
    GLenum type = call_arg_or(call, ARG_type, GL_BITMAP);
    int64_t bits = type == GL_BITMAP ? 1 : 8 * null_gl_pixel_size(call_arg(call, ARG_format), type);
    if (!bits || (uint64_t)(width | height | depth) > MAX_SIDE ||
        width * height * depth * bits / 8 > NULL_MAX_SIZE)
        return false;
    if (!call_has(call, ARG_depth))
        store.image_height = store.skip_images = 0;
    uint64_t row_bytes = bytes_for((store.row_length ? store.row_length : width) * bits);
    uint64_t row_pitch = (row_bytes + store.alignment - 1) / store.alignment * store.alignment;
    uint64_t image_pitch = row_pitch * (store.image_height ? store.image_height : height);
    int64_t first_bit = store.skip_pixels * bits;
    for (int64_t row = 0; pixels && width && row < height * depth; row++) {
        uint64_t start = word_from_pointer(pixels) + first_bit / 8 +
                         (store.skip_images + row / height) * image_pitch +
                         (store.skip_rows + row % height) * row_pitch;
        if (writes)
            null_write(word_to_pointer(start), bytes_for(first_bit % 8 + width * bits));
        else
            null_read(word_to_pointer(start), bytes_for(first_bit % 8 + width * bits));
    }
    return true;
}

/* glUniform3fv, glColor4ubv, glProgramUniformMatrix2x3dv, glLoadMatrixf. */
static int64_t count_by_name(const struct call *call)
{
    const char *name = call->function->name;
    const char *digit = name + strcspn(name, "1234");
    int64_t count = null_signed(call, ARG_count, 1);
    if (!*digit)
        return strstr(name, "Matrix") ? 16 : 0;
    if (!strchr(digit, 'v') || isupper(digit[1]) || strchr(digit, 'P') || digit[-1] == 'P' ||
        count < 0)
        return 0;
    int64_t columns = *digit - '0';
    int64_t rows = digit[1] == 'x' ? digit[2] - '0' : strstr(name, "Matrix") ? columns : 1;
    return count * columns * rows;
}

static int64_t count_control_points(const struct call *call)
{
    static const GLenum targets[][16] = {
        [1] = {GL_MAP1_INDEX, GL_MAP1_TEXTURE_COORD_1, GL_MAP2_INDEX, GL_MAP2_TEXTURE_COORD_1},
        [2] = {GL_MAP1_TEXTURE_COORD_2, GL_MAP2_TEXTURE_COORD_2},
        [3] = {GL_MAP1_VERTEX_3, GL_MAP1_NORMAL, GL_MAP1_TEXTURE_COORD_3, GL_MAP2_VERTEX_3,
               GL_MAP2_NORMAL, GL_MAP2_TEXTURE_COORD_3},
        [4] = {GL_MAP1_VERTEX_4, GL_MAP1_COLOR_4, GL_MAP1_TEXTURE_COORD_4, GL_MAP2_VERTEX_4,
               GL_MAP2_COLOR_4, GL_MAP2_TEXTURE_COORD_4},
    };
    static const enum arg_key axes[][2] = {
        {ARG_order, ARG_stride}, {ARG_uorder, ARG_ustride}, {ARG_vorder, ARG_vstride}};
    GLenum target = call_arg(call, ARG_target);
    int64_t components = row_of(target, targets, LENGTH_OF(targets));
    int64_t count = components;
    for (size_t i = 0; i < LENGTH_OF(axes); i++) {
        int64_t order = null_signed(call, axes[i][0], 1);
        int64_t stride = null_signed(call, axes[i][1], 4);
        if (order < 1 || order > 30 || stride < components)
            return 0;
        count += (order - 1) * stride;
    }
    return components > 0 && call_has(call, ARG_order) == (target < GL_MAP2_COLOR_4) ? count : 0;
}

static int64_t count_values(const struct call *call, const struct param *param)
{
    GLenum type = call_arg(call, ARG_type);
    int row = row_of(call_arg(call, ARG_pname), vector_parameters, LENGTH_OF(vector_parameters));
    switch (param->rule) {
    case RULE_parameter:
        return row > 0 ? row : 1;
    case RULE_clear_value:
        return call_arg(call, ARG_buffer) == GL_COLOR ? 4 : 1;
    case RULE_pixel:
        return null_gl_pixel_size(call_arg(call, ARG_format), type);
    case RULE_lists:
        return null_signed(call, ARG_n, 0) * (type == GL_2_BYTES   ? 2
                                              : type == GL_3_BYTES ? 3
                                              : type == GL_4_BYTES ? 4
                                                                   : null_gl_type_size(type));
    case RULE_control_points:
        return count_control_points(call);
    default:
        return param->passing == PASS_IN ? count_by_name(call) : 0;
    }
}

void null_gl_touch_values(const struct call *call)
{
    for (int arg = 0; arg < call->function->param_count; arg++) {
        const struct param *param = &call->function->params[arg];
        void *values = word_to_pointer(call->args[arg]);
        int64_t count = param->passing != PASS_VALUE && values ? count_values(call, param) : 0;
        if (count > 0 && param->passing == PASS_IN)
            null_read(values, count * type_size(param->type));
        else if (count > 0)
            type_store(param->type, values, 0, 1);
    }
}
