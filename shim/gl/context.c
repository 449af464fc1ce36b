#include "shim/gl/context.h"

#include <pthread.h>

#include "proto/gl/roles.h"
#include "shim/hook/lookup.h"

_Thread_local struct context *current_context;

/* The contexts that the program has not destroyed. The list holds a reference to each, and so does
 * the thread in which it is current. */
static struct context *contexts;
static _Atomic uint64_t made;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void release(struct context *context)
{
    if (!context || --context->references)
        return;
    ARRAY_FREE(&context->timers);
    free(context);
}

/* Forgets one context, or with no handle all those of a display, among the first `count` made. */
static void forget(enum api api, uint64_t display, uint64_t handle, uint64_t count)
{
    for (struct context **link = &contexts; *link;) {
        struct context *context = *link;
        if (context->api == api && context->serial < count &&
            (handle ? context->handle == handle : context->display == display)) {
            *link = context->next;
            release(context);
        } else {
            link = &context->next;
        }
    }
}

static void make_current(enum api api, uint64_t handle)
{
    struct context *previous = current_context;
    if (previous && (handle ? previous->handle == handle : previous->api != api))
        return;
    struct context *context = contexts;
    while (context && (context->api != api || context->handle != handle))
        context = context->next;
    if (context)
        context->references++;
    current_context = context;
    release(previous);
}

uint64_t contexts_made(void)
{
    return made;
}

void contexts_follow(const struct call *call, uint64_t earlier, bool recording)
{
    enum api api = call->function->api;
    enum gl_role role = gl_call_role(call);
    uint64_t display = call_arg(call, ARG_dpy);
    uint64_t handle = call_arg(call, ARG_ctx);
    struct context *created = NULL;
    if (role == GL_ROLE_CREATE_CONTEXT && recording) {
        created = memory_zeroed(sizeof *created);
        *created = (struct context){
            .api = api, .display = display, .handle = call->result, .references = 1};
    }

    pthread_mutex_lock(&lock);
    /* Closing an X display ends its contexts unseen, so a new context may have an old handle. */
    if (role == GL_ROLE_CREATE_CONTEXT)
        forget(api, display, call->result, made);
    else if ((role == GL_ROLE_DESTROY_CONTEXT && handle) || call_id(call) == FN_eglTerminate)
        forget(api, display, handle, earlier);
    else if (role == GL_ROLE_MAKE_CURRENT)
        make_current(api, handle);
    if (created) {
        created->serial = made++;
        created->next = contexts;
        contexts = created;
    }
    pthread_mutex_unlock(&lock);
}

void contexts_end_thread(void)
{
    pthread_mutex_lock(&lock);
    release(current_context);
    current_context = NULL;
    pthread_mutex_unlock(&lock);
}

void contexts_forked(void)
{
    pthread_mutex_init(&lock, NULL);
    for (struct context *context = contexts; context; context = context->next)
        context->described = false;
}

void context_give_error(struct context *context, struct frame *frame)
{
    frame_invoke(frame, frame->call.args);
    /* Inside a primitive the answer is always zero. Any other shows that glBegin failed. */
    if (context->in_primitive && frame->call.result == GL_NO_ERROR)
        return;
    context->in_primitive = false;
    if (context->error)
        frame->call.result = context->error;
    context->error = GL_NO_ERROR;
}

bool context_begin_asking(struct context *context)
{
    context->asking = context_can_be_asked(context);
    return context->asking;
}

void context_end_asking(struct context *context)
{
    GLenum error = REAL(glGetError)();
    /* These concern the whole context, so the program's next call would have raised them. */
    if ((error == GL_CONTEXT_LOST || error == GL_OUT_OF_MEMORY) && !context->error)
        context->error = error;
    context->asking = false;
}
