#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/temporary.h"
#include "model/compare/diff.h"
#include "triage/verdict/state.h"

/* A call hangs if it takes this many times as long as another driver's whole run. */
enum { SLOWNESS = 10 };
enum { REFERENCE_SECONDS = 5 };

/* A reference driver may be very slow, and the verdict can do without it. */
static struct time_limits limits_for(const struct triage_state *state,
                                     const struct participant *participant)
{
    unsigned timeout = state->options->timeout;
    unsigned usual = MAX(state->min_timeout, (unsigned)(SLOWNESS * state->longest_seconds));
    if (participant->first.kind == OUTCOME_HUNG)
        usual = state->min_timeout;
    struct time_limits limits = {.work = timeout, .is_cancelled = state->options->is_interrupted};
    if (participant->is_suspect)
        limits.work = timeout ? timeout : usual;
    else
        limits.cpu = timeout ? timeout : REFERENCE_SECONDS;
    return limits;
}

static struct run_comparison comparison_of(struct triage_state *state,
                                           const struct results *results)
{
    bool differs = results->differences.count > 0;
    if (!differs && !results->tolerated.count)
        return (struct run_comparison){.agreement = AGREEMENT_EQUAL};
    struct difference first = *(differs ? results->differences : results->tolerated).items;
    first.function = triage_text(state, "%s", first.function);
    first.object = triage_text(state, "%s", first.object);
    first.element = triage_text(state, "%s", first.element ? first.element : "");
    return (struct run_comparison){differs ? AGREEMENT_DIFFERENT : AGREEMENT_CLOSE, first};
}

static void take_trial(struct triage_state *state, struct run *run, const struct trial *trial)
{
    const struct outcome *outcome = &trial->outcome;
    const char *message = outcome->message ? outcome->message : "";
    size_t length = strcspn(message, "\n");
    run->kind = outcome->kind;
    run->call = outcome->call;
    run->function = triage_text(state, "%s", outcome->function ? outcome->function : "");
    run->message =
        triage_text(state, "%.*s", (int)length - (length && message[length - 1] == ':'), message);
    run->to_recording = comparison_of(state, &outcome->results);
    run->compared = outcome->results.compared;
    run->has_uncompared = outcome->results.doubtful_bytes > 0;
    run->has_unguarded = outcome->has_unguarded;
    if (outcome->faults.count) {
        run->fault = outcome->faults.items[0];
        run->fault.function = triage_text(state, "%s", run->fault.function);
        run->fault.message = triage_text(state, "%s", run->fault.message);
        run->fault.object = NULL;
    }
    if (trial->missing != FAMILY_COUNT || (run_crashed_or_hung(run) && !run->call)) {
        run->kind = OUTCOME_FAILED;
        run->message = *message ? run->message : "a device is missing";
    } else if (strstr(message, strsignal(SIGKILL))) {
        run->kind = OUTCOME_FAILED; /* by a user, or for want of memory */
    } else if (outcome->output_error) {
        run->kind = OUTCOME_FAILED;
        run->message = triage_text(state, "cannot keep the results: %s; set TMPDIR",
                                   strerror(outcome->output_error));
    }
}

/* The trace's other API, if it has one, stays on one device that cannot come to harm. */
static struct device_choice device_for_other_api(const struct triage_state *state,
                                                 enum family family)
{
    const struct participant *chosen = NULL;
    ARRAY_FOREACH (participant, &state->participants) {
        if (participant->kind == PARTICIPANT_DEVICE && participant->family == family &&
            (participant->on_cpu || participant->is_named) && !chosen)
            chosen = participant;
    }
    return chosen ? chosen->choice : (struct device_choice){0};
}

