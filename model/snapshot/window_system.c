/* The state log's part for EGL and GLX. */
#include "model/snapshot/log.h"
#include "proto/gl/roles.h"

static uint64_t key_of_display(const struct call *call)
{
    return LOG_KEY(FN_eglInitialize, call_arg(call, ARG_dpy));
}

static uint64_t key_of_api(const struct call *call)
{
    return LOG_KEY(FN_eglBindAPI, call->thread);
}

static struct log_entry *add(struct state_log *log, const struct call *call)
{
    struct log_entry *entry = log_add(log, call, false);
    log_need(entry, map_get(&log->process->settings, key_of_display(call)));
    log_need(entry, map_get(&log->process->settings, key_of_api(call)));
    return entry;
}

static struct log_object *find(const struct state_log *log, enum object_kind kind, uint64_t handle)
{
    return log_find(log->process, kind, handle);
}

static void create_context(struct state_log *log, const struct call *call)
{
    struct log_entry *entry = add(log, call);
    struct log_object *shared = find(log, OBJECT_gl_context, gl_call_shared_context(call));
    struct log_object *object =
        log_create(log, log->process, OBJECT_gl_context, call->result, entry);
    object->context = memory_zeroed(sizeof *object->context);
    object->context->matrix_mode = GL_MODELVIEW;
    object->context->group =
        shared ? shared->context->group : log_create(log, NULL, OBJECT_none, 0, NULL);
    log_need(entry, shared);
    log_need(object, object->context->group);
}

/* The call that takes the context's place may go, and another thread may want the context. */
static void release_current(struct state_log *log, uint32_t thread)
{
    struct log_entry *made_current = log->threads[thread].made_current;
    log->threads[thread] = (struct log_thread){0};
    if (!made_current)
        return;
    struct call release = {made_current->call.function, .thread = thread, .result = 1,
                           .args = {call_arg(&made_current->call, ARG_dpy)}};
    log_need(made_current, add(log, &release));
}

static void make_current(struct state_log *log, const struct call *call)
{
    const struct gl_context *state = gl_model_current(log->model->gl, call->thread);
    struct log_object *context = find(log, OBJECT_gl_context, call_arg(call, ARG_ctx));
    if (state && !context) /* a release in the other API */
        return;
    release_current(log, call->thread);
    if (!context)
        return;
    struct log_entry *entry = add(log, call);
    log_need(entry, context);
    log_need(entry, find(log, OBJECT_gl_surface, gl_call_draw_surface(call)));
    log_need(entry, find(log, OBJECT_gl_surface, gl_call_read_surface(call)));
    /* The first has the context's limits, and sets its viewport. */
    if (!context->is_used)
        log_need(context, entry);
    context->is_used = true;
    log->threads[call->thread] = (struct log_thread){context, entry};
}

/* Only a swap that found the window resized has a note. To keep the swap would show a blank frame,
 * so the window is made current once more, with that note. */
static void note_resize(struct state_log *log, const struct call *call)
{
    const struct log_thread *thread = &log->threads[call->thread];
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role != PAYLOAD_NOTE || !thread->context)
            continue;
        struct call again = thread->made_current->call;
        again.number = 0;
        again.payloads = payload;
        again.payload_count = 1;
        again.entry_payload_count = 0;
        struct log_entry *entry = add(log, &again);
        log_need(entry, thread->made_current);
        map_put(&thread->context->settings, LOG_KEY(GL_ROLE_SWAP), entry);
    }
}

static void terminate(struct state_log *log, const struct call *call)
{
    struct log_entry *entry = add(log, call);
    MAP_FOREACH (name, &log->process->names) {
        struct log_object *object = name->value;
        if (!object->deleter && object->creator->call.function->api == API_EGL &&
            key_of_display(&object->creator->call) == key_of_display(call))
            object->deleter = entry;
    }
}

void log_window_system_enter(struct state_log *log, const struct call *call)
{
    if (call->function->param_count < 2)
        return;
    enum object_kind kind = gl_call_role(call) == GL_ROLE_DESTROY_SURFACE
                                ? OBJECT_gl_surface
                                : call->function->params[1].object;
    struct log_object *object = find(log, kind, call->args[1]);
    if (object && !object->deleter)
        object->deleter = add(log, call);
}

static void create_other(struct state_log *log, const struct call *call, enum object_kind kind)
{
    struct log_entry *entry = add(log, call);
    if (kind == OBJECT_egl_sync)
        log_need(entry, log->threads[call->thread].made_current);
    log_create(log, log->process, kind, call->result, entry);
}

void log_window_system_return(struct state_log *log, const struct call *call)
{
    enum function_id id = call_id(call);
    enum gl_role role = gl_call_role(call);
    if (!gl_window_call_succeeded(call))
        return;
    if (role == GL_ROLE_MAKE_CURRENT || id == FN_eglThreadEnded)
        make_current(log, call);
    if (id == FN_eglThreadEnded || id == FN_eglReleaseThread) {
        struct call reset = {&functions[FN_eglBindAPI], .thread = call->thread, .result = 1,
                             .args = {EGL_OPENGL_ES_API}};
        if (map_get(&log->process->settings, key_of_api(call)))
            map_put(&log->process->settings, key_of_api(call), log_add(log, &reset, false));
    } else if (id == FN_eglBindAPI || id == FN_eglInitialize) {
        map_put(&log->process->settings,
                id == FN_eglBindAPI ? key_of_api(call) : key_of_display(call),
                log_add(log, call, false));
    } else if (id == FN_eglTerminate) {
        terminate(log, call);
    } else if (role == GL_ROLE_CREATE_CONTEXT) {
        create_context(log, call);
    } else if (role == GL_ROLE_CREATE_WINDOW || role == GL_ROLE_CREATE_PBUFFER) {
        create_other(log, call, OBJECT_gl_surface);
    } else if (call->function->flags & FUNCTION_CREATES) {
        create_other(log, call, function_result(call->function)->object);
    } else if (role == GL_ROLE_SWAP) {
        note_resize(log, call);
    }
}

uint64_t state_log_last_command(const struct state_log *log, const struct gl_context *context)
{
    const struct log_object *object = find(log, OBJECT_gl_context, context->handle);
    return object ? object->context->last_command : 0;
}
