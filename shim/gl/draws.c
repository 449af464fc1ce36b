#include "shim/gl/draws.h"

#include "driver/gl/arrays.h"
#include "shim/recorder.h"

void draws_follow_pointer(struct context *context, const struct call *call,
                          const struct gl_context *state)
{
    bool has_buffer =
        call_arg_or(call, ARG_buffer, gl_context_buffer(state, GL_ARRAY_BUFFER) != NULL);
    context->client_arrays |= call_arg(call, ARG_pointer) && !has_buffer && !context->driver.core;
}

/* The arrays of counts and offsets of a multi-draw call. */
static bool lists_are_readable(const struct call *call)
{
    for (int arg = 0; arg < call->function->param_count; arg++) {
        if (call->function->params[arg].passing == PASS_IN && call->args[arg] &&
            !memory_is_readable(word_to_pointer(call->args[arg]), call_pointee_size(call, arg)))
            return false;
    }
    return true;
}

static bool indices_are_readable(const struct call *call)
{
    size_t size = gl_draw_index_size(call);
    for (size_t i = 0; i < gl_draw_count(call); i++) {
        struct gl_draw draw = gl_draw_at(call, call->args, i);
        if (!memory_is_readable(draw.indices, draw.count * size))
            return false;
    }
    return true;
}

/* False if the draw reads no array in the program's memory, or if what it reads is unknown. */
static bool measure(struct gl_client_arrays *arrays, const struct gl_driver *driver,
                    struct frame *frame)
{
    const struct call *call = &frame->call;
    gl_client_arrays_find(arrays, driver);
    if (arrays->count == 0 || !lists_are_readable(call))
        return false;
    if (call_has(call, ARG_indices) &&
        !gl_driver_integer(driver, GL_ELEMENT_ARRAY_BUFFER_BINDING) && !indices_are_readable(call))
        return false;
    if (call_has(call, ARG_indirect) && !driver->es &&
        !gl_driver_integer(driver, GL_DRAW_INDIRECT_BUFFER_BINDING) &&
        !memory_is_readable(word_to_pointer(call_arg(call, ARG_indirect)),
                            gl_draw_commands_size(call)))
        return false;
    if (gl_client_arrays_measure(arrays, driver, call, call->args, &frame->arena))
        return true;
    recorder_gap(call->function->name,
                 "read vertices from the program's memory, and only the device knows which; "
                 "put them in a buffer");
    return false;
}

struct payload *draws_copy_vertices(struct context *context, struct frame *frame)
{
    struct gl_client_arrays arrays;
    int arg = function_param_index(frame->call.function, ARG_mode);
    if (arg < 0 || !context->described || !context_begin_asking(context))
        return NULL;
    bool measured = measure(&arrays, &context->driver, frame);
    context_end_asking(context);
    if (!measured)
        return NULL;

    for (size_t i = 0; i < arrays.count; i++) {
        struct gl_client_array *array = &arrays.items[i];
        array->pointer = word_to_pointer(word_from_pointer(array->pointer) + array->offset);
        /* An array that no shader reads may point anywhere. */
        if (!memory_is_surely_readable(array->pointer, array->length))
            array->length = 0;
    }
    char *vertices = arena_try_alloc(&frame->arena, arrays.upload_size);
    if (!vertices)
        return NULL;
    for (size_t i = 0; i < arrays.count; i++) {
        const struct gl_client_array *array = &arrays.items[i];
        if (array->length)
            memcpy(vertices + array->position, array->pointer, array->length);
    }
    struct payload upload = {
        .role = PAYLOAD_UPLOAD, .arg = arg, .size = arrays.upload_size, .data = vertices};
    return arena_copy(&frame->arena, &upload, sizeof upload);
}

static void attach_indices(struct frame *frame, int arg)
{
    const struct call *call = &frame->call;
    uint64_t total = gl_draw_indices_size(call, call->args);
    if (total == 0 || !indices_are_readable(call))
        return;
    char *indices = arena_alloc(&frame->arena, total);
    for (size_t i = 0, done = 0; i < gl_draw_count(call); i++) {
        struct gl_draw draw = gl_draw_at(call, call->args, i);
        size_t size = draw.count * gl_draw_index_size(call);
        if (size)
            memcpy(indices + done, draw.indices, size);
        done += size;
    }
    frame_attach(frame, (struct payload){
                            .role = PAYLOAD_UPLOAD, .arg = arg, .size = total, .data = indices});
}

void draws_attach_inputs(struct frame *frame, const struct gl_context *state)
{
    const struct call *call = &frame->call;
    if (!call_has(call, ARG_mode))
        return;
    int arg = function_param_index(call->function, ARG_indices);
    if (arg >= 0 && !state->vertex_array->elements && lists_are_readable(call))
        attach_indices(frame, arg);
    arg = function_param_index(call->function, ARG_indirect);
    if (arg >= 0 && !gl_context_buffer(state, GL_DRAW_INDIRECT_BUFFER)) {
        frame_attach_memory(frame, (struct payload){.role = PAYLOAD_UPLOAD, .arg = arg},
                            word_to_pointer(call->args[arg]),
                            region_linear(gl_draw_commands_size(call)));
    }
}
