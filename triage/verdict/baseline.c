#include "triage/verdict/baseline.h"

#include "triage/verdict/examine.h"
#include "triage/verdict/oclgrind.h"

enum { DEFAULT_REPEATS = 5, REFERENCE_REPEATS = 2 };

/* Seconds for a call: until some driver has finished, after that, and before blaming a hang. */
enum { FIRST_TIMEOUT = 60, USUAL_TIMEOUT = 3, LAST_TIMEOUT = 10 };

static bool blames_program(const struct triage_state *state)
{
    return state->result.conclusion.verdict == VERDICT_APPLICATION;
}

static struct run replay_plainly(struct triage_state *state, const struct participant *participant)
{
    return triage_replay(state, participant, "replay", (struct plan){0});
}

static void run_first(struct triage_state *state, struct participant *participant)
{
    participant->first = replay_plainly(state, participant);
    if (run_finished(&participant->first) && state->min_timeout == FIRST_TIMEOUT)
        state->min_timeout = USUAL_TIMEOUT;
}

static bool are_alike(struct triage_state *state, const struct run *one, const struct run *other)
{
    return one->kind == other->kind &&
           (!run_finished(one) ||
            triage_compare_runs(state, one, other).agreement <= AGREEMENT_CLOSE);
}

static void count_run(struct triage_state *state, struct participant *participant,
                      const struct run *run)
{
    participant->runs++;
    participant->runs_unlike_synced +=
        run_finished(&participant->synced) && !are_alike(state, &participant->synced, run);
}

static unsigned runs_wanted(const struct triage_state *state, const struct participant *participant)
{
    enum outcome_kind kind = participant->first.kind;
    /* Two cures will be tested, and a third short hang halves the runs that each one needs. */
    if (run_finished(&participant->synced) && hang_has_order_warning(state, participant))
        return 3;
    if (kind == OUTCOME_FAILED || kind == OUTCOME_HUNG ||
        (kind == OUTCOME_CRASHED && !participant->is_suspect))
        return 1;
    if (!participant->is_suspect)
        return REFERENCE_REPEATS;
    return state->options->repeats ? state->options->repeats : DEFAULT_REPEATS;
}

static void run_synced(struct triage_state *state, struct participant *participant)
{
    if (participant->is_suspect && participant->first.kind != OUTCOME_FAILED)
        participant->synced = triage_replay(state, participant, "--sync finish",
                                            plan_of_sync(SYNC_FINISH, 0, UINT64_MAX));
}

/* What will not be blamed on a driver needs no long wait: a hang that keeps Oclgrind busy too, or
 * that a warning may explain. */
static void run_synced_with_timeout(struct triage_state *state, struct participant *participant,
                                    bool is_too_slow)
{
    bool may_be_blamed =
        participant->first.kind == OUTCOME_HUNG && state->probes_are_clean && !is_too_slow;
    state->min_timeout = USUAL_TIMEOUT;
    if (!may_be_blamed || hang_has_order_warning(state, participant))
        run_synced(state, participant);
    /* That run may have found the call that hangs, and no warning related to that call. */
    if (may_be_blamed && !hang_has_order_warning(state, participant)) {
        state->min_timeout = LAST_TIMEOUT;
        run_synced(state, participant);
    }
}

static void repeat(struct triage_state *state, struct participant *participant)
{
    /* A hang may have been slowness, as when a driver compiles a kernel at its first launch. */
    if (participant->first.kind == OUTCOME_HUNG && run_finished(&participant->synced)) {
        participant->first = replay_plainly(state, participant);
        if (participant->first.kind == OUTCOME_HUNG)
            count_run(state, participant, &participant->first);
    }
    count_run(state, participant, &participant->first);
    unsigned outliers = 0;
    while (participant->runs < runs_wanted(state, participant)) {
        struct run run = replay_plainly(state, participant);
        count_run(state, participant, &run);
        if (!are_alike(state, &participant->first, &run) && outliers++ == 0)
            participant->outlier = run;
        else
            run_discard(&run);
    }
    const char *result = run_describe(state, &participant->first);
    if (outliers)
        result = triage_text(state, "varies: %u unlike the first, which %s%s", outliers,
                             *result == 'a' ? "is " : "", result);
    triage_add_row(state, participant, "replay", participant->runs, result);
    if (participant->synced.path)
        triage_add_row(state, participant, "--sync finish", 1,
                       !run_finished(&participant->synced)
                           ? run_describe(state, &participant->synced)
                       : participant->runs_unlike_synced
                           ? triage_text(state, "changes the outcome: %s",
                                         run_describe(state, &participant->synced))
                           : "changes nothing");
}

