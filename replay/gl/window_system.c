#include "replay/gl/window_system.h"

#include "replay/gl/programs.h"
#include "replay/gl/surfaces.h"

_Thread_local struct context *replay_gl_current;

/* What eglBindAPI last chose in this thread. */
static _Thread_local EGLenum bound_api = EGL_OPENGL_ES_API;

static void free_names(struct map *names)
{
    for (size_t kind = 0; kind < OBJECT_KIND_COUNT; kind++)
        map_free(&names[kind], NULL);
}

static void free_context(struct context *context)
{
    struct context **link = &context->owner->all;
    while (*link != context)
        link = &(*link)->next;
    *link = context->next;

    struct group *group = context->group;
    if (--group->references == 0) {
        free_names(group->names);
        map_free(&group->relocations, replay_gl_free_relocations);
        free(group);
    }
    free_names(context->names);
    map_free(&context->query_targets, NULL);
    arena_release(&context->arena);
    free(context);
}

static void release(struct context *context)
{
    if (!context || --context->references > 0)
        return;
    DRIVER(eglDestroyContext)(context->owner->display, context->actual);
    free_context(context);
}

void replay_gl_free_window_system(struct gl_replay *self)
{
    while (self->all)
        free_context(self->all);
    map_free(&self->contexts, NULL);
    map_free(&self->surfaces, free);
    map_free(&self->syncs, NULL);
    replay_gl_current = NULL;
}

static EGLContext request_context(struct gl_replay *self, struct gl_request request,
                                  EGLContext share)
{
    bool es = request.api == EGL_OPENGL_ES_API;
    bool robust = request.flags & EGL_CONTEXT_OPENGL_ROBUST_ACCESS_BIT_KHR;
    EGLint list[GL_REQUEST_ROOM];
    gl_request_attributes(request, list);

    EGLContext context = EGL_NO_CONTEXT;
    if (DRIVER(eglBindAPI)(request.api))
        context = DRIVER(eglCreateContext)(self->display, EGL_NO_CONFIG_KHR, share, list);
    if (!context) {
        const char *profile = request.profile & EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT
                                  ? " in the core profile"
                                  : " in the compatibility profile";
        replay_fail(self->replay, "the driver lacks OpenGL%s %d.%d%s%s", es ? " ES" : "",
                    request.major, request.minor, request.profile ? profile : "",
                    robust ? " with robust access" : "");
    }
    return context;
}

static void create_context(struct gl_replay *self, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    const struct context *share = map_get(&self->contexts, gl_call_shared_context(call));
    struct gl_request request = gl_request_of(call, bound_api);
    EGLContext actual = request_context(self, request, share ? share->actual : EGL_NO_CONTEXT);
    if (!actual)
        return;
    struct context *context = memory_zeroed(sizeof *context);
    *context = (struct context){
        .owner = self,
        .next = self->all,
        .references = 1,
        .made_after = self->latest_call,
        .actual = actual,
        .client_api = request.api,
        .window_system = call->function->api,
        .display = call_arg(call, ARG_dpy),
        .group = share ? share->group : memory_zeroed(sizeof *context->group),
    };
    context->group->references++;
    const Pb__GlFormat *format = replay_gl_note(call, &invocation->arena)->format;
    if (format)
        context->format = *format;
    self->all = context;
    release(map_put(&self->contexts, call->result, context));
}

/* While the call ran, another thread may have been given the handle that it freed. */
static void destroy_context(struct gl_replay *self, const struct call *call, uint64_t handle)
{
    const struct context *context = map_get(&self->contexts, handle);
    if (context && context->made_after < call->number)
        release(map_remove(&self->contexts, handle));
}

static void terminate(struct gl_replay *self, const struct call *call)
{
    ARRAY(uint64_t) handles = {0};
    MAP_FOREACH (entry, &self->contexts) {
        if (((struct context *)entry->value)->display == call->args[0])
            ARRAY_PUSH(&handles, entry->key);
    }
    ARRAY_FOREACH (handle, &handles)
        destroy_context(self, call, *handle);
    ARRAY_FREE(&handles);
}

/* Makes the context current with its surfaces. False after replay_fail(). */
static bool attach_surfaces(struct context *context, const Pb__GlNote *note)
{
    struct gl_replay *self = context->owner;
    const struct surface *draw = NULL;
    const struct surface *read = NULL;
    if (context->draw_surface && context->read_surface) {
        draw = replay_gl_surface(context, context->draw_surface, note->draw_size);
        read = replay_gl_surface(context, context->read_surface, note->read_size);
        if (!draw || !read)
            return false;
    }
    context->reads_window = read && read->is_window;
    DRIVER(eglBindAPI)(context->client_api);
    if (DRIVER(eglMakeCurrent)(self->display, draw ? draw->actual : EGL_NO_SURFACE,
                               read ? read->actual : EGL_NO_SURFACE, context->actual))
        return true;
    replay_fail(self->replay, "the driver cannot make the context current: EGL error 0x%x",
                DRIVER(eglGetError)());
    return false;
}

