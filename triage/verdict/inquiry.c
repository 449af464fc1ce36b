#include "triage/verdict/inquiry.h"

#include <signal.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/temporary.h"
#include "base/text.h"
#include "replay/compare/diff.h"

/* A call hangs if it takes this many times as long as another driver's whole run. */
enum { SLOWNESS = 10 };
enum { WITNESS_SECONDS = 2 };

const char *inquiry_text(struct inquiry *inquiry, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *raw = memory_vprintf(format, args);
    va_end(args);
    char *escaped = text_escape(raw, strlen(raw));
    const char *text = arena_copy(&inquiry->result.arena, escaped, strlen(escaped));
    free(escaped);
    free(raw);
    return text;
}

void inquiry_add_row(struct inquiry *inquiry, const struct source *source, const char *experiment,
                     unsigned runs, const char *result)
{
    ARRAY_PUSH(&inquiry->result.evidence,
               (struct evidence){source ? source->name : NULL, experiment, runs, result});
}

void inquiry_conclude(struct inquiry *inquiry, struct conclusion conclusion)
{
    struct conclusion *present = &inquiry->result.conclusion;
    if (present->message && conclusion.verdict <= present->verdict)
        return;
    const struct operation *operation = flow_operation(&inquiry->flow, conclusion.call.number);
    if (operation) {
        conclusion.call = operation->call;
        conclusion.kernel =
            operation->kernel ? inquiry_text(inquiry, "%s", operation->kernel) : NULL;
    }
    *present = conclusion;
}

/* A witness may be very slow, and the verdict can do without it. */
static struct time_limits limits_for(const struct inquiry *inquiry, const struct source *source)
{
    unsigned timeout = inquiry->options->timeout;
    unsigned usual = MAX(inquiry->least_patience, (unsigned)(SLOWNESS * inquiry->longest_seconds));
    if (source->first.kind == OUTCOME_HUNG)
        usual = inquiry->least_patience;
    if (source->is_suspect)
        return (struct time_limits){.work = timeout ? timeout : usual};
    return (struct time_limits){.work = timeout, .cpu = timeout ? timeout : WITNESS_SECONDS};
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static struct contrast contrast_of(struct inquiry *inquiry, const struct results *results)
{
    bool differs = results->differences.count > 0;
    if (!differs && !results->tolerated.count)
        return (struct contrast){.likeness = LIKENESS_EQUAL};
    struct difference first = *(differs ? results->differences : results->tolerated).items;
    first.function = inquiry_text(inquiry, "%s", first.function);
    first.object = inquiry_text(inquiry, "%s", first.object);
    first.element = inquiry_text(inquiry, "%s", first.element ? first.element : "");
    return (struct contrast){differs ? LIKENESS_DIFFERENT : LIKENESS_CLOSE, first};
}

static void take_trial(struct inquiry *inquiry, struct run *run, const struct trial *trial)
{
    const struct outcome *outcome = &trial->outcome;
    const char *message = outcome->message ? outcome->message : "";
    size_t length = strcspn(message, "\n");
    run->kind = outcome->kind;
    run->call = outcome->call;
    run->function = inquiry_text(inquiry, "%s", outcome->function ? outcome->function : "");
    run->message = inquiry_text(inquiry, "%.*s",
                                (int)length - (length && message[length - 1] == ':'), message);
    run->to_recording = contrast_of(inquiry, &outcome->results);
    run->compared = outcome->results.compared;
    if (outcome->faults.count) {
        run->fault = outcome->faults.items[0];
        run->fault.function = inquiry_text(inquiry, "%s", run->fault.function);
        run->fault.message = inquiry_text(inquiry, "%s", run->fault.message);
        run->fault.object = NULL;
    }
    if (trial->missing != FAMILY_COUNT || (run_broke(run) && !run->call)) {
        run->kind = OUTCOME_FAILED;
        run->message = *message ? run->message : "a device is missing";
    } else if (strstr(message, strsignal(SIGKILL))) {
        run->kind = OUTCOME_FAILED; /* by a user, or for want of memory */
    } else if (outcome->output_error) {
        run->kind = OUTCOME_FAILED;
        run->message = inquiry_text(inquiry, "cannot keep the results: %s; set TMPDIR",
                                    strerror(outcome->output_error));
    }
}

/* The trace's other API, if it has one, stays on one device that cannot come to harm. */
static struct device_choice companion(const struct inquiry *inquiry, enum family family)
{
    const struct source *chosen = NULL;
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (source->kind == SOURCE_DEVICE && source->family == family &&
            (source->on_cpu || source->is_named) && !chosen)
            chosen = source;
    }
    return chosen ? chosen->choice : (struct device_choice){0};
}

