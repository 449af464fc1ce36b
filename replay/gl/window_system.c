#include "replay/gl/window_system.h"

#include "replay/gl/programs.h"

_Thread_local struct context *replay_gl_current;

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
    arena_release(&context->arena);
    free(context);
}

void replay_gl_free_window_system(struct gl_replay *self)
{
    while (self->all)
        free_context(self->all);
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

static void create_context(struct gl_replay *self, struct lowered_context *lowered,
                           const struct context *share)
{
    EGLContext actual = request_context(self, lowered->request, share ? share->actual : NULL);
    if (!actual)
        return;
    struct context *context = memory_zeroed(sizeof *context);
    *context = (struct context){
        .owner = self,
        .next = self->all,
        .lowered = lowered,
        .actual = actual,
        .group = share ? share->group : memory_zeroed(sizeof *context->group),
    };
    context->group->references++;
    self->all = lowered->user = context;
}

static void first_use(struct context *context, const struct call *call)
{
    gl_driver_init(&context->driver, replay_gl_find);
    Pb__Driver driver = gl_driver_describe(&context->driver, &context->arena);
    replay_report_driver(context->owner->replay, &driver);
    context->recorded_limits = replay_gl_note(call, &context->arena);
}

static void make_current(struct gl_replay *self, struct context *context, const struct call *call,
                         const struct lowered_step *step)
{
    const struct lowered_surface *draw = step->window.draw, *read = step->window.read;
    DRIVER(eglBindAPI)(context->lowered->request.api);
    if (!DRIVER(eglMakeCurrent)(self->display, draw ? draw->user : EGL_NO_SURFACE,
                                read ? read->user : EGL_NO_SURFACE, context->actual)) {
        replay_fail(self->replay, "the driver cannot make the context current: EGL error 0x%x",
                    DRIVER(eglGetError)());
        return;
    }
    replay_gl_current = context;
    if (!context->driver.find)
        first_use(context, call);
}

void replay_gl_take_context_step(struct gl_replay *self, const struct invocation *invocation,
                                 const struct lowered_step *step)
{
    struct lowered_context *lowered = step->window.context;
    if (step->kind == STEP_CREATE_CONTEXT) {
        create_context(self, lowered, step->window.share ? step->window.share->user : NULL);
    } else if (step->kind == STEP_DESTROY_CONTEXT) {
        DRIVER(eglDestroyContext)(self->display, ((struct context *)lowered->user)->actual);
        free_context(lowered->user);
    } else if (lowered) {
        make_current(self, lowered->user, invocation->call, step);
    } else {
        DRIVER(eglBindAPI)(replay_gl_current->lowered->request.api);
        DRIVER(eglMakeCurrent)(self->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
        replay_gl_current = NULL;
    }
}
