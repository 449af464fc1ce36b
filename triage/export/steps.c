/* Prints the steps of each call. */
#include "triage/export/exporter.h"

static void print_call(struct exporter *exporter, const struct lowered_call *call)
{
    if (call->is_poll)
        return;
    exporter->lowered = call;
    memset(exporter->args, 0, sizeof exporter->args);
    (call->function->api == API_CL ? export_cl_call : export_gl_call)(exporter);
}

/* It ends before any word that may be a path. */
static void print_remark(struct exporter *exporter, const struct lowered_step *step)
{
    const char *text = step->remark.text;
    const char *slash = strchr(text, '/');
    const char *space = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    if (slash)
        text = TEXT("%.*s ...", space ? (int)(space - text) : 0, text);
    EMIT("/* Note: %s. */", literal_comment(&exporter->script, text));
    /* A replay's results have taken the same way. */
    exporter->has_departed |=
        step->remark.departure == DEPARTS_IN_EACH_RUN ||
        (step->remark.departure == DEPARTS_FROM_RECORDING && !exporter->expects_replay);
}

static void print_in_context(struct exporter *exporter, const struct lowered_step *step)
{
    if (!export_use_context(exporter))
        return;
    if (step->kind == STEP_FILL_IMAGE)
        export_fill_image(exporter, &step->image);
    else if (step->kind == STEP_SELECT_SUBROUTINES)
        export_select_subroutines(exporter, step);
    else if (object_find(exporter, OBJECT_gl_sync, step->object.name))
        EMIT("wait_for(%s);", object_code(exporter, OBJECT_gl_sync, step->object.name));
}

static void take(struct call_lowering *lowering, const struct lowered_step *step)
{
    struct exporter *exporter = lowering->user;
    if (exporter->result.error)
        return;
    switch (step->kind) {
    case STEP_CALL:
        print_call(exporter, step->call);
        break;
    case STEP_REFUSE:
        export_refuse(exporter, "%s", step->remark.text);
        break;
    case STEP_REMARK:
        print_remark(exporter, step);
        break;
    case STEP_OPEN:
    case STEP_MAPPED:
    case STEP_WRITE:
    case STEP_BASELINE:
    case STEP_SETTLE:
    case STEP_RESTORE_POINTERS:
    case STEP_RELOCATE_POINTERS:
    case STEP_CLOSE:
        host_arrays_take(exporter, step);
        break;
    case STEP_CREATE_CONTEXT:
    case STEP_DESTROY_CONTEXT:
    case STEP_CREATE_SURFACE:
    case STEP_DESTROY_SURFACE:
    case STEP_MAKE_CURRENT:
        export_window_step(exporter, step);
        break;
    case STEP_FILL_IMAGE:
    case STEP_AWAIT_FENCE:
    case STEP_SELECT_SUBROUTINES:
        print_in_context(exporter, step);
        break;
    case STEP_KEEP_BINARY:
        export_keep_binary(exporter, step->object.name, step->object.origin);
        break;
    case STEP_WATCH_DELETION:
        export_watch_deletion(exporter, step->object.name, step->object.origin);
        break;
    case STEP_AWAIT_DELETION:
        export_await_deletion(exporter, step->object.origin);
        break;
    }
}

/* Zeros make a program longer, so it has them only where they could show. */
static bool wants_fill(struct call_lowering *lowering, enum object_kind kind, uint64_t name)
{
    struct exporter *exporter = lowering->user;
    if (kind == OBJECT_gl_texture || kind == OBJECT_gl_renderbuffer)
        return object_info_of(exporter, kind, name)->needs_zeros;
    return exporter->zeroes_new_storage;
}

/* The program's helpers fall back on SVM. */
static enum address_support address_support(struct call_lowering *lowering)
{
    (void)lowering;
    return ADDRESSES_USM;
}

const struct step_taker export_step_taker = {take, wants_fill, address_support};

struct data export_subject(struct exporter *exporter, enum arg_key key)
{
    return exporter->call->function->api == API_CL ? export_cl_subject(exporter)
                                                   : export_gl_subject(exporter, key);
}

/* A paragraph starts where the program goes on to make objects or to set a kernel's arguments. */
static void note_statements(struct exporter *exporter, struct statement *first)
{
    const struct call *call = exporter->call;
    bool creates = (call->function->flags & (FUNCTION_CREATES | FUNCTION_WORK)) == FUNCTION_CREATES;
    enum topic topic = creates                         ? TOPIC_OBJECTS
                       : call_has(call, ARG_arg_index) ? TOPIC_ARGUMENTS
                                                       : TOPIC_OTHER;
    first->opens_paragraph |= topic != TOPIC_OTHER && topic != exporter->last.topic;
    exporter->last.topic = topic;
    exporter->last.function = call_id(call);
    if (!call_is_numbered(call))
        return;
    if (first > exporter->script.statements.items && call->thread != exporter->last.thread)
        exporter->result.caveats[CAVEAT_THREADS] = true;
    exporter->last.thread = call->thread;
}

static void end_statements(struct exporter *exporter, size_t first)
{
    if (first < exporter->script.statements.count)
        note_statements(exporter, &exporter->script.statements.items[first]);
    arena_clear(&exporter->script.scratch);
}

void export_entry(struct call_lowering *lowering)
{
    struct exporter *exporter = lowering->user;
    size_t first = exporter->script.statements.count;
    exporter->call = lowering->call;
    if (lower_entry(lowering) && !exporter->result.error)
        print_call(exporter, &lowering->own);
    if (exporter->is_first_pass && exporter->call->function->api == API_GL)
        export_gl_learn(exporter, lowering->has_own);
    if (exporter->is_first_pass && lowering->has_own)
        leftovers_follow_call(exporter);
    lower_enter_model(lowering);
    end_statements(exporter, first);
}

void export_return(struct call_lowering *lowering, const struct call *recorded)
{
    struct exporter *exporter = lowering->user;
    size_t first = exporter->script.statements.count;
    exporter->call = lowering->call;
    lower_return(lowering);
    export_checks(lowering, recorded);
    lower_end(lowering);
    end_statements(exporter, first);
    arena_clear(lowering->arena);
}
