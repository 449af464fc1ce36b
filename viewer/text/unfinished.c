#include "viewer/text/unfinished.h"

#include "model/model.h"

enum { MAX_PENDING = 8 };

struct cl_work {
    struct call_note call;
    struct cl_stamp stamp;
};

typedef ARRAY(struct cl_work) cl_work_list;

/* Whether the call's return shows that the thread's earlier GL work is done. */
static bool awaits_gl_work(const struct call *call)
{
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_READBACK)
            return true;
    }
    return call_id(call) == FN_glFinish;
}

static void follow_gl(struct unfinished *unfinished, const struct call *call)
{
    if (!(call->phase & CALL_RETURNS) || call->error)
        return;
    bool awaits = awaits_gl_work(call);
    size_t kept = 0;
    size_t own = 0;
    ARRAY_FOREACH (work, &unfinished->pending) {
        own += work->thread == call->thread;
        if (!awaits || work->thread != call->thread)
            unfinished->pending.items[kept++] = *work;
    }
    unfinished->pending.count = kept;
    if (call->function->flags & FUNCTION_WORK && !awaits && own < MAX_PENDING)
        ARRAY_PUSH(&unfinished->pending, call_note(call));
}

static void drop_completed(cl_work_list *list)
{
    size_t kept = 0;
    ARRAY_FOREACH (work, list) {
        if (cl_stamp_is_known(work->stamp))
            free(work->call.kernel);
        else
            list->items[kept++] = *work;
    }
    list->count = kept;
}

/* After the model has seen the call. */
static void follow_cl(cl_work_list *list, const struct cl_model *model, const struct call *call)
{
    if (!(call->function->flags & FUNCTION_WORK) || !(call->phase & CALL_RETURNS) || call->error)
        return;
    const struct cl_queue *queue = cl_model_queue(model, call_arg(call, ARG_command_queue));
    if (!queue)
        return;
    struct cl_chain *chain = queue->timeline.chain;
    struct cl_work work = {call_note(call), {chain, chain, call->number}};
    const struct cl_object *event =
        cl_model_object(model, elements_at(call_elements(call, ARG_event), 0));
    if (event && event->kind == OBJECT_cl_event && event->created.number == call->number)
        work.stamp = ((const struct cl_event *)event)->stamp;
    const struct cl_kernel *kernel = cl_model_kernel(model, call_arg(call, ARG_kernel));
    if (kernel && kernel->routine && kernel->routine->name)
        work.call.kernel = memory_printf("%s", kernel->routine->name);

    if (list->count == list->capacity) {
        drop_completed(list);
        ARRAY_RESERVE(list, list->count);
    }
    ARRAY_PUSH(list, work);
}

static void take_cl(struct unfinished *unfinished, cl_work_list *list)
{
    drop_completed(list);
    for (size_t i = 0; i < list->count; i++) {
        if (i < MAX_PENDING)
            ARRAY_PUSH(&unfinished->pending, list->items[i].call);
        else
            free(list->items[i].call.kernel);
    }
    ARRAY_FREE(list);
}

struct unfinished unfinished_find(struct trace *trace)
{
    struct unfinished unfinished = {0};
    cl_work_list cl_work = {0};
    struct model model;
    model_init(&model);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));) {
        open_calls_apply(&unfinished.in_flight, call);
        if (call->inserted)
            continue;
        if (call->phase & CALL_ENTERS && call_is_numbered(call))
            unfinished.last = call_note(call);
        if (call->function->api == API_CL) {
            model_apply(&model, call);
            follow_cl(&cl_work, model.cl, call);
        } else {
            follow_gl(&unfinished, call);
        }
    }
    take_cl(&unfinished, &cl_work);
    model_free(&model);
    return unfinished;
}

void unfinished_free(struct unfinished *unfinished)
{
    ARRAY_FOREACH (work, &unfinished->pending)
        free(work->kernel);
    ARRAY_FREE(&unfinished->pending);
    ARRAY_FREE(&unfinished->in_flight.calls);
}
