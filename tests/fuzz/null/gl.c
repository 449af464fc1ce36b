/* The null driver's OpenGL and EGL. All contexts share their buffers, and have no vertex array
 * objects. */
#include <string.h>

#include "base/array.h"
#include "base/map.h"
#include "tests/fuzz/null/gl_sizes.h"

enum { ATTRIBUTES = 4, MAX_VERTICES = 1 << 16 };

struct buffer {
    uint64_t size;
    char *contents;
    char *mapping; /* apart from the contents, so that it ends where it should */
    bool is_immutable;
};

struct attribute {
    int64_t enabled, buffer, size, type, stride, divisor;
    uint64_t pointer;
};

struct context {
    bool is_es;
    GLenum error;
    struct map integers; /* what glGetIntegerv tells, as pointers */
    struct attribute attributes[ATTRIBUTES];
};

static struct map buffers;
static uint64_t last_name;
static _Thread_local struct context *current;
static _Thread_local GLenum bound_api;

static uint64_t create_name(void)
{
    return ++last_name;
}

static int64_t integer(GLenum name)
{
    return (int64_t)word_from_pointer(map_get(&current->integers, name));
}

static void set_integer(struct context *context, GLenum name, uint64_t value)
{
    map_remove(&context->integers, name);
    if (value)
        map_put(&context->integers, name, word_to_pointer(value));
}

static uint64_t refuse_call(void)
{
    if (current)
        current->error = GL_INVALID_OPERATION;
    return 0;
}

static const GLenum bindings[][2] = {
    {GL_ARRAY_BUFFER, GL_ARRAY_BUFFER_BINDING},
    {GL_ELEMENT_ARRAY_BUFFER, GL_ELEMENT_ARRAY_BUFFER_BINDING},
    {GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING},
    {GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING},
    {GL_DRAW_INDIRECT_BUFFER, GL_DRAW_INDIRECT_BUFFER_BINDING},
    {GL_QUERY_BUFFER, GL_QUERY_BUFFER_BINDING},
    {GL_SHADER_STORAGE_BUFFER, GL_SHADER_STORAGE_BUFFER_BINDING},
    {GL_UNIFORM_BUFFER, GL_UNIFORM_BUFFER_BINDING},
    {GL_ATOMIC_COUNTER_BUFFER, GL_ATOMIC_COUNTER_BUFFER_BINDING},
    {GL_TRANSFORM_FEEDBACK_BUFFER, GL_TRANSFORM_FEEDBACK_BUFFER_BINDING},
    {GL_DISPATCH_INDIRECT_BUFFER, GL_DISPATCH_INDIRECT_BUFFER_BINDING},
    {GL_PARAMETER_BUFFER, GL_PARAMETER_BUFFER_BINDING},
    {GL_TEXTURE_BUFFER, GL_TEXTURE_BUFFER},
    {GL_COPY_READ_BUFFER, GL_COPY_READ_BUFFER},
    {GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER},
};

static GLenum binding_of(GLenum target)
{
    for (size_t i = 0; i < LENGTH_OF(bindings); i++) {
        if (bindings[i][0] == target)
            return bindings[i][1];
    }
    return 0;
}

static struct buffer *buffer_named(uint64_t name)
{
    if (name && !map_get(&buffers, name))
        map_put(&buffers, name, memory_zeroed(sizeof(struct buffer)));
    return name ? map_get(&buffers, name) : NULL;
}

static void resize(struct buffer *buffer, uint64_t size, const void *contents)
{
    free(buffer->contents);
    free(buffer->mapping);
    *buffer = (struct buffer){size, contents ? memory_copy(contents, size) : memory_zeroed(size),
                              NULL, false};
}

static void delete_buffer(uint64_t name)
{
    resize(buffer_named(name), 0, NULL);
    for (size_t i = 0; i < LENGTH_OF(bindings); i++) {
        if (integer(bindings[i][1]) == (int64_t)name)
            set_integer(current, bindings[i][1], 0);
    }
    for (size_t i = 0; i < ATTRIBUTES; i++) {
        if (current->attributes[i].buffer == (int64_t)name)
            current->attributes[i].buffer = 0;
    }
}

