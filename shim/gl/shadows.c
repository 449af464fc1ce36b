#include "shim/gl/shadows.h"

#include "proto/gl/roles.h"
#include "shim/hook/module.h"
#include "shim/memory/tracker.h"
#include "shim/session/session.h"

enum trait {
    READS = 1 << 0,  /* the driver may need what the host has written */
    WRITES = 1 << 1, /* the device may write where the model sees no access */
    WAITS = 1 << 2,  /* the program may learn that commands have ended */
    MAPS = 1 << 3,
    DRAWS = READS | WRITES,
    KNOWN = 1 << 7,
};

/* What flags, roles and the model do not tell, by the start of a function's name. */
static const struct {
    const char *prefix;
    uint8_t traits;
} families[] = {
    {"glFlush", READS},
    {"glPixelMap", READS},
    /* These run shaders. */
    {"glBitmap", DRAWS},
    {"glCallList", DRAWS},
    {"glCopyPixels", DRAWS},
    {"glDrawPixels", DRAWS},
    {"glEvalMesh", DRAWS},
    {"glRasterPos", DRAWS},
    {"glRect", DRAWS},
    /* These may answer in a pixel buffer. */
    {"glGetColorTable", DRAWS},
    {"glGetConvolutionFilter", DRAWS},
    {"glGetHistogram", DRAWS},
    {"glGetMinmax", DRAWS},
    {"glGetPixelMap", DRAWS},
    {"glGetPolygonStipple", DRAWS},
    {"glGetSeparableFilter", DRAWS},
    {"glGetnColorTable", DRAWS},
    {"glGetnConvolutionFilter", DRAWS},
    {"glGetnHistogram", DRAWS},
    {"glGetnMinmax", DRAWS},
    {"glGetnPixelMap", DRAWS},
    {"glGetnPolygonStipple", DRAWS},
    {"glGetnSeparableFilter", DRAWS},

    {"eglClientWaitSync", WAITS},
    {"eglGetSyncAttrib", WAITS},
    {"glFinish", WAITS},
    {"glGetFenceiv", WAITS},
    {"glGetSynciv", WAITS},
    {"glTestFence", WAITS},
    {"glMapBuffer", MAPS},
    {"glMapNamedBuffer", MAPS},
};

static bool starts_with(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static unsigned find_traits(const struct function *function)
{
    if (function->api == API_CL)
        return 0;
    unsigned traits = function->canonical == FN_glBegin ? DRAWS : 0;
    if (function->api != API_GL || gl_roles[function->canonical] ||
        function->flags & (FUNCTION_WORK | FUNCTION_BLOCKS | FUNCTION_UNSUPPORTED))
        traits |= READS;
    if (function->flags & FUNCTION_BLOCKS)
        traits |= WAITS;
    for (size_t i = 0; i < LENGTH_OF(families); i++)
        traits |= starts_with(function->name, families[i].prefix) ? families[i].traits : 0;
    return traits;
}

static unsigned traits_of(const struct call *call)
{
    static uint8_t found[FUNCTION_COUNT];
    uint8_t *traits = &found[call->function->id];
    if (!*traits)
        *traits = KNOWN | find_traits(call->function);
    if (call_id(call) == FN_glMemoryBarrier && call->args[0] & GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT)
        return READS;
    return *traits;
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
    unsigned traits = is_unseen ? DRAWS : traits_of(call);
    if (traits & WRITES)
        shadows_share_group(group_of(state));
    if (has_accesses || traits & READS)
        shadows_flush(since);
}

void shadows_leaving(const struct call *call)
{
    unsigned traits = traits_of(call);
    if (traits & MAPS)
        shadows_drop_stale(word_to_pointer(call->result));
    if (traits & WAITS)
        shadows_refresh();
    shadows_free_ended();
}

/* It may let the device write where the model sees nothing, even later, as bindless ones do. */
void shadows_meet_function(const char *name, uint32_t thread)
{
    bool is_gl = starts_with(name, "gl") && !starts_with(name, "glX");
    bool shares_with_gl = starts_with(name, "cl") && strstr(name, "GL");
    if (!is_gl && !shares_with_gl)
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
    bool may_be_written =
        buffer->has_results && call_arg(call, ARG_access) & GL_MAP_UNSYNCHRONIZED_BIT;
    call->result = word_from_pointer(
        shadow_begin(word_to_pointer(call->result), size, group_of(state), may_be_written));
}

void shadows_offer(struct call *call)
{
    const uint64_t wanted = GL_MAP_PERSISTENT_BIT | GL_MAP_WRITE_BIT;
    /* CUDA and HIP, and NVIDIA's OpenCL through CUDA, can use a buffer with no call that we see. */
    if (!call->result || (call_arg(call, ARG_access) & (wanted | GL_MAP_READ_BIT)) != wanted ||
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

void shadows_before_unrecorded(void)
{
    if (!shadows_exist)
        return;
    lock_take();
    shadows_flush_alone();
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
