#include "model/gl/mappings.h"

#include "model/gl/objects/contexts.h"
#include "model/gl/objects/objects.h"

static void leave_written(struct gl_group *group, struct gl_mapping *mapping)
{
    for (size_t i = 0; mapping->writer && i < group->written.count; i++) {
        if (group->written.items[i] == mapping) {
            ARRAY_REMOVE(&group->written, i);
            mapping->writer = NULL;
        }
    }
}

void gl_mapping_end(struct gl_model *model, struct gl_mapping *mapping)
{
    if (!mapping)
        return;
    struct gl_buffer *buffer = mapping->buffer;
    struct gl_group *group = buffer->group;
    NOTIFY(model, range_expired, model, mapping, gl_mapping_range(mapping));
    leave_written(group, mapping);
    group->mappings.items[group->mappings.count - 1]->index = mapping->index;
    ARRAY_REMOVE(&group->mappings, mapping->index);
    if (map_get(&model->mappings, mapping->call) == mapping)
        map_remove(&model->mappings, mapping->call);
    if (mapping->access & GL_MAP_WRITE_BIT)
        writes_add(buffer->storage->writes, 0, gl_mapping_range(mapping));
    spans_free(&mapping->device_writes);
    observer_data_destroy(mapping->observed);
    free(mapping);
    buffer->mapping = NULL;
    gl_release(buffer);
}

static GLbitfield map_access(const struct call *call)
{
    GLbitfield access = (GLbitfield)call_arg(call, ARG_access);
    if (call_has(call, ARG_length))
        return access;
    return (access != GL_WRITE_ONLY ? GL_MAP_READ_BIT : 0) |
           (access != GL_READ_ONLY ? GL_MAP_WRITE_BIT : 0);
}

static struct range map_range(const struct call *call, const struct gl_buffer *buffer)
{
    struct range asked =
        range_at(call_arg(call, ARG_offset), call_arg_or(call, ARG_length, buffer->size));
    return range_common(asked, (struct range){0, buffer->size});
}

static void access_map(const struct gl_step *step)
{
    struct gl_buffer *buffer = gl_call_buffer(step->context, step->call);
    GLbitfield access = map_access(step->call);
    if (!buffer || buffer->mapping)
        return;
    if (access & GL_MAP_INVALIDATE_BUFFER_BIT)
        gl_access_buffer(step, buffer, range_at(0, UINT64_MAX), GL_PATH_BUFFER_UPDATE,
                         GL_ACCESS_DISCARDS);
    unsigned flags = (access & GL_MAP_READ_BIT ? GL_ACCESS_READS : 0) |
                     (access & GL_MAP_WRITE_BIT ? GL_ACCESS_WRITES : 0) |
                     (access & GL_MAP_INVALIDATE_BUFFER_BIT ? GL_ACCESS_DISCARDS : 0) |
                     (access & GL_MAP_UNSYNCHRONIZED_BIT ? 0 : GL_ACCESS_WAITS);
    /* What the host does with a persistent mapping comes later, under rules of its own. */
    if (access & GL_MAP_PERSISTENT_BIT)
        flags &= GL_ACCESS_WAITS;
    gl_access_buffer(step, buffer, map_range(step->call, buffer), GL_PATH_BUFFER_UPDATE,
                     flags | GL_ACCESS_MAPS);
}

static void map(const struct gl_step *step)
{
    const struct call *call = step->call;
    struct gl_buffer *buffer = gl_call_buffer(step->context, call);
    if (!buffer || buffer->mapping || !call->result || range_is_empty(map_range(call, buffer)))
        return;
    struct range range = map_range(call, buffer);
    struct gl_mapping *mapping = memory_zeroed(sizeof *mapping);
    *mapping = (struct gl_mapping){
        .buffer = gl_retain(buffer),
        .call = call->number,
        .mark = call_mark(call),
        .pointer = call->result,
        .offset = range.start,
        .size = range.end - range.start,
        .access = map_access(call),
        .index = buffer->group->mappings.count,
    };
    buffer->mapping = mapping;
    ARRAY_PUSH(&buffer->group->mappings, mapping);
    map_put(&step->model->mappings, call->number, mapping);
    if (mapping->access & GL_MAP_PERSISTENT_BIT && mapping->access & GL_MAP_WRITE_BIT)
        writes_add(buffer->storage->writes, 0, range);
    NOTIFY(step->model, mapped, step, mapping);
}

static void flush_range(const struct gl_step *step)
{
    const struct gl_buffer *buffer = gl_call_buffer(step->context, step->call);
    struct gl_mapping *mapping = buffer ? buffer->mapping : NULL;
    if (!mapping)
        return;
    struct range range =
        range_at(mapping->offset + gl_arg(step, ARG_offset), gl_arg(step, ARG_length));
    NOTIFY(step->model, range_flushed, step, mapping,
           range_common(range, gl_mapping_range(mapping)));
}