static void first_use(struct context *context, const struct call *call)
{
    gl_driver_init(&context->driver, replay_gl_find);
    Pb__Driver driver = gl_driver_describe(&context->driver, &context->arena);
    replay_report_driver(context->owner->replay, &driver);
    context->recorded_limits = replay_gl_note(call, &context->arena);
}

static void release_current(struct gl_replay *self, enum api window_system)
{
    struct context *context = replay_gl_current;
    if (!context || context->window_system != window_system)
        return;
    DRIVER(eglBindAPI)(context->client_api);
    DRIVER(eglMakeCurrent)(self->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    replay_gl_current = NULL;
    release(context);
}

static void make_current(struct gl_replay *self, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    uint64_t handle = call_arg(call, ARG_ctx);
    if (!handle) {
        release_current(self, call->function->api);
        return;
    }
    struct context *context = map_get(&self->contexts, handle);
    if (!context) {
        replay_fail(self->replay, "the trace lacks the call that made this context");
        return;
    }
    context->draw_surface = gl_call_draw_surface(call);
    context->read_surface = gl_call_read_surface(call);
    if (!attach_surfaces(context, replay_gl_note(call, &invocation->arena)))
        return;
    context->references++;
    release(replay_gl_current);
    replay_gl_current = context;
    if (!context->driver.find)
        first_use(context, call);
}

static void swap(struct context *context, struct invocation *invocation)
{
    const Pb__GlNote *note = replay_gl_note(invocation->call, &invocation->arena);
    DRIVER(glFlush)();
    if (note->draw_size)
        attach_surfaces(context, note);
}

static void create_sync(struct gl_replay *self, const struct call *call)
{
    if (call_arg(call, ARG_type) != EGL_SYNC_FENCE || !replay_gl_current)
        return;
    DRIVER(eglBindAPI)(replay_gl_current->client_api);
    EGLSync sync = DRIVER(eglCreateSync)(self->display, EGL_SYNC_FENCE, NULL);
    if (sync)
        map_put(&self->syncs, call->result, sync);
    else
        replay_fail(self->replay, "the driver lacks EGL fences");
}

/* Where the program saw a fence signalled, however it asked, the replay waits for it. */
static void use_sync(struct gl_replay *self, const struct call *call)
{
    EGLSync sync = map_get(&self->syncs, call_arg(call, ARG_sync));
    if (!sync)
        return;
    if (call_id(call) == FN_eglDestroySync) {
        DRIVER(eglDestroySync)(self->display, map_remove(&self->syncs, call_arg(call, ARG_sync)));
    } else if (call_id(call) == FN_eglWaitSync) {
        DRIVER(eglWaitSync)(self->display, sync, 0);
    } else if (gl_call_saw_signal(call)) {
        DRIVER(eglClientWaitSync)(self->display, sync, EGL_SYNC_FLUSH_COMMANDS_BIT, EGL_FOREVER);
    }
}

static void other_call(struct gl_replay *self, const struct call *call)
{
    switch (call_id(call)) {
    case FN_eglBindAPI:
        bound_api = call->args[0];
        break;
    case FN_eglThreadEnded:
        if (replay_gl_current)
            release_current(self, replay_gl_current->window_system);
        bound_api = EGL_OPENGL_ES_API;
        break;
    case FN_eglTerminate:
        terminate(self, call);
        break;
    case FN_eglWaitClient:
    case FN_eglWaitGL:
    case FN_glXWaitGL:
        if (replay_gl_current)
            DRIVER(glFinish)();
        break;
    case FN_eglCreateSync:
    case FN_eglCreateSyncKHR:
        create_sync(self, call);
        break;
    default:
        use_sync(self, call);
    }
}

void replay_gl_window_call(struct gl_replay *self, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    if (call->error || !gl_window_call_succeeded(call))
        return;
    switch (gl_call_role(call)) {
    case GL_ROLE_CREATE_CONTEXT:
        create_context(self, invocation);
        break;
    case GL_ROLE_DESTROY_CONTEXT:
        destroy_context(self, call, call_arg(call, ARG_ctx));
        break;
    case GL_ROLE_MAKE_CURRENT:
        make_current(self, invocation);
        if (call_id(call) == FN_eglReleaseThread)
            bound_api = EGL_OPENGL_ES_API;
        break;
    case GL_ROLE_CREATE_WINDOW:
    case GL_ROLE_CREATE_PBUFFER:
        replay_gl_add_surface(self, invocation);
        break;
    case GL_ROLE_DESTROY_SURFACE:
        replay_gl_remove_surface(self, call->args[1]);
        break;
    case GL_ROLE_SWAP:
        if (replay_gl_current)
            swap(replay_gl_current, invocation);
        break;
    default:
        other_call(self, call);
    }
}