struct run inquiry_replay(struct inquiry *inquiry, const struct source *source,
                          const char *experiment, struct plan plan)
{
    if (inquiry->options->progress)
        inquiry->options->progress(source->name, experiment);
    inquiry->result.replays++;

    struct driver driver = *source->choice.driver;
    driver.environment = (string_list){0};
    ARRAY_FOREACH (setting, &source->choice.driver->environment)
        string_list_add(&driver.environment, *setting);
    for (const char *const *setting = plan.settings; *setting; setting++)
        string_list_add(&driver.environment, *setting);

    struct run run = {.path = temporary_file_path(), .log_path = temporary_file_path()};
    struct trial_options options = {
        .drivers = &(driver_list){0},
        .trace_path = inquiry->options->trace_path,
        .summary = inquiry->summary,
        .sync = plan.sync,
        .probes = plan.probes,
        .output_path = run.path,
        .limits = limits_for(inquiry, source),
        .log_path = run.log_path,
    };
    options.probes.tolerance = inquiry->options->tolerance;
    options.probes.omits_uploads = !plan.probes.poison;
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        options.choices[family] = companion(inquiry, family);
    options.choices[source->family] = (struct device_choice){&driver, source->choice.index};

    double start = seconds_now();
    struct trial trial = trial_run(&options);
    take_trial(inquiry, &run, &trial);
    if (run_finished(&run) && source->is_suspect && !source->first.path && !driver.launcher.count)
        inquiry->longest_seconds = MAX(inquiry->longest_seconds, seconds_now() - start);
    outcome_free(&trial.outcome);
    string_list_free(&driver.environment);
    return run;
}

void run_discard(const struct run *run)
{
    unlink(run->path);
}

struct contrast inquiry_compare_files(struct inquiry *inquiry, const char *expected,
                                      const char *actual)
{
    struct diff diff = diff_run(
        &(struct diff_options){expected, actual, .tolerance = inquiry->options->tolerance});
    struct contrast contrast = contrast_of(inquiry, &diff.results);
    if ((diff.obstacle || diff.other_input) && contrast.likeness != LIKENESS_DIFFERENT)
        contrast.likeness = LIKENESS_UNKNOWN;
    results_free(&diff.results);
    return contrast;
}

struct contrast inquiry_contrast(struct inquiry *inquiry, const struct run *expected,
                                 const struct run *actual)
{
    const char *recording = inquiry->options->trace_path;
    /* Only the replay itself can tell which of the recorded bytes nothing ever wrote. */
    if (expected->path == recording)
        return actual->to_recording;
    if (actual->path == recording) {
        struct contrast reversed = expected->to_recording;
        reversed.first.expected = expected->to_recording.first.actual;
        reversed.first.actual = expected->to_recording.first.expected;
        return reversed;
    }
    return inquiry_compare_files(inquiry, expected->path, actual->path);
}

bool inquiry_goes_wrong(struct inquiry *inquiry, const struct source *source,
                        const char *experiment, struct plan plan, const struct run *right)
{
    struct run run = inquiry_replay(inquiry, source, experiment, plan);
    bool wrong =
        !run_finished(&run) || inquiry_contrast(inquiry, right, &run).likeness > LIKENESS_CLOSE;
    run_discard(&run);
    return wrong;
}

const char *run_describe(struct inquiry *inquiry, const struct run *run)
{
    static const char *const endings[] = {[OUTCOME_FAILED] = "cannot go on",
                                          [OUTCOME_CRASHED] = "crashes",
                                          [OUTCOME_HUNG] = "times out"};
    if (run->kind != OUTCOME_FINISHED && !run->call)
        return inquiry_text(inquiry, "cannot start: %s", run->message);
    if (run->kind != OUTCOME_FINISHED)
        return inquiry_text(inquiry, "%s at call %" PRIu64 " %s: %s", endings[run->kind], run->call,
                            run->function, run->message);
    const struct contrast *contrast = &run->to_recording;
    if (contrast->likeness == LIKENESS_DIFFERENT)
        return inquiry_text(inquiry, "differs from the recording at call %" PRIu64 " %s",
                            contrast->first.call, contrast->first.function);
    return contrast->likeness == LIKENESS_CLOSE ? "as recorded, within the tolerance"
                                                : "as recorded";
}

static const char *describe_value(struct inquiry *inquiry, struct scalar scalar, uint64_t word)
{
    switch (scalar_type(scalar)) {
    case TYPE_F32:
        return inquiry_text(inquiry, "%.9g", word_to_float(word));
    case TYPE_F64:
        return inquiry_text(inquiry, "%.17g", word_to_double(word));
    case TYPE_U64:
        return inquiry_text(inquiry, "%" PRIu64, word);
    default:
        return inquiry_text(inquiry, "%" PRId64, (int64_t)word);
    }
}

const char *difference_describe(struct inquiry *inquiry, const struct difference *difference)
{
    return inquiry_text(
        inquiry,
        "%s in %s is %s, not %s, at call %" PRIu64 " %s (%" PRIu64 " of %" PRIu64 " differ)",
        difference->element, difference->object,
        describe_value(inquiry, difference->scalar, difference->actual),
        describe_value(inquiry, difference->scalar, difference->expected), difference->call,
        difference->function, difference->differing ? difference->differing : difference->tolerated,
        difference->elements);
}

struct call_mark call_mark_named(uint64_t number, const char *function, uint32_t site)
{
    const struct function *found = function_find(function);
    return found ? (struct call_mark){number, site, found->id} : (struct call_mark){0};
}
