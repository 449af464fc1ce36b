#include "shim/gl/limits.h"

#include "base/memory.h"
#include "proto/gl/khronos.h"
#include "shim/session/settings.h"

/* None is below what OpenGL 4.6 requires. */
static const struct limit {
    GLenum name;
    uint32_t values[3]; /* for each element or index */
} limits[] = {
    {GL_MAX_TEXTURE_SIZE, {16384}},
    {GL_MAX_CUBE_MAP_TEXTURE_SIZE, {16384}},
    {GL_MAX_RECTANGLE_TEXTURE_SIZE, {16384}},
    {GL_MAX_3D_TEXTURE_SIZE, {2048}},
    {GL_MAX_ARRAY_TEXTURE_LAYERS, {2048}},
    {GL_MAX_TEXTURE_BUFFER_SIZE, {1 << 27}},
    {GL_MAX_RENDERBUFFER_SIZE, {16384}},
    {GL_MAX_FRAMEBUFFER_WIDTH, {16384}},
    {GL_MAX_FRAMEBUFFER_HEIGHT, {16384}},
    {GL_MAX_VIEWPORT_DIMS, {16384, 16384}},
    {GL_MAX_SAMPLES, {4}},
    {GL_MAX_FRAMEBUFFER_SAMPLES, {4}},
    {GL_MAX_COLOR_TEXTURE_SAMPLES, {4}},
    {GL_MAX_DEPTH_TEXTURE_SAMPLES, {4}},
    {GL_MAX_INTEGER_SAMPLES, {4}},
    {GL_MAX_DRAW_BUFFERS, {8}},
    {GL_MAX_COLOR_ATTACHMENTS, {8}},
    {GL_MAX_VERTEX_ATTRIBS, {16}},
    {GL_MAX_VERTEX_ATTRIB_BINDINGS, {16}},
    {GL_MAX_UNIFORM_LOCATIONS, {4096}},
    {GL_MAX_VERTEX_UNIFORM_COMPONENTS, {4096}},
    {GL_MAX_FRAGMENT_UNIFORM_COMPONENTS, {4096}},
    {GL_MAX_COMPUTE_UNIFORM_COMPONENTS, {1024}},
    {GL_MAX_VERTEX_UNIFORM_VECTORS, {1024}},
    {GL_MAX_FRAGMENT_UNIFORM_VECTORS, {1024}},
    {GL_MAX_TEXTURE_IMAGE_UNITS, {32}},
    {GL_MAX_VERTEX_TEXTURE_IMAGE_UNITS, {32}},
    {GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS, {32}},
    {GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS, {96}},
    {GL_MAX_UNIFORM_BUFFER_BINDINGS, {84}},
    {GL_MAX_COMPUTE_UNIFORM_BLOCKS, {14}},
    {GL_MAX_UNIFORM_BLOCK_SIZE, {1 << 16}},
    {GL_MAX_IMAGE_UNITS, {8}},
    {GL_MAX_FRAGMENT_IMAGE_UNIFORMS, {8}},
    {GL_MAX_COMPUTE_IMAGE_UNIFORMS, {8}},
    {GL_MAX_ATOMIC_COUNTER_BUFFER_BINDINGS, {8}},
    {GL_MAX_COMPUTE_ATOMIC_COUNTER_BUFFERS, {8}},
    {GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS, {16}},
    {GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS, {16}},
    {GL_MAX_FRAGMENT_SHADER_STORAGE_BLOCKS, {16}},
    {GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS, {16}},
    {GL_MAX_COMBINED_SHADER_STORAGE_BLOCKS, {16}},
    {GL_MAX_SHADER_STORAGE_BLOCK_SIZE, {1 << 27}},
    {GL_MAX_COMPUTE_SHARED_MEMORY_SIZE, {1 << 15}},
    {GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS, {1024}},
    {GL_MAX_COMPUTE_WORK_GROUP_SIZE, {1024, 1024, 64}},
    {GL_MAX_COMPUTE_WORK_GROUP_COUNT, {65535, 65535, 65535}},
};

static const struct limit *find_limit(GLenum name)
{
    for (size_t i = 0; i < LENGTH_OF(limits); i++) {
        if (limits[i].name == name)
            return &limits[i];
    }
    return NULL;
}

/* Some drivers let a large limit overflow into a negative GLint. */
static void lower(enum type type, void *answer, size_t index, uint32_t limit)
{
    uint64_t word = type_load(type, answer, index);
    if (type == TYPE_F32 && word_to_float(word) > (float)limit)
        word = word_from_float((float)limit);
    else if (type == TYPE_F64 && word_to_double(word) > limit)
        word = word_from_double(limit);
    else if ((type == TYPE_I32 || type == TYPE_I64) && word > limit)
        word = limit;
    type_store(type, answer, index, word);
}

void limits_lower(const struct call *call)
{
    if (!settings.portable || call->error)
        return;
    int arg = function_param_index(call->function, ARG_data);
    if (arg < 0 || !(call->function->flags & FUNCTION_QUERY) || !call->args[arg] ||
        call->function->params[arg].rule != RULE_parameter)
        return;
    const struct limit *limit = find_limit(call->args[0]);
    enum type type = call->function->params[arg].type;
    uint64_t first = call_arg(call, ARG_index);
    uint64_t end = first + call_count_by_rule(call, RULE_parameter);
    for (uint64_t i = first; limit && i < end && i < LENGTH_OF(limit->values) && limit->values[i];
         i++)
        lower(type, word_to_pointer(call->args[arg]), i - first, limit->values[i]);
}
