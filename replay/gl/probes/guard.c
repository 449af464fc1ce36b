#include "replay/gl/probes/guard.h"

#include <ctype.h>

#include "driver/gl/contents.h"
#include "model/gl/objects/executable.h"
#include "replay/gl/names.h"
#include "replay/guard.h"

struct gl_guard {
    struct guarded *guarded;
    GLuint binding;
    struct buffer_place own;
    uint64_t bound_size; /* as in struct gl_buffer_range */
    GLuint padded;
};

/* Whether `length` is followed by empty brackets, as no call of the built-in function is. */
static bool calls_length_method(ProtobufCBinaryData source)
{
    static const char name[] = "length";
    const uint8_t *end = source.data + source.len;
    for (const uint8_t *at = source.data; (at = memmem(at, end - at, name, strlen(name)));) {
        for (at += strlen(name); at < end && (isspace(*at) || *at == '('); at++)
            continue;
        if (at < end && *at == ')')
            return true;
    }
    return false;
}

/* Many drivers drop a write beyond the bound range, so the range must take in the pad. That would
 * mislead a shader that asks for its array's length. */
static bool may_ask_length(const struct gl_executable *executable)
{
    bool has_source = false;
    for (size_t i = 0; i < GL_MODEL_STAGES; i++) {
        ARRAY_FOREACH (file, &executable->stages[i].files) {
            if (executable->stages[i].entry_point || (file->len && calls_length_method(*file)))
                return true;
            has_source = true;
        }
    }
    return !has_source;
}

/* In such a context an out-of-bounds write is no error. */
static bool is_robust(const struct context *context)
{
    GLint flags = gl_driver_integer(&context->driver, GL_CONTEXT_FLAGS);
    return !replay_gl_refused() && flags & GL_CONTEXT_FLAG_ROBUST_ACCESS_BIT;
}

static void bind_block(const struct context *context, GLuint binding, struct buffer_place place,
                       uint64_t size)
{
    GLuint general = gl_driver_integer(&context->driver, GL_SHADER_STORAGE_BUFFER_BINDING);
    if (size == UINT64_MAX)
        DRIVER(glBindBufferBase)(GL_SHADER_STORAGE_BUFFER, binding, place.buffer);
    else
        DRIVER(glBindBufferRange)
    (GL_SHADER_STORAGE_BUFFER, binding, place.buffer, (GLintptr)place.offset, (GLsizeiptr)size);
    DRIVER(glBindBuffer)(GL_SHADER_STORAGE_BUFFER, general);
}

/* False if the driver cannot copy the buffer. */
static bool install_guard(struct context *context, struct invocation *invocation,
                          const struct access *access, struct gl_guard *guard)
{
    const struct gl_resource *resource = access->gl->resource;
    const struct gl_buffer_range *bound =
        &replay_gl_state(invocation)->storage_buffers[resource->binding];
    struct range range =
        range_common(range_at(bound->offset, bound->size), range_at(0, bound->buffer->size));
    uint64_t size = range.end - range.start;
    *guard = (struct gl_guard){
        guard_create(invocation, access, size, "block", resource->name),
        resource->binding,
        {replay_gl_name(context, OBJECT_gl_buffer, bound->buffer->object.name), range.start},
        bound->size,
        gl_driver_make_buffer(&context->driver, size + sizeof guard->guarded->pads, NULL),
    };
    GLuint pads =
        gl_driver_make_buffer(&context->driver, sizeof guard->guarded->pads, guard->guarded->pads);
    for (uint64_t pad = 0; pad < 2; pad++)
        gl_driver_copy_buffer(&context->driver, (struct buffer_place){pads, pad * PAD_SIZE},
                              (struct buffer_place){guard->padded, pad * (PAD_SIZE + size)},
                              PAD_SIZE);
    DRIVER(glDeleteBuffers)(1, &pads);
    struct buffer_place middle = {guard->padded, PAD_SIZE};
    gl_driver_copy_buffer(&context->driver, guard->own, middle, size);
    if (replay_gl_refused()) {
        DRIVER(glDeleteBuffers)(1, &guard->padded);
        return false;
    }
    bool is_tight = may_ask_length(resource->executable);
    if (is_tight)
        guard_mention_gap(
            invocation->replay,
            "a shader that may ask for length(), if the driver drops out-of-bounds writes");
    bind_block(context, guard->binding, middle, is_tight ? size : size + PAD_SIZE);
    return true;
}

static void remove_guard(const struct context *context, struct invocation *invocation,
                         const struct gl_guard *guard)
{
    struct guarded *guarded = guard->guarded;
    for (uint64_t pad = 0; pad < 2; pad++)
        gl_driver_read_buffer(
            &context->driver,
            (struct buffer_place){guard->padded, pad * (PAD_SIZE + guarded->size)}, PAD_SIZE,
            guarded->pads[pad]);
    guard_check(invocation, guarded);
    gl_driver_copy_buffer(&context->driver, (struct buffer_place){guard->padded, PAD_SIZE},
                          guard->own, guarded->size);
    bind_block(context, guard->binding, guard->own, guard->bound_size);
    DRIVER(glDeleteBuffers)(1, &guard->padded);
}

void replay_gl_work_with_guards(struct context *context, struct invocation *invocation)
{
    const struct function *function = invocation_own(invocation)->function;
    ARRAY(struct gl_guard) guards = {0};
    access_array accesses = {0};
    if (!context->lowered->in_primitive && context->driver.has[GL_HAS_STORAGE_BLOCKS] &&
        !is_robust(context))
        accesses_collect(&accesses, replay_model(invocation->replay), NULL, invocation->call);
    ARRAY_FOREACH (access, &accesses) {
        struct gl_guard guard;
        if (access->gl->path != GL_PATH_STORAGE || !(access->mode & ACCESS_WRITES))
            continue;
        if (guard_is_aliased(&accesses, access))
            guard_mention_gap(invocation->replay, "a buffer that a shader reaches in two ways");
        else if (install_guard(context, invocation, access, &guard))
            ARRAY_PUSH(&guards, guard);
        else
            guard_mention_gap(invocation->replay, "a buffer that the driver cannot copy");
    }
    function_invoke(function, replay_gl_find(function->id), invocation->args);
    if (guards.count && replay_gl_refused())
        replay_fail(invocation->replay, "the driver refuses the call with its buffers guarded");
    ARRAY_FOREACH (guard, &guards)
        remove_guard(context, invocation, guard);
    ARRAY_FREE(&guards);
    ARRAY_FREE(&accesses);
}
