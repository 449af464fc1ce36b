#include "triage/verdict/experiments/snapshots.h"

#include <sys/param.h>
#include <unistd.h>

/* Each round of a search narrows its range by up to MAX_SNAPSHOTS times. */
enum { MAX_ROUNDS = 3 };
#define MAX_SNAPSHOT_BYTES (UINT64_C(1) << 29)

/* Shares of the budget: for one judgement, for a closer look, and for launches that nothing points
 * to. */
enum { USUAL_SHARE = 30, CLOSER_SHARE = 6, SPREAD_SHARE = 400 };

typedef ARRAY(const struct launch_record *) launch_list;

/* The launches after one call and up to another that the interpreter may be able to judge. */
static launch_list launches_in(const struct triage_state *state, enum family family,
                               struct range calls)
{
    launch_list launches = {0};
    ARRAY_FOREACH (command, &state->dependencies.commands) {
        const struct launch_record *launch =
            judgement_launch(state->recording, command->call.number);
        if (launch && command->is_launch && range_contains(calls, launch->call.number) &&
            family_of_call(launch->call) == family && !launch->kernel->obstacle &&
            !launch->is_faulty && !launch->is_unsafe)
            ARRAY_PUSH(&launches, launch);
    }
    return launches;
}

struct choice {
    struct map chosen;  /* by call */
    struct map seconds; /* a launch that the interpreter ran, by kernel */
    double seconds_left;
    uint64_t bytes;
};

static void choose(struct choice *choice, const struct launch_record *launch, bool is_needed)
{
    const struct launch_record *timed = map_get(&choice->seconds, (uintptr_t)launch->kernel);
    double seconds = timed ? timed->seconds : 0;
    bool fits =
        choice->bytes + launch->bytes <= MAX_SNAPSHOT_BYTES && seconds <= choice->seconds_left;
    if (choice->chosen.count == MAX_SNAPSHOTS || (!fits && !is_needed) ||
        map_put(&choice->chosen, launch->call.number, choice))
        return;
    choice->seconds_left -= seconds;
    choice->bytes += launch->bytes;
}

/* Ever more finely, so that wherever the room ends, those chosen lie evenly. */
static void choose_evenly(struct choice *choice, const launch_list *launches)
{
    size_t step = 1;
    while (2 * step < launches->count)
        step *= 2;
    if (launches->count)
        choose(choice, launches->items[launches->count - 1], true);
    for (; step && choice->chosen.count < MAX_SNAPSHOTS; step /= 2) {
        for (size_t i = 0; i < launches->count; i += step)
            choose(choice, launches->items[i], false);
    }
}

static struct choice choice_begin(const launch_list *launches, double seconds)
{
    struct choice choice = {.seconds_left = seconds};
    ARRAY_FOREACH (launch, launches) {
        if ((*launch)->seconds > 0)
            map_put(&choice.seconds, (uintptr_t)(*launch)->kernel, (void *)*launch);
    }
    return choice;
}

static struct snapshot_plan choice_end(struct choice *choice, const launch_list *launches)
{
    struct snapshot_plan plan = {0};
    ARRAY_FOREACH (launch, launches) {
        if (map_get(&choice->chosen, (*launch)->call.number))
            plan.calls[plan.count++] = (*launch)->call.number;
    }
    map_free(&choice->chosen, NULL);
    map_free(&choice->seconds, NULL);
    return plan;
}

/* One launch of each kernel, then those that the sanitizer prefers, then some of the rest. */
static struct snapshot_plan plan_launches(const launch_list *launches, double seconds,
                                          double spread_seconds)
{
    struct choice choice = choice_begin(launches, seconds);
    struct map kernels = {0};
    ARRAY_FOREACH (launch, launches) {
        if (!map_put(&kernels, (uintptr_t)(*launch)->kernel, &kernels))
            choose(&choice, *launch, true);
    }
    map_free(&kernels, NULL);
    ARRAY_FOREACH (launch, launches) {
        if ((*launch)->is_preferred)
            choose(&choice, *launch, false);
    }
    choice.seconds_left = MIN(choice.seconds_left, spread_seconds);
    choose_evenly(&choice, launches);
    return choice_end(&choice, launches);
}

static struct plan plan_of(const struct probes *probes)
{
    return (struct plan){SYNC_EVERYWHERE(SYNC_FINISH), *probes, .keeps_uploads = true};
}

