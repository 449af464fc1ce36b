/* One thread makes all the calls. A call that overlapped others is made where it returned, since it
 * may have waited for them, unless they may depend on its having begun. Then it is made where it
 * entered, and a command that blocks is waited for later. Calls that never returned come last. */
#include <CL/cl.h>

#include "model/cl/pending.h"
#include "triage/export/exporter.h"

struct recorded_thread {
    struct call_lowering lowering;
    struct arena arena;
    struct call entry; /* of its open call, with what that will return */
    bool is_open;
    bool has_entered; /* that call has been printed */
    uint64_t event;   /* of a blocking command that was printed as one that does not block */
};

/* Another thread may be given the same name or address before such a call returns. */
static bool releases_name(const struct call *call)
{
    return call->function->flags & FUNCTION_FREES &&
           (!call_arg(call, ARG_event) || call_id(call) == FN_clReleaseEvent);
}

static bool waits_for_commands(const struct call *call)
{
    return call->function->api == API_CL && cl_call_blocks(call);
}

/* The trace has each write once, with the first call that needed it. */
static bool brings_host_writes(const struct call *call)
{
    for (size_t i = 0; i < call->entry_payload_count; i++) {
        if (call->payloads[i].role == PAYLOAD_HOST_WRITE ||
            call->payloads[i].role == PAYLOAD_AMBIGUOUS_WRITE)
            return true;
    }
    return false;
}

/* Whether another thread, or a callback, may see what it does before it returns. */
static bool acts_before_return(const struct call *call)
{
    if (call->function->api == API_GL)
        return brings_host_writes(call);
    return call->function->api == API_CL &&
           (call_has(call, ARG_event_wait_list) || call_arg(call, ARG_pfn_notify) ||
            call_id(call) == FN_clSetUserEventStatus || call_id(call) == FN_clFlush);
}

static void keep_outcome(struct first_pass *first_pass, const struct call *call)
{
    struct arena *arena = &first_pass->arena;
    struct call *outcome = arena_copy(arena, call, sizeof *call);
    outcome->payloads = arena_alloc(arena, call->payload_count * sizeof *outcome->payloads);
    outcome->payload_count = 0;
    for (size_t i = call->entry_payload_count; i < call->payload_count; i++) {
        struct payload output = call->payloads[i];
        if (output.role != PAYLOAD_ARGUMENT)
            continue;
        output.data = arena_copy(arena, output.data, output.size);
        outcome->payloads[outcome->payload_count++] = output;
    }
    map_put(&first_pass->outcomes, call->number, outcome);
}

/* Keeps the error, result and outputs of each call that is to be made where it entered. That cannot
 * be if what it makes has the name of an object that was released meanwhile. */
static void find_outcomes(struct exporter *exporter)
{
    struct map releases = {0};   /* the number of the last call to release each name */
    struct map commands = {0};   /* and of the last to enqueue on each queue */
    uint64_t last_dependent = 0; /* and to enqueue with a wait list */
    trace_seek(exporter->trace, 0);
    for (const struct call *call; (call = trace_next(exporter->trace));) {
        if (call->phase & CALL_ENTERS && call->function->flags & FUNCTION_RELEASES && call->number)
            map_put(&releases, call->args[0], word_to_pointer(call->number));
        if (call->phase & CALL_ENTERS && call_has(call, ARG_event_wait_list) && call->number)
            map_put(&commands, call->args[0], word_to_pointer(call->number));
        if (call->phase & CALL_ENTERS && call_arg(call, ARG_num_events_in_wait_list))
            last_dependent = call->number;
        if (call->phase != CALL_RETURNS || call->inserted)
            continue;
        /* It does not wait for later commands, and they may need it to flush its queue. */
        bool is_overtaken = call_id(call) == FN_clFinish &&
                            (last_dependent > call->number ||
                             word_from_pointer(map_get(&commands, call->args[0])) > call->number);
        if (!is_overtaken && !releases_name(call) && !acts_before_return(call))
            continue;
        uint64_t made = function_result(call->function)->object
                            ? call->result
                            : elements_at(call_elements(call, ARG_event), 0);
        if (!made || word_from_pointer(map_get(&releases, made)) <= call->number)
            keep_outcome(exporter->first_pass, call);
    }
    map_free(&releases, NULL);
    map_free(&commands, NULL);
}

/* `recorded` is the call whose results it brings, or NULL for its own. */
static void print_whole(struct recorded_thread *thread, struct call *call,
                        const struct call *recorded)
{
    thread->lowering.call = call;
    export_entry(&thread->lowering);
    export_return(&thread->lowering, recorded ?: call);
}

/* Appends some of another call's payloads, loaded. */
static void take_payloads(struct exporter *exporter, struct call *call, const struct call *from,
                          size_t first)
{
    for (size_t i = first; i < from->payload_count; i++) {
        if (from->payloads[i].role < PAYLOAD_UPLOAD ||
            trace_load(exporter->trace, from, &from->payloads[i]))
            call->payloads[call->payload_count++] = from->payloads[i];
    }
}

static struct payload event_payload(const struct call *call, enum arg_key key,
                                    const uint64_t *event)
{
    return (struct payload){PAYLOAD_ARGUMENT, function_param_index(call->function, key),
                            .size = sizeof *event, .data = event};
}

