#include <errno.h>
#include <sys/param.h>

#include "base/temporary.h"
#include "triage/verdict/blame/adaptation.h"
#include "triage/verdict/blame/clearance.h"
#include "triage/verdict/blame/differences.h"
#include "triage/verdict/blame/order.h"
#include "triage/verdict/blame/stops.h"
#include "triage/verdict/blame/values.h"
#include "triage/verdict/experiments/devices.h"
#include "triage/verdict/participants.h"
#include "triage/verdict/summary.h"

/* Shares of the budget for the interpreter's chain of launches: where snapshots can follow it, and
 * where it is all there is. */
enum { CHAIN_SHARE = 30, ONLY_CHAIN_SHARE = 3 };

static void read_trace(struct triage_state *state)
{
    struct trace *trace = state->options->trace;
    struct inventory *inventory = inventory_create(state->options->report->facts);
    inventory_limit(inventory, INVENTORY_LIVING);
    struct map roots = {0};
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));) {
        const struct step *step = dependencies_step(&state->dependencies, inventory, call);
        ARRAY_FOREACH (transfer, &step->transfers) {
            if (transfer->payload->role == PAYLOAD_READBACK)
                ARRAY_PUSH(&state->readbacks, transfer->origin);
        }
        ARRAY_FOREACH (access, &step->accesses) {
            if (!map_put(&roots, access->storage.root, state))
                state->storage_bytes = multiply_add(1, state->storage_bytes, access->root_size);
        }
        if (call->error && call->function->flags & FUNCTION_WORK && !state->failed_work.number)
            state->failed_work = call_mark(call);
    }
    dependencies_finish(&state->dependencies, trace);
    inventory_destroy(inventory);
    map_free(&roots, NULL);
    command_list causes = dependencies_slice_of_all(&state->dependencies, state->readbacks.items,
                                                    state->readbacks.count);
    ARRAY_FOREACH (command, &causes)
        map_put(&state->read_back, (*command)->call.number, state);
    state->has_unread_output = dependencies_leave_output_unread(&state->dependencies, &causes);
    ARRAY_FREE(&causes);
}

static void judge_recording(struct triage_state *state, int share)
{
    if (state->recording)
        judgement_destroy(state->recording);
    state->recording = judgement_create(state);
    judgement_add(state, state->recording, "the recording", state->options->trace_path,
                  (struct judgement_limits){.seconds = state->seconds / share});
}

static void tell_of_chain(struct triage_state *state)
{
    const struct judgement *recording = state->recording;
    const struct mismatch *first = judgement_first_mismatch(recording);
    struct checker_totals totals = checker_totals(recording->checker);
    char *counts = checker_totals_format(&totals);
    const char *results = first ? triage_text(state, "a value is not allowed at %s",
                                              call_describe(state, first->result.call))
                          : recording->bytes_compared
                              ? triage_text(state, "%" PRIu64 " recorded bytes are allowed",
                                            recording->bytes_compared)
                              : "no recorded result could be judged";
    triage_add_row(state, NULL, "interpret", 1,
                   triage_text(state, "%s in %" PRIu64 " launch%s; %s", counts,
                               recording->coverage.launches_examined,
                               plural(recording->coverage.launches_examined, "es"), results));
    free(counts);
}

/* Only the chain of launches can judge a driver that is not here. */
static bool needs_longer_chain(const struct triage_state *state)
{
    const struct judgement *recording = state->recording;
    bool is_out_of_time = false;
    ARRAY_FOREACH (row, &recording->coverage.kernels)
        is_out_of_time |= row->is_out_of_time;
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (trace_recorded_driver(state->summary, family) && !triage_recorded_device(state, family))
            return is_out_of_time && state->readbacks.count && !recording->mismatches.count &&
                   !checker_totals(recording->checker).findings[SEVERITY_ERROR] &&
                   !state->dependencies.in_flight.number;
    }
    return false;
}

/* A driver's fault is looked for beside the program's, in the launches that have none. */
static bool needs_replays(struct triage_state *state)
{
    if (!triage_find(state, VERDICT_APPLICATION, NULL))
        return true;
    if (state->dependencies.in_flight.number)
        return false;
    bool has_sound_launch = false;
    struct map kernels = {0};
    ARRAY_FOREACH (command, &state->dependencies.commands) {
        const struct launch_record *launch =
            judgement_launch(state->recording, command->call.number);
        if (launch && launch->may_corrupt)
            break;
        if (!launch || launch->is_faulty || launch->kernel->obstacle ||
            map_put(&kernels, (uintptr_t)launch->kernel, state))
            continue;
        command_list alone = {0};
        ARRAY_PUSH(&alone, command);
        struct causes causes = causes_of(state, alone);
        has_sound_launch |= !causes.has_error;
        causes_free(&causes);
    }
    map_free(&kernels, NULL);
    return has_sound_launch;
}

