/* What OpenGL, EGL and GLX add to the replay of a call. */
#include "replay/gl/buffers.h"
#include "replay/gl/draws.h"
#include "replay/gl/failure.h"
#include "replay/gl/library.h"
#include "replay/gl/names.h"
#include "replay/gl/probes/alignment.h"
#include "replay/gl/probes/capture.h"
#include "replay/gl/probes/fill.h"
#include "replay/gl/probes/guard.h"
#include "replay/gl/probes/unoptimised.h"
#include "replay/gl/programs.h"
#include "replay/gl/transfers.h"
#include "replay/gl/window_system.h"

#define WAIT_NANOSECONDS UINT64_C(1000000000)

static void *create(struct replay *replay)
{
    char *error;
    EGLDisplay display = egl_open_display(replay_options(replay)->devices.egl_device, &error);
    if (!display) {
        replay_fail(replay, "%s", error);
        free(error);
        return NULL;
    }
    struct gl_replay *self = memory_zeroed(sizeof *self);
    self->replay = replay;
    self->display = display;
    return self;
}

static void destroy(void *backend)
{
    struct gl_replay *self = backend;
    if (replay_gl_current)
        DRIVER(glFinish)();
    replay_gl_free_window_system(self);
    map_free(&self->unrepeatable, replay_gl_free_unrepeatable);
    free(self);
}

static void choose(void *backend, struct invocation *invocation)
{
    struct gl_replay *self = backend;
    const struct call *call = invocation->call;
    self->latest_call = call->number;
    if (self->mappings)
        replay_gl_find_unmapped(self, invocation);
    invocation->skip = !replay_gl_current || !gl_call_is_repeated(call, &invocation->arena);
}

static bool translate(void *self, const struct invocation *invocation, enum object_kind kind,
                      uint64_t recorded, uint64_t *actual)
{
    (void)self;
    return replay_gl_translate(replay_gl_current, invocation->call, kind, recorded, actual);
}

static void bind(void *self, const struct invocation *invocation, enum object_kind kind,
                 uint64_t recorded, uint64_t actual)
{
    (void)self, (void)invocation;
    replay_gl_bind(replay_gl_current, kind, recorded, actual);
}

static void prepare_by_function(struct context *context, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    switch (call_id(call)) {
    case FN_glBufferData:
    case FN_glBufferStorage:
    case FN_glNamedBufferData:
    case FN_glNamedBufferStorage:
        replay_gl_fill_buffer(context, invocation);
        break;
    case FN_glGetBufferSubData:
    case FN_glGetNamedBufferSubData:
        replay_gl_describe_buffer(context, invocation);
        break;
    case FN_glBindBufferRange:
    case FN_glBindBuffersRange:
    case FN_glTexBufferRange:
    case FN_glTextureBufferRange:
        replay_gl_align_ranges(context, invocation);
        break;
    case FN_glShaderSource:
    case FN_glCreateShaderProgramv:
        if (replay_options(invocation->replay)->probes.is_unoptimised)
            replay_gl_turn_optimiser_off(invocation);
        break;
    case FN_glCopyImageSubData:
        replay_gl_translate_images(context, invocation);
        break;
    case FN_glBeginQuery:
    case FN_glBeginQueryIndexed:
    case FN_glQueryCounter:
        if (call_arg(call, ARG_target)) {
            map_put(&context->query_targets, call_arg(call, ARG_id),
                    word_to_pointer(call_arg(call, ARG_target)));
        }
        break;
    case FN_glGetQueryBufferObjectiv:
    case FN_glGetQueryBufferObjectuiv:
    case FN_glGetQueryBufferObjecti64v:
    case FN_glGetQueryBufferObjectui64v:
        replay_gl_note_query_write(context, invocation);
        break;
    case FN_glClientWaitSync:
        if ((call->phase & CALL_RETURNS) && call->result == GL_TIMEOUT_EXPIRED)
            *invocation_arg(invocation, ARG_timeout) = 0;
        break;
    default:
        /* Not later: while the call runs, another thread may be given one of the names. */
        replay_gl_forget_deleted(context, call);
        if (context->owner->relocated)
            replay_gl_relocate(context, invocation);
    }
}

static void prepare_work(struct context *context, struct invocation *invocation)
{
    if (context->owner->unrepeatable.count)
        replay_gl_mention_unrepeatable(context->owner, invocation);
    if (call_has(invocation->call, ARG_mode))
        replay_gl_prepare_draw(context, invocation);
}

static void prepare(void *self, struct invocation *invocation)
{
    (void)self;
    struct context *context = replay_gl_current;
    if (context->owner->mappings)
        replay_gl_share_mappings(invocation);
    switch (gl_call_role(invocation->call)) {
    case GL_ROLE_TRANSFER:
        replay_gl_prepare_pixels(context, invocation);
        break;
    case GL_ROLE_POINTER:
        replay_gl_prepare_pointer(context, invocation);
        break;
    case GL_ROLE_MAP:
        replay_gl_describe_buffer(context, invocation);
        break;
    case GL_ROLE_QUERY_RESULT:
        replay_gl_prepare_query(context, invocation);
        break;
    default:
        if (invocation->call->function->flags & FUNCTION_WORK)
            prepare_work(context, invocation);
        else
            prepare_by_function(context, invocation);
    }
}

/* A pbuffer has one colour buffer, and drivers differ on whether that is the front or the back. */
static GLenum other_color_buffer(GLenum buffer)
{
    static const GLenum pairs[][2] = {{GL_FRONT, GL_BACK}, {GL_FRONT_LEFT, GL_BACK_LEFT}};
    for (size_t i = 0; i < LENGTH_OF(pairs); i++) {
        if (buffer == pairs[i][0] || buffer == pairs[i][1])
            return pairs[i][buffer == pairs[i][0]];
    }
    return buffer;
}

