#include "replay/gl/draws.h"

#include "driver/gl/arrays.h"

static void point_array(const struct gl_client_array *array, uint64_t pointer)
{
    const struct function *setter = &functions[array->setter];
    uint64_t args[MAX_ARGS];
    for (int i = 0; i < setter->param_count; i++) {
        enum arg_key key = setter->params[i].key;
        args[i] = key == ARG_index        ? array->slot
                  : key == ARG_size       ? (uint64_t)array->size
                  : key == ARG_type       ? array->type
                  : key == ARG_normalized ? (uint64_t)array->normalized
                  : key == ARG_stride     ? (uint64_t)array->stride
                                          : pointer;
    }
    function_invoke(setter, replay_gl_find(array->setter), args);
}

static void point_arrays(const struct gl_driver *driver, const struct gl_client_arrays *arrays,
                         const void *vertices)
{
    GLint buffer = gl_driver_integer(driver, GL_ARRAY_BUFFER_BINDING);
    GLint unit = driver->es && driver->has[GL_HAS_SHADERS]
                     ? 0
                     : gl_driver_integer(driver, GL_CLIENT_ACTIVE_TEXTURE);
    DRIVER(glBindBuffer)(GL_ARRAY_BUFFER, 0);
    for (size_t i = 0; i < arrays->count; i++) {
        const struct gl_client_array *array = &arrays->items[i];
        if (array->slot >= GL_SLOT_TEXTURE_COORDS)
            DRIVER(glClientActiveTexture)(GL_TEXTURE0 + array->slot - GL_SLOT_TEXTURE_COORDS);
        point_array(array, word_from_pointer(vertices) + array->position - array->offset);
    }
    if (unit)
        DRIVER(glClientActiveTexture)(unit);
    DRIVER(glBindBuffer)(GL_ARRAY_BUFFER, buffer);
    replay_gl_refused();
}

void replay_gl_point_arrays(struct context *context, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    struct payload *upload = invocation_own(invocation)->vertices;
    struct gl_client_arrays arrays;
    gl_client_arrays_find(&arrays, &context->driver);
    if (arrays.count == 0)
        return;
    /* A program may leave an array enabled and null, if no shader reads it. */
    if (!upload) {
        point_arrays(&context->driver, &arrays, NULL);
        return;
    }
    if (!gl_client_arrays_measure(&arrays, &context->driver, call, invocation->args,
                                  &invocation->arena) ||
        arrays.upload_size != upload->size) {
        replay_fail(invocation->replay, "the trace does not say which vertices this call read");
        return;
    }
    const void *vertices = upload->size ? invocation_load(invocation, upload) : "";
    if (!vertices)
        return;
    point_arrays(&context->driver, &arrays, vertices);
    /* The driver may read all of the range that the program promised to stay within. */
    if (call_has(call, ARG_end)) {
        int64_t base = (int32_t)call_arg(call, ARG_basevertex);
        invocation->skip = arrays.vertices.last < arrays.vertices.first;
        if (invocation->skip)
            return;
        *invocation_arg(invocation, ARG_start) = arrays.vertices.first - base;
        *invocation_arg(invocation, ARG_end) = arrays.vertices.last - base;
    }
}
