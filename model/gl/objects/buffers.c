/* Buffers: their bindings, their sizes, and the commands that work on their contents. */
#include "model/gl/contents.h"
#include "model/gl/mappings.h"
#include "model/gl/objects/objects.h"

static const GLenum targets[GL_MODEL_BUFFER_TARGETS] = {
    GL_SHADER_STORAGE_BUFFER, GL_ARRAY_BUFFER,         GL_UNIFORM_BUFFER,
    GL_PIXEL_UNPACK_BUFFER,   GL_PIXEL_PACK_BUFFER,    GL_COPY_READ_BUFFER,
    GL_COPY_WRITE_BUFFER,     GL_DRAW_INDIRECT_BUFFER, GL_DISPATCH_INDIRECT_BUFFER,
    GL_ATOMIC_COUNTER_BUFFER, GL_TEXTURE_BUFFER,       GL_TRANSFORM_FEEDBACK_BUFFER,
    GL_QUERY_BUFFER,          GL_PARAMETER_BUFFER,
};

struct gl_buffer **gl_buffer_slot(struct gl_context *context, GLenum target)
{
    if (target == GL_ELEMENT_ARRAY_BUFFER)
        return &context->vertex_array->elements;
    for (size_t i = 0; i < LENGTH_OF(targets); i++) {
        if (targets[i] == target)
            return &context->buffers[i];
    }
    return NULL;
}

struct gl_buffer *gl_context_buffer(const struct gl_context *context, GLenum target)
{
    struct gl_buffer **slot = context ? gl_buffer_slot((struct gl_context *)context, target) : NULL;
    return slot ? *slot : NULL;
}

static struct gl_buffer *find(const struct gl_context *context, const struct call *call,
                              enum arg_key name, enum arg_key target)
{
    if (call_has(call, name))
        return (struct gl_buffer *)gl_context_object(context, GL_KIND_BUFFER, call_arg(call, name));
    return gl_context_buffer(context, (GLenum)call_arg(call, target));
}

struct gl_buffer *gl_call_buffer(const struct gl_context *context, const struct call *call)
{
    return find(context, call, ARG_buffer, ARG_target);
}

void gl_ranges_drop(struct gl_buffer_range *ranges, size_t count, const struct gl_buffer *buffer)
{
    for (size_t i = 0; i < count; i++)
        GL_DROP(&ranges[i].buffer, buffer);
}

void gl_unbind_buffer(struct gl_context *context, const struct gl_buffer *buffer)
{
    for (size_t i = 0; i < LENGTH_OF(context->buffers); i++)
        GL_DROP(&context->buffers[i], buffer);
    gl_ranges_drop(context->uniform_buffers, GL_MODEL_BINDINGS, buffer);
    gl_ranges_drop(context->storage_buffers, GL_MODEL_BINDINGS, buffer);
    gl_ranges_drop(context->counter_buffers, GL_MODEL_BINDINGS, buffer);
    gl_ranges_drop(context->feedback->buffers, GL_MODEL_FEEDBACKS, buffer);
    gl_vertex_array_drop(context->vertex_array, buffer);
}

static void create_buffers(const struct gl_step *step)
{
    struct elements names = call_elements(step->call, ARG_buffers);
    for (size_t i = 0; i < names.count; i++)
        gl_obtain(step, GL_KIND_BUFFER, elements_at(names, i));
}

static inline void bind_target(const struct gl_step *step, GLenum target, struct gl_buffer *buffer)
{
    struct gl_buffer **slot = gl_buffer_slot(step->context, target);
    if (slot)
        GL_ASSIGN(slot, buffer);
}

static void bind_buffer(const struct gl_step *step)
{
    const uint64_t *args = step->call->args;
    bind_target(step, (GLenum)args[0], gl_obtain_to_bind(step, GL_KIND_BUFFER, args[1]));
}

static struct gl_buffer_range *feedback_slot(struct gl_feedback *feedback, uint64_t index)
{
    return index < GL_MODEL_FEEDBACKS ? &feedback->buffers[index] : NULL;
}

static inline struct gl_buffer_range *indexed_slot(struct gl_context *context, GLenum target,
                                                   uint64_t index)
{
    if (index >= GL_MODEL_BINDINGS)
        return NULL;
    switch (target) {
    case GL_SHADER_STORAGE_BUFFER:
        return &context->storage_buffers[index];
    case GL_UNIFORM_BUFFER:
        return &context->uniform_buffers[index];
    case GL_ATOMIC_COUNTER_BUFFER:
        return &context->counter_buffers[index];
    case GL_TRANSFORM_FEEDBACK_BUFFER:
        return feedback_slot(context->feedback, index);
    default:
        return NULL;
    }
}

