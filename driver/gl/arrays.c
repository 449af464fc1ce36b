#include "driver/gl/arrays.h"

#include <string.h>

#include "proto/gl/formats.h"

/* The names of a fixed-function array's state. */
static const struct fixed_array {
    enum function_id setter;
    GLenum enabled;
    GLenum buffer;
    GLenum stride;
    GLenum pointer;
    GLenum type; /* zero for a boolean */
    GLenum size; /* zero where it is always `fixed_size` */
    GLint fixed_size;
} fixed_arrays[] = {
#define STATE(name)                                                                \
    GL_##name##_ARRAY, GL_##name##_ARRAY_BUFFER_BINDING, GL_##name##_ARRAY_STRIDE, \
        GL_##name##_ARRAY_POINTER
#define SIZED(name) STATE(name), GL_##name##_ARRAY_TYPE, GL_##name##_ARRAY_SIZE, 0
    {FN_glTexCoordPointer, SIZED(TEXTURE_COORD)},
    {FN_glVertexPointer, SIZED(VERTEX)},
    {FN_glColorPointer, SIZED(COLOR)},
    {FN_glNormalPointer, STATE(NORMAL), GL_NORMAL_ARRAY_TYPE, 0, 3},
    {FN_glSecondaryColorPointer, SIZED(SECONDARY_COLOR)},
    {FN_glFogCoordPointer, STATE(FOG_COORD), GL_FOG_COORD_ARRAY_TYPE, 0, 1},
    {FN_glIndexPointer, STATE(INDEX), GL_INDEX_ARRAY_TYPE, 0, 1},
    {FN_glEdgeFlagPointer, STATE(EDGE_FLAG), 0, 0, 1},
#undef SIZED
#undef STATE
};

enum { ES_FIXED_ARRAYS = 4 }; /* OpenGL ES 1 has the first of those */

static GLint attribute(const struct gl_driver *driver, GLuint index, GLenum name)
{
    GLint value = 0;
    GL_CALL(driver, glGetVertexAttribiv)(index, name, &value);
    return value;
}

static void find_generic(struct gl_client_arrays *arrays, const struct gl_driver *driver, GLuint i)
{
    if (!attribute(driver, i, GL_VERTEX_ATTRIB_ARRAY_ENABLED) ||
        attribute(driver, i, GL_VERTEX_ATTRIB_ARRAY_BUFFER_BINDING))
        return;
    struct gl_client_array *array = &arrays->items[arrays->count++];
    *array = (struct gl_client_array){
        .slot = i,
        .setter = FN_glVertexAttribPointer,
        .size = attribute(driver, i, GL_VERTEX_ATTRIB_ARRAY_SIZE),
        .type = attribute(driver, i, GL_VERTEX_ATTRIB_ARRAY_TYPE),
        .normalized = attribute(driver, i, GL_VERTEX_ATTRIB_ARRAY_NORMALIZED),
        .stride = attribute(driver, i, GL_VERTEX_ATTRIB_ARRAY_STRIDE),
    };
    if (driver->has[GL_HAS_GL3] && attribute(driver, i, GL_VERTEX_ATTRIB_ARRAY_INTEGER))
        array->setter = FN_glVertexAttribIPointer;
    if (driver->has[GL_HAS_DOUBLE_ATTRIBS] && attribute(driver, i, GL_VERTEX_ATTRIB_ARRAY_LONG))
        array->setter = FN_glVertexAttribLPointer;
    if (driver->has[GL_HAS_DIVISORS])
        array->divisor = attribute(driver, i, GL_VERTEX_ATTRIB_ARRAY_DIVISOR);
    GL_CALL(driver, glGetVertexAttribPointerv)
    (i, GL_VERTEX_ATTRIB_ARRAY_POINTER, (void **)&array->pointer);
}

static void find_fixed(struct gl_client_arrays *arrays, const struct gl_driver *driver,
                       const struct fixed_array *state, unsigned slot)
{
    if (!GL_CALL(driver, glIsEnabled)(state->enabled) || gl_driver_integer(driver, state->buffer))
        return;
    struct gl_client_array *array = &arrays->items[arrays->count++];
    *array = (struct gl_client_array){
        .slot = slot,
        .setter = state->setter,
        .size = state->size ? gl_driver_integer(driver, state->size) : state->fixed_size,
        .type = state->type ? gl_driver_integer(driver, state->type) : GL_UNSIGNED_BYTE,
        .stride = gl_driver_integer(driver, state->stride),
    };
    GL_CALL(driver, glGetPointerv)(state->pointer, (void **)&array->pointer);
}