/* Leaves room for one more payload. */
static void add_outcome(struct exporter *exporter, struct recorded_thread *thread,
                        const struct call *outcome)
{
    struct call entry = thread->entry;
    struct call *call = &thread->entry;
    call->error = outcome->error;
    call->result = outcome->result;
    call->payloads =
        arena_alloc(&thread->arena,
                    (entry.payload_count + outcome->payload_count + 1) * sizeof *call->payloads);
    call->payload_count = 0;
    take_payloads(exporter, call, &entry, 0);
    call->entry_payload_count = call->payload_count;
    take_payloads(exporter, call, outcome, 0);
}

/* A call on one object, for the sake of a recorded call. */
static void print_added(struct recorded_thread *thread, const struct call *recorded,
                        enum function_id function, uint64_t object)
{
    struct call call = {&functions[function], recorded->number, recorded->thread,
                        recorded->site,       CALL_WHOLE,       .args = {object}};
    print_whole(thread, &call, NULL);
}

/* A marker stands for clFinish. */
static void enqueue_without_blocking(struct recorded_thread *thread)
{
    struct call call = thread->entry;
    call.phase = CALL_WHOLE;
    if (call_id(&call) == FN_clFinish) {
        call.function = &functions[FN_clEnqueueMarkerWithWaitList];
        memset(call.args + 1, 0, sizeof call.args - sizeof *call.args);
    } else {
        call.args[cl_blocking_arg(&call)] = CL_FALSE;
    }
    thread->event = elements_at(call_elements(&call, ARG_event), 0);
    if (!thread->event) {
        thread->event = call.number | UINT64_C(1) << 63;
        call.payloads[call.payload_count++] = event_payload(&call, ARG_event, &thread->event);
        call.args[function_param_index(call.function, ARG_event)] = 1;
    }
    print_whole(thread, &call, NULL);
    print_added(thread, &call, FN_clFlush, call.args[0]);
}

static void wait_for_command(struct exporter *exporter, struct recorded_thread *thread,
                             const struct call *recorded)
{
    struct call call = {&functions[FN_clWaitForEvents],
                        recorded->number,
                        recorded->thread,
                        recorded->site,
                        CALL_WHOLE,
                        .args = {1, 1}};
    call.payloads =
        arena_alloc(&thread->arena, (recorded->payload_count + 1) * sizeof *call.payloads);
    call.payloads[0] = event_payload(&call, ARG_event_list, &thread->event);
    call.payload_count = call.entry_payload_count = 1;
    take_payloads(exporter, &call, recorded, recorded->entry_payload_count);
    print_whole(thread, &call, recorded);
    if (thread->event != elements_at(call_elements(recorded, ARG_event), 0))
        print_added(thread, recorded, FN_clReleaseEvent, thread->event);
    thread->event = 0;
}

static void begin_overlap(struct exporter *exporter, struct recorded_thread *thread,
                          const struct call *entry)
{
    const struct call *outcome = map_get(&exporter->first_pass->outcomes, entry->number);
    thread->entry = *entry;
    thread->is_open = true;
    thread->lowering.call = &thread->entry;
    if (outcome)
        add_outcome(exporter, thread, outcome);
    if (outcome && !outcome->error && waits_for_commands(entry) &&
        (cl_blocking_arg(entry) >= 0 || call_id(entry) == FN_clFinish)) {
        enqueue_without_blocking(thread);
    } else if (outcome || releases_name(entry)) {
        thread->has_entered = true;
        export_entry(&thread->lowering);
    }
}

static void end_call(struct exporter *exporter, struct recorded_thread *thread, struct call *call)
{
    thread->lowering.call = call;
    if (thread->event)
        wait_for_command(exporter, thread, call);
    else if (thread->has_entered)
        export_return(&thread->lowering, call);
    else
        print_whole(thread, call, NULL);
    thread->is_open = thread->has_entered = false;
}

static void print_unreturned(struct exporter *exporter, struct recorded_thread **threads,
                             bool waits)
{
    for (size_t i = 0; i < MAX_THREADS && !exporter->result.error; i++) {
        struct recorded_thread *thread = threads[i];
        if (thread && thread->is_open && !thread->has_entered &&
            waits_for_commands(&thread->entry) == waits)
            export_entry(&thread->lowering);
    }
}

void export_calls(struct exporter *exporter)
{
    struct recorded_thread **threads = memory_zeroed(MAX_THREADS * sizeof(void *));
    if (exporter->is_first_pass)
        find_outcomes(exporter);
    trace_seek(exporter->trace, 0);
    for (struct call *call; !exporter->result.error && (call = trace_next(exporter->trace));) {
        exporter->steps++;
        if (call->inserted)
            continue;
        struct recorded_thread *thread = threads[call->thread];
        if (!thread) {
            thread = threads[call->thread] = memory_zeroed(sizeof *thread);
            thread->lowering =
                (struct call_lowering){exporter->lowering, .arena = &thread->arena, exporter};
        }
        if (call->phase == CALL_ENTERS)
            begin_overlap(exporter, thread, call);
        else
            end_call(exporter, thread, call);
    }
    print_unreturned(exporter, threads, false);
    /* Such a wait may be endless, which is the failure only if the program had to be killed. */
    if (trace_summary(exporter->trace)->ending == TRACE_KILLED)
        print_unreturned(exporter, threads, true);
    for (size_t i = 0; i < MAX_THREADS; i++) {
        if (threads[i])
            arena_clear(&threads[i]->arena);
        free(threads[i]);
    }
    free(threads);
    exporter->call = NULL;
}
