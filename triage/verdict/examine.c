#include "triage/verdict/examine.h"

#include <fnmatch.h>

#include "triage/verdict/bisect.h"
#include "triage/verdict/oclgrind.h"
#include "triage/verdict/rules.h"
#include "triage/verdict/votes.h"

#define LAYOUT_RULES "@(*-stride|gl-range-too-small|gl-image-format)"

struct failure {
    struct inquiry *inquiry;
    struct source *source;
    const struct run *run;
    struct vote vote;
    struct contrast contrast; /* with what is taken for right */
    const char *reference;    /* whose results those are */
    struct call_mark call;    /* where it shows, and later where it starts */
    slice causes;
    unsigned clues;
    const struct finding *warning;
};

const char *finding_describe(struct inquiry *inquiry, const struct finding *finding)
{
    struct locator locator = inquiry->options->report->locator;
    char *message = finding_message(finding, locator);
    const char *text =
        inquiry_text(inquiry, "%s: %s: %s [%s]", locator_locate(locator, finding->hazard.call.site),
                     severity_name(finding->hazard.severity), message, finding->hazard.rule->name);
    free(message);
    return text;
}

static bool is_rule(const struct finding *finding, const char *pattern)
{
    return fnmatch(pattern, finding->hazard.rule->name, FNM_EXTMATCH) == 0;
}

struct conclusion conclusion_of_finding(struct inquiry *inquiry, const struct finding *finding)
{
    char *details = finding_format(finding, inquiry->options->report->locator);
    struct conclusion conclusion = {
        VERDICT_APPLICATION,
        .message =
            inquiry_text(inquiry, "The program is at fault: %s%s%s.", finding->summary,
                         finding->fix ? ". To mend it: " : "", finding->fix ? finding->fix : ""),
        .details = arena_copy(&inquiry->result.arena, details, strlen(details) - 1),
        .call = finding->hazard.call,
    };
    free(details);
    if (is_rule(finding, LAYOUT_RULES))
        conclusion.next_step = inquiry_text(
            inquiry, "`gpusync show %s --call %" PRIu64 "` shows the data by its real layout",
            inquiry->options->trace_path, finding->hazard.call.number);
    return conclusion;
}

/* What repairs a warning's hazard and nothing else, as far as --sync can. */
static struct sync_plan repair_of(const struct finding *finding)
{
    if (is_rule(finding, LAYOUT_RULES) ||
        is_rule(finding, "@(*-uninitialised-read|*-unwritten-read|*-image-*|cl-memory-flags)"))
        return (struct sync_plan){0};
    const struct hazard *hazard = &finding->hazard;
    bool needs_barrier = is_rule(finding, "gl-@(*-barrier|write-after-*|unordered-atomics)");
    struct sync_plan repair = {needs_barrier ? SYNC_BARRIER : SYNC_FINISH, hazard->call.number,
                               hazard->call.number};
    if (hazard->earlier.number && hazard->earlier.number < hazard->call.number) {
        repair.first_call = hazard->earlier.number;
        repair.last_call--;
    }
    if (finding->count > 1)
        repair.last_call = UINT64_MAX;
    return repair;
}

/* Of a repeated finding only the first calls are known, and the sites of the rest. */
static bool bears_on(const slice *causes, const struct finding *finding, bool by_site)
{
    const struct hazard *hazard = &finding->hazard;
    ARRAY_FOREACH (cause, causes) {
        struct call_mark call = (*cause)->call;
        if (call.number == hazard->call.number || call.number == hazard->earlier.number)
            return true;
        if (by_site && finding->count > 1 && call.site == hazard->call.site &&
            call.function == hazard->call.function)
            return true;
    }
    return is_rule(finding, "cl-uncertain-order");
}

