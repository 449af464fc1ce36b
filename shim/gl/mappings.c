#include "shim/gl/mappings.h"

#include "proto/gl/roles.h"
#include "shim/gl/shadows.h"
#include "shim/memory/deep/trap.h"
#include "shim/memory/tracker.h"
#include "shim/memory/watch.h"

/* The `user` of a mapping that the host may write is its watch. */

_Atomic size_t mappings_live;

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

/* Returns whether the call has accesses. */
static bool collect_accessed(struct frame *frame, struct gl_model *model)
{
    const gl_access_array *accesses = gl_model_accesses(model, &frame->call);
    ARRAY_FOREACH (access, accesses) {
        const struct gl_mapping *mapping = access->buffer ? access->buffer->mapping : NULL;
        if (mapping)
            collect(frame, mapping, mapped_part(mapping, access->range));
    }
    ARRAY_FOREACH (access, accesses) {
        const struct gl_mapping *mapping = access->buffer ? access->buffer->mapping : NULL;
        if (mapping && (access->flags & GL_ACCESS_WRITES) &&
            (mapping->access & GL_MAP_PERSISTENT_BIT))
            mark_device_writes(mapping, mapped_part(mapping, access->range));
    }
    return accesses->count > 0;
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
}

void mappings_leaving(struct frame *frame, struct gl_model *model)
{
    const gl_completion_array *completions = gl_model_completions(model);
    ARRAY_FOREACH (completion, completions) {
        struct range range = completion->range;
        trap_remove(completion->mapping->call, range.start, range.end - range.start);
        /* The host may have written beside the device. Either payload lets a replay find out. */
        if (completion->visible)
            attach_readback(frame, completion->mapping, range);
        else
            collect(frame, completion->mapping, range);
        if (completion->mapping->user)
            watch_range_done(completion->mapping->user, range.start, range.end - range.start);
    }
}

struct range *mappings_find_undefined(struct frame *frame, const struct gl_context *state)
{
    const GLbitfield invalidating = GL_MAP_INVALIDATE_BUFFER_BIT | GL_MAP_INVALIDATE_RANGE_BIT;
    const struct call *call = &frame->call;
    const struct gl_buffer *buffer = gl_call_buffer(state, call);
    if (!buffer)
        return NULL;
    struct range mapped =
        range_at(call_arg(call, ARG_offset), call_arg_or(call, ARG_length, buffer->size));
    if (call_has(call, ARG_length) && (call_arg(call, ARG_access) & invalidating)) {
        const struct range whole[2] = {{0, mapped.end - mapped.start}};
        return arena_copy(&frame->arena, whole, sizeof whole);
    }
    const struct spans *unwritten = buffer->storage->writes->unwritten;
    size_t count = 0;
    SPANS_FOREACH (span, unwritten, mapped)
        count++;
    if (!count)
        return NULL;
    struct range *parts = arena_alloc(&frame->arena, (count + 1) * sizeof *parts);
    count = 0;
    SPANS_FOREACH (span, unwritten, mapped)
        parts[count++] = range_within(mapped, span->range);
    return parts;
}

void mappings_begin(struct frame *frame, const struct gl_context *state,
                    const struct range *undefined)
{
    const struct gl_buffer *buffer = gl_call_buffer(state, &frame->call);
    struct gl_mapping *mapping = buffer ? buffer->mapping : NULL;
    if (!mapping || mapping->call != frame->call.number)
        return;
    mappings_live++;
    attach_readback(frame, mapping, range_at(0, mapping->size));
    if (!(mapping->access & GL_MAP_WRITE_BIT))
        return;
    bool is_all_undefined = undefined && range_covers(*undefined, range_at(0, mapping->size));
    mapping->user = watch_begin(&(struct watch_options){
        .origin = mapping->call,
        .base = word_to_pointer(mapping->pointer),
        .region = region_linear(mapping->size),
        .undefined = is_all_undefined,
        .has_results = buffer->storage->writes->has_results,
    });
    for (; undefined && !is_all_undefined && !range_is_empty(*undefined); undefined++)
        watch_range_undefined(mapping->user, undefined->start, undefined->end - undefined->start);
}
