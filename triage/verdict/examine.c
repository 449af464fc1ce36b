#include "triage/verdict/examine.h"

#include "triage/verdict/bisect.h"
#include "triage/verdict/oclgrind.h"
#include "triage/verdict/rules.h"
#include "triage/verdict/votes.h"

struct failure {
    struct triage_state *state;
    struct participant *participant;
    const struct run *run;
    struct vote vote;
    struct run_comparison comparison; /* with what is taken for right */
    const char *reference;            /* whose results those are */
    struct call_mark call;            /* where it shows, and later where it starts */
    slice causes;
    unsigned conditions;
    const struct finding *warning;
};

const char *finding_describe(struct triage_state *state, const struct finding *finding)
{
    struct locator locator = state->options->report->locator;
    char *message = finding_message(finding, locator);
    const char *text =
        triage_text(state, "%s: %s: %s [%s]", locator_locate(locator, finding->hazard.call.site),
                    severity_name(finding->hazard.severity), message, finding->hazard.rule->name);
    free(message);
    return text;
}

struct conclusion conclusion_of_finding(struct triage_state *state, const struct finding *finding)
{
    char *details = finding_format(finding, state->options->report->locator);
    struct conclusion conclusion = {
        VERDICT_APPLICATION,
        .message =
            triage_text(state, "The program is at fault: %s%s%s.", finding->summary,
                        finding->fix ? ". To fix it: " : "", finding->fix ? finding->fix : ""),
        .details = arena_copy(&state->result.arena, details, strlen(details) - 1),
        .call = finding->hazard.call,
    };
    free(details);
    if (finding->hazard.rule->about_layout)
        conclusion.next_step = triage_text(
            state, "`gpusync show %s --call %" PRIu64 "` shows the data by its real layout",
            state->options->trace_path, finding->hazard.call.number);
    return conclusion;
}

/* What repairs a warning's hazard and nothing else, as far as --sync can. */
static struct sync_plan repair_of(const struct finding *finding)
{
    const struct hazard *hazard = &finding->hazard;
    if (hazard->rule->repair == RULE_REPAIR_NONE)
        return (struct sync_plan){0};
    bool needs_barrier = hazard->rule->repair == RULE_REPAIR_BARRIER;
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
static bool is_related(const slice *causes, const struct finding *finding, bool by_site)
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
    return hazard->rule->affects_all_calls;
}

static void test_warnings(struct failure *failure)
{
    struct triage_state *state = failure->state;
    struct participant *participant = failure->participant;
    bool is_cured = failure->conditions & CONDITION_CURED;
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(state->options->report->checker, i)); i++) {
        struct sync_plan repair = repair_of(finding);
        bool is_warning = finding->hazard.severity == SEVERITY_WARNING;
        if (finding->hazard.rule->advice || (!is_warning && !repair.mode) ||
            !is_related(&failure->causes, finding, true))
            continue;
        if (is_cured && is_warning && repair.mode && is_related(&failure->causes, finding, false) &&
            cure_confirm(state, participant, repair)) {
            failure->conditions |= CONDITION_REPAIRED;
            failure->warning = finding;
            return;
        }
        /* Barriers everywhere repair all such hazards, so a failure with them rules these out. */
        if (is_cured && repair.mode == SYNC_BARRIER &&
            !cure_confirm(state, participant, (struct sync_plan){SYNC_BARRIER, 0, UINT64_MAX}))
            continue;
        failure->conditions |= CONDITION_WARNING | (repair.mode ? CONDITION_ORDER_WARNING : 0);
        failure->warning = failure->warning ? failure->warning : finding;
    }
}

static bool has_gap_by(const struct triage_state *state, uint64_t call)
{
    const Pb__Facts *facts = state->summary->facts;
    for (size_t i = 0; i < facts->n_gaps; i++) {
        if (facts->gaps[i]->call <= call)
            return true;
    }
    return state->flow.first_ambiguity && state->flow.first_ambiguity <= call;
}

/* A finish after all work makes the call that is responsible the one that never returns. */
static const struct run *clearest_stop(const struct participant *participant, const struct run *run)
{
    return participant->synced.kind == run->kind ? &participant->synced : run;
}

static bool stopped_in_build(const struct run *run)
{
    const struct function *function = function_find(run->function);
    return function && function->flags & FUNCTION_BUILDS;
}

static slice causes_of_stop(const struct triage_state *state, const struct participant *participant,
                            const struct run *run)
{
    if (stopped_in_build(run))
        return (slice){0};
    return flow_slice(&state->flow, run == &participant->synced ? run->call : 0, run->call);
}

