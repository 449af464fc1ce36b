#include "check/gl/sync.h"

#include <inttypes.h>

#include "check/gl/rules.h"

void gl_report_invalid_barrier(const struct gl_step *step, GLbitfield allowed)
{
    GLbitfield bits = (GLbitfield)step->call->args[0];
    const char *name = step->call->function->name;
    struct gl_fault fault = {GL_RULE_INVALID_BARRIER, SEVERITY_ERROR,
                             .call = call_mark(step->call)};
    struct finding *finding = gl_report(step->model, &fault);
    if (!finding)
        return;
    finding_summary(finding, "%s has invalid bits in its mask 0x%x, so it orders nothing", name,
                    bits);
    if (bits & ~GL_KNOWN_BARRIER_BITS || !(bits & ~allowed))
        finding_fix(finding, "use only barrier bits that this context has, or GL_ALL_BARRIER_BITS");
    else
        finding_fix(finding, "glMemoryBarrier(%s)", gl_bits_text(bits).text);
}

void gl_note_wait_entry(const struct gl_step *step)
{
    const struct call *call = step->call;
    if (call->function->api == API_GL && gl_arg(step, ARG_timeout))
        gl_checker_of(step->model)->waits[call->thread] =
            (struct gl_open_wait){call_mark(call), gl_arg(step, ARG_sync)};
}

/* At the end of the wait, because the fence's own context may flush it meanwhile. */
static void check_wait(struct gl_model *model, size_t thread)
{
    struct gl_open_wait *open = &gl_checker_of(model)->waits[thread];
    const struct gl_context *context = model->threads[thread].context;
    struct call_mark wait = open->call;
    open->call = (struct call_mark){0};
    if (!wait.number || !context)
        return;
    const struct gl_fence *fence = map_get(&context->group->fences, open->fence);
    if (!fence || fence->points.items[0].timeline->flushed > fence->call.number)
        return;
    bool own = fence->points.items[0].timeline == context->timeline;
    if (own && functions[wait.function].canonical == FN_glWaitSync)
        return;
    struct gl_fault fault = {GL_RULE_UNFLUSHED_FENCE, SEVERITY_WARNING, wait,
                             .earlier = fence->call};
    struct finding *finding = gl_report(model, &fault);
    if (!finding)
        return;
    finding_summary(finding, "%s waits on a fence that was never flushed, so it need not signal",
                    call_mark_name(wait));
    finding_detail(finding, "made by", fence->call, " in %s context", own ? "this" : "another");
    if (own)
        finding_fix(finding, "wait with GL_SYNC_FLUSH_COMMANDS_BIT");
    else
        finding_fix(finding, "glFlush after call %" PRIu64 ", in that context", fence->call.number);
}

void gl_check_wait_return(const struct gl_step *step)
{
    if (step->call->error)
        gl_checker_of(step->model)->waits[step->call->thread].call = (struct call_mark){0};
    else
        check_wait(step->model, step->call->thread);
}

void gl_check_open_waits(struct gl_model *model)
{
    for (size_t thread = 0; thread < MAX_THREADS; thread++)
        check_wait(model, thread);
}
