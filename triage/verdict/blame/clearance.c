#include "triage/verdict/blame/clearance.h"

#include "model/gaps.h"
#include "triage/verdict/causes.h"

static bool has_judged_each_kernel(const struct triage_state *state,
                                   const struct participant *device)
{
    MAP_FOREACH (entry, &state->recording->launches) {
        const struct launch_record *launch = entry->value;
        if (family_of_call(launch->call) == device->family && !launch->is_faulty &&
            !judgement_has_kernel(device->judgement, launch->kernel))
            return false;
    }
    return run_finished(&device->snapshot) && !device->judgement->mismatches.count;
}

static bool chain_allows_recording(const struct triage_state *state)
{
    const struct judgement *recording = state->recording;
    return recording->coverage.launches_examined == recording->coverage.launches &&
           !recording->mismatches.count && !recording->vague.count;
}

static bool device_allows_recording(const struct triage_state *state, enum family family)
{
    ARRAY_FOREACH (device, &state->participants) {
        if (device->family == family && run_is_as_recorded(&device->first) &&
            run_is_just_as_recorded(&device->snapshot) && has_judged_each_kernel(state, device))
            return true;
    }
    return false;
}

/* Whether results like the recorded ones are known to be allowed, for every kernel. */
static bool recording_is_cleared(const struct triage_state *state, enum family family)
{
    return !state->recording->mismatches.count && !state->has_unread_output &&
           (device_allows_recording(state, family) || chain_allows_recording(state));
}

/* The bounds of later launches could cover a small error in an earlier one. */
bool recording_needs_snapshots(const struct triage_state *state, enum family family)
{
    return !recording_is_cleared(state, family) ||
           (state->imprecisions.count && state->recording->launches.count > 1 &&
            !device_allows_recording(state, family));
}

bool device_is_cleared(const struct triage_state *state, const struct participant *device)
{
    if (!run_finished(&device->first) || (device->plain && device->plain->mismatches.count) ||
        triage_find(state, VERDICT_DRIVER, device))
        return false;
    return has_judged_each_kernel(state, device) ||
           (run_is_as_recorded(&device->first) && !device->judgement->mismatches.count &&
            recording_is_cleared(state, device->family));
}

static void withhold(struct triage_state *state, const char *message, const char *next_step)
{
    triage_conclude(state, (struct conclusion){VERDICT_INCONCLUSIVE, .message = message,
                                               .next_step = next_step});
}

static bool has_second_driver(const struct triage_state *state, enum family family)
{
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->family == family && !participant->is_recorded &&
            run_finished(&participant->first))
            return true;
    }
    return false;
}

static void tell_why_none_finished(struct triage_state *state, const char *lack)
{
    state->result.is_unreplayable = true;
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        bool is_missing =
            trace_uses_family(state->summary, family) && !state->options->driver_names.count;
        ARRAY_FOREACH (participant, &state->participants)
            is_missing &= participant->kind != PARTICIPANT_DEVICE || participant->family != family;
        if (is_missing) {
            withhold(state,
                     triage_text(state, "No %s driver works here. %s", family_name(family), lack),
                     triage_text(state, "install one, such as %s, which need no GPU",
                                 family_packages(family)));
            return;
        }
    }
    withhold(state, triage_text(state, "No driver replayed the trace to its end. %s", lack),
             "see the table for why; a trace that holds binaries or exceeds a limit needs `gpusync "
             "run --portable`");
}

/* Where guards could not watch every buffer, the corners of each grid must have been examined. */
static bool is_watched(const struct triage_state *state)
{
    MAP_FOREACH (entry, &state->recording->launches) {
        const struct launch_record *launch = entry->value;
        if (state->guards != PROBE_CLEAN && !launch_is_examined(state, entry->key) &&
            !(state->guards == PROBE_PARTLY_CLEAN && launch->is_too_long))
            return false;
    }
    return true;
}

