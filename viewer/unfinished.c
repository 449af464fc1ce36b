#include "viewer/unfinished.h"

enum { MAX_PENDING = 5 };

/* Whether its return shows that the thread's earlier GL work is done. */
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

struct unfinished unfinished_find(struct trace *trace)
{
    struct unfinished unfinished = {0};
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));) {
        open_calls_apply(&unfinished.in_flight, call);
        if (call->phase & CALL_ENTERS && call_is_numbered(call))
            unfinished.last = call_note(call);
        if (call->function->api != API_CL)
            follow_gl(&unfinished, call);
    }
    return unfinished;
}

void unfinished_free(struct unfinished *unfinished)
{
    ARRAY_FOREACH (work, &unfinished->pending)
        free(work->kernel);
    ARRAY_FREE(&unfinished->pending);
    ARRAY_FREE(&unfinished->in_flight.calls);
}