static void judge_files(struct triage_state *state)
{
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->kind == PARTICIPANT_FILE &&
            participant->first.to_recording.agreement != AGREEMENT_EQUAL)
            judgement_add(state, participant->judgement, participant->name, participant->first.path,
                          (struct judgement_limits){.seconds = state->seconds / ONLY_CHAIN_SHARE});
    }
}

static void blame(struct triage_state *state)
{
    /* After a wrong value, a launch's inputs are no longer the program's doing. */
    ARRAY_FOREACH (participant, &state->participants) {
        const struct mismatch *first = judgement_first_mismatch(participant->judgement);
        if (participant->kind == PARTICIPANT_DEVICE && participant->is_suspect)
            findings_take_launches(state, participant,
                                   first ? first->result.call.number : UINT64_MAX);
    }
    ARRAY_FOREACH (participant, &state->participants)
        participant->has_wrong_launch =
            participant->is_suspect && blame_launches(state, participant);
    ARRAY_FOREACH (participant, &state->participants) {
        if (!participant->is_suspect || participant->has_wrong_launch)
            continue;
        participant->is_cured =
            participant->kind == PARTICIPANT_DEVICE && blame_order(state, participant);
        const struct participant *device = triage_recorded_device(state, participant->family);
        if (participant->is_cured ||
            (participant->kind == PARTICIPANT_RECORDING && device && device->is_cured))
            continue;
        blame_stop(state, participant);
        blame_results(state, participant);
    }
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->is_suspect && participant->kind != PARTICIPANT_RECORDING &&
            !participant->is_cured) {
            explain_differences(state, participant, &participant->first);
            explain_differences(state, participant, &participant->outlier);
        }
    }
}

static void investigate(struct triage_state *state, struct listings *listings)
{
    read_trace(state);
    findings_take_checker(state);
    judge_recording(state, CHAIN_SHARE);
    participants_take(state, listings);
    if (state->result.error)
        return;
    if (needs_longer_chain(state))
        judge_recording(state, ONLY_CHAIN_SHARE);
    triage_must_stop(state);
    participants_add_recording(state);
    findings_take_launches(state, NULL, UINT64_MAX);
    tell_of_chain(state);
    if (needs_replays(state)) {
        judge_files(state);
        devices_run(state);
    }
    blame(state);
    adaptation_excuse_later_faults(state);
    summary_take_coverage(state);
    if (!triage_find(state, VERDICT_APPLICATION, NULL) &&
        !triage_find(state, VERDICT_DRIVER, NULL) &&
        !triage_find(state, VERDICT_INCONCLUSIVE, NULL))
        conclude_from_coverage(state);
    summary_take_conclusions(state);
}

static void state_free(struct triage_state *state)
{
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->kind == PARTICIPANT_DEVICE)
            run_discard(&participant->first);
        run_discard(&participant->outlier);
        run_discard(&participant->snapshot);
        run_discard(&participant->synced);
        if (participant->judgement != state->recording)
            judgement_destroy(participant->judgement);
        judgement_destroy(participant->plain);
    }
    judgement_destroy(state->recording);
    checker_destroy(state->unsuppressed);
    code_cache_free(&state->code);
    dependencies_free(&state->dependencies);
    map_free(&state->imprecisions, free);
    map_free(&state->finding_keys, NULL);
    map_free(&state->read_back, NULL);
    ARRAY_FREE(&state->readbacks);
    ARRAY_FREE(&state->findings);
    ARRAY_FREE(&state->conclusions);
    ARRAY_FREE(&state->participants);
}

struct triage triage_run(const struct triage_options *options)
{
    struct triage_state state = {
        options, trace_summary(options->trace), .code.analysis = options->report->analysis,
        .seconds = options->seconds ? options->seconds : DEFAULT_TRIAGE_SECONDS};
    state.deadline = launch_clock() + state.seconds;
    if (temporary_file_path()) {
        struct listings listings = participants_list(&state);
        investigate(&state, &listings);
    } else {
        state.result.error = triage_text(
            &state, "cannot make a temporary directory: %s; set TMPDIR", strerror(errno));
    }
    state_free(&state);
    return state.result;
}

void triage_free(struct triage *triage)
{
    ARRAY_FREE(&triage->faults);
    ARRAY_FREE(&triage->likely_causes);
    ARRAY_FREE(&triage->notes);
    ARRAY_FREE(&triage->drivers);
    ARRAY_FREE(&triage->evidence);
    coverage_free(&triage->coverage);
    arena_clear(&triage->arena);
}
