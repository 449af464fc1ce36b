#include "triage/verdict/blame/adaptation.h"

/* Floats that drift apart seldom decide a size, so they count only if `any`. */
static uint64_t first_other_readback(struct triage_state *state, const struct run *run, bool any)
{
    uint64_t first = UINT64_MAX;
    if (!run->path || (run_finished(run) && run->to_recording.agreement == AGREEMENT_EQUAL))
        return first;
    struct results results = triage_diff(state, state->options->trace_path, run->path);
    ARRAY_FOREACH (difference, &results.differences) {
        if (difference->call < first && !difference->captured && (any || !difference->only_floats))
            first = difference->call;
    }
    results_free(&results);
    return first;
}

/* A draw, or a launch that was not judged on the device, that the launch at `call` depends on. */
static const struct command *find_unjudged_input(const struct triage_state *state,
                                                 const struct participant *device, uint64_t call)
{
    const struct command *found = NULL;
    command_list commands = dependencies_slice(&state->dependencies, call, call);
    ARRAY_FOREACH (command, &commands) {
        const struct launch_record *own =
            judgement_launch(device->judgement, (*command)->call.number);
        if ((*command)->runs_code && (*command)->call.number != call && !(own && own->is_judged))
            found = *command;
    }
    ARRAY_FREE(&commands);
    return found;
}

/* The device's own fault may have made the inputs on which only it finds the launch invalid. */
static const char *doubt_about_inputs(struct triage_state *state, const struct participant *device,
                                      uint64_t call)
{
    ARRAY_FOREACH (other, &state->participants) {
        const struct command *input =
            other != device && other->kind == PARTICIPANT_DEVICE &&
                    launch_is_valid(judgement_launch(other->judgement, call))
                ? find_unjudged_input(state, device, call)
                : NULL;
        if (input)
            return triage_text(state,
                               "But that launch is valid on %s, and its inputs come from %s, which "
                               "the interpreter did not judge.",
                               other->name, call_describe(state, input->call));
    }
    return NULL;
}

const char *adaptation_doubt(struct triage_state *state, const struct participant *device,
                             uint64_t call)
{
    const struct launch_record *own = judgement_launch(device->judgement, call);
    bool was_valid = launch_is_valid(judgement_launch(state->recording, call));
    if (was_valid && own && own->has_other_code)
        return "But the source gives other code there than on the program's own driver.";
    uint64_t other = first_other_readback(
        state, run_finished(&device->snapshot) ? &device->snapshot : &device->first, was_valid);
    return other < call
               ? triage_text(state,
                             "But at call %" PRIu64 " that replay read other values than the "
                             "program did, whose later calls may rely on them.",
                             other)
               : doubt_about_inputs(state, device, call);
}

void adaptation_excuse_later_faults(struct triage_state *state)
{
    const struct mismatch *wrong = judgement_first_mismatch(state->recording);
    bool is_blamed = false;
    ARRAY_FOREACH (conclusion, &state->conclusions)
        is_blamed |= wrong && conclusion->is_about_recorded_driver &&
                     conclusion->call.number <= wrong->result.call.number;
    ARRAY_FOREACH (known, &state->findings) {
        const struct finding *finding = known->finding;
        if (!is_blamed || !known->kernel || !known->conclusion ||
            finding->hazard.call.number < wrong->result.call.number)
            continue;
        struct conclusion *fault = &state->conclusions.items[known->conclusion - 1];
        fault->verdict = VERDICT_INCONCLUSIVE;
        fault->message =
            triage_text(state,
                        "At %s, %s [%s]. That may follow from the wrong value that the "
                        "program read at call %" PRIu64 ".",
                        call_describe(state, fault->call), finding->summary, fault->rule,
                        wrong->result.call.number);
    }
}