static void weigh_warnings(struct failure *failure)
{
    struct inquiry *inquiry = failure->inquiry;
    struct source *source = failure->source;
    bool is_cured = failure->clues & CLUE_CURED;
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(inquiry->options->report->checker, i)); i++) {
        struct sync_plan repair = repair_of(finding);
        bool is_warning = finding->hazard.severity == SEVERITY_WARNING;
        if (finding->hazard.rule->advice || (!is_warning && !repair.mode) ||
            !bears_on(&failure->causes, finding, true))
            continue;
        if (is_cured && is_warning && repair.mode && bears_on(&failure->causes, finding, false) &&
            cure_confirm(inquiry, source, repair)) {
            failure->clues |= CLUE_REPAIRED;
            failure->warning = finding;
            return;
        }
        /* Every barrier everywhere repairs all such hazards at once: it rules them out if it fails.
         */
        if (is_cured && repair.mode == SYNC_BARRIER &&
            !cure_confirm(inquiry, source, (struct sync_plan){SYNC_BARRIER, 0, UINT64_MAX}))
            continue;
        failure->clues |= CLUE_WARNING | (repair.mode ? CLUE_ORDER_WARNING : 0);
        failure->warning = failure->warning ? failure->warning : finding;
    }
}

static bool has_gap_by(const struct inquiry *inquiry, uint64_t call)
{
    const Pb__Facts *facts = inquiry->summary->facts;
    for (size_t i = 0; i < facts->n_gaps; i++) {
        if (facts->gaps[i]->call <= call)
            return true;
    }
    return inquiry->flow.first_ambiguity && inquiry->flow.first_ambiguity <= call;
}

/* A finish after all work makes the call that is responsible the one that never returns. */
static const struct run *clearest_breakdown(const struct source *source, const struct run *run)
{
    return source->settled.kind == run->kind ? &source->settled : run;
}

static bool broke_in_build(const struct run *run)
{
    const struct function *function = function_find(run->function);
    return function && function->flags & FUNCTION_BUILDS;
}

static slice causes_of_breakdown(const struct inquiry *inquiry, const struct source *source,
                                 const struct run *run)
{
    if (broke_in_build(run))
        return (slice){0};
    return flow_slice(&inquiry->flow, run == &source->settled ? run->call : 0, run->call);
}

static void trace_breakdown(struct failure *failure)
{
    const struct run *run = clearest_breakdown(failure->source, failure->run);
    failure->call = call_mark_named(run->call, run->function, 0);
    failure->clues |= (run->kind == OUTCOME_HUNG ? CLUE_HANGS : CLUE_CRASHES) |
                      (broke_in_build(run) ? CLUE_IN_BUILD : 0);
    failure->causes = causes_of_breakdown(failure->inquiry, failure->source, run);
}

/* A missing barrier does not count: weigh_warnings() may yet rule it out. */
bool hang_has_order_warning(const struct inquiry *inquiry, const struct source *source)
{
    if (source->first.kind != OUTCOME_HUNG)
        return false;
    slice causes = causes_of_breakdown(inquiry, source, clearest_breakdown(source, &source->first));
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(inquiry->options->report->checker, i)); i++) {
        if (!finding->hazard.rule->advice && repair_of(finding).mode == SYNC_FINISH &&
            bears_on(&causes, finding, true))
            break;
    }
    ARRAY_FREE(&causes);
    return finding != NULL;
}

static bool is_slight(const struct difference *difference)
{
    if (!difference->only_floats)
        return difference->inexact && difference->largest_error <= 1;
    bool is_byte = type_size(scalar_type(difference->scalar)) == 1;
    return difference->largest_error <= (is_byte ? 1.5 : difference->largest_magnitude) / 256;
}

static void trace_difference(struct failure *failure)
{
    struct source *source = failure->source;
    failure->contrast = failure->vote.contrast;
    failure->reference = failure->vote.opponent ? failure->vote.opponent->name : NULL;
    if (failure->clues & CLUE_CURED || !failure->reference) {
        const struct run *other = source->unsettled_runs ? &source->settled : &source->first;
        failure->contrast = inquiry_contrast(failure->inquiry, other, failure->run);
        failure->reference = inquiry_text(failure->inquiry, "another run on %s", source->name);
    }
    const struct difference *first = &failure->contrast.first;
    if (failure->contrast.likeness != LIKENESS_DIFFERENT)
        return;
    failure->call = call_mark_named(first->call, first->function, first->site);
    failure->causes = flow_slice(&failure->inquiry->flow, first->origin, first->call);
    failure->clues |= CLUE_DIFFERS | (is_slight(first) ? CLUE_SLIGHT : 0);
}

