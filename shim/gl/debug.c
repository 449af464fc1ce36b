#include "shim/gl/debug.h"

#include "shim/hook/escape.h"
#include "shim/recorder.h"

struct delivery {
    struct context *context;
    struct frame *frame; /* the call that raised the message, or NULL */
    GLenum source;
    GLenum type;
    GLuint id;
    GLenum severity;
    GLsizei length;
    const GLchar *message;
};

static void deliver(void *argument)
{
    const struct delivery *delivery = argument;
    delivery->context->debug_callback(delivery->source, delivery->type, delivery->id,
                                      delivery->severity, delivery->length, delivery->message,
                                      delivery->context->debug_user);
}

/* A driver may set its error before or after delivery tells the callback. */
static void end_skipped_call(void *argument)
{
    const struct delivery *delivery = argument;
    if (!delivery->frame)
        return;
    delivery->context->frame = NULL;
    context_take_error(delivery->context, &delivery->frame->call);
    if (!delivery->frame->call.error && delivery->source == GL_DEBUG_SOURCE_API &&
        delivery->type == GL_DEBUG_TYPE_ERROR)
        delivery->frame->call.error = GL_INVALID_OPERATION;
    recorder_end_skipped(delivery->frame);
}

static void APIENTRY on_debug_message(GLenum source, GLenum type, GLuint id, GLenum severity,
                                      GLsizei length, const GLchar *message, const void *user)
{
    struct context *context = (struct context *)user;
    bool is_own_thread = context == current_context;
    if (is_own_thread && context->asking)
        return;
    struct frame *frame = is_own_thread ? context->frame : NULL;
    if (frame) {
        frame_attach_text(frame, message, length < 0 ? strlen(message) : strnlen(message, length));
    } else {
        uint64_t args[] = {source, type, id, severity, length, word_from_pointer(message)};
        recorder_observe(FN_glDebugMessageArrived, args);
    }
    int token = recorder_callback_begin();
    struct memory_recovery *recovery = memory_recovery;
    memory_recovery = NULL;
    escape_watch(deliver, end_skipped_call,
                 &(struct delivery){context, frame, source, type, id, severity, length, message});
    memory_recovery = recovery;
    recorder_callback_end(token);
}

void debug_set_callback(struct context *context, struct frame *frame)
{
    const uint64_t *args = frame->call.args;
    if (!args[0]) {
        context_invoke(context, frame, args);
        return;
    }
    context->debug_callback = (GLDEBUGPROC)word_to_pointer(args[0]);
    context->debug_user = word_to_pointer(args[1]);
    uint64_t ours[] = {word_from_pointer((void *)on_debug_message), word_from_pointer(context)};
    context_invoke(context, frame, ours);
}

void debug_hide_callback(const struct context *context, const struct call *call)
{
    GLenum name = call_arg(call, ARG_pname);
    const void **answer = word_to_pointer(call_arg(call, ARG_params));
    if (!answer)
        return;
    if (name == GL_DEBUG_CALLBACK_FUNCTION && *answer == (void *)on_debug_message)
        *answer = (void *)context->debug_callback;
    else if (name == GL_DEBUG_CALLBACK_USER_PARAM && *answer == context)
        *answer = context->debug_user;
}