/* Returns the run. */
static struct run judge_run(struct triage_state *state, const struct participant *participant,
                            struct judgement *judgement, const struct probes *probes,
                            struct judgement_limits limits, struct run run)
{
    if (!run.path)
        return run;
    uint64_t judged = judgement_launches_judged(judgement);
    size_t known = judgement->mismatches.count;
    judgement_add(state, judgement, participant->name, run.path, limits);
    judged = judgement_launches_judged(judgement) - judged;
    const char *result =
        judgement->mismatches.count > known
            ? triage_text(state, "a value is not allowed at %s",
                          call_describe(state, judgement->mismatches.items[known].result.call))
        : run_finished(&run) && judged ? "all values are allowed"
                                       : run_describe(state, &run);
    triage_add_row(state, participant, probes->is_unoptimised ? "not optimised" : "snapshots", 1,
                   triage_text(state, "%" PRIu64 " launch%s judged: %s", judged,
                               plural(judged, "es"), result));
    return run;
}

static struct run replay_and_judge(struct triage_state *state,
                                   const struct participant *participant,
                                   struct judgement *judgement, const struct probes *probes,
                                   struct judgement_limits limits)
{
    struct plan plan = plan_of(probes);
    return judge_run(state, participant, judgement, probes, limits,
                     triage_replay(state, participant, "snapshots", &plan));
}

/* Where the interpreter got through all of the recording with tight bounds, it can do so again, and
 * then a wrong value from between two snapshots shows at the second. */
static struct judgement_limits limits_of(const struct triage_state *state, int share)
{
    const struct judgement *recording = state->recording;
    bool runs_all = coverage_is_complete(&recording->coverage) && !recording->vague.count;
    return (struct judgement_limits){
        state->seconds / share + (runs_all ? 3 * recording->coverage.seconds : 0), !runs_all};
}

static bool is_long(const struct triage_state *state, const struct launch_record *launch)
{
    return launch->seconds > state->seconds / USUAL_SHARE / 2;
}

/* A launch that outlasted its share of the time would do so again. Unless something else clears it,
 * or if drivers differ, it gets a closer look. */
static void drop_long_kernels(const struct triage_state *state, launch_list *launches)
{
    struct map kernels = {0};
    ARRAY_FOREACH (launch, launches) {
        if ((*launch)->is_too_long && is_long(state, *launch))
            map_put(&kernels, (uintptr_t)(*launch)->kernel, &kernels);
    }
    size_t kept = 0;
    ARRAY_FOREACH (launch, launches) {
        if (!map_get(&kernels, (uintptr_t)(*launch)->kernel))
            launches->items[kept++] = *launch;
    }
    launches->count = kept;
    map_free(&kernels, NULL);
}

/* Other launches may have used up the time before a kernel's turn. Returns whether there was one.
 */
static bool judge_starved_kernels(struct triage_state *state, const struct participant *participant,
                                  const struct snapshot_plan *plan)
{
    struct judgement *judgement = participant->judgement;
    struct probes probes = {0};
    struct map kernels = {0};
    for (uint32_t i = 0; i < plan->count; i++) {
        const struct launch_record *own = judgement_launch(judgement, plan->calls[i]);
        if (own && own->is_out_of_time && !is_long(state, own) &&
            !judgement_has_kernel(judgement, own->kernel) &&
            !map_put(&kernels, (uintptr_t)own->kernel, &kernels))
            probes.last_call = probes.snapshots.calls[probes.snapshots.count++] = plan->calls[i];
    }
    map_free(&kernels, NULL);
    if (!probes.last_call)
        return false;
    struct run run =
        replay_and_judge(state, participant, judgement, &probes,
                         (struct judgement_limits){state->seconds / USUAL_SHARE, true});
    run_discard(&run);
    return run_finished(&run);
}

/* A driver whose plain run has differed will need the same snapshots. Returns whether any early run
 * is still under way. */
static bool advance_others(struct triage_state *state, const struct participant *participant,
                           const struct plan *plan)
{
    bool is_any_running = false;
    ARRAY_FOREACH (other, &state->participants) {
        if (other == participant || other->family != participant->family)
            continue;
        const struct run *plain = &other->early.run;
        if (early_run_poll(state, other, &other->early))
            is_any_running = true;
        else if (run_finished(plain) && plain->to_recording.agreement == AGREEMENT_DIFFERENT)
            early_run_begin(state, other, &other->early_snapshots, plan);
        is_any_running |= early_run_poll(state, other, &other->early_snapshots);
    }
    return is_any_running;
}

