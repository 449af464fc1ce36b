#include "triage/reduce/judge.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/process.h"
#include "base/temporary.h"
#include "base/text.h"
#include "triage/reduce/references.h"
#include "triage/reduce/validity.h"

#define NO_ANSWER UINT64_MAX

enum {
    FIRST_PATIENCE = 12,
    MAX_PATIENCE = 60,
    STEADY_RUNS = 5,
    FLAKY_RUNS = 20,
    /* A candidate hangs once a call takes this much longer than the whole trace did. */
    SPARE_SECONDS = 4,
    SLOWDOWN = 4,
};

__attribute__((format(printf, 2, 3))) static const char *say(struct judge *judge,
                                                             const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *raw = memory_vprintf(format, args);
    va_end(args);
    char *text = text_escape(raw, strlen(raw));
    const char *kept = arena_copy(&judge->reduction->arena, text, strlen(text));
    free(raw);
    free(text);
    return kept;
}

static bool check_write(struct judge *judge, int error)
{
    if (error)
        judge->reduction->error = say(judge, "cannot write %s: %s; give -o another place",
                                      judge->options->output_path, strerror(error));
    return !error;
}

static struct trial replay(struct judge *judge, struct trial_options options, const char *path)
{
    options.trace_path = path;
    options.summary = trace_summary(judge->best);
    return trial_run(&options);
}

/* How many elements the reference gives otherwise than the file does; NO_ANSWER if it fails. */
static uint64_t ask_reference(struct judge *judge, struct trial_options options, const char *path)
{
    if (options.output_path)
        unlink(options.output_path);
    struct trial trial = replay(judge, options, path);
    bool finished = trial.missing == FAMILY_COUNT && trial.outcome.kind == OUTCOME_FINISHED &&
                    check_write(judge, trial.outcome.output_error);
    uint64_t count = finished ? trial.outcome.results.differing_elements : NO_ANSWER;
    outcome_free(&trial.outcome);
    return count;
}

static uint64_t record_results(struct judge *judge)
{
    struct trial_options options = judge->reference;
    options.output_path = judge->result_path;
    return ask_reference(judge, options, judge->draft_path);
}

/* A race or a read of unwritten storage would show as a difference on any driver. */
static uint64_t count_unsettled(struct judge *judge, const char *path)
{
    struct trial_options options = judge->reference;
    options.expose_unwritten = true;
    return ask_reference(judge, options, path);
}

