/* Element counts that depend on the value of another argument. */
#include "base/memory.h"
#include "proto/call.h"
#include "proto/gl/formats.h"

/* What is not listed has one value. Lists whose length only the driver knows count as empty. */
static uint64_t parameter_count(GLenum name)
{
    switch (name) {
    case GL_ATOMIC_COUNTER_BUFFER_ACTIVE_ATOMIC_COUNTER_INDICES:
    case GL_COMPATIBLE_SUBROUTINES:
    case GL_COMPRESSED_TEXTURE_FORMATS:
    case GL_PROGRAM_BINARY_FORMATS:
    case GL_SHADER_BINARY_FORMATS:
    case GL_UNIFORM_BLOCK_ACTIVE_UNIFORM_INDICES:
        return 0;
    case GL_ALIASED_LINE_WIDTH_RANGE:
    case GL_ALIASED_POINT_SIZE_RANGE:
    case GL_DEPTH_RANGE:
    case GL_MAX_VIEWPORT_DIMS:
    case GL_PATCH_DEFAULT_INNER_LEVEL:
        return 2;
    case GL_COLOR_INDEXES:
    case GL_COMPUTE_WORK_GROUP_SIZE:
    case GL_POINT_DISTANCE_ATTENUATION:
    case GL_SPOT_DIRECTION:
        return 3;
    case GL_AMBIENT:
    case GL_AMBIENT_AND_DIFFUSE:
    case GL_BLEND_COLOR:
    case GL_COLOR_CLEAR_VALUE:
    case GL_COLOR_WRITEMASK:
    case GL_CURRENT_VERTEX_ATTRIB:
    case GL_DIFFUSE:
    case GL_EMISSION:
    case GL_EYE_PLANE:
    case GL_FOG_COLOR:
    case GL_LIGHT_MODEL_AMBIENT:
    case GL_OBJECT_PLANE:
    case GL_PATCH_DEFAULT_OUTER_LEVEL:
    case GL_POSITION:
    case GL_SCISSOR_BOX:
    case GL_SPECULAR:
    case GL_TEXTURE_BORDER_COLOR:
    case GL_TEXTURE_ENV_COLOR:
    case GL_TEXTURE_SWIZZLE_RGBA:
    case GL_VIEWPORT:
        return 4;
    default:
        return 1;
    }
}

static uint64_t list_bytes(const struct call *call)
{
    GLenum type = call_arg(call, ARG_type);
    bool spelled_out = type >= GL_2_BYTES && type <= GL_4_BYTES;
    uint64_t size = spelled_out ? type - GL_2_BYTES + 2 : gl_attrib_size(1, type);
    return (int32_t)call_arg(call, ARG_n) * size;
}

/* The elements from an evaluator's first control point to its last, along one axis. */
static uint64_t axis_length(const struct call *call, enum arg_key order, enum arg_key stride)
{
    return ((int32_t)call_arg_or(call, order, 1) - (uint64_t)1) * (int32_t)call_arg(call, stride);
}

static uint64_t control_point_count(const struct call *call)
{
    static const uint8_t components[] = {4, 1, 3, 1, 2, 3, 4, 3, 4}; /* from GL_MAP*_COLOR_4 */
    uint64_t first = call_has(call, ARG_order) ? GL_MAP1_COLOR_4 : GL_MAP2_COLOR_4;
    uint64_t target = call_arg(call, ARG_target) - first;
    if (target >= LENGTH_OF(components))
        return 0;
    return components[target] + axis_length(call, ARG_order, ARG_stride) +
           axis_length(call, ARG_uorder, ARG_ustride) + axis_length(call, ARG_vorder, ARG_vstride);
}

uint64_t call_count_by_rule(const struct call *call, enum count_rule rule)
{
    switch (rule) {
    case RULE_parameter:
        return parameter_count(call_arg_or(call, ARG_pname, call_arg(call, ARG_target)));
    case RULE_clear_value:
        return call_arg(call, ARG_buffer) == GL_COLOR ? 4 : 1;
    case RULE_pixel:
        return gl_pixel_size(call_arg(call, ARG_format), call_arg(call, ARG_type));
    case RULE_lists:
        return list_bytes(call);
    case RULE_control_points:
        return control_point_count(call);
    default:
        return 0;
    }
}
