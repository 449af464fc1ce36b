#include "shim/gl/mappings.h"

#include "model/gl/objects/objects.h"
#include "proto/gl/roles.h"
#include "shim/gl/shadows.h"
#include "shim/memory/deep/trap.h"
#include "shim/memory/tracker.h"
#include "shim/memory/watch.h"

/* The `user` of a mapping that the host may write is its watch. */

_Atomic size_t mappings_live;

/* By id: storage that was allocated again at its size, and so may have kept its contents. */
static struct map reallocated;

/* Bytes of the buffer as bytes of the mapping. */
static struct range mapped_part(const struct gl_mapping *mapping, struct range range)
{
    return range_within(range_at(mapping->offset, mapping->size), range);
}

static void collect(struct frame *frame, const struct gl_mapping *mapping, struct range range)
{
    range = range_common(range, range_at(0, mapping->size));
    if (mapping->user && !range_is_empty(range))
        watch_collect(mapping->user, frame, range.start, range.end - range.start);
}

static void collect_whole(struct frame *frame, const struct gl_mapping *mapping)
{
    collect(frame, mapping, range_at(0, mapping->size));
}

static void mark_device_writes(const struct gl_mapping *mapping, struct range range)
{
    if (range_is_empty(range))
        return;
    if (mapping->user)
        watch_device_writes(mapping->user, range.start, range.end - range.start);
    shadow_share(range_at(mapping->pointer + range.start, range.end - range.start));
    trap_add(&(struct trap_options){
        .api = API_GL,
        .origin = mapping->call,
        .base = word_to_pointer(mapping->pointer),
        .offset = range.start,
        .size = range.end - range.start,
    });
}

static const struct gl_mapping *mapping_of(const struct gl_access *access)
{
    return access->buffer ? access->buffer->mapping : NULL;
}

/* Interleaved attributes, or one buffer at several bindings, are read once. */
static void collect_reached(struct frame *frame, const gl_access_array *accesses)
{
    ARRAY_FOREACH (access, accesses) {
        const struct gl_mapping *mapping = mapping_of(access);
        if (!mapping)
            continue;
        struct range_set reached = {0};
        for (const struct gl_access *earlier = accesses->items; earlier < access; earlier++) {
            if (earlier->buffer == access->buffer)
                range_set_add(&reached, earlier->range);
        }
        PIECE_FOREACH (piece, access->range) {
            if (!range_set_cut(&reached, &piece))
                collect(frame, mapping, mapped_part(mapping, piece));
        }
        range_set_free(&reached);
    }
}

/* Returns whether the call has accesses. */
static bool collect_accessed(struct frame *frame, struct gl_model *model)
{
    const gl_access_array *accesses = gl_model_accesses(model, &frame->call);
    collect_reached(frame, accesses);
    ARRAY_FOREACH (access, accesses) {
        const struct gl_mapping *mapping = mapping_of(access);
        if (mapping && (access->flags & GL_ACCESS_WRITES) &&
            (mapping->access & GL_MAP_PERSISTENT_BIT))
            mark_device_writes(mapping, mapped_part(mapping, access->range));
    }
    return accesses->count > 0;
}

void mappings_acquire(struct frame *frame, const struct gl_access *access, bool may_write)
{
    const struct gl_mapping *mapping = mapping_of(access);
    if (!mapping || !mapping->user)
        return;
    struct range range = mapped_part(mapping, access->range);
    collect(frame, mapping, range);
    if (may_write && !range_is_empty(range))
        watch_device_writes(mapping->user, range.start, range.end - range.start);
}

static void collect_persistent(struct frame *frame, const struct gl_context *state)
{
    ARRAY_FOREACH (item, &state->group->mappings) {
        /* Where the device is writing, a comparison would find only ambiguous bytes. */
        if (((*item)->access & GL_MAP_PERSISTENT_BIT) && spans_count(&(*item)->device_writes) == 0)
            collect_whole(frame, *item);
    }
}

static void end_mappings(struct frame *frame, struct gl_model *model)
{
    enum function_id id = call_id(&frame->call);
    const gl_mapping_array *ending = gl_model_ending_mappings(model, &frame->call);
    ARRAY_FOREACH (item, ending) {
        trap_remove((*item)->call, 0, UINT64_MAX);
        if (id == FN_glUnmapBuffer || id == FN_glUnmapNamedBuffer)
            collect_whole(frame, *item);
        watch_end((*item)->user);
        shadow_end((*item)->pointer);
        (*item)->user = NULL;
        mappings_live--;
    }
}

void mappings_entering(struct frame *frame, struct gl_model *model)
{
    const struct call *call = &frame->call;
    const struct gl_context *state = gl_model_current(model, call->thread);
    uint64_t since = tracker_clock();
    bool has_accesses = false;
    if (state && gl_call_role(call) == GL_ROLE_FLUSH_MAPPING) {
        const struct gl_buffer *buffer = gl_call_buffer(state, call);
        if (buffer && buffer->mapping) {
            collect(frame, buffer->mapping,
                    range_at(call_arg(call, ARG_offset), call_arg(call, ARG_length)));
        }
    } else if (state && call_id(call) == FN_glMemoryBarrier) {
        if (call->args[0] == GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT)
            collect_persistent(frame, state);
    } else if (state && (call_id(call) == FN_glCallList || call_id(call) == FN_glCallLists)) {
        collect_persistent(frame, state);
    } else if (state) {
        has_accesses = collect_accessed(frame, model);
    }
    if (shadows_exist)
        shadows_entering(call, state, has_accesses, since);
    end_mappings(frame, model);
}