/* Moves the failure's call back to where it starts, and returns the traits that bear on it. */
static unsigned find_start(struct failure *failure)
{
    struct inquiry *inquiry = failure->inquiry;
    const struct difference *first = &failure->contrast.first;
    bool is_cured = failure->clues & CLUE_CURED;
    const struct source *right = is_cured ? failure->source : failure->vote.opponent;
    const struct operation *start = NULL;
    if (failure->clues & CLUE_DIFFERS && right)
        start = bisect_first_bad(
            inquiry, failure->source, right,
            (struct sync_plan){is_cured ? SYNC_FINISH : SYNC_NONE, 0, UINT64_MAX}, first);
    if (start && start->call.number != first->origin)
        failure->call = start->call;
    if (start && !start->runs_code && source_is_steady(failure->source))
        return start->traits;

    unsigned traits = 0;
    const struct operation *last_code = NULL;
    ARRAY_FOREACH (cause, &failure->causes) {
        if (start && failure->source->kind == SOURCE_DEVICE && !failure->source->odd.path &&
            (*cause)->call.number > start->call.number)
            break;
        traits |= (*cause)->traits;
        last_code = (*cause)->runs_code ? *cause : last_code;
    }
    if (!start && last_code && !(failure->clues & CLUE_CRASHES))
        failure->call = last_code->call;
    return traits;
}

static const char *describe_call(struct inquiry *inquiry, struct call_mark call)
{
    const struct operation *operation = flow_operation(&inquiry->flow, call.number);
    bool has_kernel = operation && operation->kernel;
    return inquiry_text(inquiry, "call %" PRIu64 " %s%s%s", call.number, call_mark_name(call),
                        has_kernel ? " of kernel " : "", has_kernel ? operation->kernel : "");
}

static const char *describe_failure(const struct failure *failure, enum verdict verdict)
{
    struct inquiry *inquiry = failure->inquiry;
    const char *name =
        failure->source->kind == SOURCE_RECORDING ? "The recorded run" : failure->source->name;
    const char *call = describe_call(inquiry, failure->call);
    if (run_broke(failure->run) && failure->source->kind == SOURCE_RECORDING)
        return inquiry_text(inquiry, "The program crashed, or was killed, before the end of %s.",
                            call);
    if (run_broke(failure->run))
        return inquiry_text(inquiry, "%s %s in %s: %s.", name,
                            failure->clues & CLUE_HANGS ? "is stuck" : "crashes", call,
                            failure->run->message);
    if (!(failure->clues & CLUE_DIFFERS))
        return inquiry_text(inquiry, "%s does not finish every run.", name);
    const char *values = difference_describe(inquiry, &failure->contrast.first);
    if (verdict == VERDICT_DRIVER)
        return inquiry_text(inquiry, "%s is wrong from %s on: %s.", name, call, values);
    return inquiry_text(inquiry, "%s differs from %s after %s: %s.", name, failure->reference, call,
                        values);
}

static const char *describe_cure(const struct failure *failure, struct sync_plan cure)
{
    static const char *const additions[FAMILY_COUNT][SYNC_FIX] = {
        [FAMILY_GL] = {[SYNC_FINISH] = "glFinish",
                       "glFlush",
                       "glMemoryBarrier(GL_ALL_BARRIER_BITS)"},
        [FAMILY_CL] = {[SYNC_FINISH] = "clFinish", "clFlush", "clEnqueueBarrierWithWaitList"},
    };
    struct inquiry *inquiry = failure->inquiry;
    bool is_gl = failure->source->family == FAMILY_GL;
    const char *where =
        cure.first_call == cure.last_call
            ? inquiry_text(inquiry, "call %" PRIu64, cure.first_call)
            : inquiry_text(inquiry, "each %s from call %" PRIu64 " to call %" PRIu64,
                           is_gl ? "dispatch or draw" : "enqueue", cure.first_call, cure.last_call);
    const char *mode = sync_mode_name(cure.mode);
    return inquiry_text(inquiry, "a %s cures it: add %s after %s, or run under GPUSYNC_SYNC=%s",
                        mode, additions[failure->source->family][cure.mode], where, mode);
}