/* A driver may compile for seconds, in which the others can go on. Its watchdog starts after that.
 */
static struct run replay_beside_others(struct triage_state *state, struct participant *participant,
                                       const struct plan *plan)
{
    enum { UNWATCHED_SECONDS = 5, POLL_MICROSECONDS = 5000 };
    struct early_run *own = &participant->early_snapshots;
    double end = launch_clock() + UNWATCHED_SECONDS;
    if (participant->on_cpu && !triage_must_stop(state)) {
        triage_tell_progress(state, participant->name, "snapshots", NULL);
        early_run_begin(state, participant, own, plan);
    }
    while (own->job && child_is_running(own->job) && launch_clock() < end &&
           !triage_must_stop(state) && advance_others(state, participant, plan))
        usleep(POLL_MICROSECONDS);
    return early_run_take(state, participant, own, "snapshots", plan);
}

void snapshots_judge(struct triage_state *state, struct participant *participant)
{
    launch_list launches = launches_in(state, participant->family, RANGE_ALL);
    drop_long_kernels(state, &launches);
    struct probes probes = {.snapshots = plan_launches(&launches, state->seconds / USUAL_SHARE,
                                                       state->seconds / SPREAD_SHARE)};
    struct plan plan = plan_of(&probes);
    struct run run = replay_beside_others(state, participant, &plan);
    participant->snapshot = judge_run(state, participant, participant->judgement, &probes,
                                      limits_of(state, USUAL_SHARE), run);
    for (int round = 0; round < MAX_ROUNDS && !participant->judgement->mismatches.count; round++) {
        if (!judge_starved_kernels(state, participant, &probes.snapshots))
            break;
    }
    ARRAY_FREE(&launches);
}

void snapshots_judge_launch(struct triage_state *state, const struct participant *participant,
                            struct judgement *judgement, uint64_t call, struct probes probes)
{
    probes.last_call = call;
    probes.snapshots = (struct snapshot_plan){1, .calls = {call}};
    struct run run =
        replay_and_judge(state, participant, judgement, &probes,
                         (struct judgement_limits){state->seconds / CLOSER_SHARE, true});
    run_discard(&run);
}

void snapshots_judge_the_rest(struct triage_state *state, const struct participant *participant)
{
    launch_list launches = launches_in(state, participant->family, RANGE_ALL);
    struct map tried = {0};
    ARRAY_FOREACH (launch, &launches) {
        const struct kernel *kernel = (*launch)->kernel;
        if ((*launch)->is_too_long && !judgement_has_kernel(participant->judgement, kernel) &&
            !map_put(&tried, (uintptr_t)kernel, &tried))
            snapshots_judge_launch(state, participant, participant->judgement,
                                   (*launch)->call.number, (struct probes){0});
    }
    map_free(&tried, NULL);
    ARRAY_FREE(&launches);
}

/* Returns false if they have all been judged already. Only a gross sign is worth a long launch. */
static bool judge_range(struct triage_state *state, const struct participant *participant,
                        struct range calls, bool is_gross)
{
    launch_list launches = launches_in(state, participant->family, calls);
    if (!is_gross)
        drop_long_kernels(state, &launches);
    size_t kept = 0;
    ARRAY_FOREACH (launch, &launches) {
        const struct launch_record *own =
            judgement_launch(participant->judgement, (*launch)->call.number);
        if (!own || !own->is_judged)
            launches.items[kept++] = *launch;
    }
    launches.count = kept;
    struct probes probes = {calls.end - 1,
                            .snapshots = plan_launches(&launches, state->seconds / CLOSER_SHARE,
                                                       state->seconds / USUAL_SHARE)};
    ARRAY_FREE(&launches);
    if (!kept)
        return false;
    struct run run = replay_and_judge(state, participant, participant->judgement, &probes,
                                      limits_of(state, CLOSER_SHARE));
    run_discard(&run);
    return run_finished(&run);
}

/* From after the last launch before `call` that was judged. */
static struct range unjudged_before(const struct judgement *judgement, uint64_t call)
{
    struct range calls = {0, call + 1};
    MAP_FOREACH (entry, &judgement->launches) {
        if (entry->key < call && ((const struct launch_record *)entry->value)->is_judged)
            calls.start = MAX(calls.start, entry->key + 1);
    }
    return calls;
}

