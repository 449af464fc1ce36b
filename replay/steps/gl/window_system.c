/* EGL and GLX become headless EGL. */
#include <limits.h>
#include <sys/param.h>

#include "replay/steps/gl/state.h"

struct recorded_surface {
    struct lowered_surface lowered;
    bool has_format;
    bool exists; /* from the time that it is first current, since only then is its size known */
};

static void give_surface(struct call_lowering *lowering, enum step_kind kind,
                         struct recorded_context *context, struct recorded_surface *surface)
{
    surface->exists = kind == STEP_CREATE_SURFACE;
    lower_step(lowering,
               (struct lowered_step){kind, .window = {.context = context ? &context->lowered : NULL,
                                                      .draw = &surface->lowered}});
}

static void remove_surface(struct call_lowering *lowering, uint64_t handle)
{
    struct recorded_surface *surface = map_remove(&lowering->state->gl->surfaces, handle);
    if (surface && surface->exists)
        give_surface(lowering, STEP_DESTROY_SURFACE, NULL, surface);
    free(surface);
}

static struct recorded_surface *add_surface(struct call_lowering *lowering, uint64_t handle,
                                            bool is_window)
{
    remove_surface(lowering, handle);
    struct recorded_surface *surface = memory_zeroed(sizeof *surface);
    surface->lowered = (struct lowered_surface){.width = 1, .height = 1, .is_window = is_window};
    map_put(&lowering->state->gl->surfaces, handle, surface);
    return surface;
}

static void create_surface(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const Pb__GlFormat *format = lower_gl_note(lowering)->format;
    struct recorded_surface *surface =
        add_surface(lowering, call->result, gl_call_role(call) == GL_ROLE_CREATE_WINDOW);
    surface->lowered.is_srgb =
        gl_call_attribute(call, EGL_GL_COLORSPACE, 0) == EGL_GL_COLORSPACE_SRGB;
    surface->has_format = format;
    if (format)
        surface->lowered.format = *format;
}

static EGLint side(uint32_t recorded)
{
    return (EGLint)MIN(MAX(recorded, 1), INT_MAX);
}

/* With this size, or its earlier one if `size` is NULL. A surface that no call made is a plain X
 * window, and one that changes its size is made anew. */
static struct lowered_surface *sized_surface(struct call_lowering *lowering,
                                             struct recorded_context *context, uint64_t handle,
                                             const Pb__GlSize *size)
{
    struct recorded_surface *surface =
        map_get(&lowering->state->gl->surfaces, handle) ?: add_surface(lowering, handle, true);
    struct lowered_surface *lowered = &surface->lowered;
    if (size && (side(size->width) != lowered->width || side(size->height) != lowered->height)) {
        if (surface->exists)
            give_surface(lowering, STEP_DESTROY_SURFACE, NULL, surface);
        lowered->width = side(size->width);
        lowered->height = side(size->height);
    }
    if (!surface->exists && !surface->has_format)
        lowered->format = context->format;
    if (!surface->exists) {
        lowered->api = context->lowered.request.api;
        give_surface(lowering, STEP_CREATE_SURFACE, context, surface);
    }
    return lowered;
}

static const Pb__GlSize *next_draw_size(struct call_lowering *lowering)
{
    return frames_size_after(&lowering->state->frames, lowering->call,
                             lower_gl_note(lowering)->draw_size);
}

static void attach_surfaces(struct call_lowering *lowering, struct recorded_context *context)
{
    const Pb__GlSize *draw_size = next_draw_size(lowering);
    const Pb__GlSize *read_size =
        context->read_surface == context->draw_surface ? NULL : lower_gl_note(lowering)->read_size;
    struct lowered_step step = {STEP_MAKE_CURRENT, .window.context = &context->lowered};
    if (context->draw_surface && context->read_surface) {
        step.window.draw = sized_surface(lowering, context, context->draw_surface, draw_size);
        step.window.read = sized_surface(lowering, context, context->read_surface, read_size);
    }
    context->reads_window = step.window.read && step.window.read->is_window;
    lower_step(lowering, step);
}

