/* A candidate must be valid before any driver runs it, so a reduction cannot harm a GPU. */
#include <sys/param.h>
#include <unistd.h>

#include "base/temporary.h"
#include "triage/isolate/state.h"

enum {
    MAX_KEPT_CODES = 8,
    INTERPRETER_SECONDS = 40,
    /* A candidate has lost the end of a loop if it takes this much longer than the best. */
    SLOWDOWN = 4,
    SPARE_OPERATIONS = 1 << 20,
    SPARE_SECONDS = 4,
};

bool isolator_must_stop(struct isolator *isolator)
{
    isolator->result->is_cut_short |=
        isolator->has_harmed_suspect || launch_clock() > isolator->options->reduce->deadline;
    return isolator->result->is_cut_short;
}

struct call_list isolator_read(const struct isolator *isolator)
{
    return call_list_read(isolator_best(isolator)->path);
}

struct trace *isolator_open(const struct isolator *isolator)
{
    return trace_try_open(isolator_best(isolator)->path);
}

static struct examination examine_file(struct isolator *isolator, const char *path,
                                       uint64_t operations)
{
    if (isolator->code.codes.count > MAX_KEPT_CODES)
        code_cache_free(&isolator->code);
    return examine(path,
                   &(struct examination_options){&isolator->code,
                                                 {INTERPRETER_SECONDS, .operations = operations},
                                                 .compared = RESULT_OUTPUT});
}

/* The launch's snapshot goes to `replay_path`. The caller frees the outcome. */
static struct trial replay(struct isolator *isolator, const char *path, uint64_t launch,
                           struct trial_options options)
{
    options.trace_path = path;
    options.output_path = isolator->replay_path;
    options.probes = (struct probes){.snapshots = {1, .calls = {launch}}};
    unlink(options.output_path);
    return trial_run(&options);
}

static bool stops_alike(struct isolator *isolator, const struct outcome *outcome, uint64_t launch)
{
    bool is_first = !isolator->accepted.count;
    if (outcome->kind < OUTCOME_CRASHED || outcome->call != launch)
        return false;
    if (is_first) {
        isolator->result->ending = outcome->kind;
        isolator->crash_message =
            arena_copy(&isolator->arena, outcome->message, strlen(outcome->message));
    }
    return outcome->kind == isolator->result->ending &&
           (outcome->kind == OUTCOME_HUNG ||
            strcmp(outcome->message, isolator->crash_message) == 0);
}

/* Adds the wrong value to the examination. */
static bool fails_on_suspect(struct isolator *isolator, struct examination *examination)
{
    struct trial trial =
        replay(isolator, isolator->candidate_path, examination->last_launch, isolator->suspect);
    const struct outcome *outcome = &trial.outcome;
    bool finishes = trial.missing == FAMILY_COUNT && outcome->kind == OUTCOME_FINISHED;
    bool fails = stops_alike(isolator, outcome, examination->last_launch);
    if (finishes && !isolator->accepted.count && !isolator->options->reduce->timeout)
        isolator->suspect.limits.work = SPARE_SECONDS + (unsigned)(SLOWDOWN * outcome->seconds);
    if (isolator->protects_suspect && outcome->kind >= OUTCOME_CRASHED)
        isolator->has_harmed_suspect = true;
    outcome_free(&trial.outcome);
    if (!finishes || isolator->result->ending != OUTCOME_FINISHED)
        return fails;
    struct examination judged = examine_file(isolator, isolator->replay_path, 0);
    examination->wrong = judged.wrong;
    return judged.is_valid && wrong_value_exists(&judged.wrong);
}

static bool passes_checker(struct isolator *isolator)
{
    struct trace *trace = trace_try_open(isolator->candidate_path);
    if (!trace)
        return false;
    struct report report = report_create(
        trace, (struct checker_options){.facts = isolator->options->reduce->report->facts});
    struct checker_totals totals = checker_totals(report.checker);
    report_release(&report);
    trace_close(trace);
    if (!isolator->accepted.count)
        isolator->warnings = totals.findings[SEVERITY_WARNING];
    return !totals.findings[SEVERITY_ERROR] &&
           totals.findings[SEVERITY_WARNING] <= isolator->warnings;
}

/* A reader should find nothing to object to that the original did not have. */
static bool is_as_clean(const struct examination *candidate, const struct examination *best)
{
    return candidate->has_notes <= best->has_notes &&
           candidate->leaves_undefined_bytes <= best->leaves_undefined_bytes;
}

bool isolator_try_file(struct isolator *isolator)
{
    const struct examination *best =
        isolator->accepted.count ? &isolator_best(isolator)->examination : NULL;
    struct examination examination =
        examine_file(isolator, isolator->candidate_path,
                     best ? SLOWDOWN * best->operations + SPARE_OPERATIONS : 0);
    bool is_accepted = examination.is_valid && examination.launches == 1 &&
                       !isolator->has_harmed_suspect &&
                       (!best || is_as_clean(&examination, best)) &&
                       fails_on_suspect(isolator, &examination) && passes_checker(isolator);
    const char *path = is_accepted ? temporary_file_path() : NULL;
    is_accepted = path && rename(isolator->candidate_path, path) == 0;
    if (is_accepted)
        ARRAY_PUSH(&isolator->accepted, (struct failing_trace){path, examination});
    else
        ARRAY_FREE(&examination.wrong.expectation.values);
    isolator->result->candidates++;
    if (isolator->options->progress)
        isolator->options->progress(isolator->result, isolator->stage);
    return is_accepted;
}

bool isolator_try_if(struct isolator *isolator, struct call_list *candidate, bool is_wanted)
{
    bool is_written = is_wanted && !isolator_must_stop(isolator) &&
                      call_list_write(candidate, isolator->candidate_path) == 0;
    call_list_free(candidate);
    return is_written && isolator_try_file(isolator);
}

bool isolator_try(struct isolator *isolator, struct call_list *candidate)
{
    return isolator_try_if(isolator, candidate, true);
}

bool isolator_is_right_on(struct isolator *isolator, const struct failing_trace *trace,
                          struct trial_options driver)
{
    driver.summary = isolator->suspect.summary;
    driver.limits = isolator->suspect.limits;
    struct trial trial = replay(isolator, trace->path, trace->examination.last_launch, driver);
    bool finishes = trial.missing == FAMILY_COUNT && trial.outcome.kind == OUTCOME_FINISHED;
    outcome_free(&trial.outcome);
    if (!finishes)
        return false;
    struct examination judged = examine_file(isolator, isolator->replay_path, 0);
    ARRAY_FREE(&judged.wrong.expectation.values);
    return judged.is_valid && !judged.wrong.mismatch.result.bytes.wrong;
}
