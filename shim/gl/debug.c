#include "shim/gl/debug.h"

#include "shim/recorder.h"

struct message {
    struct frame *frame; /* the call that raised it */
    const char *text;
    size_t size;
};

static void attach_message(void *argument)
{
    const struct message *message = argument;
    frame_attach_text(message->frame, message->text, message->size);
}

bool debug_end_escaped(struct context *context, struct frame *frame)
{
    bool was_running = context->frame == frame;
    context->frame = NULL;
    context->asking = false;
    if (!was_running || !frame_is_in_callback(frame))
        return false;
    /* A driver may set its error before or after it tells the callback. */
    context_take_error(context, &frame->call);
    if (!frame->call.error && context->told_of_error)
        frame->call.error = GL_INVALID_OPERATION;
    return true;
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
        size_t size = length < 0 ? strlen(message) : strnlen(message, length);
        context->told_of_error = source == GL_DEBUG_SOURCE_API && type == GL_DEBUG_TYPE_ERROR;
        stack_run(attach_message, &(struct message){frame, message, size});
    } else {
        uint64_t args[] = {source, type, id, severity, length, word_from_pointer(message)};
        recorder_observe(FN_glDebugMessageArrived, args);
    }
    const void *token = recorder_callback_begin();
    context->debug_callback(source, type, id, severity, length, message, context->debug_user);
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
