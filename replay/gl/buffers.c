#include "replay/gl/buffers.h"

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
        if (self->has_mentioned_unrepeatable || !spans || !(access->flags & GL_ACCESS_READS) ||
            !spans_first(spans, access->range))
            continue;
        replay_remark(
            self->replay,
            "this call reads a window's pixels or a query's time, statistics or "
            "availability from a buffer; a replay cannot repeat that, so later results may differ");
        self->has_mentioned_unrepeatable = true;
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

static void leave_out_undefined(const struct gl_replay *self, struct host_region *host,
                                const struct gl_buffer *buffer, struct range range)
{
    const struct spans *unrepeatable = map_get(&self->unrepeatable, buffer->storage->id);
    struct spans sum = {0};
    add_spans(&sum, buffer->storage->writes->unwritten, range);
    if (unrepeatable)
        add_spans(&sum, unrepeatable, range);
    host->undefined.count = 0;
    SPANS_FOREACH (span, &sum, RANGE_ALL) {
        ARRAY_PUSH(&host->undefined,
                   (struct host_region_span){span->range.start - range.start,
                                             span->range.end - span->range.start});
    }
    spans_free(&sum);
}

void replay_gl_describe_buffer(struct context *context, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    const struct gl_buffer *buffer = gl_call_buffer(replay_gl_state(invocation), call);
    struct host_region *host = replay_open_host_region(invocation->replay, call->number);
    if (!buffer)
        return;
    uint64_t size = call_arg_or(call, ARG_size, call_arg_or(call, ARG_length, buffer->size));
    leave_out_undefined(context->owner, host, buffer, range_at(call_arg(call, ARG_offset), size));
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
    struct host_region *host = replay_host_region(invocation->replay, call->number);
    if (!host)
        return;
    if (!replay_gl_succeeded(invocation) || !invocation->result || !mapping ||
        mapping->call != call->number) {
        replay_close_host_region(invocation->replay, call->number);
        return;
    }
    host->base = word_to_pointer(invocation->result);
    host->region = region_linear(mapped_size(invocation));
    host->writable = mapping->access & GL_MAP_WRITE_BIT;
    context->owner->mappings++;
}

void replay_gl_share_mappings(const struct invocation *invocation)
{
    const gl_access_array *accesses =
        gl_model_accesses(replay_model(invocation->replay)->gl, invocation->call);
    ARRAY_FOREACH (access, accesses) {
        const struct gl_mapping *mapping = access->buffer ? access->buffer->mapping : NULL;
        struct host_region *host =
            mapping ? replay_host_region(invocation->replay, mapping->call) : NULL;
        if (host && host->base && (access->flags & GL_ACCESS_WRITES))
            host_region_share(host);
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
        struct host_region *host = replay_host_region(self->replay, *origin);
        if (!host)
            continue;
        host->region = region_linear(0);
        replay_close_host_region(self->replay, *origin);
        self->mappings--;
    }
    const gl_completion_array *completions = gl_model_completions(replay_model(self->replay)->gl);
    ARRAY_FOREACH (completion, completions) {
        struct host_region *host = replay_host_region(self->replay, completion->mapping->call);
        if (!host)
            continue;
        replay_reconcile_host_region(invocation, completion->mapping->call, completion->range);
        if (completion->mapping->call != invocation->call->number)
            leave_out_undefined(self, host, completion->mapping->buffer,
                                range_at(completion->mapping->offset, completion->mapping->size));
    }
}
