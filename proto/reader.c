#include "proto/reader.h"

#include "base/map.h"
#include <signal.h>

#include "base/path.h"
#include "proto/file/decoder.h"

enum { MAX_FUNCTION_NAME = 128 };

struct trace {
    struct trace_input input;
    char *path;
    Pb__Facts *facts;
    ARRAY(const struct function *) functions; /* by the trace's ids */
    ARRAY(struct function_calls) calls;
    struct map late_sites; /* Pb__LateSite, by call */
    struct arena arena;
    struct decoder *decoder;
    struct trace_summary summary;
    bool was_unsupported[FUNCTION_COUNT]; /* by the gpusync that recorded the trace */
};

/* A function that our tables lack can still be printed, and named as unsupported. */
static const struct function *describe_foreign(struct trace *trace, const Pb__Function *recorded)
{
    struct param *params = arena_alloc(&trace->arena, recorded->types.len * sizeof *params);
    for (size_t i = 0; i < recorded->types.len; i++) {
        if (recorded->types.data[i] >= TYPE_COUNT)
            return NULL;
        params[i].type = recorded->types.data[i];
        params[i].count_arg = params[i].lengths_arg = NO_ARG;
    }
    struct function *function = arena_alloc(&trace->arena, sizeof *function);
    *function = function_unknown(recorded->name);
    function->params = params;
    function->param_count = (uint8_t)(recorded->types.len - 1);
    return function;
}

static void find_unsupported(struct trace *trace)
{
    for (size_t i = 0; i < trace->facts->n_gaps; i++) {
        const Pb__Gap *gap = trace->facts->gaps[i];
        const struct function *function = function_find(gap->subject);
        if (function && strcmp(gap->reason, UNSUPPORTED_REASON) == 0)
            trace->was_unsupported[function->id] = true;
    }
}

/* For a function that gpusync has learnt since: its calls lack their payloads. */
static const struct function *describe_unsupported(struct trace *trace,
                                                   const struct function *known)
{
    size_t count = known->param_count + 1;
    struct param *params = arena_copy(&trace->arena, known->params, count * sizeof *params);
    for (struct param *param = params; param < params + count; param++)
        param->passing = param->passing == PASS_VALUE ? PASS_VALUE : PASS_OPAQUE;
    struct function function = {
        .name = known->name,
        .params = params,
        .id = known->id,
        .canonical = FUNCTION_COUNT,
        .api = known->api,
        .param_count = known->param_count,
        .flags = FUNCTION_UNSUPPORTED | (known->flags & (FUNCTION_QUERY | FUNCTION_WORK)),
    };
    /* No implied calls stand for its launches. */
    if (known->id == FN_clEnqueueCommandBufferKHR)
        function.flags |= FUNCTION_WORK | FUNCTION_DISPATCHES;
    return arena_copy(&trace->arena, &function, sizeof function);
}

static bool is_identifier(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return length > 0 && length <= MAX_FUNCTION_NAME && name[length] == '\0';
}

/* NULL if the description is not sound; a call to the function then counts as damage. */
static const struct function *resolve(struct trace *trace, const Pb__Function *recorded)
{
    if (recorded->types.len - 1 > MAX_ARGS || !is_identifier(recorded->name))
        return NULL;
    const struct function *known = function_find(recorded->name);
    if (!known || known->param_count != recorded->types.len - 1)
        return describe_foreign(trace, recorded);
    if (trace->was_unsupported[known->id] && !(known->flags & FUNCTION_UNSUPPORTED))
        return describe_unsupported(trace, known);
    return known;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct function_calls *)left)->function->name,
                  ((const struct function_calls *)right)->function->name);
}

static void resolve_functions(struct trace *trace)
{
    const word_array *calls = &trace->input.index.function_calls;
    ARRAY_RESERVE(&trace->calls, 1);
    find_unsupported(trace);
    for (size_t i = 0; i < trace->facts->n_functions; i++) {
        const Pb__Function *recorded = trace->facts->functions[i];
        if (recorded->id >= MAX_TRACE_FUNCTIONS)
            continue;
        while (trace->functions.count <= recorded->id)
            ARRAY_PUSH(&trace->functions, NULL);
        if (trace->functions.items[recorded->id])
            continue;
        const struct function *function = resolve(trace, recorded);
        trace->functions.items[recorded->id] = function;
        if (function && recorded->id < calls->count && calls->items[recorded->id]) {
            ARRAY_PUSH(&trace->calls,
                       (struct function_calls){function, calls->items[recorded->id]});
            trace->summary.calls += calls->items[recorded->id];
        }
    }
    qsort(trace->calls.items, trace->calls.count, sizeof *trace->calls.items, compare_names);
}

static enum trace_ending ending_of(const struct trace_input *input)
{
    if (input->header.stopped)
        return TRACE_STOPPED;
    if (input->being_written)
        return TRACE_RECORDING;
    return input->header.ended_at == input->header.ring_head + 1 ? TRACE_COMPLETE : TRACE_KILLED;
}