static struct doubt doubt_about_kernels(struct triage_state *state)
{
    const struct coverage *coverage = &state->result.coverage;
    bool has_second = has_second_driver(state, FAMILY_GL) || has_second_driver(state, FAMILY_CL);
    ARRAY_FOREACH (row, &coverage->kernels) {
        if (row->is_unexamined || (!row->launches_examined && !has_second))
            return (struct doubt){
                triage_text(state, "No fault was found, but %s was not examined: %s.", row->name,
                            row->gap ? row->gap : "the time ran out"),
                .next_step =
                    row->is_out_of_time
                        ? triage_text(state, "raise --seconds, or run `gpusync sanitize --all %s`",
                                      state->options->trace_path)
                        : "remove that obstacle, and run triage again"};
    }
    if (!is_watched(state))
        return (struct doubt){
            triage_text(state,
                        "No fault was found, but only %" PRIu64 " of %" PRIu64
                        " launches were examined, and guards did not watch all the rest.",
                        coverage->launches_examined, coverage->launches),
            .next_step =
                triage_text(state, "run `gpusync sanitize --all %s`", state->options->trace_path)};
    return (struct doubt){0};
}

/* Whether some run that was itself judged or compared bears out what the program read. */
static bool is_borne_out(const struct triage_state *state)
{
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->kind != PARTICIPANT_RECORDING && run_finished(&participant->first) &&
            (!participant->is_recorded || device_is_cleared(state, participant)))
            return true;
    }
    return false;
}

static struct doubt doubt_about_results(struct triage_state *state)
{
    const struct judgement *recording = state->recording;
    uint64_t compared = recording->bytes_compared;
    ARRAY_FOREACH (participant, &state->participants)
        compared += participant->judgement->bytes_compared +
                    (participant->is_recorded ? 0 : participant->first.compared);
    struct causes causes = causes_of_readbacks(state);
    bool has_draw = causes.draw;
    bool is_allowed =
        coverage_is_complete(&recording->coverage) && !causes_leave_any_vague(&causes, recording);
    causes_free(&causes);
    if (has_draw && !has_second_driver(state, FAMILY_GL))
        return (struct doubt){"No fault was found, but the results depend on draws, which are not "
                              "interpreted, and no other driver ran them.",
                              .next_step = "install a second driver, or have `gpusync replay FILE "
                                           "-o RESULTS` run on one, and give triage both files"};
    if (!compared && !state->readbacks.count)
        return (struct doubt){
            "The program reads nothing back, and no launch gave results to compare.",
            .next_step = "make it read the result that looks wrong, and record again"};
    if (!compared || (!is_allowed && !is_borne_out(state)))
        return (struct doubt){VAGUE_RECORDING, .next_step = RUN_THERE};
    return (struct doubt){0};
}

/* Work that the driver refused has left some result as it was. */
static struct doubt doubt_about_calls(struct triage_state *state)
{
    struct call_mark failed = state->failed_work;
    if (state->is_cut_short)
        return (struct doubt){
            "No fault was found, but triage had to stop before it was done.",
            .next_step =
                "run it again with a larger --seconds, or with --driver naming one driver"};
    if (state->recording->coverage.lacks_later_calls || trace_damage(state->options->trace))
        return (struct doubt){"No fault was found, but the trace ends before the program did.",
                              .next_step = "record again with more room, or a larger size cap; "
                                           "`gpusync info` says why it ended"};
    if (failed.number)
        return (struct doubt){
            triage_text(state, "No fault was found in what ran, but the driver refused %s.",
                        call_describe(state, failed)),
            .next_step = triage_text(state, "`gpusync dump %s --calls %" PRIu64 "` shows the error",
                                     state->options->trace_path, failed.number)};
    for (size_t i = 0; i < state->summary->facts->n_gaps; i++) {
        const Pb__Gap *gap = state->summary->facts->gaps[i];
        if (gap_hides_faults(gap))
            return (struct doubt){
                triage_text(state, "No fault was found, but the trace lacks what %s did.",
                            gap->subject),
                .next_step = "see `gpusync info` for what is missing, and record again without it"};
    }
    return (struct doubt){0};
}

