/* What OpenGL, EGL and GLX add to the running of steps. */
#include "model/gl/frames.h"
#include "replay/gl/draws.h"
#include "replay/gl/failure.h"
#include "replay/gl/library.h"
#include "replay/gl/names.h"
#include "replay/gl/probes/alignment.h"
#include "replay/gl/probes/capture.h"
#include "replay/gl/probes/fill.h"
#include "replay/gl/probes/frame.h"
#include "replay/gl/probes/guard.h"
#include "replay/gl/probes/unoptimised.h"
#include "replay/gl/programs.h"
#include "replay/gl/surfaces.h"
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
    free(self);
}

static bool translate(void *backend, const struct function *function, enum object_kind kind,
                      uint64_t recorded, uint64_t *actual)
{
    const struct gl_replay *self = backend;
    if (kind == OBJECT_egl_sync)
        return (*actual = word_from_pointer(map_get(&self->syncs, recorded))) != 0;
    return replay_gl_current &&
           replay_gl_translate(replay_gl_current, function, kind, recorded, actual);
}

static void bind(void *backend, const struct invocation *invocation, enum object_kind kind,
                 uint64_t recorded, uint64_t actual)
{
    (void)invocation;
    struct gl_replay *self = backend;
    if (kind == OBJECT_egl_sync)
        map_put(&self->syncs, recorded, word_to_pointer(actual));
    else
        replay_gl_bind(replay_gl_current, kind, recorded, actual);
}

static bool resolve(void *backend, struct invocation *invocation, const struct argument *argument,
                    uint64_t *word)
{
    const struct gl_replay *self = backend;
    *word = argument->word;
    if (argument->kind == ARGUMENT_DISPLAY)
        *word = word_from_pointer(self->display);
    else if (self->relocated)
        replay_gl_relocate(replay_gl_current, invocation, word);
    return true;
}

static int32_t take_error(const struct context *context)
{
    const struct lowered_context *lowered = context->lowered;
    return lowered->in_primitive || lowered->hides_errors ? 0 : (int32_t)DRIVER(glGetError)();
}

static int32_t call_driver(void *self, const struct function *function, uint64_t *args,
                           uint64_t *result)
{
    (void)self;
    void *address = replay_gl_find(function->id);
    if (!address || (function->api == API_GL && !replay_gl_current))
        return function->api == API_GL ? GL_INVALID_OPERATION : EGL_BAD_ACCESS;
    *result = function_invoke(function, address, args);
    if (function->api == API_GL)
        return take_error(replay_gl_current);
    return *result ? 0 : DRIVER(eglGetError)();
}

static void await_fence(struct context *context, uint64_t name)
{
    GLsync fence = word_to_pointer(replay_gl_name(context, OBJECT_gl_sync, name));
    while (fence && DRIVER(glClientWaitSync)(fence, GL_SYNC_FLUSH_COMMANDS_BIT, WAIT_NANOSECONDS) ==
                        GL_TIMEOUT_EXPIRED)
        continue;
}

static void take(void *self, struct invocation *invocation, const struct lowered_step *step)
{
    switch (step->kind) {
    case STEP_MAPPED:
        replay_gl_check_mapping(invocation, step->memory.host->user);
        break;
    case STEP_FILL_IMAGE:
        replay_gl_fill_image(replay_gl_current, &step->image);
        break;
    case STEP_AWAIT_FENCE:
        await_fence(replay_gl_current, step->object.name);
        break;
    case STEP_SELECT_SUBROUTINES:
        replay_gl_select_subroutines(replay_gl_current, invocation, step);
        break;
    case STEP_CREATE_SURFACE:
        replay_gl_create_surface(step->window.context->user, step->window.draw);
        break;
    case STEP_DESTROY_SURFACE:
        DRIVER(eglDestroySurface)(((struct gl_replay *)self)->display, step->window.draw->user);
        break;
    default:
        replay_gl_take_context_step(self, invocation, step);
    }
}

static void prepare_by_function(struct context *context, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    switch (call_id(call)) {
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
    default:
        /* Not later: while the call runs, another thread may be given one of the names. */
        if (call->function->flags & FUNCTION_FREES)
            replay_gl_forget_deleted(context, call);
    }
}

static void prepare(void *self, struct invocation *invocation)
{
    (void)self;
    struct context *context = replay_gl_current;
    const struct call *call = invocation->call;
    bool draws = call->function->flags & FUNCTION_WORK && call_has(call, ARG_mode);
    if ((draws || gl_call_role(call)) && !replay_gl_check_pointers(context, invocation))
        return;
    if (draws)
        replay_gl_point_arrays(context, invocation);
    else
        prepare_by_function(context, invocation);
}

static void invoke(struct context *context, struct invocation *invocation)
{
    const struct function *function = invocation_own(invocation)->function;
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
    invocation->error = take_error(context);
}

static void execute(void *self, struct invocation *invocation)
{
    (void)self;
    const struct lowered_call *fallback = invocation_own(invocation)->fallback;
    invoke(replay_gl_current, invocation);
    if (!invocation->error || !fallback)
        return;
    /* It differs only in its last argument, which names no object. */
    const struct argument *last = &fallback->args[fallback->function->param_count - 1];
    invocation->args[last - fallback->args] =
        last->kind == ARGUMENT_ELEMENTS ? word_from_pointer(last->data) : last->word;
    invoke(replay_gl_current, invocation);
}

static void finish(void *self, struct invocation *invocation)
{
    (void)self;
    const struct call *call = invocation->call;
    if (invocation->error && !call->error)
        replay_gl_fail_call(replay_gl_current, invocation);
    else if (gl_call_role(call) == GL_ROLE_COMPILE && replay_gl_succeeded(invocation))
        replay_gl_check_shader(replay_gl_current, invocation);
    else if (gl_call_role(call) == GL_ROLE_LINK && replay_gl_succeeded(invocation))
        replay_gl_check_program(replay_gl_current, invocation);
}

static void synchronise(void *self, struct invocation *invocation, enum sync_mode mode)
{
    (void)self, (void)invocation;
    const struct context *context = replay_gl_current;
    if (!context || context->lowered->in_primitive)
        return;
    if (mode == SYNC_FINISH)
        DRIVER(glFinish)();
    else if (mode == SYNC_FLUSH)
        DRIVER(glFlush)();
    else if (mode == SYNC_BARRIER && context->driver.has[GL_HAS_IMAGES])
        DRIVER(glMemoryBarrier)(GL_ALL_BARRIER_BITS);
}

static const char *capture(void *self, struct invocation *invocation, struct capture_target target)
{
    return target.storage == FRAME_IDENTITY ? replay_gl_capture_frame(self, invocation)
                                            : replay_gl_capture(self, invocation, target);
}

const struct backend gl_backend = {
    .create = create,
    .translate = translate,
    .bind = bind,
    .resolve = resolve,
    .call = call_driver,
    .take = take,
    .prepare = prepare,
    .execute = execute,
    .finish = finish,
    .synchronise = synchronise,
    .drain = replay_gl_drain,
    .capture = capture,
    .destroy = destroy,
};
