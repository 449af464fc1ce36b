#include "shim/gl/window_system.h"

#include "proto/gl/roles.h"
#include "shim/gl/context.h"
#include "shim/hook/lookup.h"
#include "shim/recorder.h"

/* After the others: X11 defines macros with everyday names. */
#include <GL/glx.h>

/* Read from EGL and kept for the program's eglGetError, until the thread's next call to EGL. */
static _Thread_local EGLint owed_egl_error;

static _Thread_local bool has_chosen_api;

static uint32_t config_attribute(const struct call *call, EGLint egl_name, int glx_name)
{
    void *display = word_to_pointer(call_arg(call, ARG_dpy));
    void *config = word_to_pointer(call_arg(call, ARG_config));
    void *visual = word_to_pointer(call_arg(call, ARG_vis));
    int value = 0;
    if (call->function->api == API_EGL)
        REAL(eglGetConfigAttrib)(display, config, egl_name, &value);
    else if (config)
        REAL(glXGetFBConfigAttrib)(display, config, glx_name, &value);
    else if (visual)
        REAL(glXGetConfig)(display, visual, glx_name, &value);
    return value;
}

static void note_format(struct frame *frame)
{
    const struct call *call = &frame->call;
    Pb__GlFormat format = PB__GL_FORMAT__INIT;
    format.red = config_attribute(call, EGL_RED_SIZE, GLX_RED_SIZE);
    format.green = config_attribute(call, EGL_GREEN_SIZE, GLX_GREEN_SIZE);
    format.blue = config_attribute(call, EGL_BLUE_SIZE, GLX_BLUE_SIZE);
    format.alpha = config_attribute(call, EGL_ALPHA_SIZE, GLX_ALPHA_SIZE);
    format.depth = config_attribute(call, EGL_DEPTH_SIZE, GLX_DEPTH_SIZE);
    format.stencil = config_attribute(call, EGL_STENCIL_SIZE, GLX_STENCIL_SIZE);
    format.samples = config_attribute(call, EGL_SAMPLES, GLX_SAMPLES);
    Pb__GlNote note = PB__GL_NOTE__INIT;
    note.format = &format;
    frame_attach_note(frame, &note.base);
}

/* The call has just used the surface, so asking about it cannot fail. */
static Pb__GlSize surface_size(const struct call *call, uint64_t surface)
{
    void *display = word_to_pointer(call_arg(call, ARG_dpy));
    Pb__GlSize size = PB__GL_SIZE__INIT;
    if (surface && call->function->api == API_EGL) {
        EGLSurface handle = word_to_pointer(surface);
        REAL(eglQuerySurface)(display, handle, EGL_WIDTH, (EGLint *)&size.width);
        REAL(eglQuerySurface)(display, handle, EGL_HEIGHT, (EGLint *)&size.height);
    } else if (surface) {
        REAL(glXQueryDrawable)(display, surface, GLX_WIDTH, &size.width);
        REAL(glXQueryDrawable)(display, surface, GLX_HEIGHT, &size.height);
    }
    return size;
}

static void describe(struct context *context, struct frame *frame, Pb__GlNote *note)
{
    if (context->described || !context_begin_asking(context))
        return;
    gl_driver_init(&context->driver, lookup_real);
    Pb__Driver driver = gl_driver_describe(&context->driver, &frame->arena);
    gl_driver_limits(&context->driver, &frame->arena, note);
    context_end_asking(context);
    context->described = true;
    recorder_driver(&driver);
}

static void note_current(struct context *context, struct frame *frame)
{
    const struct call *call = &frame->call;
    uint64_t draw = gl_call_draw_surface(call);
    uint64_t read = gl_call_read_surface(call);
    Pb__GlSize draw_size = surface_size(call, draw);
    Pb__GlSize read_size = read == draw ? draw_size : surface_size(call, read);
    context->draw_surface = draw;
    context->draw_size = (struct extent){draw_size.width, draw_size.height};

    Pb__GlNote note = PB__GL_NOTE__INIT;
    note.draw_size = draw ? &draw_size : NULL;
    note.read_size = read ? &read_size : NULL;
    describe(context, frame, &note);
    frame_attach_note(frame, &note.base);
}

static void note_resize(struct context *context, struct frame *frame)
{
    if (frame->call.args[1] != context->draw_surface)
        return;
    Pb__GlSize size = surface_size(&frame->call, context->draw_surface);
    if (size.width == context->draw_size.width && size.height == context->draw_size.height)
        return;
    context->draw_size = (struct extent){size.width, size.height};
    Pb__GlNote note = PB__GL_NOTE__INIT;
    note.draw_size = &size;
    frame_attach_note(frame, &note.base);
}

static void invoke(struct frame *frame)
{
    struct call *call = &frame->call;
    frame_invoke(frame, call->args);
    if (call->function->api != API_EGL)
        return;
    if (call_id(call) == FN_eglGetError && call->result == EGL_SUCCESS && owed_egl_error)
        call->result = owed_egl_error;
    owed_egl_error = 0;
}

static void take_egl_error(struct call *call)
{
    EGLint error = REAL(eglGetError)();
    if (error != EGL_SUCCESS)
        call->error = owed_egl_error = error;
}

void window_system_run(struct frame *frame)
{
    struct call *call = &frame->call;
    bool is_egl = call->function->api == API_EGL;
    uint64_t earlier = contexts_made();
    has_chosen_api |= call_id(call) == FN_eglBindAPI;
    invoke(frame);
    if (!gl_window_call_succeeded(call)) {
        if (is_egl)
            take_egl_error(call);
        return;
    }
    contexts_follow(call, earlier, true);
    switch (gl_call_role(call)) {
    case GL_ROLE_CREATE_CONTEXT:
        /* A plain X window has no configuration but that of its context. */
        if (!is_egl)
            note_format(frame);
        break;
    case GL_ROLE_CREATE_WINDOW:
    case GL_ROLE_CREATE_PBUFFER:
        if (is_egl)
            note_format(frame);
        break;
    case GL_ROLE_MAKE_CURRENT:
        if (current_context && call_arg(call, ARG_ctx))
            note_current(current_context, frame);
        break;
    case GL_ROLE_SWAP:
        if (current_context)
            note_resize(current_context, frame);
        break;
    default:
        break;
    }
}

void window_system_run_unrecorded(struct frame *frame)
{
    uint64_t earlier = contexts_made();
    invoke(frame);
    if (gl_window_call_succeeded(&frame->call))
        contexts_follow(&frame->call, earlier, false);
}

void window_system_end_thread(void)
{
    if (current_context || has_chosen_api)
        recorder_observe(FN_eglThreadEnded, (uint64_t[]){0});
    contexts_end_thread();
}
