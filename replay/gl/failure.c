#include "replay/gl/failure.h"

#include <inttypes.h>

#include "proto/constant.h"
#include "replay/gl/transfers.h"
#include "replay/portable.h"

static void append(char **text, char *more)
{
    char *joined = memory_printf("%s%s", *text, more);
    free(*text);
    free(more);
    *text = joined;
}

static bool has_argument_within(const struct call *call, int64_t low, int64_t high)
{
    for (int i = 0; i < call->function->param_count; i++) {
        const struct param *param = &call->function->params[i];
        int64_t value = (int64_t)call->args[i];
        if (param->passing == PASS_VALUE && !param->group && value >= low && value <= high)
            return true;
    }
    return false;
}

static bool log_could_concern(GLenum limit)
{
    const char *name = constant_name(GROUP_gl, limit);
    return name && (strstr(name, "COMPUTE") || strstr(name, "BLOCK") || strstr(name, "UNITS") ||
                    strstr(name, "BINDINGS") || strstr(name, "ATTRIBS"));
}

/* Adds a line for each limit that is lower here and that the call, or else a shader, could meet. */
static void append_lower_limits(char **text, struct context *context, const struct call *call)
{
    Pb__GlNote here = PB__GL_NOTE__INIT;
    const Pb__GlNote *recorded = context->recorded_limits;
    bool has_any = false;
    gl_driver_limits(&context->driver, &context->arena, &here);
    for (size_t i = 0; i < here.n_limits; i++) {
        for (size_t k = 0; k < recorded->n_limits; k++) {
            const Pb__GlLimit *new = here.limits[i];
            const Pb__GlLimit *old = recorded->limits[k];
            if (new->name != old->name || new->index != old->index || new->value >= old->value ||
                !(call ? has_argument_within(call, new->value, old->value)
                       : log_could_concern(new->name)))
                continue;
            append(text, memory_printf("\n%s is %" PRId64 " here, and was %" PRId64,
                                       constant_name(GROUP_gl, new->name), new->value, old->value));
            has_any = true;
            break;
        }
    }
    if (has_any)
        append(text, memory_printf("%s", replay_limit_advice(context->owner->replay)));
}

static void APIENTRY append_message(GLenum source, GLenum type, GLuint id, GLenum severity,
                                    GLsizei length, const GLchar *message, const void *text)
{
    (void)source, (void)id, (void)severity, (void)length;
    if (type == GL_DEBUG_TYPE_ERROR)
        append((char **)text, memory_printf("\n%s", message));
}

void replay_gl_fail_binary(struct invocation *invocation)
{
    replay_fail(invocation->replay,
                "this driver cannot load the program's binary, and the trace lacks its source; "
                "record again with GPUSYNC_SOURCES=1");
}

void replay_gl_fail_call(struct context *context, struct invocation *invocation)
{
    const struct function *function = invocation->call->function;
    if (function->canonical == FN_glProgramBinary) {
        replay_gl_fail_binary(invocation);
        return;
    }
    const char *error = constant_name(GROUP_gl, invocation->error);
    char *text = memory_printf("the driver gave %s for a call that succeeded when it was recorded",
                               error ? error : "an error");
    DRIVER(glDebugMessageCallback)(append_message, &text);
    DRIVER(glEnable)(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    DRIVER(glEnable)(GL_DEBUG_OUTPUT);
    replay_gl_invoke_bounded(invocation, replay_gl_find(function->id));
    DRIVER(glDebugMessageCallback)(NULL, NULL);
    append_lower_limits(&text, context, invocation->call);
    replay_fail(invocation->replay, "%s", text);
    free(text);
}

void replay_gl_fail_build(struct context *context, const char *what, const char *log)
{
    size_t length = strlen(log);
    while (length > 0 && log[length - 1] == '\n')
        length--;
    char *text = memory_printf("%s on this driver:\n%.*s", what, (int)length, log);
    append_lower_limits(&text, context, NULL);
    replay_fail(context->owner->replay, "%s", text);
    free(text);
}