static uint64_t find_last_call(struct trace *trace)
{
    const word_array *firsts = &trace->input.index.batch_first_calls;
    uint64_t last = 0;
    for (size_t batch = firsts->count; !last && batch-- > 0;)
        last = firsts->items[batch];
    decoder_seek(trace->decoder, last);
    for (const struct call *call; (call = decoder_next(trace->decoder));)
        last = call->number > last ? call->number : last;
    decoder_seek(trace->decoder, 0);
    return last;
}

struct trace *trace_open(const char *path, char **error)
{
    struct trace *trace = memory_zeroed(sizeof *trace);
    struct trace_input *input = &trace->input;
    *error = trace_input_open(input, path);
    if (*error)
        goto failed;
    trace->facts = trace_input_unpack(input, &pb__facts__descriptor, &input->index.facts);
    if (trace->facts)
        resolve_functions(trace);
    else
        trace_input_damaged(input, sizeof input->header);
    if (input->damage && trace->summary.calls == 0) {
        *error = memory_printf("%s", input->damage);
        goto failed;
    }
    for (size_t i = 0; trace->facts && i < trace->facts->n_late_sites; i++)
        map_put(&trace->late_sites, trace->facts->late_sites[i]->call, trace->facts->late_sites[i]);
    trace->decoder = decoder_create(input, trace->functions.items, trace->functions.count);
    trace->summary.facts = trace->facts;
    trace->summary.last_call =
        input->header.version == FORMAT_VERSION ? trace->summary.calls : find_last_call(trace);
    trace->summary.path = trace->path = path_resolve(path);
    trace->summary.ending = ending_of(input);
    trace->summary.run = input->header.run;
    trace->summary.file_size = input->file_size;
    trace->summary.functions = trace->calls.items;
    trace->summary.function_count = trace->calls.count;
    return trace;

failed:
    trace_close(trace);
    return NULL;
}

struct trace *trace_try_open(const char *path)
{
    char *error;
    struct trace *trace = trace_open(path, &error);
    free(error);
    return trace;
}

void trace_close(struct trace *trace)
{
    if (!trace)
        return;
    decoder_destroy(trace->decoder);
    arena_release(&trace->arena);
    map_free(&trace->late_sites, NULL);
    ARRAY_FREE(&trace->functions);
    ARRAY_FREE(&trace->calls);
    pb__facts__free_unpacked(trace->facts, NULL);
    trace_input_close(&trace->input);
    free(trace->path);
    free(trace);
}

const struct trace_summary *trace_summary(const struct trace *trace)
{
    return &trace->summary;
}

/* An older gpusync may have renumbered the calls and kept the facts, so the place must agree. */
static void apply_late_site(const struct trace *trace, struct call *call)
{
    const Pb__Facts *facts = trace->facts;
    const Pb__LateSite *late = map_get(&trace->late_sites, call->number);
    if (!late || !call_is_numbered(call) || late->site - 1 >= facts->n_sites ||
        call->site - 1 >= facts->n_sites)
        return;
    const Pb__Site *entered = facts->sites[call->site - 1], *whole = facts->sites[late->site - 1];
    if (entered->module == whole->module && entered->address == whole->address)
        call->site = late->site;
}

const char *trace_describe_kill(const struct trace_summary *summary)
{
#define ENDED(name) [name] = "was ended by " #name
#define CRASHED(name) [name] = "crashed with " #name
    static const char *const by_signal[] = {
        ENDED(SIGHUP),    ENDED(SIGINT),   ENDED(SIGQUIT),   ENDED(SIGKILL),  ENDED(SIGTERM),
        ENDED(SIGPIPE),   ENDED(SIGALRM),  ENDED(SIGUSR1),   ENDED(SIGUSR2),  ENDED(SIGXCPU),
        CRASHED(SIGSEGV), CRASHED(SIGBUS), CRASHED(SIGABRT), CRASHED(SIGILL), CRASHED(SIGFPE),
    };
    uint32_t number = summary->facts->replayed ? 0 : summary->facts->ending_signal;
    return number < LENGTH_OF(by_signal) && by_signal[number] ? by_signal[number]
                                                              : "was killed or crashed";
}

struct call *trace_next(struct trace *trace)
{
    struct call *call = decoder_next(trace->decoder);
    if (trace->late_sites.count && call)
        apply_late_site(trace, call);
    return call;
}

void trace_seek(struct trace *trace, uint64_t number)
{
    decoder_seek(trace->decoder, number);
}

const void *trace_load(struct trace *trace, const struct call *call, struct payload *payload)
{
    return decoder_load(trace->decoder, call, payload);
}

const char *trace_damage(const struct trace *trace)
{
    return trace->input.damage;
}

bool trace_is_whole(const struct trace *trace)
{
    enum trace_ending ending = trace->summary.ending;
    return (ending == TRACE_COMPLETE || ending == TRACE_KILLED) && !trace_damage(trace);
}

int trace_seal(struct trace *trace, const char *path, const Pb__Facts *facts)
{
    return trace_input_seal(&trace->input, path, facts);
}