/* What the interpreter saw in one participant's launches, short of a proof. */
static struct doubt doubt_about_launches(struct triage_state *state,
                                         const struct participant *participant)
{
    const struct judgement *judgement = participant->judgement;
    if (judgement->unbound_launch.number)
        return (struct doubt){
            triage_text(state,
                        "No fault was proven, but %s uses %s, to which nothing usable is bound.",
                        call_describe(state, judgement->unbound_launch), judgement->unbound_name),
            .next_step = "bind a buffer, or a complete texture of that type, and record again"};
    if (judgement->unlikely_launch.number)
        return (struct doubt){
            triage_text(state,
                        "No fault was proven, but %s gave results at %s that differ from the "
                        "interpreter's by much more than another rounding or order of atomics "
                        "makes. The specification leaves them too open to judge.",
                        participant->name, call_describe(state, judgement->unlikely_launch)),
            .next_step = "`gpusync replay FILE --driver NAME` on a driver of another make shows "
                         "which values differ"};
    ARRAY_FOREACH (mismatch, &judgement->mismatches) {
        if (mismatch->result.kind == RESULT_OUTPUT)
            return (struct doubt){
                triage_text(state,
                            "%s differs from the interpreter at %s: %s. But only part of that "
                            "launch could be examined.",
                            participant->name, call_describe(state, mismatch->result.call),
                            mismatch_describe(state, mismatch)),
                .next_step = triage_text(state, "`gpusync sanitize --all %s` says why",
                                         state->options->trace_path)};
    }
    return (struct doubt){0};
}

static struct doubt doubt_about_participants(struct triage_state *state)
{
    ARRAY_FOREACH (participant, &state->participants) {
        struct doubt doubt =
            participant->is_suspect ? doubt_about_launches(state, participant) : (struct doubt){0};
        if (doubt.reason)
            return doubt;
    }
    ARRAY_FOREACH (known, &state->findings) {
        const struct hazard *hazard = &known->finding->hazard;
        const struct launch_record *launch =
            judgement_launch(state->recording, hazard->call.number);
        if (known->kernel && hazard->severity == SEVERITY_WARNING && launch &&
            launch->has_unproven_fault)
            return (struct doubt){
                triage_text(state,
                            "No fault was proven, but %s has one [%s] if the driver ran what the "
                            "interpreter did: %s.",
                            call_describe(state, hazard->call), hazard->rule->name,
                            known->finding->summary),
                .next_step = triage_text(state, "`gpusync sanitize %s` says what is in doubt",
                                         state->options->trace_path)};
    }
    return (struct doubt){0};
}

static bool ends_with_unread_launch(const struct triage_state *state)
{
    const struct command *last = NULL;
    ARRAY_FOREACH (command, &state->dependencies.commands)
        last = command->is_launch ? command : last;
    return last && !map_get(&state->read_back, last->call.number);
}

/* Other drivers' results tell nothing of the one that the user asks about. */
static struct doubt doubt_about_suspects(struct triage_state *state)
{
    if (state->unfinished_file)
        return (struct doubt){
            triage_text(state, "No fault was found, but the replay in %s did not reach the end.",
                        state->unfinished_file),
            .next_step = "run `gpusync triage FILE` on the machine that has that driver"};
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->is_named && !run_finished(&participant->first))
            return (struct doubt){
                triage_text(state, "No fault was found, but %s %s.", participant->name,
                            run_describe(state, &participant->first)),
                .next_step = triage_text(state, "`gpusync replay %s --driver %s` tells more",
                                         state->options->trace_path, participant->name)};
        const struct participant *device = triage_recorded_device(state, participant->family);
        if (participant->kind != PARTICIPANT_RECORDING || (device && run_finished(&device->first)))
            continue;
        if (state->summary->ending == TRACE_KILLED && ends_with_unread_launch(state))
            return (struct doubt){
                triage_text(state,
                            "No fault was found, but the program %s before it read its last "
                            "results, on a driver that did not replay the trace here.",
                            trace_describe_kill(state->summary)),
                .next_step = "run `gpusync triage FILE` on the machine that has that driver"};
        if (!state->readbacks.count)
            return (struct doubt){"No fault was found, but the program reads nothing back, and "
                                  "its driver did not replay the trace here.",
                                  .next_step = RUN_THERE};
    }
    return (struct doubt){0};
}