static inline void set_range(struct gl_buffer_range *slot, struct gl_buffer_range range)
{
    if (!slot)
        return;
    gl_retain(range.buffer);
    gl_release(slot->buffer);
    *slot = range;
}

/* For the four functions that take (target or object, index, buffer[, offset, size]). */
static inline struct gl_buffer_range given_range(const struct gl_step *step)
{
    const uint64_t *args = step->call->args;
    struct gl_buffer *buffer = gl_obtain_to_bind(step, GL_KIND_BUFFER, args[2]);
    if (step->call->function->param_count == 3)
        return (struct gl_buffer_range){buffer, 0, UINT64_MAX};
    return (struct gl_buffer_range){buffer, args[3], args[4]};
}

static void bind_indexed(const struct gl_step *step)
{
    GLenum target = (GLenum)step->call->args[0];
    struct gl_buffer_range range = given_range(step);
    set_range(indexed_slot(step->context, target, step->call->args[1]), range);
    bind_target(step, target, range.buffer);
}

static void bind_to_feedback(const struct gl_step *step)
{
    struct gl_feedback *feedback = gl_obtain(step, GL_KIND_FEEDBACK, gl_arg(step, ARG_xfb));
    set_range(feedback_slot(feedback, gl_arg(step, ARG_index)), given_range(step));
}

static void bind_several(const struct gl_step *step)
{
    const struct call *call = step->call;
    struct elements names = call_elements(call, ARG_buffers);
    struct elements offsets = call_elements(call, ARG_offsets);
    struct elements sizes = call_elements(call, ARG_sizes);
    for (uint32_t i = 0; i < gl_extent(call, ARG_count) && i < GL_MODEL_BINDINGS; i++) {
        struct gl_buffer_range range = {
            gl_obtain_to_bind(step, GL_KIND_BUFFER, elements_at(names, i)),
            elements_at(offsets, i),
            call_has(call, ARG_sizes) ? elements_at(sizes, i) : UINT64_MAX,
        };
        GLenum target = (GLenum)call_arg(call, ARG_target);
        set_range(indexed_slot(step->context, target, call_arg(call, ARG_first) + i), range);
    }
}

static void bind_feedback(const struct gl_step *step)
{
    GL_ASSIGN(&step->context->feedback,
              gl_obtain_to_bind(step, GL_KIND_FEEDBACK, gl_arg(step, ARG_id)));
}

static void switch_feedback(const struct gl_step *step)
{
    struct gl_feedback *feedback = step->context->feedback;
    feedback->active = call_id(step->call) != FN_glEndTransformFeedback;
    feedback->paused = call_id(step->call) == FN_glPauseTransformFeedback;
}

static void access_allocation(const struct gl_step *step)
{
    struct gl_buffer *buffer = gl_call_buffer(step->context, step->call);
    struct range range = {0, gl_arg(step, ARG_size)};
    gl_access_buffer(step, buffer, range_at(0, UINT64_MAX), GL_PATH_BUFFER_UPDATE,
                     GL_ACCESS_DISCARDS);
    if (!buffer || range_is_empty(range) || !gl_arg(step, ARG_data))
        return;
    /* The new size counts here, and gl_access_buffer() knows only the old size. */
    unsigned flags = GL_ACCESS_WRITES | GL_ACCESS_WHOLE | GL_ACCESS_DISCARDS;
    ARRAY_PUSH(&step->model->accesses,
               (struct gl_access){&buffer->object, buffer, buffer->storage, range, 1,
                                  GL_PATH_BUFFER_UPDATE, flags, NULL});
}

static void allocate(const struct gl_step *step)
{
    struct gl_buffer *buffer = gl_call_buffer(step->context, step->call);
    if (!buffer)
        return;
    gl_mapping_end(step->model, buffer->mapping);
    buffer->immutable = call_has(step->call, ARG_flags);
    buffer->storage_flags = (GLbitfield)gl_arg(step, ARG_flags);
    buffer->size = gl_arg(step, ARG_size);
    gl_contents_allocate_buffer(buffer, step->call);
}

static void access_part(const struct gl_step *step, enum arg_key size, unsigned flags)
{
    struct range range =
        range_at(gl_arg(step, ARG_offset), call_arg_or(step->call, size, UINT64_MAX));
    gl_access_buffer(step, gl_call_buffer(step->context, step->call), range, GL_PATH_BUFFER_UPDATE,
                     flags);
}

