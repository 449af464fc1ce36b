#include "shim/gl/programs.h"

#include "shim/recorder.h"
#include "shim/session/settings.h"

static void attach_outcome(struct context *context, struct frame *frame, const Pb__GlNote *note,
                           GLuint name)
{
    enum object_kind kind = note->shader ? OBJECT_gl_shader : OBJECT_gl_program;
    const char *log = gl_driver_log(&context->driver, kind, name, &frame->arena);
    context_end_asking(context);
    frame_attach_note(frame, &note->base);
    if (*log)
        frame_attach_text(frame, log, strlen(log));
}

static bool begin_asking(struct context *context, const struct call *call)
{
    return !call->error && context->described && context_begin_asking(context);
}

void programs_compile(struct context *context, struct frame *frame)
{
    const struct call *call = &frame->call;
    context_invoke(context, frame, call->args);
    if (!begin_asking(context, call))
        return;
    GLuint name = call_arg(call, ARG_shader);
    Pb__GlShader shader = PB__GL_SHADER__INIT;
    shader.compiled = gl_driver_built(&context->driver, OBJECT_gl_shader, name);
    Pb__GlNote note = PB__GL_NOTE__INIT;
    note.shader = &shader;
    attach_outcome(context, frame, &note, name);
}

/* The driver turns these bytes down as it does a binary from an earlier version of itself: the link
 * fails without an error, which every program that caches binaries must expect. */
static void refuse_binary(struct context *context, struct frame *frame)
{
    static const char stale[256];
    const uint64_t *args = frame->call.args;
    context_invoke(context, frame,
                   (uint64_t[]){args[0], args[1], word_from_pointer(stale), sizeof stale});
}

void programs_link(struct context *context, struct frame *frame)
{
    const struct call *call = &frame->call;
    bool is_binary = call_id(call) == FN_glProgramBinary;
    if (is_binary && settings.sources)
        refuse_binary(context, frame);
    else
        context_invoke(context, frame, call->args);

    GLuint name = call_arg_or(call, ARG_program, call->result);
    if (!name || !begin_asking(context, call))
        return;
    Pb__GlNote note = PB__GL_NOTE__INIT;
    note.program = gl_driver_reflect(&context->driver, call, name, &frame->arena);
    attach_outcome(context, frame, &note, name);
    if (is_binary && note.program->linked) {
        recorder_gap("glProgramBinary",
                     "loaded a program without its source, so no other driver can replay it; "
                     "record again with GPUSYNC_SOURCES=1");
    }
}

void programs_hide_binary_formats(const struct call *call)
{
    void *answer = word_to_pointer(call->args[1]);
    if (settings.sources && call->args[0] == GL_NUM_PROGRAM_BINARY_FORMATS && answer &&
        !call->error)
        type_store(call->function->params[1].type, answer, 0, 0);
}