static struct conclusion rule_on(struct failure *failure)
{
    struct inquiry *inquiry = failure->inquiry;
    const struct ruling *ruling = ruling_for(failure->clues);
    struct conclusion conclusion = {
        ruling->verdict, .call = failure->call, .next_step = ruling->next_step,
        .suspects_race = ruling->present & (TRAIT_MAY_RACE | TRAIT_ATOMIC_ORDER)};
    const char *opening = ruling->verdict == VERDICT_DRIVER ? "The program is valid. " : "";
    if (failure->warning && ruling->present & (CLUE_REPAIRED | CLUE_WARNING)) {
        struct conclusion warned = conclusion_of_finding(inquiry, failure->warning);
        conclusion.details = warned.details;
        if (ruling->verdict == VERDICT_APPLICATION) {
            conclusion.call = warned.call;
            conclusion.message = inquiry_text(inquiry, "%s %s", warned.message, ruling->reason);
            return conclusion;
        }
    }
    conclusion.message = inquiry_text(inquiry, "%s%s %s", opening,
                                      describe_failure(failure, ruling->verdict), ruling->reason);
    if (ruling->verdict != VERDICT_DRIVER)
        return conclusion;

    conclusion.driver = failure->source->name;
    conclusion.next_step = inquiry_text(
        inquiry,
        "`gpusync report %s -o ticket.zip` writes the ticket, with a small C file that shows it",
        inquiry->options->trace_path);
    if (failure->clues & CLUE_CURED) {
        conclusion.cure = cure_minimise(inquiry, failure->source);
        conclusion.workaround = describe_cure(failure, conclusion.cure);
        conclusion.message = inquiry_text(inquiry, "%s A %s is enough.", conclusion.message,
                                          sync_mode_name(conclusion.cure.mode));
    } else if (failure->vote.opponent) {
        conclusion.workaround = inquiry_text(inquiry, "use another driver: %s gets it right",
                                             failure->vote.opponent->name);
    }
    return conclusion;
}

struct conclusion examine(struct inquiry *inquiry, struct source *source, const struct run *run)
{
    struct failure failure = {inquiry, source, run, .vote = vote_on(inquiry, source, run)};
    if (source->unsettled_runs &&
        cure_confirm(inquiry, source, (struct sync_plan){SYNC_FINISH, 0, UINT64_MAX}))
        failure.clues |= CLUE_CURED;
    if (run_broke(run))
        trace_breakdown(&failure);
    else
        trace_difference(&failure);
    if (has_gap_by(inquiry, failure.call.number))
        failure.clues |= CLUE_GAP;
    weigh_warnings(&failure);
    if (!(failure.clues & CLUE_REPAIRED))
        failure.clues |= find_start(&failure);

    const struct operation *start = flow_operation(&inquiry->flow, failure.call.number);
    const struct vote *vote = &failure.vote;
    bool is_about_data = start && !start->runs_code && failure.clues & CLUE_DIFFERS;
    failure.clues |=
        (vote->opponent ? CLUE_OPPOSED : 0) | (vote->has_ally ? CLUE_ALLIED : 0) |
        (vote->is_lost || (is_about_data && vote->is_lost_on_data) ? CLUE_OUTVOTED : 0) |
        (source->kind == SOURCE_RECORDING ? CLUE_ONLY_RECORDED : 0) |
        (source_is_steady(source) ? 0 : CLUE_UNSTEADY) | (inquiry->is_guarded ? CLUE_GUARDED : 0) |
        (inquiry->is_cleared && source->family == FAMILY_CL ? CLUE_CLEARED : 0) |
        (inquiry->is_initialised ? CLUE_INITIALISED : 0);
    if (ruling_for(failure.clues)->present == CLUE_OUTVOTED && source->family == FAMILY_CL &&
        failure.clues & CLUE_DIFFERS && !is_about_data && oclgrind_depends_on_optimiser(inquiry))
        failure.clues |= CLUE_OPTIMISED;
    struct conclusion conclusion = rule_on(&failure);
    ARRAY_FREE(&failure.causes);
    return conclusion;
}