/* False unless the call selects colour buffers. */
static bool select_other_color_buffers(struct invocation *invocation)
{
    uint64_t *last = &invocation->args[invocation->call->function->param_count];
    switch (call_id(invocation->call)) {
    case FN_glDrawBuffer:
    case FN_glReadBuffer:
    case FN_glNamedFramebufferDrawBuffer:
    case FN_glNamedFramebufferReadBuffer:
        last[-1] = other_color_buffer(last[-1]);
        return true;
    case FN_glDrawBuffers:
    case FN_glNamedFramebufferDrawBuffers: {
        struct elements recorded = call_elements(invocation->call, ARG_bufs);
        GLenum *buffers = arena_alloc(&invocation->arena, recorded.count * sizeof *buffers);
        for (size_t i = 0; i < recorded.count; i++) {
            GLenum buffer = elements_at(recorded, i);
            buffers[i] = other_color_buffer(buffer == GL_BACK ? GL_BACK_LEFT : buffer);
        }
        last[-1] = word_from_pointer(buffers);
        return true;
    }
    default:
        return false;
    }
}

static void invoke(struct context *context, struct invocation *invocation)
{
    const struct function *function = invocation->call->function;
    enum function_id id = function->canonical;
    context->hides_errors |= id == FN_glEndList && context->in_primitive;
    if (id == FN_glBegin || id == FN_glEnd || id == FN_glEndList)
        context->in_primitive = id == FN_glBegin;

    void *address = replay_gl_find(function->id);
    if (!address) {
        invocation->error = GL_INVALID_OPERATION;
        return;
    }
    if (context->misaligned && (function->flags & FUNCTION_WORK))
        replay_gl_work_with_copies(context, invocation);
    else if (function->flags & FUNCTION_WORK && replay_options(invocation->replay)->probes.guard)
        replay_gl_work_with_guards(context, invocation);
    else
        invocation->result = replay_gl_invoke_bounded(invocation, address);
    invocation->error =
        context->in_primitive || context->hides_errors ? 0 : (int32_t)DRIVER(glGetError)();
}

static void execute(void *self, struct invocation *invocation)
{
    (void)self;
    invoke(replay_gl_current, invocation);
    if (invocation->error && select_other_color_buffers(invocation))
        invoke(replay_gl_current, invocation);
}

/* Where the program saw a fence signalled, however it asked, the replay waits for it. */
static void await_fence(struct context *context, const struct invocation *invocation)
{
    const struct call *call = invocation->call;
    bool seen = gl_call_saw_signal(call);
    GLsync fence = word_to_pointer(replay_gl_name(context, OBJECT_gl_sync, call->args[0]));
    uint64_t status = gl_is_signalled(invocation->result) ? invocation->result : GL_TIMEOUT_EXPIRED;
    while (seen && fence && status == GL_TIMEOUT_EXPIRED)
        status = DRIVER(glClientWaitSync)(fence, GL_SYNC_FLUSH_COMMANDS_BIT, WAIT_NANOSECONDS);
}

static void finish_success(struct context *context, struct invocation *invocation)
{
    switch (gl_call_role(invocation->call)) {
    case GL_ROLE_COMPILE:
        replay_gl_check_shader(context, invocation);
        break;
    case GL_ROLE_LINK:
        replay_gl_check_program(context, invocation);
        break;
    case GL_ROLE_QUERY_RESULT:
        replay_gl_finish_query(context, invocation);
        break;
    default:
        replay_gl_fill_images(context, invocation);
    }
}

static void finish_in_context(struct context *context, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    enum gl_role role = gl_call_role(call);
    if (invocation->error && !call->error)
        replay_gl_fail_call(context, invocation);
    else if (replay_gl_succeeded(invocation))
        finish_success(context, invocation);

    /* Inside a primitive the answer is always zero, so glBegin failed, and did here too. */
    if (call_id(call) == FN_glGetError && call->result && context->in_primitive) {
        context->in_primitive = false;
        replay_gl_refused();
    }

    if (role == GL_ROLE_MAP)
        replay_gl_open_mapping(context, invocation);
    else if (role == GL_ROLE_TRANSFER || role == GL_ROLE_QUERY_RESULT)
        replay_close_host_region(invocation->replay, call->number);
    else if (call_id(call) == FN_glClientWaitSync || call_id(call) == FN_glGetSynciv)
        await_fence(context, invocation);
}

static void finish(void *backend, struct invocation *invocation)
{
    struct gl_replay *self = backend;
    if (invocation->call->function->api != API_GL)
        replay_gl_window_call(self, invocation);
    else if (replay_gl_current)
        finish_in_context(replay_gl_current, invocation);
    if (self->mappings)
        replay_gl_update_mappings(self, invocation);
}

static void synchronise(void *self, struct invocation *invocation, enum sync_mode mode)
{
    (void)self, (void)invocation;
    const struct context *context = replay_gl_current;
    if (!context || context->in_primitive)
        return;
    if (mode == SYNC_FINISH)
        DRIVER(glFinish)();
    else if (mode == SYNC_FLUSH)
        DRIVER(glFlush)();
    else if (mode == SYNC_BARRIER && context->driver.has[GL_HAS_IMAGES])
        DRIVER(glMemoryBarrier)(GL_ALL_BARRIER_BITS);
}

const struct backend gl_backend = {
    .create = create,
    .choose = choose,
    .translate = translate,
    .prepare = prepare,
    .execute = execute,
    .bind = bind,
    .finish = finish,
    .synchronise = synchronise,
    .drain = replay_gl_drain,
    .capture = replay_gl_capture,
    .destroy = destroy,
};