static void note_host_access(const struct gl_step *step)
{
    NOTIFY(step->model, host_access, step->model, step->call);
}

static void list_ending(struct gl_model *model, const struct gl_buffer *buffer)
{
    if (!buffer || !buffer->mapping)
        return;
    ARRAY_FOREACH (listed, &model->ending) {
        if (*listed == buffer->mapping)
            return;
    }
    ARRAY_PUSH(&model->ending, buffer->mapping);
}

const gl_mapping_array *gl_model_ending_mappings(struct gl_model *model, const struct call *call)
{
    const struct gl_context *context = gl_model_current(model, call->thread);
    model->ending.count = 0;
    switch (call_id(call)) {
    case FN_glUnmapBuffer:
    case FN_glUnmapNamedBuffer:
        list_ending(model, gl_call_buffer(context, call));
        break;
    case FN_glBufferData:
    case FN_glNamedBufferData:
    case FN_glBufferStorage:
    case FN_glNamedBufferStorage: {
        const struct gl_buffer *buffer = gl_call_buffer(context, call);
        if (buffer && !buffer->immutable)
            list_ending(model, buffer);
        break;
    }
    case FN_glDeleteBuffers: {
        struct elements names = call_elements(call, ARG_buffers);
        for (size_t i = 0; i < names.count; i++)
            list_ending(model,
                        (void *)gl_context_object(context, GL_KIND_BUFFER, elements_at(names, i)));
        break;
    }
    default:
        if (call->function->api != API_GL)
            gl_contexts_list_ending_mappings(model, call);
    }
    return &model->ending;
}

static void unmap(const struct gl_step *step)
{
    ARRAY_FOREACH (mapping, gl_model_ending_mappings(step->model, step->call))
        gl_mapping_end(step->model, *mapping);
}

void gl_mapping_note_write(const struct gl_step *step, struct gl_mapping *mapping,
                           struct range range)
{
    range = range_common(range, gl_mapping_range(mapping));
    if (range_is_empty(range))
        return;
    NOTIFY(step->model, range_expired, step->model, mapping, range);
    if (!mapping->writer)
        ARRAY_PUSH(&mapping->buffer->group->written, mapping);
    mapping->writer = step->context->timeline;
    if (!mapping->first_write)
        mapping->first_write = step->call->number;
    spans_put(&mapping->device_writes, (struct span){range, call_mark(step->call)});
}

static void complete_writes(const struct gl_step *step, struct gl_mapping *mapping,
                            const struct gl_point *point)
{
    gl_completion_array *completions = &step->model->completions;
    bool needs_barrier = gl_mapping_needs_barrier(mapping);
    uint64_t settled = needs_barrier ? point->client_barrier : point->call;
    mapping->pipelined = false;
    SPANS_FOREACH (write, &mapping->device_writes, RANGE_ALL) {
        if (write->call.number > point->call) {
            mapping->pipelined = mapping->first_write < point->call;
            continue;
        }
        NOTIFY(step->model, write_completed, step, mapping, write, point);
        struct range range = {write->range.start - mapping->offset,
                              write->range.end - mapping->offset};
        bool visible = write->call.number <= settled && mapping->access & GL_MAP_READ_BIT;
        ARRAY_PUSH(completions, (struct gl_completion){mapping, range, visible});
    }
    spans_forget(&mapping->device_writes, settled);
}

void gl_mappings_complete(const struct gl_step *step, const struct gl_point *point)
{
    struct gl_group *group = point->timeline->group;
    for (size_t i = group->written.count; i-- > 0;) {
        struct gl_mapping *mapping = group->written.items[i];
        if (mapping->writer != point->timeline)
            continue;
        complete_writes(step, mapping, point);
        if (!spans_count(&mapping->device_writes)) {
            ARRAY_REMOVE(&group->written, i);
            mapping->writer = NULL;
        }
    }
}

const gl_completion_array *gl_model_completions(const struct gl_model *model)
{
    return &model->completions;
}

const struct gl_handler gl_mapping_handlers[] = {
    {GL_ON_ACCESS,
     access_map,
     {FN_glMapBuffer, FN_glMapBufferRange, FN_glMapNamedBuffer, FN_glMapNamedBufferRange}},
    {GL_ON_SUCCESS,
     map,
     {FN_glMapBuffer, FN_glMapBufferRange, FN_glMapNamedBuffer, FN_glMapNamedBufferRange}},
    {GL_ON_ENTRY,
     unmap,
     {FN_glUnmapBuffer, FN_glUnmapNamedBuffer, FN_glBufferData, FN_glNamedBufferData,
      FN_glBufferStorage, FN_glNamedBufferStorage}},
    {GL_ON_SUCCESS, flush_range, {FN_glFlushMappedBufferRange, FN_glFlushMappedNamedBufferRange}},
    {GL_ON_ENTRY, note_host_access, {FN_glHostAccessed}},
    {0},
};
