#include "triage/reduce/evaluator.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/process.h"
#include "base/temporary.h"
#include "base/text.h"
#include "check/stored_findings.h"
#include "shader/interpreter/launch.h"
#include "triage/reduce/references.h"
#include "triage/reduce/slice.h"
#include "triage/reduce/validity.h"

#define NO_ANSWER UINT64_MAX

enum {
    FIRST_MAX_RUNS = 12,
    RUN_LIMIT = 60,
    STEADY_RUNS = 5,
    FLAKY_RUNS = 20,
    /* A candidate hangs once a call takes this much longer than the whole trace did. */
    SPARE_SECONDS = 4,
    SLOWDOWN = 4,
};

__attribute__((format(printf, 2, 3))) static const char *format_text(struct evaluator *evaluator,
                                                                     const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *raw = memory_vprintf(format, args);
    va_end(args);
    char *text = text_escape(raw, strlen(raw));
    const char *kept = arena_copy(&evaluator->reduction->arena, text, strlen(text));
    free(raw);
    free(text);
    return kept;
}

static bool check_write(struct evaluator *evaluator, int error)
{
    if (error)
        evaluator->reduction->error =
            format_text(evaluator, "cannot write %s: %s; give -o another place",
                        evaluator->options->output_path, strerror(error));
    return !error;
}

static struct trial replay(struct evaluator *evaluator, struct trial_options options,
                           const char *path)
{
    options.trace_path = path;
    options.summary = trace_summary(evaluator->best);
    return trial_run(&options);
}

/* How many elements the reference gives otherwise than the file does; NO_ANSWER if it fails. */
static uint64_t count_reference_differences(struct evaluator *evaluator,
                                            struct trial_options options, const char *path)
{
    if (options.output_path)
        unlink(options.output_path);
    struct trial trial = replay(evaluator, options, path);
    bool finished = trial.missing == FAMILY_COUNT && trial.outcome.kind == OUTCOME_FINISHED &&
                    check_write(evaluator, trial.outcome.output_error);
    uint64_t count = finished ? trial.outcome.results.differing_elements : NO_ANSWER;
    outcome_free(&trial.outcome);
    return count;
}

static uint64_t record_results(struct evaluator *evaluator)
{
    struct trial_options options = evaluator->reference;
    options.output_path = evaluator->result_path;
    return count_reference_differences(evaluator, options, evaluator->candidate_path);
}

/* A race or a read of unwritten storage would show as a difference on any driver. */
static uint64_t count_unstable(struct evaluator *evaluator, const char *path)
{
    struct trial_options options = evaluator->reference;
    options.expose_unwritten = true;
    return count_reference_differences(evaluator, options, path);
}

/* Whether the best trace has as many elements that change by themselves. Few traces need that
 * count. */
static bool is_within_instability(struct evaluator *evaluator, uint64_t changed)
{
    if (changed && changed != NO_ANSWER && evaluator->unstable == NO_ANSWER)
        evaluator->unstable = count_unstable(evaluator, evaluator->options->output_path);
    return changed != NO_ANSWER && changed <= evaluator->unstable;
}

static bool passes_test(const char *command, const char *path)
{
    char *script = memory_printf(strstr(command, "$1") ? "%s" : "%s \"$1\"", command);
    const char *words[] = {"sh", "-c", script, "sh", path, NULL};
    struct process_options options = {
        .program = "/bin/sh",
        .files = {PROCESS_NULL, PROCESS_NULL, PROCESS_NULL},
    };
    int status;
    bool passes = process_run(words, &options, &status) == 0 && status == 0;
    free(script);
    return passes;
}

static bool refuse_unnamed_hardware(struct evaluator *evaluator)
{
    const char *name = evaluator->reduction->suspect;
    evaluator->reduction->error = format_text(
        evaluator, "the trace may hang or harm %s; to run it there all the same, give --driver %s",
        name, name);
    return false;
}