static void locate_stop(struct failure *failure)
{
    const struct run *run = clearest_stop(failure->participant, failure->run);
    failure->call = call_mark_named(run->call, run->function, 0);
    failure->conditions |= (run->kind == OUTCOME_HUNG ? CONDITION_HANGS : CONDITION_CRASHES) |
                           (stopped_in_build(run) ? CONDITION_IN_BUILD : 0);
    failure->causes = causes_of_stop(failure->state, failure->participant, run);
}

/* A missing barrier does not count: test_warnings() may yet rule it out. */
bool hang_has_order_warning(const struct triage_state *state, const struct participant *participant)
{
    if (participant->first.kind != OUTCOME_HUNG)
        return false;
    slice causes =
        causes_of_stop(state, participant, clearest_stop(participant, &participant->first));
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(state->options->report->checker, i)); i++) {
        if (!finding->hazard.rule->advice && repair_of(finding).mode == SYNC_FINISH &&
            is_related(&causes, finding, true))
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

static void locate_difference(struct failure *failure)
{
    struct participant *participant = failure->participant;
    failure->comparison = failure->vote.comparison;
    failure->reference = failure->vote.opponent ? failure->vote.opponent->name : NULL;
    if (failure->conditions & CONDITION_CURED || !failure->reference) {
        const struct run *other =
            participant->runs_unlike_synced ? &participant->synced : &participant->first;
        failure->comparison = triage_compare_runs(failure->state, other, failure->run);
        failure->reference = triage_text(failure->state, "another run on %s", participant->name);
    }
    const struct difference *first = &failure->comparison.first;
    if (failure->comparison.agreement != AGREEMENT_DIFFERENT)
        return;
    failure->call = call_mark_named(first->call, first->function, first->site);
    failure->causes = flow_slice(&failure->state->flow, first->origin, first->call);
    failure->conditions |= CONDITION_DIFFERS | (is_slight(first) ? CONDITION_SLIGHT : 0);
}

/* Moves the failure's call back to where it starts, and returns the properties of the code behind
 * it. */
static unsigned find_start(struct failure *failure)
{
    struct triage_state *state = failure->state;
    const struct difference *first = &failure->comparison.first;
    bool is_cured = failure->conditions & CONDITION_CURED;
    const struct participant *right = is_cured ? failure->participant : failure->vote.opponent;
    const struct operation *start = NULL;
    if (failure->conditions & CONDITION_DIFFERS && right)
        start = bisect_first_bad(
            state, failure->participant, right,
            (struct sync_plan){is_cured ? SYNC_FINISH : SYNC_NONE, 0, UINT64_MAX}, first);
    if (start && start->call.number != first->origin)
        failure->call = start->call;
    if (start && !start->runs_code && participant_is_steady(failure->participant))
        return start->properties;

    unsigned properties = 0;
    const struct operation *last_code = NULL;
    ARRAY_FOREACH (cause, &failure->causes) {
        if (start && failure->participant->kind == PARTICIPANT_DEVICE &&
            !failure->participant->outlier.path && (*cause)->call.number > start->call.number)
            break;
        properties |= (*cause)->properties;
        last_code = (*cause)->runs_code ? *cause : last_code;
    }
    if (!start && last_code && !(failure->conditions & CONDITION_CRASHES))
        failure->call = last_code->call;
    return properties;
}

static const char *describe_call(struct triage_state *state, struct call_mark call)
{
    const struct operation *operation = flow_operation(&state->flow, call.number);
    bool has_kernel = operation && operation->kernel;
    return triage_text(state, "call %" PRIu64 " %s%s%s", call.number, call_mark_name(call),
                       has_kernel ? " of kernel " : "", has_kernel ? operation->kernel : "");
}

static const char *describe_failure(const struct failure *failure, enum verdict verdict)
{
    struct triage_state *state = failure->state;
    const char *name = failure->participant->kind == PARTICIPANT_RECORDING
                           ? "The recorded run"
                           : failure->participant->name;
    const char *call = describe_call(state, failure->call);
    if (run_crashed_or_hung(failure->run) && failure->participant->kind == PARTICIPANT_RECORDING)
        return triage_text(state, "The program crashed, or was killed, before the end of %s.",
                           call);
    if (run_crashed_or_hung(failure->run))
        return triage_text(state, "%s %s in %s: %s.", name,
                           failure->conditions & CONDITION_HANGS ? "is stuck" : "crashes", call,
                           failure->run->message);
    if (!(failure->conditions & CONDITION_DIFFERS))
        return triage_text(state, "%s does not finish every run.", name);
    const char *values = difference_describe(state, &failure->comparison.first);
    if (verdict == VERDICT_DRIVER)
        return triage_text(state, "%s is wrong from %s on: %s.", name, call, values);
    return triage_text(state, "%s differs from %s after %s: %s.", name, failure->reference, call,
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
    struct triage_state *state = failure->state;
    bool is_gl = failure->participant->family == FAMILY_GL;
    const char *where =
        cure.first_call == cure.last_call
            ? triage_text(state, "call %" PRIu64, cure.first_call)
            : triage_text(state, "each %s from call %" PRIu64 " to call %" PRIu64,
                          is_gl ? "dispatch or draw" : "enqueue", cure.first_call, cure.last_call);
    const char *mode = sync_mode_name(cure.mode);
    return triage_text(state, "a %s cures it: add %s after %s, or run under GPUSYNC_SYNC=%s", mode,
                       additions[failure->participant->family][cure.mode], where, mode);
}

static struct conclusion apply_rules(struct failure *failure)
{
    struct triage_state *state = failure->state;
    const struct verdict_rule *rule = verdict_rule_for(failure->conditions);
    struct conclusion conclusion = {
        rule->verdict, .call = failure->call, .next_step = rule->next_step,
        .suspects_race = rule->present & (CODE_MAY_RACE | CODE_ATOMIC_ORDER)};
    const char *opening = rule->verdict == VERDICT_DRIVER ? "The program is valid. " : "";
    if (failure->warning && rule->present & (CONDITION_REPAIRED | CONDITION_WARNING)) {
        struct conclusion warned = conclusion_of_finding(state, failure->warning);
        conclusion.details = warned.details;
        if (rule->verdict == VERDICT_APPLICATION) {
            conclusion.call = warned.call;
            conclusion.message = triage_text(state, "%s %s", warned.message, rule->reason);
            return conclusion;
        }
    }
    conclusion.message = triage_text(state, "%s%s %s", opening,
                                     describe_failure(failure, rule->verdict), rule->reason);
    if (rule->verdict != VERDICT_DRIVER)
        return conclusion;

    conclusion.driver = failure->participant->name;
    conclusion.next_step = triage_text(
        state,
        "`gpusync report %s -o ticket.zip` writes the ticket, with a small C file that shows it",
        state->options->trace_path);
    if (failure->conditions & CONDITION_CURED) {
        conclusion.cure = cure_minimise(state, failure->participant);
        conclusion.workaround = describe_cure(failure, conclusion.cure);
        conclusion.message = triage_text(state, "%s A %s is enough.", conclusion.message,
                                         sync_mode_name(conclusion.cure.mode));
    } else if (failure->vote.opponent) {
        conclusion.workaround = triage_text(state, "use another driver: %s gets it right",
                                            failure->vote.opponent->name);
    }
    return conclusion;
}

struct conclusion examine(struct triage_state *state, struct participant *participant,
                          const struct run *run)
{
    struct failure failure = {state, participant, run, .vote = vote_on(state, participant, run)};
    if (participant->runs_unlike_synced &&
        cure_confirm(state, participant, (struct sync_plan){SYNC_FINISH, 0, UINT64_MAX}))
        failure.conditions |= CONDITION_CURED;
    if (run_crashed_or_hung(run))
        locate_stop(&failure);
    else
        locate_difference(&failure);
    if (has_gap_by(state, failure.call.number))
        failure.conditions |= CONDITION_GAP;
    test_warnings(&failure);
    if (!(failure.conditions & CONDITION_REPAIRED))
        failure.conditions |= find_start(&failure);

    const struct operation *start = flow_operation(&state->flow, failure.call.number);
    const struct vote *vote = &failure.vote;
    bool is_about_data = start && !start->runs_code && failure.conditions & CONDITION_DIFFERS;
    failure.conditions |=
        (vote->opponent ? CONDITION_OTHER_PASSES : 0) | (vote->is_shared ? CONDITION_SHARED : 0) |
        (vote->is_lost || (is_about_data && vote->is_lost_on_data) ? CONDITION_OUTVOTED : 0) |
        (participant->kind == PARTICIPANT_RECORDING ? CONDITION_ONLY_RECORDED : 0) |
        (participant_is_steady(participant) ? 0 : CONDITION_UNSTEADY) |
        (state->probes_are_clean ? CONDITION_PROBES_CLEAN : 0) |
        (state->oclgrind_is_clean && participant->family == FAMILY_CL ? CONDITION_OCLGRIND_CLEAN
                                                                      : 0) |
        (state->is_initialised ? CONDITION_INITIALISED : 0);
    if (verdict_rule_for(failure.conditions)->present == CONDITION_OUTVOTED &&
        participant->family == FAMILY_CL && failure.conditions & CONDITION_DIFFERS &&
        !is_about_data && oclgrind_depends_on_optimiser(state))
        failure.conditions |= CONDITION_OPTIMISED;
    struct conclusion conclusion = apply_rules(&failure);
    ARRAY_FREE(&failure.causes);
    return conclusion;
}