/* Accepts NULL. Without a `lowering` it gives no step. */
// NOLINTNEXTLINE(misc-no-recursion): a spare context has none of its own
static void release(struct call_lowering *lowering, struct recorded_context *context)
{
    if (!context || --context->references > 0)
        return;
    if (lowering)
        lower_step(lowering, (struct lowered_step){STEP_DESTROY_CONTEXT,
                                                   .window.context = &context->lowered});
    release(lowering, context->spare);
    map_free(&context->query_targets, NULL);
    free(context);
}

void gl_lowering_free_window_system(struct gl_lowering *gl)
{
    for (size_t i = 0; i < MAX_THREADS; i++)
        release(NULL, gl->threads[i].context);
    MAP_FOREACH (entry, &gl->contexts)
        release(NULL, entry->value);
    map_free(&gl->contexts, NULL);
    map_free(&gl->surfaces, free);
    map_free(&gl->fences, NULL);
}

static void create_context(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    struct gl_lowering *gl = lowering->state->gl;
    struct recorded_context *share = map_get(&gl->contexts, gl_call_shared_context(call));
    const Pb__GlFormat *format = lower_gl_note(lowering)->format;
    EGLenum api = gl->threads[call->thread].binds_opengl ? EGL_OPENGL_API : EGL_OPENGL_ES_API;
    struct recorded_context *context = memory_zeroed(sizeof *context);
    *context = (struct recorded_context){
        .lowered.request = gl_request_of(call, api),
        .references = 1,
        .made_after = gl->latest_call,
        .window_system = call->function->api,
        .display = call_arg(call, ARG_dpy),
    };
    if (format)
        context->format = *format;
    lower_step(lowering,
               (struct lowered_step){STEP_CREATE_CONTEXT,
                                     .window = {.context = &context->lowered,
                                                .share = share ? &share->lowered : NULL}});
    release(lowering, map_put(&gl->contexts, call->result, context));
}

/* While the call ran, another thread may have been given the handle that it freed. */
static void destroy_context(struct call_lowering *lowering, uint64_t handle)
{
    struct map *contexts = &lowering->state->gl->contexts;
    const struct recorded_context *context = map_get(contexts, handle);
    if (context && context->made_after < lowering->call->number)
        release(lowering, map_remove(contexts, handle));
}

static void terminate(struct call_lowering *lowering)
{
    ARRAY(uint64_t) handles = {0};
    MAP_FOREACH (entry, &lowering->state->gl->contexts) {
        if (((struct recorded_context *)entry->value)->display == lowering->call->args[0])
            ARRAY_PUSH(&handles, entry->key);
    }
    ARRAY_FOREACH (handle, &handles)
        destroy_context(lowering, *handle);
    ARRAY_FREE(&handles);
}

/* Accepts NULL. */
static void set_current(struct call_lowering *lowering, struct recorded_context *context)
{
    struct recorded_context *before = lowering_gl_context(lowering);
    if (context) {
        context->references++;
        attach_surfaces(lowering, context);
    } else if (before) {
        lower_step(lowering, (struct lowered_step){.kind = STEP_MAKE_CURRENT});
    }
    lowering->state->gl->threads[lowering->call->thread].context = context;
    release(lowering, before);
}

void lower_gl_borrow_context(struct call_lowering *lowering, const struct gl_context *member)
{
    struct recorded_context *owner = map_get(&lowering->state->gl->contexts, member->handle);
    if (!owner) {
        lower_refuse(lowering, "the trace lacks the context that OpenCL shares with");
        return;
    }
    if (!owner->spare) {
        struct recorded_context spare = {
            {owner->lowered.request, .borrowed_group = member->group->id}, .references = 1};
        owner->spare = memory_copy(&spare, sizeof spare);
        lower_step(lowering, (struct lowered_step){STEP_CREATE_CONTEXT,
                                                   .window = {.context = &owner->spare->lowered,
                                                              .share = &owner->lowered}});
    }
    attach_surfaces(lowering, owner->spare);
}

void lower_gl_restore_context(struct call_lowering *lowering)
{
    if (lowering_gl_context(lowering))
        attach_surfaces(lowering, lowering_gl_context(lowering));
    else
        lower_step(lowering, (struct lowered_step){.kind = STEP_MAKE_CURRENT});
}

