/* Takes each call of a replay through the lowering and its backend. */
#include <stdatomic.h>

#include "proto/constant.h"
#include "proto/writer.h"
#include "replay/state.h"

const struct replay_options *replay_options(const struct replay *replay)
{
    return replay->options;
}

const struct trace_summary *replay_summary(const struct replay *replay)
{
    return trace_summary(replay->trace);
}

const Pb__Facts *replay_facts(const struct replay *replay)
{
    return replay_summary(replay)->facts;
}

struct model *replay_model(struct replay *replay)
{
    return &replay->model;
}

uint8_t replay_fill(const struct replay *replay)
{
    if (replay->options->progress)
        replay->options->progress->has_filled = true;
    return replay->options->fill;
}

void replay_fail(struct replay *replay, const char *format, ...)
{
    if (atomic_exchange(&replay->failed, true))
        return;
    va_list args;
    va_start(args, format);
    char *message = memory_vprintf(format, args);
    va_end(args);
    const struct replay_observer *observer = &replay->options->observer;
    observer->failed(observer->user, replay->call_number,
                     replay->function ? replay->function->name : "", message);
    free(message);
}

void replay_remark(struct replay *replay, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *message = memory_vprintf(format, args);
    va_end(args);
    const struct replay_observer *observer = &replay->options->observer;
    observer->remark(observer->user, replay->call_number, message);
    free(message);
}

void replay_report_driver(struct replay *replay, const Pb__Driver *driver)
{
    const struct replay_options *options = replay->options;
    options->observer.driver(options->observer.user, driver);
    if (options->output) {
        Pb__Facts facts = PB__FACTS__INIT;
        facts.n_drivers = 1;
        facts.drivers = (Pb__Driver *[]){(Pb__Driver *)driver};
        writer_add_facts(options->output, &facts);
    }
}

const void *invocation_load(struct invocation *invocation, struct payload *payload)
{
    struct replay *replay = invocation->replay;
    const void *data = trace_load(replay->trace, invocation->call, payload);
    if (!data)
        replay->failed = replay->is_damaged = true;
    return data;
}

void replay_note_progress(struct replay *replay, const struct call *call)
{
    atomic_store_explicit(&replay->call_number, call->number, memory_order_relaxed);
    atomic_store_explicit(&replay->function, call->function, memory_order_relaxed);
    struct replay_progress *progress = replay->options->progress;
    if (progress) {
        atomic_store_explicit(&progress->call, call->number, memory_order_relaxed);
        atomic_store_explicit(&progress->function, call->function->id, memory_order_relaxed);
    }
}

struct backend_instance *replay_api(struct replay *replay, enum api api)
{
    struct backend_instance *instance = api == API_CL ? &replay->cl : &replay->gl;
    if (!instance->self && !replay->failed)
        instance->self = instance->backend->create(replay);
    return instance;
}

static struct backend_instance *api_of(struct replay *replay, const struct function *function)
{
    return function->api == API_CL ? &replay->cl : &replay->gl;
}

void replay_note_recorded_cl_driver(struct replay *replay)
{
    trace_lowering_assume_recorded_cl_driver(replay->lowering);
}

/* An upload that is omitted stays as an empty payload, which tells what the call does. */
static void copy_entry_to_output(struct invocation *invocation)
{
    struct replay *replay = invocation->replay;
    const struct call *call = invocation->call;
    for (size_t i = 0; i < call->entry_payload_count; i++) {
        struct payload *payload = &call->payloads[i];
        if (payload->role == PAYLOAD_UPLOAD && replay->options->probes.omits_uploads)
            ARRAY_PUSH(&invocation->results,
                       (struct payload){PAYLOAD_UPLOAD, payload->arg, .data = ""});
        else if (invocation_load(invocation, payload))
            ARRAY_PUSH(&invocation->results, *payload);
        else
            return;
    }
    struct call entry = *call;
    entry.payloads = invocation->results.items;
    entry.payload_count = entry.entry_payload_count = invocation->results.count;
    writer_enter(replay->options->output, &entry);
}