static struct trial_options options_for(const struct triage_state *state,
                                        const struct participant *participant,
                                        const struct plan *plan, const char *path)
{
    static const driver_list no_drivers;
    struct trial_options options = {
        .drivers = &no_drivers,
        .trace_path = state->options->trace_path,
        .summary = state->summary,
        .sync = plan->sync,
        .probes = plan->probes,
        .output_path = path,
        .limits = limits_for(state, participant),
        .silent = true,
    };
    options.probes.tolerance = state->options->tolerance;
    options.probes.skips_unused_programs = true;
    options.probes.omits_uploads = !plan->keeps_uploads;
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        options.choices[family] = device_for_other_api(state, family);
    options.choices[participant->family] = participant->choice;
    return options;
}

static struct run left_out(void)
{
    return (struct run){OUTCOME_FAILED, .function = "", "triage had to stop"};
}

/* `begun` may be NULL. */
static struct run complete(struct triage_state *state, const struct participant *participant,
                           const struct plan *plan, const char *path, struct pending_job *begun)
{
    struct run run = {.path = path};
    struct trial_options options = options_for(state, participant, plan, path);
    options.begun = begun;
    double start = launch_clock();
    struct trial trial = trial_run(&options);
    run.seconds = MAX(launch_clock() - start, trial.outcome.seconds);
    take_trial(state, &run, &trial);
    outcome_free(&trial.outcome);
    if (run_finished(&run) && participant->is_suspect && !participant->first.path &&
        !participant->choice.driver->launcher.count)
        state->longest_seconds = MAX(state->longest_seconds, run.seconds);
    /* A terminal interrupts the worker too, which is no crash. */
    const volatile sig_atomic_t *is_interrupted = state->options->is_interrupted;
    return is_interrupted && *is_interrupted && triage_must_stop(state) ? left_out() : run;
}

void early_run_begin(const struct triage_state *state, const struct participant *participant,
                     struct early_run *early, const struct plan *plan)
{
    if (early->run.path)
        return;
    const char *path = temporary_file_path();
    struct trial_options options = options_for(state, participant, plan, path);
    struct pending_job *job = trial_begin(&options);
    if (job)
        *early = (struct early_run){*plan, job, .run.path = path};
}

static void collect(struct triage_state *state, const struct participant *participant,
                    struct early_run *early)
{
    early->run = complete(state, participant, &early->plan, early->run.path, early->job);
    early->job = NULL;
}

bool early_run_poll(struct triage_state *state, const struct participant *participant,
                    struct early_run *early)
{
    if (early->job && !child_is_running(early->job))
        collect(state, participant, early);
    return early->job;
}

struct run early_run_take(struct triage_state *state, const struct participant *participant,
                          struct early_run *early, const char *experiment, const struct plan *plan)
{
    if (!early->run.path || triage_must_stop(state))
        return triage_replay(state, participant, experiment, plan);
    triage_tell_progress(state, participant->name, experiment, NULL);
    state->result.replays++;
    if (early->job)
        collect(state, participant, early);
    struct run run = early->run;
    early->run = (struct run){0};
    return run;
}

void early_run_cancel(struct early_run *early)
{
    if (early->job)
        child_cancel(early->job);
    run_discard(&early->run);
    *early = (struct early_run){0};
}

struct run triage_replay(struct triage_state *state, const struct participant *participant,
                         const char *experiment, const struct plan *plan)
{
    if (triage_must_stop(state))
        return left_out();
    triage_tell_progress(state, participant->name, experiment, NULL);
    state->result.replays++;
    return complete(state, participant, plan, temporary_file_path(), NULL);
}

void run_discard(const struct run *run)
{
    if (run->path)
        unlink(run->path);
}

struct results triage_diff(struct triage_state *state, const char *expected, const char *actual)
{
    return diff_run(&(struct diff_options){expected, actual, state->options->tolerance,
                                           .lists_all = true})
        .results;
}

struct run_comparison triage_compare_files(struct triage_state *state, const char *expected,
                                           const char *actual)
{
    struct diff diff =
        diff_run(&(struct diff_options){expected, actual, .tolerance = state->options->tolerance});
    struct run_comparison comparison = comparison_of(state, &diff.results);
    if ((diff.obstacle || diff.other_input) && comparison.agreement != AGREEMENT_DIFFERENT)
        comparison.agreement = AGREEMENT_UNKNOWN;
    results_free(&diff.results);
    return comparison;
}