/* Runs the test command or the suspect once. Only a run's first failure counts. */
static bool run_once(struct evaluator *evaluator, const char *path, struct failure *seen)
{
    *seen = (struct failure){.kind = FAILURE_TEST};
    if (evaluator->options->test_command)
        return passes_test(evaluator->options->test_command, path);
    if (evaluator->reduction->error)
        return false;
    struct trial trial = replay(evaluator, evaluator->suspect, path);
    const struct outcome *outcome = &trial.outcome;
    bool stopped = outcome->kind != OUTCOME_FINISHED && outcome->function;
    bool differs = outcome->results.differences.count;
    if (stopped && (!differs || outcome->kind != OUTCOME_FAILED)) {
        const struct function *function = function_find(outcome->function);
        *seen =
            (struct failure){FAILURE_STOP,
                             {outcome->call, .function = function ? function->id : FUNCTION_COUNT},
                             .ending = outcome->kind,
                             .message = format_text(evaluator, "%s", outcome->message)};
    } else if (differs) {
        struct difference first = outcome->results.differences.items[0];
        first.function = format_text(evaluator, "%s", first.function);
        first.element = format_text(evaluator, "%s", first.element);
        first.object = format_text(evaluator, "%s", first.object);
        *seen = (struct failure){FAILURE_DIFFERENCE,
                                 {first.call, .site = first.site},
                                 first.origin,
                                 .difference = first};
    }
    if (trial.missing != FAMILY_COUNT)
        evaluator->reduction->error =
            format_text(evaluator, "%s does not start; `gpusync drivers` lists what works",
                        evaluator->reduction->suspect);
    else if (evaluator->protects_suspect && outcome->kind >= OUTCOME_CRASHED)
        refuse_unnamed_hardware(evaluator);
    outcome_free(&trial.outcome);
    return (stopped || differs) && !evaluator->reduction->error;
}

static bool runs_or_waits(struct call_mark call)
{
    return call.function < FUNCTION_COUNT &&
           functions[call.function].flags & (FUNCTION_WORK | FUNCTION_BLOCKS);
}

static bool is_like(const struct failure *seen, const struct failure *wanted)
{
    if (seen->kind != wanted->kind || seen->ending != wanted->ending)
        return false;
    if (seen->kind != FAILURE_STOP)
        return seen->call.site == wanted->call.site;
    /* Asynchronous work crashes or hangs whichever call is in progress. */
    bool is_late = seen->ending != OUTCOME_FAILED && runs_or_waits(wanted->call) &&
                   (runs_or_waits(seen->call) || seen->call.number >= wanted->call.number);
    return (is_late || seen->call.function == wanted->call.function) &&
           (seen->ending == OUTCOME_HUNG || strcmp(seen->message, wanted->message) == 0);
}

static bool is_same(const struct failure *seen, const struct failure *wanted,
                    enum allowed_change allowed)
{
    const struct difference *a = &seen->difference;
    const struct difference *b = &wanted->difference;
    if (seen->kind != FAILURE_DIFFERENCE)
        return true;
    return seen->call.number == wanted->call.number && seen->earlier_call == wanted->earlier_call &&
           (allowed < CHANGE_ELSEWHERE ||
            (a->offset == b->offset && a->expected == b->expected && a->actual == b->actual));
}

/* A failure that comes and goes must show twice, or luck would lead to ever rarer failures. */
static bool reproduces(struct evaluator *evaluator, const char *path, struct failure *failure,
                       enum allowed_change allowed)
{
    const struct failure wanted = *failure;
    unsigned missing = evaluator->is_flaky ? 2 : 1;
    for (unsigned runs = evaluator->max_runs; runs && missing; runs--) {
        struct failure seen;
        if (!run_once(evaluator, path, &seen) || !is_like(&seen, &wanted) ||
            !(evaluator->is_flaky || is_same(&seen, &wanted, allowed)))
            continue;
        *failure = seen;
        runs = 1 + evaluator->max_runs;
        missing--;
    }
    return !missing;
}

static const char *describe(struct evaluator *evaluator)
{
    static const char *const verbs[] = {
        [OUTCOME_FAILED] = "fails", [OUTCOME_CRASHED] = "crashes", [OUTCOME_HUNG] = "hangs"};
    const struct failure *failure = &evaluator->failure;
    const struct reduction *reduction = evaluator->reduction;
    uint64_t call = failure->call.number;
    switch (failure->kind) {
    case FAILURE_FINDING:
        return format_text(evaluator, "call %" PRIu64 " %s has the finding %s", call,
                           call_mark_name(failure->call), failure->hazard.rule->name);
    case FAILURE_DIFFERENCE:
        return format_text(evaluator, "%s differs from %s at call %" PRIu64 " %s, in %s",
                           reduction->suspect,
                           evaluator->has_reference ? reduction->reference : "the recording", call,
                           failure->difference.function, failure->difference.object);
    case FAILURE_STOP:
        return format_text(evaluator, "%s %s at call %" PRIu64 " %s: %s", reduction->suspect,
                           verbs[failure->ending], call, call_mark_name(failure->call),
                           failure->message);
    default:
        return "the test command succeeds";
    }
}

static struct trace *reopen(struct evaluator *evaluator, const char *path)
{
    char *error;
    struct trace *trace = trace_open(path, &error);
    if (!trace) {
        evaluator->reduction->error = format_text(evaluator, "%s: %s", path, error);
        free(error);
    }
    return trace;
}

static const char *tested_path(const struct evaluator *evaluator)
{
    return evaluator->has_reference ? evaluator->result_path : evaluator->candidate_path;
}