static const char *list_finished(struct triage_state *state)
{
    const char *names = NULL;
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->kind != PARTICIPANT_RECORDING && run_finished(&participant->first))
            names =
                names ? triage_text(state, "%s, %s", names, participant->name) : participant->name;
    }
    return names;
}

static const char *describe_pass(struct triage_state *state, const char *finished)
{
    const struct coverage *coverage = &state->result.coverage;
    const char *text =
        !finished ? "No fault was found: the interpreter allows all that the program read back. No "
                    "driver replayed the trace."
        : state->readbacks.count
            ? triage_text(state,
                          "No fault was found: the results that were judged are as allowed, and "
                          "replays on %s give what the program saw.",
                          finished)
            : triage_text(state,
                          "No fault was found: the launches that were judged in replays on %s give "
                          "what is allowed. The program reads nothing back.",
                          finished);
    if (coverage->launches_examined < coverage->launches)
        text =
            triage_text(state,
                        "%s Only %" PRIu64 " of %" PRIu64 " launches were examined in full, so a "
                        "race in another would be missed; `gpusync sanitize --all` examines all.",
                        text, coverage->launches_examined, coverage->launches);
    size_t warnings = 0;
    ARRAY_FOREACH (known, &state->findings)
        warnings += known->is_told && known->finding->hazard.severity == SEVERITY_WARNING;
    return warnings ? triage_text(state, "%s But see the warning%s.", text, plural(warnings, "s"))
                    : text;
}

/* The runs that triage made may all have happened to take the same order. */
static void note_atomic_order(struct triage_state *state)
{
    struct causes causes = causes_of_readbacks(state);
    if (causes.atomic_order && !triage_find(state, VERDICT_PRECISION, NULL))
        TRIAGE_NOTE(state,
                    "the order of atomic operations may change the results of another run; see %s",
                    causes.atomic_order->text);
    causes_free(&causes);
}

void conclude_from_coverage(struct triage_state *state)
{
    struct doubt doubt = doubt_about_calls(state);
    if (!doubt.reason)
        doubt = doubt_about_participants(state);
    bool is_about_calls = doubt.reason;
    if (!doubt.reason)
        doubt = doubt_about_kernels(state);
    if (!doubt.reason)
        doubt = doubt_about_results(state);
    if (!doubt.reason)
        doubt = doubt_about_suspects(state);
    if (!doubt.reason && state->summary->facts->excerpt)
        doubt = (struct doubt){
            "No fault was found, but the trace holds only the end of the run. A launch before "
            "that may have left wrong values in its snapshot.",
            .next_step = "record again with a larger --last, or end the program soon after its "
                         "first wrong result"};
    note_atomic_order(state);
    if (state->summary->ending == TRACE_KILLED)
        TRIAGE_NOTE(state, "the program %s, though not in a call",
                    trace_describe_kill(state->summary));
    const char *names = list_finished(state);
    if (doubt.reason && !names && !is_about_calls)
        tell_why_none_finished(state, doubt.reason);
    else if (doubt.reason)
        withhold(state, doubt.reason, doubt.next_step);
    else
        triage_conclude(
            state, (struct conclusion){VERDICT_CONSISTENT, .message = describe_pass(state, names)});
}