static bool take_unused_call(struct replay *replay, const struct call *call)
{
    const call_numbers *calls = &replay->unused_calls;
    bool is_next = replay->unused_calls_passed < calls->count &&
                   calls->items[replay->unused_calls_passed] == call->number;
    replay->unused_calls_passed += is_next;
    return is_next;
}

static void lower(struct invocation *invocation)
{
    struct replay *replay = invocation->replay;
    struct call_lowering *lowering = &invocation->lowering;
    lowering->state = replay->lowering;
    lowering->call = invocation->call;
    lowering->arena = &invocation->arena;
    lowering->user = invocation;
    lowering->is_left_out = take_unused_call(replay, invocation->call);
    invocation->skip = !lower_entry(lowering);
}

void replay_begin(struct invocation *invocation)
{
    struct replay *replay = invocation->replay;
    struct call *call = invocation->call;
    replay_note_progress(replay, call);
    invocation->result = 0;
    invocation->error = 0;
    invocation->state = NULL;
    invocation->unexplained = NULL;
    invocation->skip = true;
    if (call_is_numbered(call)) {
        if (call->number <= replay->last_entered)
            replay_fail(replay, "the trace's calls are numbered out of order; record it anew");
        replay->last_entered = call->number;
    }
    const struct backend_instance *api = replay_api(replay, call->function->api);
    if (replay->failed)
        return;
    lower(invocation);
    invocation->results.count = 0;
    if (replay->options->probes.snapshots.count && !replay->failed)
        capture_take_inputs(invocation);
    if (replay->options->output)
        copy_entry_to_output(invocation);
    if (!invocation->skip && api->backend->admit)
        api->backend->admit(api->self, invocation);
    if (replay->options->probes.capture.last_call)
        capture_choose(invocation);
    lower_enter_model(&invocation->lowering);
    if (invocation->skip || replay->failed)
        return;
    invocation->unexplained =
        marshal_arguments(invocation, api, invocation_own(invocation), invocation->args);
    invocation->skip |= invocation->unexplained != NULL;
    if (!invocation->skip && !replay->failed)
        api->backend->prepare(api->self, invocation);
}

void replay_execute(struct invocation *invocation)
{
    struct backend_instance *api = api_of(invocation->replay, invocation->call->function);
    if (!invocation->skip && !invocation->replay->failed)
        api->backend->execute(api->self, invocation);
}

static void check_outcome(const struct invocation *invocation)
{
    struct replay *replay = invocation->replay;
    const struct call *call = invocation->call;
    if (call->error)
        return;
    if (invocation->unexplained) {
        replay_fail(replay, "argument `%s` comes from something that the trace does not hold",
                    invocation->unexplained);
    } else if (invocation->error) {
        const char *name = api_error_name(call->function->api, invocation->error);
        replay_fail(replay,
                    "the driver refused the call with %s (%d), though it succeeded when recorded",
                    name ? name : "an error", invocation->error);
    }
}

/* Compares the results, and writes the return to the output with this run's in their place. */
static void take_results(struct invocation *invocation)
{
    struct replay *replay = invocation->replay;
    struct writer *output = replay->options->output;
    struct call *call = invocation->call;
    invocation->results.count = 0;
    invocation->differs = false;
    for (size_t i = call->entry_payload_count; i < call->payload_count && !replay->failed; i++) {
        struct payload *payload = &call->payloads[i];
        if (payload->role == PAYLOAD_READBACK)
            host_regions_compare(invocation, payload);
        else if (output && payload->role != PAYLOAD_CAPTURE && invocation_load(invocation, payload))
            ARRAY_PUSH(&invocation->results, *payload);
    }
    if (invocation->targets.count && !replay->failed)
        capture_take(invocation);
    if (replay->failed || !(output || invocation->differs))
        return;
    struct call own = *call;
    own.payloads = invocation->results.items;
    own.payload_count = invocation->results.count;
    own.entry_payload_count = 0;
    if (output)
        writer_return(output, &own);
    if (invocation->differs)
        replay->options->observer.differed(replay->options->observer.user, &own);
}

