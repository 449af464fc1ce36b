#include "shim/gl/debug.h"

#include "shim/recorder.h"

static void APIENTRY relay(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
                           const GLchar *message, const void *user)
{
    const struct context *context = user;
    bool is_own_thread = context == current_context;
    if (is_own_thread && context->asking)
        return;
    if (is_own_thread && context->frame) {
        frame_attach_text(context->frame, message,
                          length < 0 ? strlen(message) : strnlen(message, length));
    } else {
        uint64_t args[] = {source, type, id, severity, length, word_from_pointer(message)};
        recorder_observe(FN_glDebugMessageArrived, args);
    }
    int token = recorder_callback_begin();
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
    uint64_t ours[] = {word_from_pointer((void *)relay), word_from_pointer(context)};
    context_invoke(context, frame, ours);
}

void debug_hide_callback(const struct context *context, const struct call *call)
{
    GLenum name = call_arg(call, ARG_pname);
    const void **answer = word_to_pointer(call_arg(call, ARG_params));
    if (!answer)
        return;
    if (name == GL_DEBUG_CALLBACK_FUNCTION && *answer == (void *)relay)
        *answer = (void *)context->debug_callback;
    else if (name == GL_DEBUG_CALLBACK_USER_PARAM && *answer == context)
        *answer = context->debug_user;
}
