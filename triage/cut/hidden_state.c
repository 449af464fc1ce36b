#include "triage/cut/hidden_state.h"

#include <inttypes.h>

#include "model/execution/execution.h"

struct gl_leftovers {
    struct map queries; /* that began before the calls */
    uint64_t condition; /* the query that draws depend on, or 0 */
    bool is_feeding;    /* between the beginning and the end of transform feedback */
    bool has_fed;       /* and a draw before the calls has moved its place in the buffers */
};

/* Returns the query whose result the call uses, or 0. */
static uint64_t follow_queries(struct gl_leftovers *left, const struct call *call, bool is_before)
{
    switch (call_id(call)) {
    case FN_glBeginQuery:
    case FN_glBeginQueryIndexed:
        if (is_before)
            map_put(&left->queries, call_arg(call, ARG_id), left);
        else
            map_remove(&left->queries, call_arg(call, ARG_id));
        return 0;
    case FN_glBeginConditionalRender:
        return left->condition = call_arg(call, ARG_id);
    case FN_glEndConditionalRender:
        return left->condition = 0;
    case FN_glGetQueryObjectiv:
    case FN_glGetQueryObjectuiv:
    case FN_glGetQueryObjecti64v:
    case FN_glGetQueryObjectui64v:
    case FN_glGetQueryBufferObjectiv:
    case FN_glGetQueryBufferObjectuiv:
    case FN_glGetQueryBufferObjecti64v:
    case FN_glGetQueryBufferObjectui64v:
        return call_arg(call, ARG_id);
    default:
        return left->condition;
    }
}

/* Returns whether the call uses a count of vertices that lacks those from before the calls. */
static bool follow_feedback(struct gl_leftovers *left, const struct call *call, bool is_before)
{
    enum function_id id = call_id(call);
    bool draws = (call->function->flags & (FUNCTION_WORK | FUNCTION_DISPATCHES)) == FUNCTION_WORK;
    if (id == FN_glBeginTransformFeedback || id == FN_glEndTransformFeedback)
        left->is_feeding = id == FN_glBeginTransformFeedback;
    if (id == FN_glBeginTransformFeedback)
        left->has_fed = false;
    left->has_fed |= draws && left->is_feeding && is_before;
    return draws && left->has_fed && (left->is_feeding || call_has(call, ARG_id));
}

static void find_gl_state(const struct cut_options *options, string_list *names)
{
    struct gl_leftovers left = {0};
    bool lacks_feedback = false;
    trace_seek(options->trace, 0);
    for (const struct call *call;
         (call = trace_next(options->trace)) && call->number < options->calls.end;) {
        if (call->function->api != API_GL || !(call->phase & CALL_RETURNS) || call->error)
            continue;
        bool is_before = call->number < options->calls.start;
        uint64_t query = follow_queries(&left, call, is_before);
        if (query && !is_before && map_remove(&left.queries, query))
            ARRAY_PUSH(names, memory_printf("query %" PRIu64, query));
        lacks_feedback |= follow_feedback(&left, call, is_before) && !is_before;
    }
    if (lacks_feedback)
        string_list_add(names, "transform feedback");
    map_free(&left.queries, NULL);
}

static bool has_program_variable(const struct kernel *launched, struct code_cache *code)
{
    struct kernel *kernel =
        code_cache_kernel(code, launched->code, launched->entry_point, launched->name);
    kernel_prepare(kernel, code, NULL);
    for (size_t i = 0; kernel->bytecode && i < kernel->bytecode->variables.count; i++) {
        if (kernel->bytecode->variables.items[i].is_program_scope)
            return true;
    }
    return false;
}

static void find_cl_state(const struct cut_options *options, string_list *names)
{
    struct code_cache code = {.analysis = options->analysis};
    struct map launched = {0}; /* by their code */
    struct execution *execution =
        execution_create(options->trace, &(struct execution_options){.code = &code});
    for (const struct traced_launch *launch;
         (launch = execution_next(execution)) && launch->call.number < options->calls.end;) {
        const struct kernel *kernel = launch->kernel;
        uint64_t key = word_from_pointer(kernel->code);
        if (!key || kernel->code->source->language == LANGUAGE_GLSL)
            continue;
        if (launch->call.number < options->calls.start)
            map_put(&launched, key, kernel->code);
        else if (map_get(&launched, key) && has_program_variable(kernel, &code) &&
                 map_remove(&launched, key))
            ARRAY_PUSH(names, memory_printf("a program-scope variable of call %" PRIu64,
                                            launch->call.number));
    }
    execution_destroy(execution);
    map_free(&launched, NULL);
    code_cache_free(&code);
}

/* Such a command may yet fill the memory that a later one reads. */
static bool leaves_held_command(const struct dependencies *dependencies, struct range calls)
{
    uint64_t held = 0;
    ARRAY_FOREACH (command, &dependencies->commands) {
        if (command->call.number >= calls.start)
            return held && command->unordered_since == held;
        held = command->unordered_since;
    }
    return false;
}

void find_hidden_state(const struct cut_options *options, const struct dependencies *dependencies,
                       string_list *names)
{
    if (leaves_held_command(dependencies, options->calls))
        string_list_add(names, "a command that waits for a user event");
    if (trace_uses_family(trace_summary(options->trace), FAMILY_GL))
        find_gl_state(options, names);
    if (trace_uses_family(trace_summary(options->trace), FAMILY_CL))
        find_cl_state(options, names);
}
