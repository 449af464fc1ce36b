/* The text of a finding about a conflict between two commands. */
#include <inttypes.h>

#include "check/gl/hazards.h"

static const char *condition_text(const struct gl_conflict *conflict)
{
    bool certain = conflict->earlier.certain;
    switch (conflict->rule) {
    case GL_RULE_WRITE_AFTER_WRITE:
        return conflict->track->resource ? "while a shader's earlier writes may still land on it"
                                         : "while an earlier draw may still be writing it";
    case GL_RULE_WRITE_AFTER_READ:
        return "while an earlier command may still be reading it";
    case GL_RULE_UNORDERED_ATOMICS:
        return "with atomics that may run before an earlier command's";
    case GL_RULE_WAIT_WITHOUT_BARRIER:
        return "after a wait, but with no barrier to make a shader's writes visible";
    case GL_RULE_CONTEXT_NO_FENCE:
        return gl_usage_writes(conflict->earlier)
                   ? "with no fence after another context's write to it"
                   : "with no fence after another context's read of it";
    case GL_RULE_CONTEXT_NO_REBIND:
        return "without binding it again after another context changed it";
    default:
        return certain ? "before a shader's writes are visible"
                       : "before what a shader may have written is visible";
    }
}

static void describe_earlier(struct finding *finding, const struct gl_access *access,
                             const struct gl_conflict *conflict)
{
    const struct gl_track *track = conflict->track;
    const struct gl_resource *resource = track->resource ? track->resource : track->reader;
    struct gl_text how = resource ? gl_text(", %s", gl_shader_text(resource).text)
                                  : gl_text("%s", gl_path_text(track->path));
    finding_detail(finding, gl_usage_writes(conflict->earlier) ? "written by" : "read by",
                   conflict->earlier_call, "%s, %s", how.text,
                   gl_range_text(access, conflict->span->range, track->levels).text);
    struct gl_text range = gl_range_text(access, access->range, access->levels);
    if (access->resource)
        range = gl_text("%s, %s", gl_shader_text(access->resource).text, range.text);
    finding_detail(finding, "used here", (struct call_mark){0}, "%s%s", range.text,
                   conflict->is_proven ? "" : "; the two may overlap");
}

static void describe_barrier(struct finding *finding, const struct gl_timeline *timeline,
                             const struct gl_access *access, const struct gl_conflict *conflict)
{
    struct call_mark barrier = timeline->last_barrier;
    if (barrier.number <= conflict->earlier_call.number)
        return;
    if (timeline->region_barriers[access->path] == barrier.number ||
        timeline->last_bits == GL_ALL_BARRIER_BITS)
        finding_detail(finding, "barrier at", barrier,
                       " orders only fragment shaders against fragment shaders");
    else
        finding_detail(finding, "barrier at", barrier,
                       " has only %s; the bit must name the later use",
                       gl_bits_text(timeline->last_bits).text);
}

void gl_report_conflict(const struct gl_step *step, const struct gl_access *access,
                        const struct gl_conflict *conflict)
{
    const struct call *call = step->call;
    const struct gl_timeline *timeline = conflict->track->timeline;
    struct gl_fault fault = {conflict->rule, conflict->severity,     call_mark(call),
                             access,         conflict->earlier_call, conflict->track->resource};
    struct finding *finding = gl_report(step->model, &fault);
    if (!finding)
        return;
    const char *verb = access->flags & GL_ACCESS_MAPS ? "maps" : gl_usage_verb(conflict->later);
    finding_summary(finding, "%s %s %s%s %s", call->function->name, verb, finding->object,
                    gl_path_text(access->path), condition_text(conflict));
    describe_earlier(finding, access, conflict);
    if (conflict->rule == GL_RULE_CONTEXT_NO_FENCE) {
        finding_fix(finding,
                    "glFenceSync and glFlush after call %" PRIu64
                    ", then glWaitSync on that fence before call %" PRIu64,
                    fault.earlier.number, call->number);
    } else if (conflict->rule == GL_RULE_CONTEXT_NO_REBIND) {
        finding_fix(finding, "bind it again after the wait and before call %" PRIu64, call->number);
    } else {
        if (conflict->rule == GL_RULE_WAIT_WITHOUT_BARRIER &&
            timeline->completed > fault.earlier.number)
            finding_detail(finding, "waited at", timeline->completed_by,
                           ", which need not flush caches");
        describe_barrier(finding, timeline, access, conflict);
        finding_fix(finding, "glMemoryBarrier(%s) before call %" PRIu64,
                    gl_bits_text(gl_path_bits(access->path)).text, call->number);
    }
}