/* A call on the contents of one buffer. */
static uint64_t use_buffer(const struct call *call)
{
    const char *name = call->function->name;
    GLenum binding = binding_of(call_arg(call, ARG_target));
    struct buffer *buffer =
        buffer_named(call_arg_or(call, ARG_buffer, binding ? integer(binding) : 0));
    uint64_t offset = call_arg(call, ARG_offset);
    uint64_t size =
        call_arg_or(call, ARG_size, call_arg_or(call, ARG_length, buffer ? buffer->size : 0));
    bool allocates = !call_has(call, ARG_offset) && call_has(call, ARG_size);
    if (!buffer || size > NULL_MAX_SIZE || (allocates && buffer->is_immutable) ||
        (!allocates && (offset > buffer->size || size > buffer->size - offset)))
        return refuse_call();
    if (allocates) {
        resize(buffer, size, null_pointer(call, ARG_data));
        buffer->is_immutable = call_has(call, ARG_flags);
    } else if (strstr(name, "Parameter")) {
        bool is_size = call_arg(call, ARG_pname) == GL_BUFFER_SIZE;
        type_store(strstr(name, "64") ? TYPE_I64 : TYPE_I32, null_pointer(call, ARG_params), 0,
                   is_size ? buffer->size : buffer->mapping != NULL);
    } else if (strstr(name, "Unmap")) {
        free(buffer->mapping);
        buffer->mapping = NULL;
    } else if (strstr(name, "Map")) {
        if (buffer->mapping || !size)
            return refuse_call();
        buffer->mapping = memcpy(memory_resize(NULL, size, 1), buffer->contents + offset, size);
        return word_from_pointer(buffer->mapping);
    } else if (size && call_arg(call, ARG_data) && strstr(name, "Get")) {
        memcpy(null_pointer(call, ARG_data), buffer->contents + offset, size);
    } else if (size && call_arg(call, ARG_data)) {
        memcpy(buffer->contents + offset, null_pointer(call, ARG_data), size);
    }
    return GL_TRUE;
}

static void store_pixel_parameter(const struct call *call)
{
    GLenum name = call_arg(call, ARG_pname);
    float given = word_to_float(call->args[1]);
    int64_t value = call_id(call) == FN_glPixelStorei        ? (int64_t)call->args[1]
                    : given >= 0 && given < (float)INT32_MAX ? (int64_t)(given + 0.5F)
                                                             : -1;
    bool is_alignment = name == GL_PACK_ALIGNMENT || name == GL_UNPACK_ALIGNMENT;
    bool is_known =
        (name >= GL_UNPACK_SWAP_BYTES && name <= GL_UNPACK_ALIGNMENT) ||
        (name >= GL_PACK_SWAP_BYTES && name <= GL_PACK_ALIGNMENT) ||
        (name >= GL_PACK_SKIP_IMAGES && name <= GL_UNPACK_IMAGE_HEIGHT) ||
        (name >= GL_UNPACK_COMPRESSED_BLOCK_WIDTH && name <= GL_PACK_COMPRESSED_BLOCK_SIZE);
    if (!is_known || value < 0 || (is_alignment && (value > 8 || __builtin_popcountll(value) != 1)))
        refuse_call();
    else
        set_integer(current, name, value);
}

static void transfer_pixels(const struct call *call, char *pixels)
{
    const char *name = call->function->name;
    bool packs = strstr(name, "glGet") || strstr(name, "glRead");
#define STATE(name) integer(packs ? GL_PACK_##name : GL_UNPACK_##name)
    struct pixel_store store = {STATE(ALIGNMENT),   STATE(ROW_LENGTH), STATE(IMAGE_HEIGHT),
                                STATE(SKIP_PIXELS), STATE(SKIP_ROWS),  STATE(SKIP_IMAGES)};
#undef STATE
    if (integer(packs ? GL_PIXEL_PACK_BUFFER_BINDING : GL_PIXEL_UNPACK_BUFFER_BINDING))
        return;
    int64_t size = null_signed(call, ARG_bufSize, null_signed(call, ARG_imageSize, -1));
    if (packs && size < 0 && !call_has(call, ARG_width))
        size = NULL_MAX_SIZE; /* nothing limits how large the texture is */
    if (size >= 0 && size <= NULL_MAX_SIZE && pixels && packs)
        null_write(pixels, size);
    else if (size >= 0 && size <= NULL_MAX_SIZE && pixels)
        null_read(pixels, size);
    else if (size > NULL_MAX_SIZE || (!strstr(name, "Compressed") && size < 0 &&
                                      !null_gl_touch_pixels(call, store, pixels, packs)))
        refuse_call();
}

static void set_attribute(const struct call *call)
{
    uint64_t index = call_arg(call, ARG_index);
    struct attribute *attribute = index < ATTRIBUTES ? &current->attributes[index] : NULL;
    uint64_t size = call_arg_or(call, ARG_size, 1);
    if (!attribute || size - 1 >= 4 || call_arg(call, ARG_stride) > 2048 ||
        !null_gl_type_size(call_arg_or(call, ARG_type, GL_FLOAT))) {
        refuse_call();
    } else if (call_has(call, ARG_stride)) {
        *attribute = (struct attribute){attribute->enabled,
                                        integer(GL_ARRAY_BUFFER_BINDING),
                                        (int64_t)size,
                                        null_signed(call, ARG_type, 0),
                                        null_signed(call, ARG_stride, 0),
                                        attribute->divisor,
                                        call_arg(call, ARG_pointer)};
    } else if (call_has(call, ARG_divisor)) {
        attribute->divisor = null_signed(call, ARG_divisor, 0);
    } else {
        attribute->enabled = call_id(call) == FN_glEnableVertexAttribArray;
    }
}