/* Whether the best trace has as many elements that change by themselves. Few traces need to ask. */
static bool is_excused(struct judge *judge, uint64_t changed)
{
    if (changed && changed != NO_ANSWER && judge->unsettled == NO_ANSWER)
        judge->unsettled = count_unsettled(judge, judge->options->output_path);
    return changed != NO_ANSWER && changed <= judge->unsettled;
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

static bool ask_for_name(struct judge *judge)
{
    const char *name = judge->reduction->suspect;
    judge->reduction->error =
        say(judge, "the trace may hang or harm %s; to run it there all the same, give --driver %s",
            name, name);
    return false;
}

/* One run of the test or the suspect. Only a run's first failure counts. */
static bool observe(struct judge *judge, const char *path, struct failure *seen)
{
    *seen = (struct failure){.kind = FAILURE_TEST};
    if (judge->options->test_command)
        return passes_test(judge->options->test_command, path);
    if (judge->reduction->error)
        return false;
    struct trial trial = replay(judge, judge->suspect, path);
    const struct outcome *outcome = &trial.outcome;
    bool stopped = outcome->kind != OUTCOME_FINISHED && outcome->function;
    bool differs = outcome->results.differences.count;
    if (stopped && (!differs || outcome->kind != OUTCOME_FAILED)) {
        const struct function *function = function_find(outcome->function);
        *seen = (struct failure){FAILURE_STOP,
                                 {outcome->call, 0, function ? function->id : FUNCTION_COUNT},
                                 .ending = outcome->kind,
                                 .message = say(judge, "%s", outcome->message)};
    } else if (differs) {
        struct difference first = outcome->results.differences.items[0];
        first.function = say(judge, "%s", first.function);
        first.element = say(judge, "%s", first.element);
        first.object = say(judge, "%s", first.object);
        *seen = (struct failure){
            FAILURE_DIFFERENCE, {first.call, first.site, 0}, first.origin, .difference = first};
    }
    if (trial.missing != FAMILY_COUNT)
        judge->reduction->error =
            say(judge, "%s does not start; `gpusync drivers` lists what works",
                judge->reduction->suspect);
    else if (judge->spares_suspect && outcome->kind >= OUTCOME_CRASHED)
        ask_for_name(judge);
    outcome_free(&trial.outcome);
    return (stopped || differs) && !judge->reduction->error;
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
    /* Work that runs behind the program's back brings down whichever call is under way. */
    bool is_late = seen->ending != OUTCOME_FAILED && runs_or_waits(wanted->call) &&
                   (runs_or_waits(seen->call) || seen->call.number >= wanted->call.number);
    return (is_late || seen->call.function == wanted->call.function) &&
           (seen->ending == OUTCOME_HUNG || strcmp(seen->message, wanted->message) == 0);
}

static bool is_same(const struct failure *seen, const struct failure *wanted, enum leeway leeway)
{
    const struct difference *a = &seen->difference;
    const struct difference *b = &wanted->difference;
    if (seen->kind != FAILURE_DIFFERENCE)
        return true;
    return seen->call.number == wanted->call.number && seen->earlier_call == wanted->earlier_call &&
           (leeway < LEEWAY_ELSEWHERE ||
            (a->offset == b->offset && a->expected == b->expected && a->actual == b->actual));
}

/* A failure that comes and goes must show twice, or luck would lead to ever rarer ones. */
static bool reproduces(struct judge *judge, const char *path, struct failure *failure,
                       enum leeway leeway)
{
    const struct failure wanted = *failure;
    unsigned missing = judge->is_flaky ? 2 : 1;
    for (unsigned runs = judge->patience; runs && missing; runs--) {
        struct failure seen;
        if (!observe(judge, path, &seen) || !is_like(&seen, &wanted) ||
            !(judge->is_flaky || is_same(&seen, &wanted, leeway)))
            continue;
        *failure = seen;
        runs = 1 + judge->patience;
        missing--;
    }
    return !missing;
}

static const char *describe(struct judge *judge)
{
    static const char *const verbs[] = {
        [OUTCOME_FAILED] = "fails", [OUTCOME_CRASHED] = "crashes", [OUTCOME_HUNG] = "hangs"};
    const struct failure *failure = &judge->failure;
    const struct reduction *reduction = judge->reduction;
    uint64_t call = failure->call.number;
    switch (failure->kind) {
    case FAILURE_FINDING:
        return say(judge, "call %" PRIu64 " %s has the finding %s", call,
                   call_mark_name(failure->call), failure->hazard.rule->name);
    case FAILURE_DIFFERENCE:
        return say(judge, "%s differs from %s at call %" PRIu64 " %s, in %s", reduction->suspect,
                   judge->has_reference ? reduction->reference : "the recording", call,
                   failure->difference.function, failure->difference.object);
    case FAILURE_STOP:
        return say(judge, "%s %s at call %" PRIu64 " %s: %s", reduction->suspect,
                   verbs[failure->ending], call, call_mark_name(failure->call), failure->message);
    default:
        return "the test command succeeds";
    }
}

static struct trace *reopen(struct judge *judge, const char *path)
{
    char *error;
    struct trace *trace = trace_open(path, &error);
    if (!trace) {
        judge->reduction->error = say(judge, "%s: %s", path, error);
        free(error);
    }
    return trace;
}

static const char *candidate_path(const struct judge *judge)
{
    return judge->has_reference ? judge->result_path : judge->draft_path;
}

/* The output changes at a stroke, so it is whole whenever the process ends. */
static bool adopt_candidate(struct judge *judge)
{
    const char *output = judge->options->output_path;
    if (!check_write(judge, rename(candidate_path(judge), output) ? errno : 0))
        return false;
    struct trace *trace = reopen(judge, output);
    if (!trace)
        return false;
    if (judge->best != judge->options->trace)
        trace_close(judge->best);
    judge->best = trace;
    outline_free(&judge->outline);
    judge->outline = outline_read(trace, judge->options->report->checker);

    struct reduction *reduction = judge->reduction;
    reduction->calls = trace_summary(trace)->calls;
    reduction->size = trace_summary(trace)->file_size;
    reduction->failure = describe(judge);
    reduction->ending = judge->failure.ending;
    reduction->hang_seconds = judge->suspect.limits.work;
    reduction->difference = judge->failure.difference;
    return true;
}

static bool write_draft(struct judge *judge, const struct draft *draft)
{
    return !judge->reduction->error &&
           check_write(judge, draft_write(draft, judge->best, &judge->outline, judge->draft_path));
}

static struct failure failure_of_finding(const struct finding *finding)
{
    const struct hazard *hazard = &finding->hazard;
    return (struct failure){FAILURE_FINDING, hazard->call, hazard->earlier.number,
                            .hazard = *hazard};
}

/* What can be told without a driver. */
static bool passes_checker(struct judge *judge, const bool *kept, struct failure *failure)
{
    struct trace *trace = reopen(judge, judge->draft_path);
    if (!trace)
        return false;
    struct outline outline = outline_read(trace, judge->options->report->checker);
    bool passes = is_as_valid(&outline, &judge->outline, kept);
    if (passes && failure->kind == FAILURE_FINDING) {
        const struct finding *finding = find_like(outline.checker, &failure->hazard);
        passes = finding != NULL;
        if (finding)
            *failure = failure_of_finding(finding);
    }
    outline_free(&outline);
    trace_close(trace);
    return passes;
}

bool judge_try(struct judge *judge, struct draft draft, enum leeway leeway)
{
    struct failure failure = judge->failure;
    failure.call.number = draft_number(&draft, &judge->outline, failure.call.number);
    failure.earlier_call = draft_number(&draft, &judge->outline, failure.earlier_call);
    if (!judge->has_reference) {
        draft.without_results = leeway == LEEWAY_ANY;
        leeway = MAX(leeway, LEEWAY_ELSEWHERE);
    }
    judge->reduction->candidates++;
    if (!write_draft(judge, &draft) || !passes_checker(judge, draft.kept, &failure))
        return false;
    uint64_t changed = judge->has_reference ? record_results(judge) : 0;
    if (changed == NO_ANSWER || (leeway == LEEWAY_NONE && !is_excused(judge, changed)))
        return false;
    if (failure.kind != FAILURE_FINDING) {
        if (!reproduces(judge, candidate_path(judge), &failure, leeway))
            return false;
        uint64_t unsettled = judge->has_reference ? count_unsettled(judge, judge->result_path) : 0;
        if (!is_excused(judge, unsettled))
            return false;
        judge->unsettled = unsettled;
    }
    judge->failure = failure;
    return adopt_candidate(judge);
}

void judge_measure(struct judge *judge)
{
    const struct failure *failure = &judge->failure;
    if (failure->kind == FAILURE_FINDING || failure->ending == OUTCOME_HUNG)
        return;
    unsigned runs = 0;
    unsigned failing = 0;
    unsigned same = 0;
    for (; runs < (same == runs ? STEADY_RUNS : FLAKY_RUNS); runs++) {
        struct failure seen;
        bool fails = observe(judge, judge->options->output_path, &seen) && is_like(&seen, failure);
        failing += fails;
        same += fails && is_same(&seen, failure, LEEWAY_NONE);
    }
    judge->reduction->runs = runs;
    judge->reduction->failing_runs = failing;
    judge->is_flaky |= same < runs;
    /* Three times the mean gap between failures misses one in twenty. */
    unsigned needed = failing == runs ? 1 : MIN(MAX_PATIENCE, 3 * runs / MAX(failing, 1));
    judge->patience = judge->options->repeats ? judge->options->repeats : needed;
}

static bool find_failure(struct judge *judge, unsigned runs)
{
    const struct reduce_options *options = judge->options;
    if (!options->test_command && !options->suspect.driver)
        return true;
    for (unsigned run = 1; run <= runs; run++) {
        if (observe(judge, candidate_path(judge), &judge->failure)) {
            judge->is_flaky = run > 1;
            judge->patience = options->repeats ? options->repeats : 2 * run - 1;
            return true;
        }
    }
    return false;
}

/* The first reference that finishes the trace and against which the failure shows, or else none. */
static bool find_reference(struct judge *judge)
{
    const struct reduce_options *options = judge->options;
    unsigned runs = options->repeats ? options->repeats : FIRST_PATIENCE;
    if (judge->spares_suspect && trace_summary(options->trace)->ending != TRACE_COMPLETE)
        return ask_for_name(judge);
    struct references references = {options, judge->reference,
                                    .with_suspect = !judge->spares_suspect};
    bool has_finished = false; /* on some reference, so the suspect has had its chances */
    while (references_next(&references, &judge->reference)) {
        time_t start = time(NULL);
        judge->has_reference = record_results(judge) != NO_ANSWER;
        if (!judge->has_reference)
            continue;
        unsigned seconds = SPARE_SECONDS + SLOWDOWN * (unsigned)(time(NULL) - start);
        if (find_failure(judge, has_finished ? 1 : runs)) {
            judge->reference.limits.work = seconds;
            judge->suspect.limits.work = judge->failure.ending == OUTCOME_HUNG ? seconds : 0;
            judge->reduction->reference = say(judge, "%s", references.name);
            return true;
        }
        has_finished = true;
    }
    judge->has_reference = false;
    if (judge->spares_suspect)
        return !has_finished && ask_for_name(judge);
    return find_failure(judge, has_finished ? 1 : runs);
}

static bool choose_finding(struct judge *judge)
{
    const struct finding *gravest = gravest_finding(judge->options->report->checker);
    if (gravest)
        judge->failure = failure_of_finding(gravest);
    return gravest != NULL;
}

static const char *explain_absence(struct judge *judge)
{
    if (judge->options->test_command)
        return "the test command fails on the whole trace; it must exit 0 while the failure shows";
    if (!judge->reduction->suspect)
        return "the trace has no finding; name the driver that fails with --driver, or give --test";
    return say(judge, "nothing fails on %s; name another --driver, or raise --repeat if it is rare",
               judge->reduction->suspect);
}

bool judge_open(struct judge *judge)
{
    const struct reduce_options *options = judge->options;
    judge->best = options->trace;
    judge->unsettled = NO_ANSWER;
    judge->outline = outline_read(judge->best, options->report->checker);
    judge->draft_path =
        temporary_file_adopt(memory_printf("%s.%d.draft", options->output_path, getpid()));
    judge->result_path =
        temporary_file_adopt(memory_printf("%s.%d.part", options->output_path, getpid()));
    judge->suspect = judge->reference = references_common(options);
    if (options->suspect.driver) {
        judge->suspect.choices[options->suspect.driver->family] = options->suspect;
        char *name = driver_device_name(options->suspect.driver, options->suspect.index);
        judge->reduction->suspect = say(judge, "%s", name);
        free(name);
        judge->spares_suspect = !options->suspect_is_named && !runs_on_cpu(options->suspect);
    }

    size_t count = judge->outline.nodes.count;
    bool *all = memset(memory_zeroed(count + 1), true, count);
    bool has_criterion = options->test_command || options->suspect.driver || choose_finding(judge);
    bool found =
        has_criterion && write_draft(judge, &(struct draft){.kept = all}) && find_reference(judge);
    free(all);
    if (!found && !judge->reduction->error)
        judge->reduction->error = explain_absence(judge);
    return !judge->reduction->error && adopt_candidate(judge);
}

void judge_close(struct judge *judge)
{
    if (judge->best != judge->options->trace)
        trace_close(judge->best);
    outline_free(&judge->outline);
    unlink(judge->draft_path);
    unlink(judge->result_path);
}
