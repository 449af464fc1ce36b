#include "triage/verdict/blame/stops.h"

/* With a finish after all work, the call that does not return is the one that is responsible. */
static const struct run *clearest(const struct participant *participant, const struct run *run)
{
    return participant->synced.kind == run->kind ? &participant->synced : run;
}

static bool is_in_build(const struct run *run)
{
    const struct function *function = function_find(run->function);
    return function && function->flags & FUNCTION_BUILDS;
}

struct causes causes_of_stop(const struct triage_state *state,
                             const struct participant *participant, const struct run *run)
{
    run = clearest(participant, run);
    uint64_t origin = run == &participant->synced ? run->call : 0;
    return causes_of(state, is_in_build(run)
                                ? (command_list){0}
                                : dependencies_slice(&state->dependencies, origin, run->call));
}

const char *stop_describe(struct triage_state *state, const struct participant *participant,
                          const struct run *run, struct call_mark call)
{
    if (participant->kind == PARTICIPANT_RECORDING)
        return triage_text(state, "The program %s before the end of %s.",
                           state->summary->facts->ending_signal
                               ? trace_describe_kill(state->summary)
                               : "was stuck, crashed or was killed",
                           call_describe(state, call));
    return triage_text(state, "%s %s in %s: %s.", participant->name,
                       run->kind == OUTCOME_HUNG ? "is stuck" : "crashes",
                       call_describe(state, call), run->message);
}

/* The first launch among the causes that the interpreter did not see end, or NULL. */
static const struct launch_record *find_unfinished(const struct triage_state *state,
                                                   const struct causes *causes)
{
    ARRAY_FOREACH (command, &causes->commands) {
        const struct launch_record *launch =
            judgement_launch(state->recording, (*command)->call.number);
        if (launch && launch->is_endless && !launch_is_examined(state, launch->call.number))
            return launch;
    }
    return NULL;
}

static const struct participant *find_passing(const struct triage_state *state,
                                              const struct participant *participant)
{
    ARRAY_FOREACH (other, &state->participants) {
        if (other != participant && other->family == participant->family &&
            run_finished(&other->first) &&
            !(other->kind == PARTICIPANT_RECORDING && participant->is_recorded))
            return other;
    }
    return NULL;
}

static const struct participant *find_stopping_alike(const struct triage_state *state,
                                                     const struct participant *participant,
                                                     const struct run *run)
{
    ARRAY_FOREACH (other, &state->participants) {
        if (other->kind == PARTICIPANT_DEVICE && other->is_suspect &&
            other->family == participant->family && strcmp(other->make, participant->make) != 0 &&
            other->first.kind == run->kind && clearest(other, &other->first)->call == run->call)
            return other;
    }
    return NULL;
}

static struct doubt doubt_about_code(struct triage_state *state, const struct run *run,
                                     const struct causes *causes, struct call_mark call)
{
    const struct launch_record *launch = judgement_launch(state->recording, call.number);
    if (find_unfinished(state, causes))
        return (struct doubt){
            "The code has a loop that may never end, or may only be slow.",
            .next_step = triage_text(
                state,
                "`gpusync sanitize --all %s` names the loop; if it does end, raise --timeout",
                state->options->trace_path)};
    if (launch && !launch_is_examined(state, call.number))
        return (struct doubt){"The interpreter could not examine all of that launch.",
                              .next_step = triage_text(
                                  state, "`gpusync sanitize --all %s` tries, or says why it cannot",
                                  state->options->trace_path)};
    if (launch && launch->may_spin && run->kind == OUTCOME_HUNG)
        return (struct doubt){
            "An invocation may wait there for another, which no driver need let run.",
            .next_step = "split the launch where it waits, and record again"};
    if (causes->draw && !launch)
        return (struct doubt){
            "The shaders of a draw could be the cause, and they are not interpreted.",
            .next_step = "look in them for an endless loop or an access out of bounds"};
    return (struct doubt){0};
}

static struct doubt doubt_about(struct triage_state *state, const struct participant *participant,
                                const struct run *run, const struct causes *causes,
                                struct call_mark call)
{
    const struct participant *alike = find_stopping_alike(state, participant, run);
    bool is_reproduced = participant->is_recorded && state->summary->ending == TRACE_KILLED;
    bool is_in_compiler = is_in_build(run) && run->kind == OUTCOME_CRASHED;
    struct doubt doubt = doubt_about_code(state, run, causes, call);
    if (!doubt.reason || causes->has_error)
        doubt = is_in_compiler && !find_corrupting_launch(state, call.number)
                    ? (struct doubt){0}
                    : causes_doubt(state, causes, call.number);
    if (doubt.reason)
        return doubt;
    if (participant->kind == PARTICIPANT_RECORDING)
        return (struct doubt){"No replay shows the same.",
                              .next_step = "run triage where the program ran, with --driver naming "
                                           "that device and a larger --repeat"};
    if (alike)
        return (struct doubt){
            triage_text(state, "So does %s, which is of another make.", alike->name),
            .next_step = "look for a use of the API that `gpusync check` does not know"};
    if (!find_passing(state, participant) &&
        !(is_reproduced && judgement_launch(state->recording, call.number)))
        return (struct doubt){"No other driver has finished the trace.",
                              .next_step = "install another driver, or have `gpusync replay FILE "
                                           "-o RESULTS` run on one, and give triage both files"};
    return (struct doubt){0};
}

static bool is_reproduced(const struct triage_state *state, const struct participant *recording)
{
    ARRAY_FOREACH (other, &state->participants) {
        if (other != recording && other->is_recorded && run_crashed_or_hung(&other->first))
            return true;
    }
    return false;
}

void blame_stop(struct triage_state *state, const struct participant *participant)
{
    const struct run *run =
        run_crashed_or_hung(&participant->first) ? &participant->first : &participant->outlier;
    if (!run_crashed_or_hung(run) ||
        (participant->kind == PARTICIPANT_RECORDING && is_reproduced(state, participant)))
        return;
    struct causes causes = causes_of_stop(state, participant, run);
    const struct launch_record *unfinished = find_unfinished(state, &causes);
    run = clearest(participant, run);
    struct call_mark call =
        unfinished ? unfinished->call : call_mark_named(run->call, run->function, 0);
    const char *text = stop_describe(state, participant, run, call);
    struct doubt doubt = doubt_about(state, participant, run, &causes, call);
    const struct participant *passing = find_passing(state, participant);
    if (!doubt.reason && family_of_call(call) != participant->family)
        doubt = (struct doubt){"That call is for the driver of the other API.",
                               .next_step = "name a driver for each API with --driver"};
    if (failure_is_drivers(state, &causes, call, text, doubt))
        conclude_against(
            state, participant,
            (struct conclusion){
                .message = triage_text(
                    state, "%s %s", text,
                    is_in_build(run) ? "Another driver compiles that code."
                                     : "No launch up to there has a fault that could cause it."),
                .ending = run->kind,
                .call = call,
                .workaround = passing
                                  ? triage_text(state, "use another driver: %s finishes the trace",
                                                passing->name)
                                  : NULL,
            });
    causes_free(&causes);
}
