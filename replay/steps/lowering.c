#include "replay/steps/state.h"

struct trace_lowering *trace_lowering_create(struct trace *trace, struct model *model,
                                             const struct step_taker *taker)
{
    struct trace_lowering *state = memory_zeroed(sizeof *state);
    *state = (struct trace_lowering){
        .model = model, .taker = taker, .gl = gl_lowering_create(), .cl = cl_lowering_create()};
    state->frames = frames_read(trace);
    return state;
}

static void host_region_destroy(void *host)
{
    range_set_free(&((struct host_region *)host)->undefined);
    free(host);
}

void trace_lowering_destroy(struct trace_lowering *state, void (*free_user)(struct host_region *))
{
    MAP_FOREACH (entry, &state->hosts) {
        if (free_user)
            free_user(entry->value);
    }
    map_free(&state->hosts, host_region_destroy);
    gl_lowering_destroy(state->gl);
    cl_lowering_destroy(state->cl);
    frames_free(&state->frames);
    ARRAY_FREE(&state->closing);
    ARRAY_FREE(&state->payloads);
    free(state);
}

void trace_lowering_assume_recorded_cl_driver(struct trace_lowering *state)
{
    state->has_recorded_cl_driver = true;
}

void trace_lowering_translate_pointers(struct trace_lowering *state)
{
    state->stores_pointers = true;
}

static void give_text(struct call_lowering *lowering, enum step_kind kind, enum departure departure,
                      const char *format, va_list args)
{
    char *text = memory_vprintf(format, args);
    lower_step(lowering, (struct lowered_step){kind, .remark = {text, departure}});
    free(text);
}

void lower_refuse(struct call_lowering *lowering, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    give_text(lowering, STEP_REFUSE, DEPARTS_NOWHERE, format, args);
    va_end(args);
    lowering->has_own = false;
}

void lower_remark(struct call_lowering *lowering, enum departure departure, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    give_text(lowering, STEP_REMARK, departure, format, args);
    va_end(args);
}

bool lower_entry(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    lowering->has_own = false;
    lowering->lacking = NULL;
    if (call->entry_payload_count)
        lower_host_writes(lowering, 0, call->entry_payload_count);
    if (call->function->api == API_CL)
        lower_cl_entry(lowering);
    else
        lower_gl_entry(lowering);
    return lowering->has_own;
}

void lower_enter_model(struct call_lowering *lowering)
{
    model_enter(lowering->state->model, lowering->call);
    if (lowering->call->function->api == API_CL)
        lower_cl_entered(lowering);
}

void lower_return(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    model_return(lowering->state->model, call);
    lowering->state->payloads.count = 0;
    /* Not earlier, since a call that fails may have any arguments. */
    if (lowering->lacking && !call->error)
        lower_refuse(lowering, "argument `%s` comes from something that the trace does not hold",
                     lowering->lacking);
    if (call->function->api == API_CL)
        lower_cl_return(lowering);
    else
        lower_gl_return(lowering);
    if (call->payload_count > call->entry_payload_count)
        lower_host_writes(lowering, call->entry_payload_count, call->payload_count);
}

void lower_end(struct call_lowering *lowering)
{
    struct trace_lowering *state = lowering->state;
    if (lowering->call->function->api == API_CL)
        lower_cl_end_readbacks(lowering);
    ARRAY_FOREACH (origin, &state->closing) {
        struct host_region *host = map_remove(&state->hosts, *origin);
        if (!host)
            continue;
        lower_memory_step(lowering, STEP_CLOSE, host, NULL, (struct range){0});
        host_region_destroy(host);
    }
    state->closing.count = 0;
    if (call_ends_frame(lowering->call))
        lower_gl_next_frame(lowering);
}
