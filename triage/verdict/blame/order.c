#include "triage/verdict/blame/order.h"

#include "triage/verdict/blame/stops.h"
#include "triage/verdict/causes.h"
#include "triage/verdict/experiments/bisect.h"

void order_run_synced(struct triage_state *state, struct participant *participant)
{
    if (participant->synced.path)
        return;
    participant->synced = triage_replay(state, participant, "--sync finish",
                                        &(struct plan){.sync = SYNC_EVERYWHERE(SYNC_FINISH)});
    triage_add_row(state, participant, "--sync finish", 1,
                   run_describe(state, &participant->synced));
}

const struct run *order_failing_run(struct triage_state *state,
                                    const struct participant *participant, const struct run *right)
{
    if (!run_finished(right))
        return NULL;
    if (!runs_are_alike(state, right, &participant->first))
        return &participant->first;
    return participant->outliers ? &participant->outlier : NULL;
}

/* What repairs a warning's hazard and nothing else, as far as --sync can. */
static struct sync_plan repair_of(const struct finding *finding)
{
    const struct hazard *hazard = &finding->hazard;
    if (hazard->rule->repair == RULE_REPAIR_NONE || hazard->rule->advice)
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

/* A missing barrier does not count: test_warnings() may yet rule it out. */
bool hang_has_order_warning(const struct triage_state *state, const struct participant *participant)
{
    if (participant->first.kind != OUTCOME_HUNG)
        return false;
    struct causes causes = causes_of_stop(state, participant, &participant->first);
    bool has_warning = false;
    ARRAY_FOREACH (known, &state->findings)
        has_warning |=
            repair_of(known->finding).mode == SYNC_FINISH && causes_include(&causes, known, false);
    causes_free(&causes);
    return has_warning;
}

/* Returns a warning whose repair cures the failure, or NULL. Leaves in the causes a warning about
 * order that has not been ruled out, or none. */
static const struct finding *test_warnings(struct triage_state *state,
                                           struct participant *participant, struct causes *causes)
{
    causes->warning = NULL;
    ARRAY_FOREACH (known, &state->findings) {
        struct sync_plan repair = repair_of(known->finding);
        if (!repair.mode || !causes_include(causes, known, false))
            continue;
        if (known->finding->hazard.severity > SEVERITY_NOTE &&
            causes_include(causes, known, true) && cure_confirm(state, participant, repair))
            return known->finding;
        /* Barriers everywhere repair all such hazards, so a failure with them rules these out. */
        if (repair.mode == SYNC_BARRIER &&
            !cure_confirm(state, participant, SYNC_EVERYWHERE(SYNC_BARRIER)) &&
            !state->is_cut_short)
            continue;
        causes->warning = causes->warning ? causes->warning : known->finding;
    }
    return NULL;
}

static const char *describe_cure(struct triage_state *state, enum family family,
                                 struct sync_plan cure)
{
    static const char *const additions[FAMILY_COUNT][SYNC_FIX] = {
        [FAMILY_GL] = {[SYNC_FINISH] = "glFinish",
                       "glFlush",
                       "glMemoryBarrier(GL_ALL_BARRIER_BITS)"},
        [FAMILY_CL] = {[SYNC_FINISH] = "clFinish", "clFlush", "clEnqueueBarrierWithWaitList"},
    };
    const char *where = cure.first_call == cure.last_call
                            ? triage_text(state, "call %" PRIu64, cure.first_call)
                            : triage_text(state, "each %s from call %" PRIu64 " to call %" PRIu64,
                                          family == FAMILY_GL ? "dispatch or draw" : "enqueue",
                                          cure.first_call, cure.last_call);
    const char *mode = sync_mode_name(cure.mode);
    return triage_text(state, "a %s cures it: add %s after %s, or run under GPUSYNC_SYNC=%s", mode,
                       additions[family][cure.mode], where, mode);
}

/* One run's failure, beside the run with a finish after all work. */
struct failure {
    const struct run *run;
    struct difference difference; /* if the run finished */
    struct call_mark call;
    struct causes causes;
};

static const char *describe(struct triage_state *state, const struct participant *participant,
                            const struct failure *failure)
{
    if (!run_finished(failure->run))
        return stop_describe(state, participant, failure->run, failure->call);
    return triage_text(state, "%s is wrong from %s on: %s.", participant->name,
                       call_describe(state, failure->call),
                       difference_describe(state, &failure->difference));
}

static void conclude(struct triage_state *state, struct participant *participant,
                     struct failure *failure)
{
    const struct finding *repaired = test_warnings(state, participant, &failure->causes);
    if (repaired) {
        struct conclusion conclusion = conclusion_of_finding(state, repaired);
        conclusion.message = triage_text(
            state, "%s A replay fails without that repair, and never with it.", conclusion.message);
        conclusion.reaches_failure = true;
        triage_conclude(state, conclusion);
        return;
    }
    const struct command *start = run_finished(failure->run)
                                      ? bisect_first_bad(state, participant, &failure->difference)
                                      : NULL;
    if (start && start->call.number != failure->difference.origin)
        failure->call = start->call;
    const char *text = describe(state, participant, failure);
    struct doubt doubt = causes_doubt(state, &failure->causes, failure->call.number);
    if (!doubt.reason && causes_span_apis(&failure->causes))
        doubt = DOUBT_ACROSS_APIS;
    if (doubt.reason) {
        conclude_in_doubt(state, failure->call, text, doubt);
        return;
    }
    struct sync_plan cure = cure_minimise(state, participant);
    conclude_against(state, participant,
                     (struct conclusion){
                         .message = triage_text(state,
                                                "%s %s Synchronisation that should change nothing "
                                                "cures it every time. A %s is enough.",
                                                triage_find(state, VERDICT_APPLICATION, NULL)
                                                    ? "No fault of the program reaches this."
                                                    : "The program is valid.",
                                                text, sync_mode_name(cure.mode)),
                         .call = failure->call,
                         .workaround = describe_cure(state, participant->family, cure),
                         .cure = cure,
                     });
}

/* False if the two cannot be compared. */
static bool locate(struct triage_state *state, const struct participant *participant,
                   const struct run *right, struct failure *failure)
{
    const struct run *run = failure->run;
    if (!run_finished(run)) {
        failure->call = call_mark_named(run->call, run->function, 0);
        failure->causes = causes_of_stop(state, participant, run);
        return true;
    }
    struct run_comparison comparison = triage_compare_runs(state, right, run);
    const struct difference *first = &comparison.first;
    if (comparison.agreement != AGREEMENT_DIFFERENT)
        return false;
    failure->difference = *first;
    failure->call = call_mark_named(first->call, first->function, first->site);
    failure->causes =
        causes_of(state, dependencies_slice(&state->dependencies, first->origin, first->call));
    return true;
}

/* The order of atomics may well follow the timing, and a race too. */
static bool is_explained(const struct participant *participant, const struct failure *failure)
{
    bool is_proven =
        !run_finished(failure->run) || (participant->plain && participant->plain->mismatches.count);
    return failure->causes.has_error || (failure->causes.atomic_order && !is_proven);
}

bool blame_order(struct triage_state *state, struct participant *participant)
{
    const struct run *right =
        run_finished(&participant->snapshot) ? &participant->snapshot : &participant->synced;
    struct failure failure = {.run = order_failing_run(state, participant, right)};
    if (!failure.run || participant->judgement->mismatches.count ||
        !locate(state, participant, right, &failure))
        return false;
    bool is_cured = !is_explained(participant, &failure);
    if (is_cured) {
        order_run_synced(state, participant);
        participant->runs_unlike_synced = failure.run == &participant->first
                                              ? participant->runs - participant->outliers
                                              : participant->outliers;
        /* Snapshots add barriers too, which may be what a warning asks for. */
        if (!runs_are_alike(state, right, &participant->synced))
            participant->synced = *right;
        is_cured = cure_confirm(state, participant, SYNC_EVERYWHERE(SYNC_FINISH)) ||
                   (failure.causes.warning &&
                    cure_confirm(state, participant, SYNC_EVERYWHERE(SYNC_BARRIER)));
    }
    if (is_cured)
        conclude(state, participant, &failure);
    causes_free(&failure.causes);
    return is_cured;
}