void replay_drain(struct replay *replay)
{
    if (replay->gl.self)
        gl_backend.drain(replay->gl.self);
    if (replay->cl.self)
        cl_backend.drain(replay->cl.self);
}

static void complete(struct invocation *invocation, const struct backend_instance *api)
{
    struct replay *replay = invocation->replay;
    struct call *call = invocation->call;
    bool succeeded = !invocation->skip && !invocation->error;
    const struct lowered_call *own = invocation_own(invocation);
    invocation->lowering.call = call;
    if (succeeded && own->function->flags & FUNCTION_CREATES)
        marshal_bind_created(invocation, api, own, invocation->args, invocation->result);
    lower_return(&invocation->lowering);
    api->backend->finish(api->self, invocation);
    check_outcome(invocation);
    bool has_outputs = call->payload_count > call->entry_payload_count;
    if (has_outputs || invocation->targets.count || replay->options->output)
        take_results(invocation);
    if (succeeded && !replay->failed && call->function->flags & FUNCTION_WORK) {
        enum sync_mode mode = sync_plan_at(&replay->options->sync, call->number);
        if (mode != SYNC_NONE)
            api->backend->synchronise(api->self, invocation, mode);
    }
    lower_end(&invocation->lowering);
    if (call->number == replay->options->probes.last_call && call_is_numbered(call) &&
        !replay->failed) {
        replay_drain(replay);
        replay->has_stopped = true;
    }
}

void replay_finish(struct invocation *invocation)
{
    struct replay *replay = invocation->replay;
    struct call *call = invocation->call;
    if (call->phase != CALL_WHOLE)
        replay_note_progress(replay, call);
    if (!replay->failed)
        complete(invocation, api_of(replay, call->function));
    invocation->scratch_used = 0;
    arena_clear(&invocation->arena);
}

static void copy_facts_to_output(struct replay *replay)
{
    Pb__Facts facts = *replay_facts(replay);
    facts.n_functions = 0;
    facts.n_drivers = 0;
    facts.n_unwritten = 0;
    writer_add_facts(replay->options->output, &facts);
}

bool replay_run(struct trace *trace, const struct replay_options *options)
{
    /* Calls that are still executing when this returns go on using this state. */
    struct replay *replay = memory_zeroed(sizeof *replay);
    replay->trace = trace;
    replay->options = options;
    replay->gl.backend = &gl_backend;
    replay->cl.backend = &cl_backend;
    model_init(&replay->model);
    replay->lowering = trace_lowering_create(trace, &replay->model, &replay_step_taker);
    replay->stores_pointers = trace_stores_pointers(trace);
    if (replay->stores_pointers)
        trace_lowering_translate_pointers(replay->lowering);
    if (options->probes.skips_unused_programs)
        replay->unused_calls = unused_programs_find_calls(trace, options->probes.last_call);
    if (options->output)
        copy_facts_to_output(replay);
    if (!scheduler_run(replay) || replay->failed)
        return !replay->failed || replay->is_damaged;
    if (replay->gl.self)
        gl_backend.destroy(replay->gl.self);
    if (replay->cl.self)
        cl_backend.destroy(replay->cl.self);
    bool finished = !replay->failed;
    trace_lowering_destroy(replay->lowering, host_region_free_memory);
    ARRAY_FREE(&replay->mirrors);
    relocations_free(&replay->relocations);
    map_free(&replay->device_writes, range_set_destroy);
    map_free(&replay->overrun, NULL);
    map_free(&replay->guarded, free);
    map_free(&replay->guard_gaps, NULL);
    ARRAY_FREE(&replay->unused_calls);
    model_free(&replay->model);
    free(replay);
    return finished;
}