struct run_comparison triage_compare_runs(struct triage_state *state, const struct run *expected,
                                          const struct run *actual)
{
    const char *recording = state->options->trace_path;
    /* Only the replay itself can tell which of the recorded bytes nothing ever wrote. */
    if (expected->path == recording)
        return actual->to_recording;
    if (actual->path == recording) {
        struct run_comparison reversed = expected->to_recording;
        reversed.first.expected = expected->to_recording.first.actual;
        reversed.first.actual = expected->to_recording.first.expected;
        return reversed;
    }
    return triage_compare_files(state, expected->path, actual->path);
}

bool runs_are_alike(struct triage_state *state, const struct run *one, const struct run *other)
{
    if (one->kind != other->kind || !run_finished(one))
        return one->kind == other->kind;
    bool are_as_recorded = one->to_recording.agreement == AGREEMENT_EQUAL &&
                           other->to_recording.agreement == AGREEMENT_EQUAL;
    return are_as_recorded || triage_compare_runs(state, one, other).agreement <= AGREEMENT_CLOSE;
}

bool triage_replay_is_wrong(struct triage_state *state, const struct participant *participant,
                            const char *experiment, const struct plan *plan,
                            const struct run *right)
{
    struct run run = triage_replay(state, participant, experiment, plan);
    bool wrong =
        !run_finished(&run) || triage_compare_runs(state, right, &run).agreement > AGREEMENT_CLOSE;
    run_discard(&run);
    return wrong;
}

const char *run_describe(struct triage_state *state, const struct run *run)
{
    static const char *const endings[] = {[OUTCOME_FAILED] = "cannot go on",
                                          [OUTCOME_CRASHED] = "crashes",
                                          [OUTCOME_HUNG] = "times out"};
    if (run->kind != OUTCOME_FINISHED && !run->call)
        return triage_text(state, "cannot start: %s", run->message);
    if (run->kind != OUTCOME_FINISHED)
        return triage_text(state, "%s at call %" PRIu64 " %s: %s", endings[run->kind], run->call,
                           run->function, run->message);
    const struct run_comparison *comparison = &run->to_recording;
    if (comparison->agreement == AGREEMENT_DIFFERENT)
        return triage_text(state, "differs from the recording at call %" PRIu64 " %s",
                           comparison->first.call, comparison->first.function);
    return comparison->agreement == AGREEMENT_CLOSE ? "as recorded, within the tolerance"
                                                    : "as recorded";
}

static const char *describe_value(struct triage_state *state, struct scalar scalar, uint64_t word)
{
    switch (scalar_type(scalar)) {
    case TYPE_F32:
        return triage_text(state, "%.9g", word_to_float(word));
    case TYPE_F64:
        return triage_text(state, "%.17g", word_to_double(word));
    case TYPE_U64:
        return triage_text(state, "%" PRIu64, word);
    default:
        return triage_text(state, "%" PRId64, (int64_t)word);
    }
}

const char *difference_describe(struct triage_state *state, const struct difference *difference)
{
    return triage_text(
        state, "%s in %s is %s, not %s, at call %" PRIu64 " %s (%" PRIu64 " of %" PRIu64 " differ)",
        difference->element, difference->object,
        describe_value(state, difference->scalar, difference->actual),
        describe_value(state, difference->scalar, difference->expected), difference->call,
        difference->function, difference->differing ? difference->differing : difference->tolerated,
        difference->elements);
}

bool difference_is_slight(const struct difference *difference)
{
    if (!difference->only_floats)
        return difference->inexact && difference->largest_error <= 1;
    bool is_byte = type_size(scalar_type(difference->scalar)) == 1;
    return difference->largest_error <= (is_byte ? 1.5 : difference->largest_magnitude) / 256;
}