void gl_client_arrays_find(struct gl_client_arrays *arrays, const struct gl_driver *driver)
{
    arrays->count = 0;
    if (driver->core)
        return;
    bool has_shaders = driver->has[GL_HAS_SHADERS];
    GLint count = has_shaders ? gl_driver_integer(driver, GL_MAX_VERTEX_ATTRIBS) : 0;
    for (GLint i = 0; i < count && i < GL_SLOT_FIXED; i++)
        find_generic(arrays, driver, i);
    if (driver->es && has_shaders)
        return;
    for (unsigned i = 1; i < (driver->es ? ES_FIXED_ARRAYS : LENGTH_OF(fixed_arrays)); i++)
        find_fixed(arrays, driver, &fixed_arrays[i], GL_SLOT_FIXED + i);

    GLenum active = gl_driver_integer(driver, GL_CLIENT_ACTIVE_TEXTURE);
    count = gl_driver_integer(driver, has_shaders ? GL_MAX_TEXTURE_COORDS : GL_MAX_TEXTURE_UNITS);
    for (GLint i = 0; i < count && GL_SLOT_TEXTURE_COORDS + i < GL_SLOT_COUNT; i++) {
        GL_CALL(driver, glClientActiveTexture)(GL_TEXTURE0 + i);
        find_fixed(arrays, driver, &fixed_arrays[0], GL_SLOT_TEXTURE_COORDS + i);
    }
    GL_CALL(driver, glClientActiveTexture)(active);
}

static uint32_t at_least_zero(uint64_t word)
{
    return (int32_t)word < 0 ? 0 : (uint32_t)word;
}

size_t gl_draw_count(const struct call *call)
{
    if (!call_has(call, ARG_drawcount))
        return 1;
    return call_arg_or(call, ARG_count, 1) ? at_least_zero(call_arg(call, ARG_drawcount)) : 0;
}

/* An argument, or an element of it where the call makes many draws. */
static uint64_t draw_arg(const struct call *call, const uint64_t *args, enum arg_key key,
                         size_t index)
{
    int arg = function_param_index(call->function, key);
    if (arg < 0)
        return 0;
    if (!call_has(call, ARG_drawcount))
        return args[arg];
    if (!args[arg])
        return 0;
    return type_load(call->function->params[arg].type, word_to_pointer(args[arg]), index);
}

struct gl_draw gl_draw_at(const struct call *call, const uint64_t *args, size_t index)
{
    return (struct gl_draw){
        .first = at_least_zero(draw_arg(call, args, ARG_first, index)),
        .count = at_least_zero(draw_arg(call, args, ARG_count, index)),
        .base_vertex = (int32_t)draw_arg(call, args, ARG_basevertex, index),
        .instances = at_least_zero(call_arg_or(call, ARG_instancecount, 1)),
        .base_instance = call_arg(call, ARG_baseinstance),
        .indices = word_to_pointer(draw_arg(call, args, ARG_indices, index)),
    };
}

size_t gl_draw_index_size(const struct call *call)
{
    GLenum type = call_arg(call, ARG_type);
    bool valid = type == GL_UNSIGNED_BYTE || type == GL_UNSIGNED_SHORT || type == GL_UNSIGNED_INT;
    return valid ? gl_attrib_size(1, type) : 0;
}

uint64_t gl_draw_indices_size(const struct call *call, const uint64_t *args)
{
    uint64_t count = 0;
    for (size_t i = 0; i < gl_draw_count(call); i++)
        count += gl_draw_at(call, args, i).count;
    return count * gl_draw_index_size(call);
}

static size_t command_size(const struct call *call)
{
    return (call_has(call, ARG_type) ? 5 : 4) * sizeof(GLuint);
}

uint64_t gl_draw_commands_size(const struct call *call)
{
    uint64_t count = gl_draw_count(call);
    uint64_t stride = at_least_zero(call_arg(call, ARG_stride));
    return count ? (count - 1) * (stride ? stride : command_size(call)) + command_size(call) : 0;
}

static GLint buffer_parameter(const struct gl_driver *driver, GLenum target, GLenum name)
{
    GLint value = 0;
    GL_CALL(driver, glGetBufferParameteriv)(target, name, &value);
    return value;
}

/* NULL where reading the bytes would be an error. */
static const void *read_buffer(const struct gl_driver *driver, GLenum target, uint64_t offset,
                               uint64_t size, struct arena *arena)
{
    uint64_t total = buffer_parameter(driver, target, GL_BUFFER_SIZE);
    if (offset > total || size > total - offset || (driver->es && !driver->has[GL_HAS_GL3]) ||
        buffer_parameter(driver, target, GL_BUFFER_MAPPED))
        return NULL;
    void *copy = arena_alloc(arena, size);
    if (!driver->es) {
        GL_CALL(driver, glGetBufferSubData)
        (target, (GLintptr)offset, (GLsizeiptr)size, copy);
        return copy;
    }
    const void *mapped = GL_CALL(driver, glMapBufferRange)(target, (GLintptr)offset,
                                                           (GLsizeiptr)size, GL_MAP_READ_BIT);
    if (!mapped)
        return NULL;
    memcpy(copy, mapped, size);
    GL_CALL(driver, glUnmapBuffer)(target);
    return copy;
}

/* UINT64_MAX if primitive restart is off. */
static uint64_t restart_index(const struct gl_driver *driver, size_t index_size)
{
    if (driver->has[GL_HAS_FIXED_RESTART] &&
        GL_CALL(driver, glIsEnabled)(GL_PRIMITIVE_RESTART_FIXED_INDEX))
        return (UINT64_C(1) << 8 * index_size) - 1;
    if (driver->has[GL_HAS_RESTART_INDEX] && GL_CALL(driver, glIsEnabled)(GL_PRIMITIVE_RESTART))
        return (GLuint)gl_driver_integer(driver, GL_PRIMITIVE_RESTART_INDEX);
    return UINT64_MAX;
}