static void make_current(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const struct recorded_context *before = lowering_gl_context(lowering);
    uint64_t handle = call_arg(call, ARG_ctx);
    struct recorded_context *context = map_get(&lowering->state->gl->contexts, handle);
    if (handle && !context) {
        lower_refuse(lowering, "the trace lacks the call that made this context");
    } else if (handle) {
        context->draw_surface = gl_call_draw_surface(call);
        context->read_surface = gl_call_read_surface(call);
        set_current(lowering, context);
    } else if (before && before->window_system == call->function->api) {
        set_current(lowering, NULL);
    }
}

const struct lowered_surface *lowering_swapped_surface(const struct call_lowering *lowering)
{
    const struct recorded_surface *surface =
        map_get(&lowering->state->gl->surfaces, lowering->call->args[1]);
    return call_ends_frame(lowering->call) && surface && surface->exists ? &surface->lowered : NULL;
}

void lower_gl_next_frame(struct call_lowering *lowering)
{
    struct recorded_context *context = lowering_gl_context(lowering);
    if (context && context->draw_surface == lowering->call->args[1] && next_draw_size(lowering))
        attach_surfaces(lowering, context);
}

static void create_fence(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    const struct recorded_context *context = lowering_gl_context(lowering);
    if (call_arg(call, ARG_type) != EGL_SYNC_FENCE || !context)
        return;
    map_put(&lowering->state->gl->fences, call->result, lowering->state->gl);
    LOWER_CALL(eglBindAPI, .args = {WORD(context->lowered.request.api)});
    LOWER_CALL(eglCreateSync, .made = call->result, .args = {DISPLAY, WORD(EGL_SYNC_FENCE)});
}

/* Where the program saw a fence signalled, however it asked, the steps wait for it. */
static void use_fence(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    struct map *fences = &lowering->state->gl->fences;
    struct argument fence = OBJECT(egl_sync, call_arg(call, ARG_sync));
    if (!map_get(fences, fence.word))
        return;
    if (call_id(call) == FN_eglDestroySync) {
        map_remove(fences, fence.word);
        LOWER_CALL(eglDestroySync, .may_fail = true, .args = {DISPLAY, fence});
    } else if (call_id(call) == FN_eglWaitSync) {
        LOWER_CALL(eglWaitSync, .may_fail = true, .args = {DISPLAY, fence});
    } else if (gl_call_saw_signal(call)) {
        LOWER_CALL(eglClientWaitSync, .may_fail = true,
                   .args = {DISPLAY, fence, WORD(EGL_SYNC_FLUSH_COMMANDS_BIT), WORD(EGL_FOREVER)});
    }
}

static void other_call(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    switch (call_id(call)) {
    case FN_eglBindAPI:
        lowering->state->gl->threads[call->thread].binds_opengl = call->args[0] == EGL_OPENGL_API;
        break;
    case FN_eglThreadEnded:
        set_current(lowering, NULL);
        break;
    case FN_eglTerminate:
        terminate(lowering);
        break;
    case FN_eglWaitClient:
    case FN_eglWaitGL:
    case FN_glXWaitGL:
        lower_gl_finish(lowering);
        break;
    case FN_eglCreateSync:
    case FN_eglCreateSyncKHR:
        create_fence(lowering);
        break;
    default:
        use_fence(lowering);
    }
}

void lower_gl_window_call(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    if (call->error || !gl_window_call_succeeded(call))
        return;
    if (call_id(call) == FN_eglReleaseThread || call_id(call) == FN_eglThreadEnded)
        lowering->state->gl->threads[call->thread].binds_opengl = false;
    switch (gl_call_role(call)) {
    case GL_ROLE_CREATE_CONTEXT:
        create_context(lowering);
        break;
    case GL_ROLE_DESTROY_CONTEXT:
        destroy_context(lowering, call_arg(call, ARG_ctx));
        break;
    case GL_ROLE_MAKE_CURRENT:
        make_current(lowering);
        break;
    case GL_ROLE_CREATE_WINDOW:
    case GL_ROLE_CREATE_PBUFFER:
        create_surface(lowering);
        break;
    case GL_ROLE_DESTROY_SURFACE:
        remove_surface(lowering, call->args[1]);
        break;
    case GL_ROLE_SWAP:
        if (lowering_gl_context(lowering))
            LOWER_CALL(glFlush, .why = "the end of a frame");
        break;
    default:
        other_call(lowering);
    }
}