static struct run run_probed(struct triage_state *state, const struct participant *participant,
                             const char *experiment, struct probes probes)
{
    /* With a finish after all work, a fault of order cannot pass for a fault that a probe finds. */
    struct plan plan = {{SYNC_FINISH, 0, UINT64_MAX}, .probes = probes};
    struct run run = triage_replay(state, participant, experiment, plan);
    const char *result = run_finished(&run) ? "no fault" : run_describe(state, &run);
    triage_add_row(state, participant, experiment, 1,
                   run.fault.message ? run.fault.message : result);
    run_discard(&run);
    return run;
}

static void conclude_from_fault(struct triage_state *state, const struct probe_fault *fault)
{
    const char *message =
        triage_text(state, "The program is at fault, at call %" PRIu64 " %s%s: %s.", fault->call,
                    fault->function, fault->kind == PROBE_OUT_OF_BOUNDS ? ", out of bounds" : "",
                    fault->message);
    triage_conclude(state, (struct conclusion){
                               VERDICT_APPLICATION, .message = message,
                               .call = call_mark_named(fault->call, fault->function, fault->site)});
}

/* The probes run on a driver, whose own fault could pass for the program's. So a fault on one
 * driver stands unless the next driver shows none. */
static void guard_and_poison(struct triage_state *state, enum outcome_kind kind)
{
    struct probe_fault fault = {0};
    ARRAY_FOREACH (participant, &state->participants) {
        if (state->probes_are_clean || blames_program(state))
            return;
        if (participant->kind != PARTICIPANT_DEVICE || !participant->first.path ||
            participant->first.kind != kind)
            continue;
        struct run run = run_probed(state, participant, "guards", (struct probes){.guard = true});
        state->has_out_of_bounds_write |= run.fault.message != NULL;
        if (run_finished(&run) && !run.fault.message)
            run = run_probed(state, participant, "poison", (struct probes){.poison = true});
        state->probes_are_clean = run_finished(&run) && !run.fault.message;
        if (fault.message && run.fault.message)
            break;
        fault = fault.message ? fault : run.fault;
    }
    if (fault.message && !state->probes_are_clean)
        conclude_from_fault(state, &fault);
}

static const struct participant *find_suspect_with(const struct triage_state *state,
                                                   enum outcome_kind kind)
{
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->is_suspect && participant->first.kind == kind)
            return participant;
    }
    return NULL;
}

/* Why hardware is not to run the trace unasked, or NULL. */
static const char *find_danger(const struct triage_state *state)
{
    if (state->flow.in_flight.number)
        return "the program was stuck or crashed in a call";
    if (find_suspect_with(state, OUTCOME_HUNG) || find_suspect_with(state, OUTCOME_CRASHED))
        return "the trace hangs or crashes another driver";
    if (state->has_out_of_bounds_write)
        return "the trace writes out of bounds on another driver";
    return state->probes_are_clean ? NULL : "no software driver has shown the trace to be harmless";
}

static void run_software_drivers(struct triage_state *state)
{
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->on_cpu && participant->is_suspect)
            run_first(state, participant);
    }
    state->min_timeout = USUAL_TIMEOUT;
    bool is_too_slow = false;
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->is_oclgrind) {
            oclgrind_inspect(state, participant, !find_suspect_with(state, OUTCOME_HUNG));
            is_too_slow = participant->first.kind == OUTCOME_HUNG;
        } else if (participant->on_cpu && !participant->is_suspect && !blames_program(state)) {
            run_first(state, participant);
        }
    }
    guard_and_poison(state, OUTCOME_FINISHED);
    guard_and_poison(state, OUTCOME_CRASHED); /* guards may keep it from crashing */
    ARRAY_FOREACH (participant, &state->participants) {
        if (!participant->on_cpu || participant->is_oclgrind || !participant->first.path)
            continue;
        if (blames_program(state)) {
            triage_add_row(state, participant, "replay", 1,
                           run_describe(state, &participant->first));
            continue;
        }
        run_synced_with_timeout(state, participant, is_too_slow);
        repeat(state, participant);
    }
}

void baseline_run(struct triage_state *state)
{
    state->min_timeout = state->flow.in_flight.number ? USUAL_TIMEOUT : FIRST_TIMEOUT;
    run_software_drivers(state);
    state->min_timeout = state->probes_are_clean ? LAST_TIMEOUT : FIRST_TIMEOUT;
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->kind != PARTICIPANT_DEVICE || participant->on_cpu || blames_program(state))
            continue;
        const char *danger = participant->is_named ? NULL : find_danger(state);
        if (danger) {
            triage_add_row(state, participant, "replay", 0,
                           triage_text(state, "held back, since %s; --driver %s runs it anyway",
                                       danger, participant->name));
            continue;
        }
        participant->first = replay_plainly(state, participant);
        guard_and_poison(state, OUTCOME_FINISHED);
        run_synced(state, participant);
        repeat(state, participant);
    }
    state->min_timeout = find_suspect_with(state, OUTCOME_HUNG) ? USUAL_TIMEOUT : LAST_TIMEOUT;
}
