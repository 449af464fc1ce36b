/* OpenGL's part of a snapshot. A context can be used only by the thread in which it is current. */
#include "driver/gl/contents.h"
#include "model/gl/objects/textures.h"
#include "model/gl/timeline.h"
#include "model/sharing/sharing.h"
#include "shim/gl/context.h"
#include "shim/last/gate.h"
#include "shim/last/snapshot.h"
#include "shim/memory/watch.h"
#include "shim/session/session.h"

enum { ALL_LEVELS = (1 << GL_MODEL_LEVELS) - 1 };

static bool blocks_reading(const struct gl_mapping *mapping)
{
    return mapping && !(mapping->access & GL_MAP_PERSISTENT_BIT);
}

bool gl_snapshot_would_be_whole(const struct snapshot *snapshot)
{
    const struct gl_model *model = session.model.gl;
    MAP_FOREACH (entry, &model->mappings) {
        if (blocks_reading(entry->value) && entry->key >= snapshot->recent_call)
            return false;
    }
    return current_context || !model->contexts.count;
}

/* An open list would take in our calls. */
static bool is_free(const struct gl_context *context)
{
    return context && !context->listing.open;
}

bool gl_snapshot_must_wait(void)
{
    const struct gl_context *context =
        current_context ? gl_model_current(session.model.gl, this_thread.number) : NULL;
    return context && (current_context->in_primitive || !is_free(context));
}

struct question {
    void (*ask)(const struct gl_driver *driver, void *argument);
    void *argument;
    bool was_asked;
};

/* Without a callback, the messages about our calls would stay in the program's log. */
static void ask_silently(void *argument)
{
    struct question *question = argument;
    if (!current_context || !current_context->described || !context_begin_asking(current_context))
        return;
    bool has_output = REAL(glIsEnabled)(GL_DEBUG_OUTPUT);
    if (has_output)
        REAL(glDisable)(GL_DEBUG_OUTPUT);
    else
        REAL(glGetError)(); /* of a driver that lacks it */
    question->ask(&current_context->driver, question->argument);
    if (has_output)
        REAL(glEnable)(GL_DEBUG_OUTPUT);
    context_end_asking(current_context);
    question->was_asked = true;
}

/* False if the thread's context cannot be used now. */
static bool run_in_context(struct gate_thread *thread,
                           void (*ask)(const struct gl_driver *, void *), void *argument)
{
    struct question question = {ask, argument, false};
    if (is_free(thread->state))
        gate_run(thread, ask_silently, &question);
    return question.was_asked;
}

static void flush(const struct gl_driver *driver, void *unused)
{
    (void)unused;
    GL_CALL(driver, glFlush)();
}

static void drain(const struct gl_driver *driver, void *is_late)
{
    GLsync fence = driver->has[GL_HAS_FENCES]
                       ? GL_CALL(driver, glFenceSync)(GL_SYNC_GPU_COMMANDS_COMPLETE, 0)
                       : NULL;
    if (fence) {
        GLuint64 nanoseconds = SECONDS_FOR_COMMANDS * UINT64_C(1000000000);
        *(bool *)is_late = GL_CALL(driver, glClientWaitSync)(fence, GL_SYNC_FLUSH_COMMANDS_BIT,
                                                             nanoseconds) == GL_TIMEOUT_EXPIRED;
        GL_CALL(driver, glDeleteSync)(fence);
    }
    if (!*(bool *)is_late)
        gl_driver_drain(driver);
}

/* One context may be waiting for a fence that another has yet to flush. */
static bool flush_all(void)
{
    for (struct gate_thread *thread = gate_threads(); thread; thread = thread->next) {
        run_in_context(thread, flush, NULL);
        if (gate_is_spoilt())
            return false;
    }
    return true;
}

bool gl_snapshot_drain(struct snapshot *snapshot)
{
    if (!flush_all())
        return false;
    struct map drained = {0};
    bool is_late = false;
    for (struct gate_thread *thread = gate_threads(); thread; thread = thread->next) {
        bool has_drained = run_in_context(thread, drain, &is_late);
        if (is_late || gate_is_spoilt())
            break;
        if (has_drained)
            map_put(&drained, thread->state->id, snapshot);
    }
    /* A context that is current nowhere was flushed as it was released. */
    for (uint32_t thread = 0; thread < MAX_THREADS; thread++) {
        const struct gl_context *context = gl_model_current(session.model.gl, thread);
        if (context && !map_get(&drained, context->id) &&
            state_log_last_command(snapshot->log, context) > context->timeline->flushed)
            ARRAY_PUSH(&snapshot->missing, "the unflushed work of another thread's context");
    }
    map_free(&drained, NULL);
    return !is_late;
}

struct reading {
    struct level_place place; /* with no target for a buffer */
    uint64_t size;
    void *bytes;
    bool has_read;
};

/* An upload to a renderbuffer takes glCopyImageSubData. */
static bool can_copy_images(const struct gl_driver *driver)
{
    return driver->has[GL_HAS_COMPUTE] && driver->has[GL_HAS_TESSELLATION];
}

static void read_from_driver(const struct gl_driver *driver, void *argument)
{
    struct reading *reading = argument;
    struct buffer_place buffer = {reading->place.name, 0};
    if (!driver->has[GL_HAS_GL3] ||
        (reading->place.target == GL_RENDERBUFFER && !can_copy_images(driver)))
        reading->has_read = false;
    else if (reading->place.target)
        reading->has_read = gl_driver_read_level(driver, &reading->place, reading->bytes);
    else
        reading->has_read = gl_driver_read_buffer(driver, buffer, reading->size, reading->bytes);
}

