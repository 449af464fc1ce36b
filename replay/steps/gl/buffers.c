/* Reads and mappings of buffers, and which of their bytes are compared. */
#include "replay/steps/gl/state.h"

static const gl_access_array *accesses_of(const struct call_lowering *lowering)
{
    return gl_model_accesses(lowering->state->model->gl, lowering->call);
}

void lower_gl_unrepeatable_writes(struct call_lowering *lowering)
{
    struct map *all = &lowering->state->gl->unrepeatable;
    const gl_access_array *accesses = accesses_of(lowering);
    ARRAY_FOREACH (access, accesses) {
        if (!access->buffer)
            continue;
        struct range_set *bytes = map_get(all, access->storage->id);
        if (!bytes)
            map_put(all, access->storage->id, bytes = memory_zeroed(sizeof *bytes));
        range_set_add(bytes, access->range);
    }
}

void lower_gl_mention_unrepeatable(struct call_lowering *lowering)
{
    struct gl_lowering *gl = lowering->state->gl;
    const gl_access_array *accesses = accesses_of(lowering);
    ARRAY_FOREACH (access, accesses) {
        const struct range_set *bytes = map_get(&gl->unrepeatable, access->storage->id);
        bool is_by_host = access->flags & (GL_ACCESS_WAITS | GL_ACCESS_MAPS);
        gl->has_mentioned_unrepeatable |= bytes && access->flags & GL_ACCESS_READS && !is_by_host &&
                                          range_set_first(bytes, access->range);
    }
    if (gl->has_mentioned_unrepeatable)
        lower_remark(lowering, DEPARTS_IN_EACH_RUN,
                     "this call reads a window's pixels or a query's time, statistics or "
                     "availability from a buffer; a replay cannot repeat that, so later results "
                     "may differ");
}

static void leave_out_undefined(const struct gl_lowering *gl, struct host_region *host,
                                const struct gl_buffer *buffer, uint64_t offset)
{
    const struct range_set *unrepeatable = map_get(&gl->unrepeatable, buffer->storage->id);
    struct range range = range_at(offset, region_size(&host->region));
    struct region region = region_of_range(range);
    range_set_free(&host->undefined);
    writes_find_unwritten(buffer->storage->writes, &region, &host->undefined);
    if (!unrepeatable)
        return;
    RANGE_SET_FOREACH_IN (bytes, unrepeatable, range) {
        struct range part = range_common(*bytes, range);
        range_set_add(&host->undefined, (struct range){part.start - offset, part.end - offset});
    }
}

void lower_gl_buffer_read(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const struct gl_buffer *buffer = gl_call_buffer(lowering_gl_state(lowering), call);
    struct host_region *host = lowering_host(lowering->state, call->number);
    if (buffer && host)
        leave_out_undefined(lowering->state->gl, host, buffer, call_arg(call, ARG_offset));
}

void lower_gl_map(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const struct gl_buffer *buffer = gl_call_buffer(lowering_gl_state(lowering), call);
    if (!buffer)
        return;
    struct region region = region_linear(call_arg_or(call, ARG_length, buffer->size));
    lowering->own.maps = lower_open_host(
        lowering, (struct host_region){.place = HOST_MAPPED, .region = region, .is_mapping = true});
    lower_gl_buffer_read(lowering);
}

void lower_gl_map_return(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const struct gl_buffer *buffer = gl_call_buffer(lowering_gl_state(lowering), call);
    const struct gl_mapping *mapping = buffer ? buffer->mapping : NULL;
    struct host_region *host = lowering_host(lowering->state, call->number);
    if (!host || !mapping || mapping->call != call->number) {
        lower_close_host(lowering, call->number);
        return;
    }
    host->is_writable = mapping->access & GL_MAP_WRITE_BIT;
    lowering->state->gl->mappings++;
    lower_memory_step(lowering, STEP_MAPPED, host, NULL, (struct range){0});
}

void lower_gl_ending_mappings(struct call_lowering *lowering)
{
    const gl_mapping_array *ending =
        gl_model_ending_mappings(lowering->state->model->gl, lowering->call);
    ARRAY_FOREACH (mapping, ending) {
        struct host_region *host = lowering_host(lowering->state, (*mapping)->call);
        if (!host)
            continue;
        /* No later payload may reach it. */
        host->region = region_linear(0);
        lower_close_host(lowering, (*mapping)->call);
        lowering->state->gl->mappings--;
    }
}

void lower_gl_share_mappings(struct call_lowering *lowering)
{
    const gl_access_array *accesses = accesses_of(lowering);
    ARRAY_FOREACH (access, accesses) {
        const struct gl_mapping *mapping = access->buffer ? access->buffer->mapping : NULL;
        if (mapping && mapping->access & GL_MAP_PERSISTENT_BIT && access->flags & GL_ACCESS_WRITES)
            lower_share_host(lowering, lowering_host(lowering->state, mapping->call));
    }
}

void lower_gl_completed_mappings(struct call_lowering *lowering)
{
    const gl_completion_array *completions = gl_model_completions(lowering->state->model->gl);
    ARRAY_FOREACH (completion, completions) {
        const struct gl_mapping *mapping = completion->mapping;
        struct host_region *host = lowering_host(lowering->state, mapping->call);
        lower_reconcile_host(lowering, mapping->call, completion->range);
        if (host && mapping->call != lowering->call->number)
            leave_out_undefined(lowering->state->gl, host, mapping->buffer, mapping->offset);
    }
}
