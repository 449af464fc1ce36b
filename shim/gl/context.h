/* What the shim keeps for each of the program's contexts, outside the model: it is needed without
 * the recorder's lock, and after the recording has stopped. */
#pragma once

#include "driver/gl/driver.h"
#include "shim/frame.h"
#include "shim/hook/lookup.h"

struct extent {
    uint32_t width;
    uint32_t height;
};

/* The queries before and after a call, under GPUSYNC_TIMES. */
struct timer {
    uint64_t call;
    GLuint queries[2];
};

/* Belongs to the thread in which it is current. */
struct context {
    struct frame *frame; /* the call that the driver is running, or NULL */
    GLenum error;        /* read from the driver, for the program's next glGetError */
    bool in_primitive;   /* between glBegin and glEnd, where glGetError is itself an error */
    bool list_may_begin; /* a display list may have begun a primitive */
    bool asking;         /* the driver's messages are about our own calls */
    bool told_of_error;  /* the latest message to the debug callback was an error */
    bool client_arrays;  /* a vertex array has been in the program's memory */
    bool described;      /* `driver` is filled in, and the trace has it */
    struct gl_driver driver;
    GLDEBUGPROC debug_callback;
    const void *debug_user;
    uint64_t draw_surface;
    struct extent draw_size;
    ARRAY(struct timer) timers; /* whose results are still to come */

    /* The rest is protected by the lock of context.c. */
    struct context *next;
    enum api api;
    uint64_t display;
    uint64_t handle;
    uint64_t serial; /* how many contexts were made before it */
    unsigned references;
};

/* NULL unless the shim saw a context made current in this thread. */
extern _Thread_local struct context *current_context __attribute__((tls_model("initial-exec")));

uint64_t contexts_made(void);

/* Follows a call to EGL or GLX that has succeeded. `earlier` is contexts_made() from before it:
 * while it ran, another thread may have been given the handle that it freed. Unless `recording`,
 * it allocates nothing and leaves new contexts alone. */
void contexts_follow(const struct call *call, uint64_t earlier, bool recording);

void contexts_end_thread(void);

/* In the child of a fork. */
void contexts_forked(void);

static inline bool context_can_be_asked(const struct context *context)
{
    return !context->in_primitive && !context->list_may_begin;
}

/* Takes the error that the call raised, if the context can be asked. */
static inline void context_take_error(struct context *context, struct call *call)
{
    if (!context_can_be_asked(context))
        return;
    GLenum error = REAL(glGetError)();
    call->error = (int32_t)error;
    /* As in the driver, the first error stays until the program asks for it. */
    if (UNLIKELY(error && !context->error))
        context->error = error;
}

/* Calls the driver, and then takes the error. */
INLINE void context_invoke(struct context *context, struct frame *frame, const uint64_t *args)
{
    struct frame *outer = context->frame;
    context->frame = frame;
    frame_invoke(frame, args);
    context->frame = outer;
    context_take_error(context, &frame->call);
}

/* Answers the program's glGetError. */
void context_give_error(struct context *context, struct frame *frame);

/* Surround the shim's own calls to the driver, and discard their messages and errors. If the first
 * returns false, the driver must not be asked now and the second is not called. */
bool context_begin_asking(struct context *context);
void context_end_asking(struct context *context);