/* The output is replaced atomically, so it is whole whenever the process ends. */
static bool adopt_candidate(struct evaluator *evaluator)
{
    const char *output = evaluator->options->output_path;
    if (!check_write(evaluator, rename(tested_path(evaluator), output) ? errno : 0))
        return false;
    struct trace *trace = reopen(evaluator, output);
    if (!trace)
        return false;
    if (evaluator->best != evaluator->options->trace)
        trace_close(evaluator->best);
    evaluator->best = trace;
    graph_free(&evaluator->graph);
    evaluator->graph = graph_read(trace, evaluator->options->report->checker);

    struct reduction *reduction = evaluator->reduction;
    reduction->calls = trace_summary(trace)->calls;
    reduction->size = trace_summary(trace)->file_size;
    reduction->failure = describe(evaluator);
    reduction->ending = evaluator->failure.ending;
    reduction->hang_seconds = evaluator->suspect.limits.work;
    reduction->difference = evaluator->failure.difference;
    return true;
}

static bool write_candidate(struct evaluator *evaluator, const struct candidate *candidate)
{
    return !evaluator->reduction->error &&
           check_write(evaluator, candidate_write(candidate, evaluator->best, &evaluator->graph,
                                                  evaluator->candidate_path));
}

static struct failure failure_of_finding(const struct finding *finding)
{
    const struct hazard *hazard = &finding->hazard;
    return (struct failure){FAILURE_FINDING, hazard->call, hazard->earlier.number,
                            .hazard = *hazard};
}

/* The tests of a candidate that need no driver. */
static bool passes_checker(struct evaluator *evaluator, const bool *kept, struct failure *failure)
{
    struct trace *trace = reopen(evaluator, evaluator->candidate_path);
    if (!trace)
        return false;
    struct dependency_graph graph = graph_read(trace, evaluator->options->report->checker);
    bool passes = is_as_valid(&graph, &evaluator->graph, kept);
    if (passes && failure->kind == FAILURE_FINDING) {
        const struct finding *finding = find_like(graph.checker, &failure->hazard);
        passes = finding != NULL;
        if (finding)
            *failure = failure_of_finding(finding);
    }
    graph_free(&graph);
    trace_close(trace);
    return passes;
}

bool evaluator_try(struct evaluator *evaluator, struct candidate candidate,
                   enum allowed_change allowed)
{
    struct failure failure = evaluator->failure;
    failure.call.number = candidate_number(&candidate, &evaluator->graph, failure.call.number);
    failure.earlier_call = candidate_number(&candidate, &evaluator->graph, failure.earlier_call);
    if (!evaluator->has_reference) {
        candidate.without_results = allowed == CHANGE_ANY;
        allowed = MAX(allowed, CHANGE_ELSEWHERE);
    }
    if (evaluator->options->deadline && launch_clock() > evaluator->options->deadline)
        evaluator->reduction->error = "the time ran out; raise --seconds";
    evaluator->reduction->candidates++;
    if (!write_candidate(evaluator, &candidate) ||
        !passes_checker(evaluator, candidate.kept, &failure))
        return false;
    uint64_t changed = evaluator->has_reference ? record_results(evaluator) : 0;
    if (changed == NO_ANSWER ||
        (allowed == CHANGE_NONE && !is_within_instability(evaluator, changed)))
        return false;
    if (failure.kind != FAILURE_FINDING) {
        if (!reproduces(evaluator, tested_path(evaluator), &failure, allowed))
            return false;
        uint64_t unstable =
            evaluator->has_reference ? count_unstable(evaluator, evaluator->result_path) : 0;
        if (!is_within_instability(evaluator, unstable))
            return false;
        evaluator->unstable = unstable;
    }
    evaluator->failure = failure;
    return adopt_candidate(evaluator);
}

void evaluator_measure(struct evaluator *evaluator)
{
    const struct failure *failure = &evaluator->failure;
    if (failure->kind == FAILURE_FINDING || failure->ending == OUTCOME_HUNG)
        return;
    unsigned runs = 0;
    unsigned failing = 0;
    unsigned same = 0;
    for (; runs < (same == runs ? STEADY_RUNS : FLAKY_RUNS); runs++) {
        struct failure seen;
        bool fails =
            run_once(evaluator, evaluator->options->output_path, &seen) && is_like(&seen, failure);
        failing += fails;
        same += fails && is_same(&seen, failure, CHANGE_NONE);
    }
    evaluator->reduction->runs = runs;
    evaluator->reduction->failing_runs = failing;
    evaluator->is_flaky |= same < runs;
    /* Three times the mean gap between failures misses one in twenty. */
    unsigned needed = failing == runs ? 1 : MIN(RUN_LIMIT, 3 * runs / MAX(failing, 1));
    evaluator->max_runs = evaluator->options->repeats ? evaluator->options->repeats : needed;
}

