#include "triage/verdict/experiments/probes.h"

#include "triage/verdict/blame/adaptation.h"
#include "triage/verdict/causes.h"
#include "triage/verdict/experiments/snapshots.h"

/* The interpreter cannot see a draw, or a kernel that it does not run, read unwritten storage. */
static bool needs_poison(const struct triage_state *state)
{
    ARRAY_FOREACH (command, &state->dependencies.commands) {
        if (command->runs_code && !command->is_launch)
            return state->readbacks.count;
    }
    struct map examined = {0};
    MAP_FOREACH (entry, &state->recording->launches) {
        if (launch_is_examined(state, entry->key))
            map_put(&examined, (uintptr_t)((const struct launch_record *)entry->value)->kernel,
                    &examined);
    }
    bool lacks_any = examined.count < state->recording->coverage.kernels.count;
    map_free(&examined, NULL);
    return lacks_any;
}

/* The next device to try after `previous`, which may be NULL: the quickest come first. */
static const struct participant *next_device(const struct triage_state *state,
                                             enum outcome_kind kind,
                                             const struct participant *previous)
{
    const struct participant *next = NULL;
    ARRAY_FOREACH (each, &state->participants) {
        if (each->kind == PARTICIPANT_DEVICE && each->first.path && each->first.kind == kind &&
            (!previous || each->first.seconds > previous->first.seconds) &&
            (!next || each->first.seconds < next->first.seconds))
            next = each;
    }
    return next;
}

/* Returns whether the interpreter has taken the fault over: then it either has the line, or shows
 * that the launch is valid. */
static bool interpret_overrun(struct triage_state *state, const struct participant *participant,
                              const struct probe_fault *fault)
{
    const struct launch_record *launch = judgement_launch(state->recording, fault->call);
    if (fault->kind != PROBE_OUT_OF_BOUNDS || !launch || launch->kernel->obstacle)
        return false;
    snapshots_judge_launch(state, participant, participant->judgement, fault->call,
                           (struct probes){.guard = !participant->on_cpu});
    launch = judgement_launch(participant->judgement, fault->call);
    if (launch && launch->is_examined && !launch->is_faulty)
        triage_conclude(state,
                        (struct conclusion){
                            VERDICT_INCONCLUSIVE,
                            .message = triage_text(
                                state, "On %s, %s, though the interpreter finds that launch valid.",
                                participant->name, fault->message),
                            .call = launch->call,
                            .next_step = "replay with --guard on a driver of another make"});
    return launch && (launch->is_examined || launch->may_corrupt);
}

static void conclude_from_fault(struct triage_state *state, const struct participant *device,
                                const struct probe_fault *fault)
{
    bool is_overrun = fault->kind == PROBE_OUT_OF_BOUNDS;
    struct call_mark call = call_mark_named(fault->call, fault->function, fault->site);
    const char *doubt = is_overrun ? adaptation_doubt(state, device, fault->call) : NULL;
    if (doubt) {
        conclude_in_doubt(state, call,
                          triage_text(state, "On %s, %s.", device->name, fault->message),
                          (struct doubt){doubt, .next_step = RECORD_HERE});
        return;
    }
    const char *message =
        triage_text(state, "The program is at fault, at call %" PRIu64 " %s%s: %s.", fault->call,
                    fault->function, is_overrun ? ", out of bounds" : "", fault->message);
    triage_conclude(state, (struct conclusion){
                               VERDICT_APPLICATION,
                               .rule = is_overrun ? "out-of-bounds" : "uninitialised-value",
                               .message = message,
                               .call = call,
                               .reaches_failure = true,
                           });
}

/* The probes run on a driver, whose own fault could pass for the program's. So a fault on one
 * driver stands unless the next driver shows none. */
static enum probe_result run_probe(struct triage_state *state, enum outcome_kind kind,
                                   const char *experiment, const struct probes *probes)
{
    /* With a finish after all work, a fault of order cannot pass for a fault that a probe finds. */
    struct plan plan = {SYNC_EVERYWHERE(SYNC_FINISH), *probes, .keeps_uploads = probes->poison};
    struct probe_fault fault = {0};
    const struct participant *faulting = NULL;
    for (const struct participant *participant = NULL;
         (participant = next_device(state, kind, participant));) {
        struct run run = triage_replay(state, participant, experiment, &plan);
        run_discard(&run);
        triage_add_row(state, participant, experiment, 1,
                       run.fault.message     ? run.fault.message
                       : !run_finished(&run) ? run_describe(state, &run)
                       : run.has_unguarded   ? "no fault, but some buffers cannot be watched"
                                             : "no fault");
        if (run_finished(&run) && !run.fault.message)
            return run.has_unguarded || (fault.message && probes->guard) ? PROBE_PARTLY_CLEAN
                                                                         : PROBE_CLEAN;
        if (run.fault.message && interpret_overrun(state, participant, &run.fault))
            return PROBE_FAULTY;
        if (fault.message && run.fault.message)
            break;
        faulting = fault.message ? faulting : participant;
        fault = fault.message ? fault : run.fault;
    }
    if (fault.message)
        conclude_from_fault(state, faulting, &fault);
    return fault.message ? PROBE_FAULTY : PROBE_NOT_RUN;
}

void probes_run_early(struct triage_state *state, enum outcome_kind kind)
{
    MAP_FOREACH (entry, &state->recording->launches) {
        if (((const struct launch_record *)entry->value)->kernel->obstacle)
            return;
    }
    if (state->guards == PROBE_NOT_RUN && !triage_find(state, VERDICT_APPLICATION, NULL) &&
        !launches_are_examined(state, UINT64_MAX))
        state->guards = run_probe(state, kind, "guards", &(struct probes){.guard = true});
}

void probes_run(struct triage_state *state, enum outcome_kind kind)
{
    /* Probes serve to clear the program, or a run on a GPU. After an error they can do neither. */
    if (triage_find(state, VERDICT_APPLICATION, NULL))
        return;
    if (state->guards == PROBE_NOT_RUN && !launches_are_examined(state, UINT64_MAX))
        state->guards = run_probe(state, kind, "guards", &(struct probes){.guard = true});
    if (state->poison == PROBE_NOT_RUN && state->guards != PROBE_FAULTY &&
        kind == OUTCOME_FINISHED && needs_poison(state))
        state->poison = run_probe(state, kind, "poison", &(struct probes){.poison = true});
}