static int64_t get_attribute(const struct attribute *attribute, GLenum name)
{
    return name == GL_VERTEX_ATTRIB_ARRAY_ENABLED          ? attribute->enabled
           : name == GL_VERTEX_ATTRIB_ARRAY_BUFFER_BINDING ? attribute->buffer
           : name == GL_VERTEX_ATTRIB_ARRAY_SIZE           ? attribute->size
           : name == GL_VERTEX_ATTRIB_ARRAY_TYPE           ? attribute->type
           : name == GL_VERTEX_ATTRIB_ARRAY_STRIDE         ? attribute->stride
           : name == GL_VERTEX_ATTRIB_ARRAY_DIVISOR        ? attribute->divisor
                                                           : 0;
}

static void fetch(int64_t vertex, int64_t instances, int64_t base_instance)
{
    for (const struct attribute *from = current->attributes;
         from < current->attributes + ATTRIBUTES; from++) {
        int64_t size = from->size * null_gl_type_size(from->type);
        int64_t element = from->divisor ? base_instance + (instances - 1) / from->divisor : vertex;
        if (from->enabled && !from->buffer && from->pointer && instances > 0)
            null_read(
                word_to_pointer(from->pointer + element * (from->stride ? from->stride : size)),
                size);
    }
}

/* An argument, or an element of it in a call that makes many draws. */
static int64_t draw_value(const struct call *call, enum arg_key key, size_t draw)
{
    int arg = function_param_index(call->function, key);
    if (arg < 0 || !call->args[arg] || !call_has(call, ARG_drawcount))
        return null_signed(call, key, 0);
    return (int64_t)type_load(call->function->params[arg].type, null_pointer(call, key), draw);
}

static void draw_one(const struct call *call, size_t draw)
{
    GLenum type = call_arg(call, ARG_type);
    int64_t size = type == GL_UNSIGNED_BYTE    ? 1
                   : type == GL_UNSIGNED_SHORT ? 2
                   : type == GL_UNSIGNED_INT   ? 4
                                               : 0;
    int64_t count = draw_value(call, ARG_count, draw);
    int64_t first = draw_value(call, ARG_first, draw);
    uint64_t indices = draw_value(call, ARG_indices, draw);
    const struct buffer *elements = buffer_named(integer(GL_ELEMENT_ARRAY_BUFFER_BINDING));
    if (count < 0 || count > MAX_VERTICES || first < 0 || call_has(call, ARG_type) != (size > 0) ||
        (size &&
         (elements ? indices > elements->size || (uint64_t)(count * size) > elements->size - indices
                   : !indices)))
        return;
    indices += elements ? word_from_pointer(elements->contents) : 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t index = 0;
        if (size)
            memcpy(&index, word_to_pointer(indices + i * size), size);
        fetch(size ? index + draw_value(call, ARG_basevertex, draw) : first + i,
              null_signed(call, ARG_instancecount, 1), null_signed(call, ARG_baseinstance, 0));
    }
}

static void draw(const struct call *call)
{
    int64_t count =
        null_signed(call, call_has(call, ARG_maxdrawcount) ? ARG_maxdrawcount : ARG_drawcount, 1);
    int64_t size = call_has(call, ARG_type) ? 20 : 16;
    int64_t stride = null_signed(call, ARG_stride, 0);
    const char *commands = null_pointer(call, ARG_indirect);
    bool reads_commands = commands && !integer(GL_DRAW_INDIRECT_BUFFER_BINDING) && stride >= 0 &&
                          !call_has(call, ARG_maxdrawcount);
    for (int64_t i = 0; i < count && count <= MAX_VERTICES; i++) {
        if (reads_commands)
            null_read(commands + i * (stride ? stride : size), size);
        else if (call_has(call, ARG_count))
            draw_one(call, i);
    }
}

static uint64_t create_context(void)
{
    static const GLenum initial[][2] = {
        {GL_PACK_ALIGNMENT, 4},
        {GL_UNPACK_ALIGNMENT, 4},
        {GL_MAX_VERTEX_ATTRIBS, ATTRIBUTES},
        {GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT, 256},
        {GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT, 256},
        {GL_TEXTURE_BUFFER_OFFSET_ALIGNMENT, 256},
    };
    struct context *context = memory_zeroed(sizeof *context);
    context->is_es = bound_api != EGL_OPENGL_API;
    for (size_t i = 0; i < LENGTH_OF(initial); i++)
        set_integer(context, initial[i][0], initial[i][1]);
    return word_from_pointer(context);
}

