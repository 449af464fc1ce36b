#include "triage/verdict/experiments/devices.h"

#include <sys/param.h>

#include "triage/verdict/blame/clearance.h"
#include "triage/verdict/blame/order.h"
#include "triage/verdict/experiments/probes.h"
#include "triage/verdict/experiments/snapshots.h"

enum { DEFAULT_REPEATS = 5 };

/* A driver is repeated if its first run, with all its compiling, took less than the one, and until
 * the repeats have taken the other. */
#define SECONDS_WORTH_REPEATING 2.0
#define SECONDS_OF_REPEATS 0.2

/* Seconds for a call: until some driver has finished, after that, and before blaming a hang. */
enum { FIRST_TIMEOUT = 60, USUAL_TIMEOUT = 3, LAST_TIMEOUT = 10 };

static const struct plan plain_plan = {.keeps_uploads = true};

static struct run replay_plainly(struct triage_state *state, struct participant *participant)
{
    return early_run_take(state, participant, &participant->early, "replay", &plain_plan);
}

static const struct launch_record *find_endless_launch(const struct triage_state *state)
{
    MAP_FOREACH (entry, &state->recording->launches) {
        if (((const struct launch_record *)entry->value)->is_endless)
            return entry->value;
    }
    return NULL;
}

/* A driver may compile a kernel at its first launch, and is hardly slower than the interpreter. */
static unsigned timeout_for_blame(const struct triage_state *state)
{
    enum { OPERATIONS_COMPILED_IN_A_SECOND = 500, MAX_TIMEOUT = 600 };
    double seconds = LAST_TIMEOUT;
    MAP_FOREACH (entry, &state->recording->launches) {
        const struct launch_record *launch = entry->value;
        const struct bytecode *bytecode = launch->kernel->bytecode;
        seconds = MAX(seconds, 10 * launch->seconds);
        if (bytecode)
            seconds =
                MAX(seconds, (double)bytecode->operations.count / OPERATIONS_COMPILED_IN_A_SECOND);
    }
    return (unsigned)MIN(seconds, MAX_TIMEOUT);
}

/* A finish after all work makes the call that is responsible the one that does not return. What
 * will not be blamed on a driver needs no long wait. */
static void examine_stop(struct triage_state *state, struct participant *participant)
{
    bool hangs = participant->first.kind == OUTCOME_HUNG;
    if (hangs && find_endless_launch(state) && state->dependencies.in_flight.number)
        return;
    state->min_timeout = USUAL_TIMEOUT;
    if (!hangs || hang_has_order_warning(state, participant))
        order_run_synced(state, participant);
    /* That run may have found the call that hangs, and no warning related to that call. */
    if (hangs && !hang_has_order_warning(state, participant)) {
        state->min_timeout = timeout_for_blame(state);
        participant->synced = (struct run){0};
        order_run_synced(state, participant);
    }
    const struct run *synced = &participant->synced;
    if (hangs && run_finished(synced)) {
        /* It may only have been slow. */
        participant->first = replay_plainly(state, participant);
        participant->runs += participant->first.kind == OUTCOME_HUNG;
    } else if (run_crashed_or_hung(synced) && judgement_launch(state->recording, synced->call) &&
               !launch_is_examined(state, synced->call)) {
        state->min_timeout = USUAL_TIMEOUT;
        snapshots_judge_launch(state, participant, participant->judgement, synced->call,
                               (struct probes){0});
    }
}

static bool wants_repeat(const struct triage_state *state, const struct participant *participant,
                         double spent)
{
    const struct run *first = &participant->first;
    /* Two cures will be tested, and a third short hang halves the runs that each one needs. */
    if (run_finished(&participant->synced) && hang_has_order_warning(state, participant))
        return participant->runs < 3;
    if (!participant->is_suspect || first->kind == OUTCOME_FAILED || first->kind == OUTCOME_HUNG)
        return false;
    if (state->options->repeats)
        return participant->runs < state->options->repeats;
    /* The recorded driver should give what it gave before. */
    bool is_elusive = participant->is_recorded && !run_is_as_recorded(first) &&
                      state->recording->mismatches.count;
    return participant->runs < DEFAULT_REPEATS &&
           (is_elusive || (first->seconds < SECONDS_WORTH_REPEATING && spent < SECONDS_OF_REPEATS &&
                           !triage_find(state, VERDICT_APPLICATION, NULL)));
}

static void repeat(struct triage_state *state, struct participant *participant)
{
    for (double spent = 0; wants_repeat(state, participant, spent); participant->runs++) {
        struct run run = replay_plainly(state, participant);
        if (run.kind == OUTCOME_FAILED)
            break;
        spent += run.seconds;
        if (!runs_are_alike(state, &participant->first, &run) && participant->outliers++ == 0)
            participant->outlier = run;
        else
            run_discard(&run);
    }
    const char *result = run_describe(state, &participant->first);
    if (participant->outliers)
        result = triage_text(state, "varies: %u unlike the first, which %s%s",
                             participant->outliers, *result == 'a' ? "is " : "", result);
    triage_add_row(state, participant, "replay", participant->runs, result);
}