static void attach_readback(struct frame *frame, const struct gl_mapping *mapping,
                            struct range range)
{
    if (!(mapping->access & GL_MAP_READ_BIT) || range_is_empty(range))
        return;
    frame_attach(frame, (struct payload){
                            .role = PAYLOAD_READBACK,
                            .arg = NO_ARG,
                            .origin = mapping->call,
                            .offset = range.start,
                            .size = range.end - range.start,
                            .data = word_to_pointer(mapping->pointer + range.start),
                        });
    if (mapping->user)
        watch_omit_stale(mapping->user, frame, frame->call.payload_count - 1);
}

void mappings_leaving(struct frame *frame, struct gl_model *model)
{
    const gl_completion_array *completions = gl_model_completions(model);
    ARRAY_FOREACH (completion, completions) {
        struct range range = completion->range;
        trap_remove(completion->mapping->call, range.start, range.end - range.start);
        /* The host may have written beside the device. Either payload lets a replay find out. */
        if (!completion->visible)
            collect(frame, completion->mapping, range);
        if (completion->mapping->user)
            watch_range_done(completion->mapping->user, range.start, range.end - range.start);
        if (completion->visible)
            attach_readback(frame, completion->mapping, range);
    }
}

static void end_storage(const struct gl_buffer *buffer, uint64_t new_size)
{
    if (!buffer || !buffer->size)
        return;
    watch_end_storage(buffer->storage->id);
    if (new_size == buffer->size)
        map_put(&reallocated, buffer->storage->id, &reallocated);
    else
        map_remove(&reallocated, buffer->storage->id);
}

void mappings_end_storage(const struct call *call, struct gl_model *model)
{
    const struct gl_context *state = gl_model_current(model, call->thread);
    if (!state)
        return;
    if (call_has(call, ARG_size))
        end_storage(gl_call_buffer(state, call), call_arg(call, ARG_size));
    struct elements names = call_elements(call, ARG_buffers);
    for (size_t i = 0; i < names.count; i++)
        end_storage((void *)gl_context_object(state, GL_KIND_BUFFER, elements_at(names, i)), 0);
}

struct span *mappings_find_unwritten(struct frame *frame, const struct gl_context *state)
{
    const struct call *call = &frame->call;
    const struct gl_buffer *buffer = gl_call_buffer(state, call);
    if (!buffer)
        return NULL;
    struct range mapped =
        range_at(call_arg(call, ARG_offset), call_arg_or(call, ARG_length, buffer->size));
    const struct spans *unwritten = buffer->storage->writes->unwritten;
    size_t count = 0;
    SPANS_FOREACH (span, unwritten, mapped)
        count++;
    if (!count)
        return NULL;
    struct span *parts = arena_alloc(&frame->arena, (count + 1) * sizeof *parts);
    count = 0;
    SPANS_FOREACH (span, unwritten, mapped)
        parts[count++] = (struct span){range_within(mapped, span->range), span->call};
    return parts;
}

static bool is_allocation(struct call_mark call)
{
    return call.function < FUNCTION_COUNT &&
           function_param_index(&functions[call.function], ARG_data) >= 0;
}

static struct watch *begin_watch(const struct gl_mapping *mapping, const struct span *unwritten)
{
    const struct gl_storage *storage = mapping->buffer->storage;
    struct watch_options options = {
        .origin = mapping->call,
        .base = word_to_pointer(mapping->pointer),
        .region = region_linear(mapping->size),
        .kind = shadow_starts_at(mapping->pointer) ? WATCHED_SHADOW : WATCHED_MAPPING,
        .storage = storage->id,
        .stored = region_of_range(range_at(mapping->offset, mapping->size)),
        .has_results = storage->writes->has_results,
        .is_invalidated =
            mapping->access & (GL_MAP_INVALIDATE_BUFFER_BIT | GL_MAP_INVALIDATE_RANGE_BIT),
        .is_newly_allocated = !map_get(&reallocated, storage->id),
        .unsure = storage->writes->unsure,
    };
    for (; unwritten && !range_is_empty(unwritten->range); unwritten++) {
        range_set_add(&options.unwritten, unwritten->range);
        options.is_newly_allocated &= is_allocation(unwritten->call);
    }
    struct watch *watch = watch_begin(&options);
    range_set_free(&options.unwritten);
    return watch;
}

void mappings_begin(struct frame *frame, const struct gl_context *state,
                    const struct span *unwritten)
{
    const struct gl_buffer *buffer = gl_call_buffer(state, &frame->call);
    struct gl_mapping *mapping = buffer ? buffer->mapping : NULL;
    if (!mapping || mapping->call != frame->call.number)
        return;
    mappings_live++;
    if (mapping->access & GL_MAP_WRITE_BIT)
        mapping->user = begin_watch(mapping, unwritten);
    attach_readback(frame, mapping, range_at(0, mapping->size));
}

void mappings_forget(void)
{
    mappings_live = 0;
    reallocated = (struct map){0};
}