void snapshots_follow_mismatch(struct triage_state *state, struct participant *participant)
{
    const struct judgement *judgement = participant->judgement;
    for (int round = 0; round < MAX_ROUNDS && judgement->mismatches.count; round++) {
        struct compared_result first = judgement_first_mismatch(judgement)->result;
        /* The wrong bytes may be older than the last snapshot, if that did not touch them. */
        if (!judge_range(state, participant, unjudged_before(judgement, first.call.number), true) &&
            (first.kind == RESULT_OUTPUT ||
             !judge_range(state, participant, (struct range){0, first.call.number + 1}, true)))
            return;
    }
}

/* The call of the first snapshot in which the runs differ, or 0. */
static uint64_t first_captured_difference(struct triage_state *state, const struct run *one,
                                          const struct run *other, bool only_gross)
{
    if (!run_finished(one) || !run_finished(other))
        return 0;
    struct results results = triage_diff(state, one->path, other->path);
    uint64_t first = UINT64_MAX;
    ARRAY_FOREACH (difference, &results.differences) {
        if (difference->captured && !(only_gross && difference_is_slight(difference)))
            first = MIN(first, difference->call);
    }
    ARRAY_FOREACH (difference, &results.tolerated) {
        if (difference->captured && !only_gross)
            first = MIN(first, difference->call);
    }
    results_free(&results);
    return first == UINT64_MAX ? 0 : first;
}

/* The calls after the last snapshot at which the two are close, up to the next. Empty if they never
 * differ, or with `only_gross` never grossly. Nothing is interpreted, so there is room for more
 * snapshots. */
static struct range narrow_difference(struct triage_state *state, const struct participant *one,
                                      const struct participant *other, const launch_list *launches,
                                      bool only_gross)
{
    struct choice choice = {.seconds_left = 1};
    choose_evenly(&choice, launches);
    struct plan plan = {SYNC_EVERYWHERE(SYNC_FINISH),
                        .probes.snapshots = choice_end(&choice, launches)};
    struct snapshot_plan *snapshots = &plan.probes.snapshots;
    snapshots->only_outputs = true;
    plan.probes.last_call = snapshots->calls[snapshots->count - 1];
    struct run runs[] = {triage_replay(state, one, "find the first difference", &plan),
                         triage_replay(state, other, "find the first difference", &plan)};
    uint64_t first = first_captured_difference(state, &runs[0], &runs[1], only_gross);
    struct range calls = {launches->items[0]->call.number, first ? first + 1 : 0};
    for (uint32_t i = 0; i < snapshots->count && snapshots->calls[i] + 1 < calls.end; i++)
        calls.start = snapshots->calls[i] + 1;
    run_discard(&runs[0]);
    run_discard(&runs[1]);
    return calls;
}

static void judge_difference(struct triage_state *state, struct participant *one,
                             struct participant *other, struct range calls, bool only_gross)
{
    for (int round = 0; round < MAX_ROUNDS && !range_is_empty(calls); round++) {
        launch_list launches = launches_in(state, one->family, calls);
        struct snapshot_plan plan =
            plan_launches(&launches, state->seconds / USUAL_SHARE, state->seconds / SPREAD_SHARE);
        bool is_small = !launches.count || plan.count == launches.count;
        if (launches.count)
            calls.end = launches.items[launches.count - 1]->call.number + 1;
        if (!is_small)
            calls = narrow_difference(state, one, other, &launches, only_gross);
        ARRAY_FREE(&launches);
        if (is_small)
            break;
    }
    if (!range_is_empty(calls)) {
        judge_range(state, one, calls, only_gross);
        judge_range(state, other, calls, only_gross);
    }
}

void snapshots_follow_difference(struct triage_state *state, struct participant *one,
                                 struct participant *other, bool is_gross)
{
    /* Drivers that round differently do so from a kernel's first launch, which has been judged. */
    uint64_t first = first_captured_difference(state, &one->snapshot, &other->snapshot, false);
    if (first)
        judge_difference(state, one, other, unjudged_before(other->judgement, first), false);
    if (is_gross && !one->judgement->mismatches.count && !other->judgement->mismatches.count)
        judge_difference(state, one, other, RANGE_ALL, true);
}