static void access_write(const struct gl_step *step)
{
    access_part(step, ARG_size, GL_ACCESS_WRITES | GL_ACCESS_WHOLE);
}

static void access_read(const struct gl_step *step)
{
    access_part(step, ARG_size, GL_ACCESS_READS | GL_ACCESS_WHOLE | GL_ACCESS_WAITS);
}

static void access_invalidation(const struct gl_step *step)
{
    access_part(step, ARG_length, GL_ACCESS_DISCARDS);
}

static void access_copy(const struct gl_step *step)
{
    uint64_t size = gl_arg(step, ARG_size);
    gl_access_buffer(step, find(step->context, step->call, ARG_readBuffer, ARG_readTarget),
                     range_at(gl_arg(step, ARG_readOffset), size), GL_PATH_BUFFER_UPDATE,
                     GL_ACCESS_READS | GL_ACCESS_WHOLE);
    gl_access_buffer(step, find(step->context, step->call, ARG_writeBuffer, ARG_writeTarget),
                     range_at(gl_arg(step, ARG_writeOffset), size), GL_PATH_BUFFER_UPDATE,
                     GL_ACCESS_WRITES | GL_ACCESS_WHOLE);
}

static void access_query_result(const struct gl_step *step, uint64_t size)
{
    const struct call *call = step->call;
    bool named = call_has(call, ARG_buffer);
    struct gl_buffer *buffer = named ? gl_call_buffer(step->context, call)
                                     : gl_context_buffer(step->context, GL_QUERY_BUFFER);
    bool surely = call_arg(call, ARG_pname) != GL_QUERY_RESULT_NO_WAIT;
    gl_access_buffer(step, buffer, range_at(call_arg(call, named ? ARG_offset : ARG_params), size),
                     GL_PATH_QUERY, GL_ACCESS_WRITES | (surely ? GL_ACCESS_WHOLE : 0));
}

static void access_query_result_32(const struct gl_step *step)
{
    access_query_result(step, sizeof(GLuint));
}

static void access_query_result_64(const struct gl_step *step)
{
    access_query_result(step, sizeof(GLuint64));
}

const struct gl_handler gl_buffer_handlers[] = {
    {GL_ON_SUCCESS, create_buffers, {FN_glCreateBuffers}},
    {GL_ON_SUCCESS, bind_buffer, {FN_glBindBuffer}},
    {GL_ON_SUCCESS, bind_indexed, {FN_glBindBufferBase, FN_glBindBufferRange}},
    {GL_ON_SUCCESS, bind_several, {FN_glBindBuffersBase, FN_glBindBuffersRange}},
    {GL_ON_SUCCESS,
     bind_to_feedback,
     {FN_glTransformFeedbackBufferBase, FN_glTransformFeedbackBufferRange}},
    {GL_ON_SUCCESS, bind_feedback, {FN_glBindTransformFeedback}},
    {GL_ON_SUCCESS,
     switch_feedback,
     {FN_glBeginTransformFeedback, FN_glEndTransformFeedback, FN_glPauseTransformFeedback,
      FN_glResumeTransformFeedback}},
    {GL_ON_ACCESS,
     access_allocation,
     {FN_glBufferData, FN_glNamedBufferData, FN_glBufferStorage, FN_glNamedBufferStorage}},
    {GL_ON_SUCCESS,
     allocate,
     {FN_glBufferData, FN_glNamedBufferData, FN_glBufferStorage, FN_glNamedBufferStorage}},
    {GL_ON_ACCESS,
     access_write,
     {FN_glBufferSubData, FN_glNamedBufferSubData, FN_glClearBufferData, FN_glClearBufferSubData,
      FN_glClearNamedBufferData, FN_glClearNamedBufferSubData}},
    {GL_ON_ACCESS, access_read, {FN_glGetBufferSubData, FN_glGetNamedBufferSubData}},
    {GL_ON_ACCESS, access_invalidation, {FN_glInvalidateBufferData, FN_glInvalidateBufferSubData}},
    {GL_ON_ACCESS, access_copy, {FN_glCopyBufferSubData, FN_glCopyNamedBufferSubData}},
    {GL_ON_ACCESS,
     access_query_result_32,
     {FN_glGetQueryObjectiv, FN_glGetQueryObjectuiv, FN_glGetQueryBufferObjectiv,
      FN_glGetQueryBufferObjectuiv}},
    {GL_ON_ACCESS,
     access_query_result_64,
     {FN_glGetQueryObjecti64v, FN_glGetQueryObjectui64v, FN_glGetQueryBufferObjecti64v,
      FN_glGetQueryBufferObjectui64v}},
    {0},
};
