/* A program has both a command buffer's own calls and those that they imply, and chooses as a
 * replay does. See replay/steps/cl/command_buffers.h. */
#include "replay/steps/cl/command_buffers.h"

#include <CL/cl.h>

#include "triage/export/exporter.h"

static bool has_both(const struct exporter *exporter)
{
    return command_buffers_can_be_repeated(trace_summary(exporter->trace));
}

static void emit_choice(struct exporter *exporter)
{
    struct script *script = &exporter->script;
    struct command_buffer_origin origin = command_buffer_origin(exporter->call, &script->scratch);
    EMIT("choose_command_buffers(%s, CL_MAKE_VERSION(%u, %u, %u));",
         literal_string(script, origin.platform, strlen(origin.platform), NULL),
         CL_VERSION_MAJOR(origin.revision), CL_VERSION_MINOR(origin.revision),
         CL_VERSION_PATCH(origin.revision));
    exporter->cl.has_chosen_command_buffers = true;
}

/* The marker that ends the implied commands gives the event of the enqueue. */
static void share_event(struct exporter *exporter)
{
    const struct object *event = object_find(
        exporter, OBJECT_cl_event, elements_at(call_elements(exporter->call, ARG_event), 0));
    if (event)
        export_pass(exporter, ARG_event, TEXT("&%s", event->variable->ref));
}

bool export_admit_command_buffer_call(struct exporter *exporter)
{
    if (!has_both(exporter))
        return !(exporter->lowered->function->flags & FUNCTION_EXPANDED);
    if (!exporter->cl.has_chosen_command_buffers)
        emit_choice(exporter);
    if (exporter->call->function->flags & FUNCTION_IMPLIED)
        share_event(exporter);
    return true;
}

static const char *extension_call(struct exporter *exporter)
{
    const struct function *function = exporter->lowered->function;
    text_buffer text = {0};
    put_printf(&text, "%sEXTENSION(%s", function_result(function)->object ? "(void *)" : "",
               function->name);
    for (int arg = 0; arg < function->param_count; arg++) {
        const char *code = export_argument(exporter, arg);
        if (strcmp(code, "NULL") == 0)
            put(&text, ", 0");
        else
            put_printf(&text,
                       param_word_type(&function->params[arg]) == TYPE_POINTER ? ", W(%s)" : ", %s",
                       code);
    }
    put(&text, ")");
    return script_take(&exporter->script, &text);
}

const char *export_command_buffer_invocation(struct exporter *exporter)
{
    const struct function *function = exporter->lowered->function;
    if (function->flags & FUNCTION_EXPANDED)
        return extension_call(exporter);
    const char *code = export_plain_invocation(exporter);
    bool is_implied = function->id == call_id(exporter->call) || function->flags & FUNCTION_WORK;
    return is_implied && has_both(exporter) ? TEXT("PLAIN(%s)", code) : code;
}
