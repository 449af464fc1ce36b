#include "triage/verdict/state.h"

#include <signal.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/temporary.h"
#include "base/text.h"
#include "replay/compare/diff.h"

/* A call hangs if it takes this many times as long as another driver's whole run. */
enum { SLOWNESS = 10 };
enum { REFERENCE_SECONDS = 2 };

const char *triage_text(struct triage_state *state, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *raw = memory_vprintf(format, args);
    va_end(args);
    char *escaped = text_escape(raw, strlen(raw));
    const char *text = arena_copy(&state->result.arena, escaped, strlen(escaped));
    free(escaped);
    free(raw);
    return text;
}

void triage_add_row(struct triage_state *state, const struct participant *participant,
                    const char *experiment, unsigned runs, const char *result)
{
    ARRAY_PUSH(&state->result.evidence,
               (struct evidence){participant ? participant->name : NULL, experiment, runs, result});
}

void triage_conclude(struct triage_state *state, struct conclusion conclusion)
{
    struct conclusion *present = &state->result.conclusion;
    if (present->message && conclusion.verdict <= present->verdict)
        return;
    const struct operation *operation = flow_operation(&state->flow, conclusion.call.number);
    if (operation) {
        conclusion.call = operation->call;
        conclusion.kernel = operation->kernel ? triage_text(state, "%s", operation->kernel) : NULL;
    }
    *present = conclusion;
}

/* A reference driver may be very slow, and the verdict can do without it. */
static struct time_limits limits_for(const struct triage_state *state,
                                     const struct participant *participant)
{
    unsigned timeout = state->options->timeout;
    unsigned usual = MAX(state->min_timeout, (unsigned)(SLOWNESS * state->longest_seconds));
    if (participant->first.kind == OUTCOME_HUNG)
        usual = state->min_timeout;
    if (participant->is_suspect)
        return (struct time_limits){.work = timeout ? timeout : usual};
    return (struct time_limits){.work = timeout, .cpu = timeout ? timeout : REFERENCE_SECONDS};
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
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

struct run triage_replay(struct triage_state *state, const struct participant *participant,
                         const char *experiment, struct plan plan)
{
    if (state->options->progress)
        state->options->progress(participant->name, experiment);
    state->result.replays++;

    struct driver driver = *participant->choice.driver;
    driver.environment = (string_list){0};
    ARRAY_FOREACH (setting, &participant->choice.driver->environment)
        string_list_add(&driver.environment, *setting);
    for (const char *const *setting = plan.settings; *setting; setting++)
        string_list_add(&driver.environment, *setting);

    struct run run = {.path = temporary_file_path(), .log_path = temporary_file_path()};
    struct trial_options options = {
        .drivers = &(driver_list){0},
        .trace_path = state->options->trace_path,
        .summary = state->summary,
        .sync = plan.sync,
        .probes = plan.probes,
        .output_path = run.path,
        .limits = limits_for(state, participant),
        .log_path = run.log_path,
    };
    options.probes.tolerance = state->options->tolerance;
    options.probes.omits_uploads = !plan.probes.poison;
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        options.choices[family] = device_for_other_api(state, family);
    options.choices[participant->family] =
        (struct device_choice){&driver, participant->choice.index};

    double start = seconds_now();
    struct trial trial = trial_run(&options);
    take_trial(state, &run, &trial);
    if (run_finished(&run) && participant->is_suspect && !participant->first.path &&
        !driver.launcher.count)
        state->longest_seconds = MAX(state->longest_seconds, seconds_now() - start);
    outcome_free(&trial.outcome);
    string_list_free(&driver.environment);
    return run;
}

void run_discard(const struct run *run)
{
    unlink(run->path);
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

bool triage_replay_is_wrong(struct triage_state *state, const struct participant *participant,
                            const char *experiment, struct plan plan, const struct run *right)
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

struct call_mark call_mark_named(uint64_t number, const char *function, uint32_t site)
{
    const struct function *found = function_find(function);
    return found ? (struct call_mark){number, site, found->id} : (struct call_mark){0};
}
