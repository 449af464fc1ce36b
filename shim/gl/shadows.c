#include "shim/gl/shadows.h"

#include "proto/gl/roles.h"
#include "shim/module.h"
#include "shim/session.h"

bool shadows_may_be_used(const struct call *call)
{
    const struct function *function = call->function;
    switch (call_id(call)) {
    case FN_glFlush:
    case FN_glCallList:
    case FN_glCallLists:
    case FN_glBegin:
    case FN_glArrayElement:
        return true;
    case FN_glMemoryBarrier:
        return call->args[0] & GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT;
    default:
        return function->api != API_GL || gl_call_role(call) != GL_ROLE_NONE ||
               function->flags & (FUNCTION_WORK | FUNCTION_BLOCKS | FUNCTION_UNSUPPORTED);
    }
}

/* Only a mapping that the model follows has its end seen. */
static bool will_be_followed(const struct call *call)
{
    const struct gl_context *state = gl_model_current(session.model.gl, call->thread);
    const struct gl_buffer *buffer = state ? gl_call_buffer(state, call) : NULL;
    struct range range = range_at(call_arg(call, ARG_offset), call_arg(call, ARG_length));
    return buffer && !buffer->mapping && range.end <= buffer->size;
}

void shadows_offer(struct call *call)
{
    const uint64_t wanted = GL_MAP_PERSISTENT_BIT | GL_MAP_WRITE_BIT;
    /* CUDA, and NVIDIA's OpenCL through it, can use a buffer with no call that we see. */
    if (!call->result || (call_arg(call, ARG_access) & (wanted | GL_MAP_READ_BIT)) != wanted ||
        module_is_loaded("libcuda.so"))
        return;
    lock_take();
    if (session.state == SESSION_ACTIVE && will_be_followed(call)) {
        void *mapping = word_to_pointer(call->result);
        call->result = word_from_pointer(shadow_begin(mapping, call_arg(call, ARG_length)));
    }
    lock_release();
}

void shadows_correct_pointer(const struct call *call)
{
    enum function_id id = call_id(call);
    if (id != FN_glGetBufferPointerv && id != FN_glGetNamedBufferPointerv &&
        id != FN_glGetNamedBufferPointervEXT)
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

void shadows_flush_unrecorded(void)
{
    if (!shadows_exist)
        return;
    lock_take();
    shadows_flush_alone();
    lock_release();
}