static void include(struct gl_elements *used, int64_t element)
{
    used->first = element < used->first ? element : used->first;
    used->last = element > used->last ? element : used->last;
}

static bool include_indices(struct gl_elements *used, const struct gl_driver *driver,
                            const struct call *call, struct gl_draw draw, struct arena *arena)
{
    size_t size = gl_draw_index_size(call);
    if (size == 0)
        return true;
    const void *indices = draw.indices;
    if (gl_driver_integer(driver, GL_ELEMENT_ARRAY_BUFFER_BINDING))
        indices = read_buffer(driver, GL_ELEMENT_ARRAY_BUFFER, word_from_pointer(indices),
                              draw.count * size, arena);
    if (!indices)
        return false;
    enum type type = gl_component_type(call_arg(call, ARG_type));
    uint64_t restart = restart_index(driver, size);
    for (size_t i = 0; i < draw.count; i++) {
        uint64_t index = type_load(type, indices, i);
        if (index != restart)
            include(used, (int64_t)index + draw.base_vertex);
    }
    return true;
}

static void measure(struct gl_client_array *array, struct gl_elements used)
{
    uint64_t size = gl_attrib_size(array->size, array->type);
    uint64_t stride = array->stride ? (uint64_t)array->stride : size;
    array->offset = used.last < used.first ? 0 : used.first * stride;
    array->length = used.last < used.first ? 0 : (used.last - used.first) * stride + size;
}

/* The draw that an indirect command describes. */
static struct gl_draw commanded_draw(const struct call *call, const char *commands, size_t index)
{
    GLuint words[5] = {0};
    size_t stride = at_least_zero(call_arg(call, ARG_stride));
    size_t size = command_size(call);
    memcpy(words, commands + index * (stride ? stride : size), size);
    struct gl_draw draw = {.count = words[0], .instances = words[1]};
    if (call_has(call, ARG_type)) {
        draw.indices = word_to_pointer(words[2] * gl_draw_index_size(call));
        draw.base_vertex = (int32_t)words[3];
        draw.base_instance = words[4];
    } else {
        draw.first = words[2];
        draw.base_instance = words[3];
    }
    return draw;
}

/* NULL if the indirect commands cannot be read, or if the driver will refuse them. */
static const char *read_commands(const struct gl_driver *driver, const struct call *call,
                                 const uint64_t *args, struct arena *arena)
{
    uint64_t pointer = args[function_param_index(call->function, ARG_indirect)];
    if (driver->es || call_has(call, ARG_maxdrawcount) ||
        (call_has(call, ARG_type) && !gl_driver_integer(driver, GL_ELEMENT_ARRAY_BUFFER_BINDING)))
        return NULL;
    if (!gl_driver_integer(driver, GL_DRAW_INDIRECT_BUFFER_BINDING))
        return word_to_pointer(pointer);
    return read_buffer(driver, GL_DRAW_INDIRECT_BUFFER, pointer, gl_draw_commands_size(call),
                       arena);
}

static void include_instances(struct gl_elements *used, uint32_t divisor, struct gl_draw draw)
{
    if (divisor && draw.instances) {
        include(used, draw.base_instance);
        include(used, (int64_t)draw.base_instance + (draw.instances - 1) / divisor);
    }
}

bool gl_client_arrays_measure(struct gl_client_arrays *arrays, const struct gl_driver *driver,
                              const struct call *call, const uint64_t *args, struct arena *arena)
{
    static const struct gl_elements none = {INT64_MAX, INT64_MIN};
    const char *commands =
        call_has(call, ARG_indirect) ? read_commands(driver, call, args, arena) : NULL;
    if (!commands && !call_has(call, ARG_count))
        return false;
    struct gl_elements instances[GL_SLOT_COUNT];
    arrays->vertices = none;
    for (size_t k = 0; k < GL_SLOT_COUNT; k++)
        instances[k] = none;

    for (size_t i = 0; i < gl_draw_count(call); i++) {
        struct gl_draw draw =
            commands ? commanded_draw(call, commands, i) : gl_draw_at(call, args, i);
        if (draw.count == 0)
            continue;
        if (!call_has(call, ARG_type)) {
            include(&arrays->vertices, draw.first);
            include(&arrays->vertices, (int64_t)draw.first + draw.count - 1);
        } else if (!include_indices(&arrays->vertices, driver, call, draw, arena)) {
            return false;
        }
        for (size_t k = 0; k < arrays->count; k++)
            include_instances(&instances[k], arrays->items[k].divisor, draw);
    }
    arrays->upload_size = 0;
    for (size_t k = 0; k < arrays->count; k++) {
        struct gl_client_array *array = &arrays->items[k];
        measure(array, array->divisor ? instances[k] : arrays->vertices);
        array->position = (arrays->upload_size + 7) / 8 * 8;
        arrays->upload_size = array->position + array->length;
    }
    return arrays->vertices.first >= 0;
}