static bool find_failure(struct evaluator *evaluator, unsigned runs)
{
    const struct reduce_options *options = evaluator->options;
    if (!options->test_command && !options->suspect.driver)
        return true;
    for (unsigned run = 1; run <= runs; run++) {
        if (run_once(evaluator, tested_path(evaluator), &evaluator->failure)) {
            evaluator->is_flaky = run > 1;
            evaluator->max_runs = options->repeats ? options->repeats : 2 * run - 1;
            return true;
        }
    }
    return false;
}

/* The first reference that finishes the trace and against which the failure shows, or else none. */
static bool find_reference(struct evaluator *evaluator)
{
    const struct reduce_options *options = evaluator->options;
    unsigned runs = options->repeats ? options->repeats : FIRST_MAX_RUNS;
    if (evaluator->protects_suspect && trace_summary(options->trace)->ending != TRACE_COMPLETE)
        return refuse_unnamed_hardware(evaluator);
    struct references references = {options, evaluator->reference,
                                    .with_suspect = !evaluator->protects_suspect};
    bool has_finished = false; /* on some reference, so the suspect has had all its runs */
    while (references_next(&references, &evaluator->reference)) {
        time_t start = time(NULL);
        evaluator->has_reference = record_results(evaluator) != NO_ANSWER;
        if (!evaluator->has_reference)
            continue;
        unsigned seconds = SPARE_SECONDS + SLOWDOWN * (unsigned)(time(NULL) - start);
        if (find_failure(evaluator, has_finished ? 1 : runs)) {
            evaluator->reference.limits.work = seconds;
            evaluator->suspect.limits.work =
                evaluator->failure.ending == OUTCOME_HUNG ? seconds : 0;
            evaluator->reduction->reference = format_text(evaluator, "%s", references.name);
            return true;
        }
        has_finished = true;
    }
    evaluator->has_reference = false;
    if (evaluator->protects_suspect)
        return !has_finished && refuse_unnamed_hardware(evaluator);
    return find_failure(evaluator, has_finished ? 1 : runs);
}

static bool choose_finding(struct evaluator *evaluator)
{
    const struct finding *most_severe = most_severe_finding(evaluator->options->report->checker);
    if (most_severe)
        evaluator->failure = failure_of_finding(most_severe);
    return most_severe != NULL;
}

static bool has_stored_finding(const struct evaluator *evaluator)
{
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(evaluator->options->report->checker, i)); i++) {
        if (finding_is_stored(finding))
            return true;
    }
    return false;
}

static const char *explain_absence(struct evaluator *evaluator)
{
    if (evaluator->options->test_command)
        return "the test command fails on the whole trace; it must exit 0 while the failure shows";
    if (!evaluator->reduction->suspect && has_stored_finding(evaluator))
        return "the trace starts after the calls of its findings; record again with a larger "
               "--last";
    if (!evaluator->reduction->suspect)
        return "the trace has no finding; name the driver that fails with --driver, or give --test";
    return format_text(
        evaluator, "nothing fails on %s; name another --driver, or raise --repeat if it is rare",
        evaluator->reduction->suspect);
}

bool evaluator_open(struct evaluator *evaluator)
{
    const struct reduce_options *options = evaluator->options;
    evaluator->best = options->trace;
    evaluator->unstable = NO_ANSWER;
    evaluator->graph = graph_read(evaluator->best, options->report->checker);
    evaluator->candidate_path =
        temporary_file_adopt(memory_printf("%s.%d.candidate", options->output_path, getpid()));
    evaluator->result_path = temporary_file_beside(options->output_path);
    evaluator->suspect = evaluator->reference = references_common(options);
    if (options->suspect.driver) {
        evaluator->suspect.choices[options->suspect.driver->family] = options->suspect;
        char *name = driver_device_name(options->suspect.driver, options->suspect.index);
        evaluator->reduction->suspect = format_text(evaluator, "%s", name);
        free(name);
        evaluator->protects_suspect = !options->suspect_is_named && !runs_on_cpu(options->suspect);
    }

    size_t count = evaluator->graph.nodes.count;
    bool *all = memset(memory_zeroed(count + 1), true, count);
    slice_settle_command_buffers(&evaluator->graph, all);
    bool has_criterion =
        options->test_command || options->suspect.driver || choose_finding(evaluator);
    bool found = has_criterion && write_candidate(evaluator, &(struct candidate){.kept = all}) &&
                 find_reference(evaluator);
    free(all);
    if (!found && !evaluator->reduction->error)
        evaluator->reduction->error = explain_absence(evaluator);
    return !evaluator->reduction->error && adopt_candidate(evaluator);
}

void evaluator_close(struct evaluator *evaluator)
{
    if (evaluator->best != evaluator->options->trace)
        trace_close(evaluator->best);
    graph_free(&evaluator->graph);
    unlink(evaluator->candidate_path);
    unlink(evaluator->result_path);
}