/* The waits of the snapshots have changed the results, so a plain run is judged too. */
static void judge_plain_run(struct triage_state *state, struct participant *participant)
{
    const struct run *run = order_failing_run(state, participant, &participant->snapshot);
    if (!run || !run_finished(run) || participant->judgement->mismatches.count)
        return;
    participant->plain = judgement_create(state);
    judgement_add(state, participant->plain, participant->name, run->path,
                  (struct judgement_limits){.seconds = 2 * state->recording->coverage.seconds + 1});
}

/* Another driver's macros or choices may make a launch invalid that was valid in the recording. */
static void judge_crashed_run(struct triage_state *state, const struct participant *participant)
{
    if (participant->first.kind == OUTCOME_CRASHED && !participant->is_recorded)
        judgement_add(
            state, participant->judgement, participant->name, participant->first.path,
            (struct judgement_limits){.seconds = 2 * state->recording->coverage.seconds + 1});
}

/* The recording is a plain run of its driver. Where that driver is slow, needs snapshots anyway and
 * gives the same results with them, another would add little. */
static void run_first(struct triage_state *state, struct participant *participant)
{
    if (participant->is_recorded && state->summary->ending == TRACE_COMPLETE &&
        !state->options->repeats && recording_needs_snapshots(state, participant->family))
        snapshots_judge(state, participant);
    const struct run *snapshot = &participant->snapshot;
    bool stands_in = run_is_as_recorded(snapshot) && snapshot->seconds > SECONDS_WORTH_REPEATING;
    participant->first = stands_in ? *snapshot : replay_plainly(state, participant);
    participant->runs = participant->first.path != NULL;
}

static void examine(struct triage_state *state, struct participant *participant)
{
    run_first(state, participant);
    if (run_finished(&participant->first) && state->min_timeout == FIRST_TIMEOUT)
        state->min_timeout = USUAL_TIMEOUT;
    unsigned timeout = state->min_timeout;
    if (run_crashed_or_hung(&participant->first) && participant->is_suspect &&
        !triage_find(state, VERDICT_APPLICATION, NULL))
        examine_stop(state, participant);
    judge_crashed_run(state, participant);
    repeat(state, participant);
    bool is_cleared = run_is_just_as_recorded(&participant->first) && !participant->outliers &&
                      !participant->snapshot.path &&
                      !recording_needs_snapshots(state, participant->family);
    if (run_finished(&participant->first) && !is_cleared) {
        state->min_timeout = MAX(state->min_timeout, LAST_TIMEOUT);
        if (!run_finished(&participant->snapshot))
            snapshots_judge(state, participant);
        snapshots_follow_mismatch(state, participant);
        judge_plain_run(state, participant);
    }
    state->min_timeout = timeout == FIRST_TIMEOUT && participant->first.kind != OUTCOME_HUNG
                             ? timeout
                             : USUAL_TIMEOUT;
}

static bool has_unsafe_launch(const struct judgement *judgement)
{
    MAP_FOREACH (entry, &judgement->launches) {
        if (((const struct launch_record *)entry->value)->is_unsafe)
            return true;
    }
    return false;
}

/* Why hardware is not to run the trace unasked, or NULL. */
static const char *find_danger(const struct triage_state *state, const struct participant *hardware)
{
    if (state->dependencies.in_flight.number)
        return "the program was stuck or crashed in a call";
    if (triage_find(state, VERDICT_APPLICATION, NULL))
        return "the program has a fault";
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->is_suspect && run_crashed_or_hung(&participant->first))
            return "the trace hangs or crashes another driver";
        if (has_unsafe_launch(participant->judgement) || state->guards == PROBE_FAULTY)
            return "a launch may go out of bounds or hang";
    }
    bool has_run_before = hardware->is_recorded && state->summary->ending == TRACE_COMPLETE;
    bool is_harmless =
        has_run_before || state->guards == PROBE_CLEAN || launches_are_examined(state, UINT64_MAX);
    return is_harmless ? NULL : "nothing has shown every launch to be harmless";
}

/* A reference runs only if a driver of another make seems wrong, and none of its own has run. */
static bool is_opinion_wanted(const struct triage_state *state, const struct participant *reference)
{
    bool is_wanted = false;
    ARRAY_FOREACH (other, &state->participants) {
        if (other->family != reference->family)
            continue;
        if (strcmp(other->make, reference->make) != 0)
            is_wanted |= other->judgement->mismatches.count || run_crashed_or_hung(&other->first);
        else if (other->kind == PARTICIPANT_DEVICE && run_finished(&other->first))
            return false;
    }
    return is_wanted;
}

static bool differs_grossly(struct triage_state *state, const struct run *one,
                            const struct run *other)
{
    struct results results = triage_diff(state, one->path, other->path);
    bool is_gross = false;
    ARRAY_FOREACH (difference, &results.differences)
        is_gross |= !difference_is_slight(difference);
    results_free(&results);
    return is_gross;
}

