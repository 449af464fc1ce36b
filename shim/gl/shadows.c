#include "shim/gl/shadows.h"

#include "shim/hook/module.h"
#include "shim/memory/tracker.h"
#include "shim/session/session.h"
#include "shim/session/settings.h"

static bool is_client_mapped_barrier(const struct call *call)
{
    return call_id(call) == FN_glMemoryBarrier &&
           call->args[0] & GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT;
}

/* Whether the driver may need what the host has written, though the model sees no access. */
static bool may_read_mappings(const struct call *call)
{
    const uint32_t reading =
        FUNCTION_READS_MAPPINGS | FUNCTION_WORK | FUNCTION_BLOCKS | FUNCTION_UNSUPPORTED;
    const struct function *function = call->function;
    if (function->api != API_GL)
        return function->api != API_CL;
    return function->flags & reading || function->role || is_client_mapped_barrier(call);
}

static uint64_t group_of(const struct gl_context *state)
{
    return state ? state->group->id : EVERY_GROUP;
}

void shadows_entering(const struct call *call, const struct gl_context *state, bool has_accesses,
                      uint64_t since)
{
    const struct function *function = call->function;
    /* The model follows nothing in a context that an unsupported function has made. */
    bool is_unseen = !state && function->api == API_GL && !(function->flags & FUNCTION_OBSERVATION);
    if (is_unseen || function->flags & FUNCTION_WRITES_MAPPINGS)
        shadows_share_group(group_of(state));
    if (is_unseen || has_accesses || may_read_mappings(call))
        shadows_flush(since);
}

void shadows_leaving(const struct call *call)
{
    const struct function *function = call->function;
    if (function->flags & FUNCTION_MAPS)
        shadows_drop_stale(word_to_pointer(call->result));
    if (function->flags & (FUNCTION_BLOCKS | FUNCTION_REPORTS_COMPLETION) &&
        function->api != API_CL)
        shadows_refresh();
    shadows_free_ended();
}

/* Such a function may let the device write unseen, even later, as bindless textures do. */
void shadows_before_unsupported(const struct function *function, uint32_t thread)
{
    bool is_gl = function->api == API_GL;
    if (!is_gl && !(function->flags & FUNCTION_SHARES_WITH_GL))
        return;
    shadows_share_future();
    if (!shadows_exist)
        return;
    shadows_share_group(group_of(is_gl ? gl_model_current(session.model.gl, thread) : NULL));
    shadows_flush(tracker_clock());
}

/* Only a mapping that the model follows has its end seen. */
static void begin_if_followed(struct call *call)
{
    const struct gl_context *state = gl_model_current(session.model.gl, call->thread);
    const struct gl_buffer *buffer = state ? gl_call_buffer(state, call) : NULL;
    uint64_t size = call_arg(call, ARG_length);
    if (!buffer || buffer->mapping || range_at(call_arg(call, ARG_offset), size).end > buffer->size)
        return;
    bool may_be_written = buffer->storage->writes->has_results &&
                          call_arg(call, ARG_access) & GL_MAP_UNSYNCHRONIZED_BIT;
    call->result = word_from_pointer(
        shadow_begin(word_to_pointer(call->result), size, group_of(state), may_be_written));
}

void shadows_offer(struct call *call)
{
    const uint64_t wanted = GL_MAP_PERSISTENT_BIT | GL_MAP_WRITE_BIT;
    /* CUDA and HIP, and NVIDIA's OpenCL through CUDA, can use a buffer with no call that we see. */
    if (settings.watch != WATCH_SHADOW || !call->result ||
        (call_arg(call, ARG_access) & (wanted | GL_MAP_READ_BIT)) != wanted ||
        module_is_loaded("libcuda.so") || module_is_loaded("libamdhip64.so"))
        return;
    lock_take();
    if (session.state == SESSION_ACTIVE)
        begin_if_followed(call);
    lock_release();
}

void shadows_correct_pointer(const struct call *call)
{
    enum function_id id = call_id(call);
    if (id != FN_glGetBufferPointerv && id != FN_glGetNamedBufferPointerv)
        return;
    void **pointer = word_to_pointer(call->args[2]);
    if (!shadows_exist || call->error || !memory_is_readable(pointer, sizeof *pointer))
        return;
    lock_take();
    void *address = shadow_address(*pointer);
    lock_release();
    if (address != *pointer)
        *pointer = address;
}

void shadows_before_unrecorded(void)
{
    if (!shadows_exist)
        return;
    lock_take();
    shadows_flush_after_session();
    lock_release();
}

void shadows_after_unrecorded(const struct call *call)
{
    if (!shadows_exist)
        return;
    lock_take();
    shadows_leaving(call);
    lock_release();
    shadows_correct_pointer(call);
}