static uint64_t call_egl(const struct call *call)
{
    null_touch_arguments(call, create_name);
    switch (call_id(call)) {
    case FN_eglQueryString:
        return word_from_pointer("EGL_EXT_platform_device EGL_KHR_no_config_context "
                                 "EGL_KHR_surfaceless_context");
    case FN_eglBindAPI:
        return bound_api = call->args[0];
    case FN_eglCreateContext:
        return create_context();
    case FN_eglMakeCurrent:
        current = null_pointer(call, ARG_ctx);
        return EGL_TRUE;
    case FN_eglQueryDevicesEXT:
    case FN_eglChooseConfig:
        null_write(null_pointer(call, call_has(call, ARG_configs) ? ARG_configs : ARG_devices),
                   sizeof(void *));
        return EGL_TRUE;
    default:
        return EGL_TRUE;
    }
}

static uint64_t answer(const struct call *call)
{
    uint64_t index = call_arg(call, ARG_index) % ATTRIBUTES;
    GLenum name = call_arg(call, ARG_pname);
    GLenum error = current->error;
    switch (call_id(call)) {
    case FN_glGetError:
        current->error = 0;
        return error;
    case FN_glGetString:
        return word_from_pointer(current->is_es ? "OpenGL ES 3.2" : "4.6");
    case FN_glGetStringi:
    case FN_glIsEnabled:
        return 0;
    case FN_glGetIntegerv:
        return *(GLint *)null_pointer(call, ARG_data) = (GLint)integer(name);
    case FN_glGetVertexAttribiv:
        return *(GLint *)null_pointer(call, ARG_params) =
                   (GLint)get_attribute(&current->attributes[index], name);
    case FN_glGetVertexAttribPointerv:
        return *(uint64_t *)null_pointer(call, ARG_pointer) = current->attributes[index].pointer;
    case FN_glClientWaitSync:
        return GL_ALREADY_SIGNALED;
    default:
        return create_name();
    }
}

static void call_with_custom_pointer(const struct call *call, const struct param *param,
                                     char *pointer)
{
    if (param->key == ARG_params && pointer && !integer(GL_QUERY_BUFFER_BINDING))
        null_write(pointer, strstr(call->function->name, "64") ? 8 : 4);
    else if (param->key != ARG_params && param->key != ARG_pointer)
        transfer_pixels(call, pointer);
}

static uint64_t call_gl(const struct call *call)
{
    int last = call->function->param_count - 1;
    const GLuint *names = null_pointer(call, ARG_buffers);
    switch (call_id(call)) {
    case FN_glBindBuffer:
    case FN_glBindBufferBase:
    case FN_glBindBufferRange:
        if (!binding_of(call->args[0]))
            return refuse_call();
        set_integer(current, binding_of(call->args[0]), call_arg(call, ARG_buffer));
        return 0;
    case FN_glDeleteBuffers:
        for (uint64_t i = 0; names && i < call->args[0]; i++) {
            if (names[i])
                delete_buffer(names[i]);
        }
        return 0;
    case FN_glBufferData:
    case FN_glBufferStorage:
    case FN_glBufferSubData:
    case FN_glGetBufferSubData:
    case FN_glGetBufferParameteriv:
    case FN_glGetBufferParameteri64v:
    case FN_glMapBuffer:
    case FN_glMapBufferRange:
    case FN_glUnmapBuffer:
    case FN_glNamedBufferData:
    case FN_glNamedBufferStorage:
    case FN_glNamedBufferSubData:
    case FN_glGetNamedBufferSubData:
    case FN_glGetNamedBufferParameteri64v:
    case FN_glMapNamedBuffer:
    case FN_glMapNamedBufferRange:
    case FN_glUnmapNamedBuffer:
        return use_buffer(call);
    case FN_glPixelStorei:
    case FN_glPixelStoref:
        store_pixel_parameter(call);
        return 0;
    case FN_glVertexAttribPointer:
    case FN_glVertexAttribIPointer:
    case FN_glVertexAttribDivisor:
    case FN_glEnableVertexAttribArray:
    case FN_glDisableVertexAttribArray:
        set_attribute(call);
        return 0;
    default:
        if (call->function->flags & FUNCTION_WORK && call_has(call, ARG_mode))
            draw(call);
        else if (last >= 0 && call->function->params[last].passing == PASS_CUSTOM)
            call_with_custom_pointer(call, &call->function->params[last],
                                     word_to_pointer(call->args[last]));
        return answer(call);
    }
}

uint64_t null_gl(const struct call *call)
{
    if (call->function->api != API_GL)
        return call_egl(call);
    if (!current)
        return 0;
    if (!null_touch_arguments(call, create_name))
        return refuse_call();
    null_gl_touch_values(call);
    return call_gl(call);
}