/* A fault in a launch that was not judged shows as a difference between two drivers. */
static void follow_differences(struct triage_state *state)
{
    struct participant *bases[FAMILY_COUNT] = {0};
    ARRAY_FOREACH (participant, &state->participants) {
        struct participant *base = bases[participant->family];
        if (participant->kind != PARTICIPANT_DEVICE || !run_finished(&participant->first) ||
            participant->judgement->mismatches.count)
            continue;
        if (!base)
            bases[participant->family] = participant;
        bool is_judged =
            judgement_launches_judged(participant->judgement) == state->recording->launches.count;
        if (!base || is_judged || !run_finished(&participant->snapshot))
            continue;
        const struct run *expected = run_finished(&base->snapshot) ? &base->snapshot : &base->first;
        snapshots_follow_difference(state, base, participant,
                                    differs_grossly(state, expected, &participant->first));
        snapshots_follow_mismatch(state, base);
        snapshots_follow_mismatch(state, participant);
    }
}

/* With no second driver to agree with it, only the interpreter can clear a long launch. Hardware
 * that is still to come counts as a second. */
static void judge_lone_device(struct triage_state *state, bool of_hardware)
{
    const struct participant *lone = NULL;
    ARRAY_FOREACH (participant, &state->participants) {
        bool is_to_come = !of_hardware && !participant->on_cpu;
        if (participant->kind != PARTICIPANT_DEVICE ||
            !(run_finished(&participant->first) || is_to_come))
            continue;
        if (lone || !participant->is_recorded)
            return;
        lone = participant;
    }
    if (lone && lone->on_cpu != of_hardware && !lone->judgement->mismatches.count)
        snapshots_judge_the_rest(state, lone);
}

static bool is_software_suspect(const struct participant *participant)
{
    return participant->kind == PARTICIPANT_DEVICE && participant->on_cpu &&
           participant->is_suspect;
}

/* A driver compiles on one core, so the next few can do that meanwhile. The recorded driver may
 * need no plain run. */
static void begin_next_drivers(struct triage_state *state, struct participant *current)
{
    enum { MAX_EARLY_RUNS = 3, SHARE_OF_MEMORY = 32 };
    const struct participant *end = state->participants.items + state->participants.count;
    if (state->storage_bytes > device_memory_limit() / SHARE_OF_MEMORY || triage_must_stop(state))
        return;
    unsigned count = 0;
    for (struct participant *next = current + 1; next < end && count < MAX_EARLY_RUNS; next++) {
        if (is_software_suspect(next) && !next->is_recorded)
            early_run_begin(state, next, &next->early, &plain_plan);
        count += next->early.job != NULL;
    }
}

static void cancel_early_runs(struct triage_state *state)
{
    ARRAY_FOREACH (participant, &state->participants) {
        early_run_cancel(&participant->early);
        early_run_cancel(&participant->early_snapshots);
    }
}

static void examine_software(struct triage_state *state)
{
    bool may_hang =
        state->dependencies.in_flight.number || triage_find(state, VERDICT_APPLICATION, NULL);
    state->min_timeout = may_hang ? USUAL_TIMEOUT : FIRST_TIMEOUT;
    ARRAY_FOREACH (participant, &state->participants) {
        /* After an overrun, no driver can be judged. */
        if (!is_software_suspect(participant) || state->guards == PROBE_FAULTY)
            continue;
        /* A worker that hangs would take the cores from the others. */
        if (!state->dependencies.in_flight.number && !has_unsafe_launch(state->recording))
            begin_next_drivers(state, participant);
        examine(state, participant);
        /* An overrun often crashes a software driver. */
        const struct run *first = &participant->first;
        if ((run_finished(first) || first->kind == OUTCOME_CRASHED) &&
            first->seconds < SECONDS_WORTH_REPEATING)
            probes_run_early(state, first->kind);
    }
    cancel_early_runs(state);
}

void devices_run(struct triage_state *state)
{
    examine_software(state);
    state->min_timeout = MAX(state->min_timeout, LAST_TIMEOUT);
    judge_lone_device(state, false);
    probes_run(state, OUTCOME_FINISHED);
    probes_run(state, OUTCOME_CRASHED); /* guards may keep it from crashing */
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->kind != PARTICIPANT_DEVICE || participant->on_cpu)
            continue;
        const char *danger = participant->is_named ? NULL : find_danger(state, participant);
        if (danger) {
            triage_add_row(state, participant, "replay", 0,
                           triage_text(state, "held back, since %s; --driver %s runs it anyway",
                                       danger, participant->name));
            continue;
        }
        state->min_timeout = MAX(state->min_timeout, LAST_TIMEOUT);
        examine(state, participant);
        probes_run(state, OUTCOME_FINISHED);
    }
    state->min_timeout = LAST_TIMEOUT;
    follow_differences(state);
    judge_lone_device(state, true);
    ARRAY_FOREACH (participant, &state->participants) {
        if (!participant->is_suspect && is_opinion_wanted(state, participant))
            examine(state, participant);
    }
    cancel_early_runs(state);
}