/* Another context has deleted it, so a binding that a read replaces could not be restored. */
static bool has_lost_name(const struct gl_context *context, const struct gl_object *bound)
{
    return bound && bound->name && gl_context_object(context, bound->kind, bound->name) != bound;
}

static bool has_lost_buffer(const struct gl_context *context, GLenum target)
{
    return has_lost_name(context, (const struct gl_object *)gl_context_buffer(context, target));
}

static bool can_restore_bindings(const struct gl_context *context, GLenum texture_target)
{
    if (!texture_target)
        return !has_lost_buffer(context, GL_COPY_READ_BUFFER) &&
               !has_lost_buffer(context, GL_COPY_WRITE_BUFFER);
    int index = gl_texture_target_index(texture_target);
    return !has_lost_buffer(context, GL_PIXEL_PACK_BUFFER) &&
           (index < 0 || context->active_texture >= GL_MODEL_BINDINGS ||
            !has_lost_name(context,
                           &gl_unit_texture(context, context->active_texture, index)->object));
}

static void read_storage(struct gate_thread *thread, struct reading *reading)
{
    if (!gate_is_spoilt() && can_restore_bindings(thread->state, reading->place.target))
        run_in_context(thread, read_from_driver, reading);
}

static const struct gl_object *find_in(const struct gl_context *context,
                                       const struct kept_call *allocation)
{
    enum gl_kind kind = allocation->kind == OBJECT_gl_buffer    ? GL_KIND_BUFFER
                        : allocation->kind == OBJECT_gl_texture ? GL_KIND_TEXTURE
                                                                : GL_KIND_RENDERBUFFER;
    const struct gl_object *object = gl_context_object(context, kind, allocation->handle);
    int target = gl_texture_target_index(call_arg(&allocation->call, ARG_target));
    if (context && kind == GL_KIND_TEXTURE && !allocation->handle && target >= 0)
        object = &context->default_textures[target]->object;
    return object && gl_object_storage(object)->id == allocation->root ? object : NULL;
}

static void read_buffer(struct snapshot *snapshot, struct gate_thread *thread,
                        const struct gl_buffer *buffer, struct root_snapshot *contents)
{
    struct reading reading = {{.name = buffer->object.name}, .size = buffer->size};
    reading.bytes = buffer->size
                        ? snapshot_begin_level(snapshot, contents, storage_of_gl_buffer(buffer),
                                               buffer->storage->writes)
                        : NULL;
    if (!reading.bytes)
        return;
    if (!blocks_reading(buffer->mapping))
        read_storage(thread, &reading);
    const struct gl_mapping *mapping = reading.has_read ? buffer->mapping : NULL;
    if (mapping && mapping->user) {
        struct region stored = region_of_range(range_at(mapping->offset, mapping->size));
        watch_rewind(mapping->user, &stored, &contents->levels[0].bytes,
                     &contents->levels[0].unwritten);
    }
    snapshot_end_level(contents, 0, reading.has_read);
}

static void read_texture(struct snapshot *snapshot, struct gate_thread *thread,
                         const struct gl_texture *texture, const struct kept_call *allocation,
                         struct root_snapshot *contents)
{
    for (uint32_t level = 0; level < GL_MODEL_LEVELS; level++) {
        struct storage storage = storage_of_gl_texture(texture, level);
        if (!storage.image.width || (allocation->keeps_uploads && !region_size(&storage.region)))
            continue;
        struct reading reading = {
            {texture->target, texture->object.name, (GLint)level, storage.image},
            .bytes = snapshot_begin_level(snapshot, contents, storage, texture->storage->writes)};
        if (!reading.bytes)
            continue;
        if (!call_arg(&allocation->call, ARG_samples))
            read_storage(thread, &reading);
        snapshot_end_level(contents, level, reading.has_read);
    }
}

/* Whether OpenCL has any of the storage, which OpenGL must then leave alone. The release will bring
 * a buffer or a whole level, and all else is lacking. */
static bool is_acquired(const struct gl_object *object, struct root_snapshot *contents)
{
    const struct sharing *sharing = session.model.cl->sharing;
    uint32_t lacking = object->kind == GL_KIND_BUFFER ? 1 : ALL_LEVELS;
    bool has_any = false;
    for (const struct share *share =
             sharing ? map_get(&sharing->shares, gl_object_storage(object)->id) : NULL;
         share; share = share->next) {
        has_any |= share->is_acquired;
        if (share->is_acquired && gl_cube_face(share->target) < 0 && share->level < GL_MODEL_LEVELS)
            lacking &= ~(1U << share->level);
    }
    contents->lacking = has_any ? lacking : 0;
    return has_any;
}

void gl_snapshot_read(struct snapshot *snapshot, const struct kept_call *allocation,
                      struct root_snapshot *contents)
{
    struct gate_thread *thread = snapshot->is_blind ? NULL : gate_threads();
    const struct gl_object *object = NULL;
    while (thread && !(is_free(thread->state) && (object = find_in(thread->state, allocation))))
        thread = thread->next;
    /* It has lost its name, or no thread here has its group. */
    if (!object)
        contents->lacking = ALL_LEVELS;
    if (!object || is_acquired(object, contents))
        return;
    if (object->kind == GL_KIND_BUFFER)
        read_buffer(snapshot, thread, (const struct gl_buffer *)object, contents);
    else
        read_texture(snapshot, thread, (const struct gl_texture *)object, allocation, contents);
}
