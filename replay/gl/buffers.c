#include "replay/gl/buffers.h"

#include <stdio.h>

#include "check/gl/executable.h"

/* The scalars of each run of GLSL types. */
static const struct {
    GLenum first;
    GLenum last;
    enum type type;
} scalars[] = {
    {GL_INT, GL_INT, TYPE_I32},
    {GL_UNSIGNED_INT, GL_UNSIGNED_INT, TYPE_U32},
    {GL_FLOAT, GL_FLOAT, TYPE_F32},
    {GL_DOUBLE, GL_DOUBLE, TYPE_F64},
    {GL_INT64_ARB, GL_INT64_ARB, TYPE_I64},
    {GL_UNSIGNED_INT64_ARB, GL_UNSIGNED_INT64_ARB, TYPE_U64},
    {GL_FLOAT_VEC2, GL_FLOAT_VEC4, TYPE_F32},
    {GL_INT_VEC2, GL_INT_VEC4, TYPE_I32},
    {GL_BOOL, GL_BOOL_VEC4, TYPE_U32},
    {GL_FLOAT_MAT2, GL_FLOAT_MAT4, TYPE_F32},
    {GL_FLOAT_MAT2x3, GL_FLOAT_MAT4x3, TYPE_F32},
    {GL_UNSIGNED_INT_VEC2, GL_UNSIGNED_INT_VEC4, TYPE_U32},
    {GL_DOUBLE_MAT2, GL_DOUBLE_MAT4x3, TYPE_F64},
    {GL_DOUBLE_VEC2, GL_DOUBLE_VEC4, TYPE_F64},
};

static enum type scalar_type(GLenum type)
{
    for (size_t i = 0; i < LENGTH_OF(scalars); i++) {
        if (type >= scalars[i].first && type <= scalars[i].last)
            return scalars[i].type;
    }
    return TYPE_VOID;
}

/* TYPE_VOID unless all the members agree. */
static enum type block_type(const Pb__GlBlock *block)
{
    enum type type = block->n_members ? scalar_type(block->members[0]->type) : TYPE_VOID;
    for (size_t i = 1; i < block->n_members; i++) {
        if (scalar_type(block->members[i]->type) != type)
            return TYPE_VOID;
    }
    return type;
}

void replay_gl_learn_types(struct context *context, const struct invocation *invocation)
{
    context->types_stale = false;
    const gl_access_array *accesses =
        gl_model_accesses(replay_model(invocation->replay)->gl, invocation->call);
    ARRAY_FOREACH (access, accesses) {
        if (access->path != GL_PATH_STORAGE || !access->resource || !access->resource->block)
            continue;
        enum type type = block_type(access->resource->block);
        if (type == TYPE_VOID)
            map_remove(&context->group->buffer_types, access->object->name);
        else
            map_put(&context->group->buffer_types, access->object->name, word_to_pointer(type));
    }
}

void replay_gl_name_window(struct window *window, const struct gl_object *object,
                           const char *otherwise)
{
    char *name = object ? gl_object_describe(object) : NULL;
    snprintf(window->object, sizeof window->object, "%s", name ? name : otherwise);
    free(name);
}

void replay_gl_note_unrepeatable(struct context *context, const struct gl_buffer *buffer,
                                 struct range range)
{
    struct map *all = &context->owner->unrepeatable;
    struct spans *spans = map_get(all, buffer->storage->id);
    if (!spans)
        map_put(all, buffer->storage->id, spans = memory_zeroed(sizeof *spans));
    spans_put(spans, (struct span){.range = range});
}

void replay_gl_mention_unrepeatable(struct gl_replay *self, const struct invocation *invocation)
{
    const gl_access_array *accesses =
        gl_model_accesses(replay_model(self->replay)->gl, invocation->call);
    ARRAY_FOREACH (access, accesses) {
        const struct spans *spans = map_get(&self->unrepeatable, access->storage->id);
        if (self->said_unrepeatable || !spans || !(access->flags & GL_ACCESS_READS) ||
            !spans_first(spans, access->range))
            continue;
        replay_remark(
            self->replay,
            "this call reads a window's pixels or a query's time, statistics or "
            "availability from a buffer; a replay cannot repeat that, so later results may differ");
        self->said_unrepeatable = true;
    }
}

void replay_gl_free_unrepeatable(void *spans)
{
    spans_free(spans);
    free(spans);
}

static void add_spans(struct spans *sum, const struct spans *spans, struct range range)
{
    SPANS_FOREACH (span, spans, range)
        spans_put(sum, (struct span){.range = range_common(span->range, range)});
}

static void leave_out_undefined(const struct gl_replay *self, struct window *window,
                                const struct gl_buffer *buffer, uint64_t size)
{
    struct range range = range_at(window->object_offset, size);
    const struct spans *unrepeatable = map_get(&self->unrepeatable, buffer->storage->id);
    struct spans sum = {0};
    add_spans(&sum, &buffer->unwritten, range);
    if (unrepeatable)
        add_spans(&sum, unrepeatable, range);
    window->undefined.count = 0;
    ARRAY_FOREACH (span, &sum.list) {
        ARRAY_PUSH(&window->undefined, (struct window_span){span->range.start - range.start,
                                                            span->range.end - span->range.start});
    }
    spans_free(&sum);
}

void replay_gl_describe_buffer(struct context *context, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    const struct gl_buffer *buffer = gl_call_buffer(replay_gl_state(invocation), call);
    struct window *window = replay_open_window(invocation->replay, call->number);
    replay_gl_name_window(window, buffer ? &buffer->object : NULL, "a buffer");
    window->object_offset = call_arg(call, ARG_offset);
    window->filled = context->owner->filled;
    if (!buffer)
        return;
    enum type type = word_from_pointer(map_get(&context->group->buffer_types, buffer->object.name));
    if (window->object_offset % type_size(type) == 0)
        window->type = type;

    uint64_t size = call_arg_or(call, ARG_size, call_arg_or(call, ARG_length, buffer->size));
    leave_out_undefined(context->owner, window, buffer, size);
}

/* The model follows the trace, so only the driver can vouch for the size. */
static uint64_t mapped_size(const struct invocation *invocation)
{
    const struct call *call = invocation->call;
    if (call_has(call, ARG_length))
        return call_arg(call, ARG_length);
    GLint64 size = 0;
    GLint small_size = 0;
    if (call_has(call, ARG_buffer))
        DRIVER(glGetNamedBufferParameteri64v)(invocation->args[0], GL_BUFFER_SIZE, &size);
    else
        DRIVER(glGetBufferParameteri64v)(invocation->args[0], GL_BUFFER_SIZE, &size);
    if (replay_gl_refused())
        DRIVER(glGetBufferParameteriv)(invocation->args[0], GL_BUFFER_SIZE, &small_size);
    return size ? size : small_size;
}

void replay_gl_open_mapping(struct context *context, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    const struct gl_buffer *buffer = gl_call_buffer(replay_gl_state(invocation), call);
    const struct gl_mapping *mapping = buffer ? buffer->mapping : NULL;
    struct window *window = replay_window(invocation->replay, call->number);
    if (!window)
        return;
    if (!replay_gl_succeeded(invocation) || !invocation->result || !mapping ||
        mapping->call != call->number) {
        replay_close_window(invocation->replay, call->number);
        return;
    }
    window->base = word_to_pointer(invocation->result);
    window->region = region_linear(mapped_size(invocation));
    window->writable = mapping->access & GL_MAP_WRITE_BIT;
    context->owner->mappings++;
}

void replay_gl_lend_mappings(const struct invocation *invocation)
{
    const gl_access_array *accesses =
        gl_model_accesses(replay_model(invocation->replay)->gl, invocation->call);
    ARRAY_FOREACH (access, accesses) {
        const struct gl_mapping *mapping = access->buffer ? access->buffer->mapping : NULL;
        struct window *window = mapping ? replay_window(invocation->replay, mapping->call) : NULL;
        if (window && window->base && (access->flags & GL_ACCESS_WRITES))
            replay_window_lend(window);
    }
}

void replay_gl_find_unmapped(struct gl_replay *self, struct invocation *invocation)
{
    const gl_mapping_array *ending =
        gl_model_ending_mappings(replay_model(self->replay)->gl, invocation->call);
    if (ending->count == 0)
        return;
    uint64_t *origins = arena_alloc(&invocation->arena, (ending->count + 1) * sizeof *origins);
    for (size_t i = 0; i < ending->count; i++)
        origins[i] = ending->items[i]->call;
    invocation->state = origins;
}

void replay_gl_update_mappings(struct gl_replay *self, struct invocation *invocation)
{
    for (const uint64_t *origin = invocation->state; origin && *origin; origin++) {
        struct window *window = replay_window(self->replay, *origin);
        if (!window)
            continue;
        window->region = region_linear(0);
        replay_close_window(self->replay, *origin);
        self->mappings--;
    }
    const gl_arrival_array *arrivals = gl_model_arrivals(replay_model(self->replay)->gl);
    ARRAY_FOREACH (arrival, arrivals) {
        struct window *window = replay_window(self->replay, arrival->mapping->call);
        if (!window)
            continue;
        replay_window_settle(window, arrival->range.start,
                             arrival->range.end - arrival->range.start);
        window->filled = self->filled;
        if (arrival->mapping->call != invocation->call->number)
            leave_out_undefined(self, window, arrival->mapping->buffer, arrival->mapping->size);
    }
}
