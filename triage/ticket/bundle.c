/* Each step does what it can with what the earlier steps left, and notes what it could not do. */
#include "triage/ticket/bundle.h"

#include <errno.h>
#include <unistd.h>

#include "base/temporary.h"
#include "check/options.h"
#include "proto/rewrite.h"
#include "triage/export/export.h"
#include "triage/reduce/references.h"
#include "viewer/page.h"

#define ADD_SHORTFALL(bundle, ...) \
    ARRAY_PUSH(&(bundle)->ticket.shortfalls, memory_printf(__VA_ARGS__))

static char *cannot_write(const char *path, int error)
{
    return memory_printf("cannot write %s: %s; give -o another place", path, strerror(error));
}

/* Once this has succeeded, temporary_file_path() cannot fail. */
static bool name_members(struct bundle *bundle)
{
    static const char *const names[] = {TICKET_FILE,  TRACE_FILE, ACTUAL_FILE,
                                        PROGRAM_FILE, DATA_FILE,  PAGE_FILE};
    const char *sibling = temporary_file_path();
    if (!sibling)
        return false;
    int directory_length = (int)(basename(sibling) - sibling);
    for (enum bundle_member member = 0; member < BUNDLE_MEMBER_COUNT; member++) {
        char *path = memory_printf("%.*s%s", directory_length, sibling, names[member]);
        bundle->members[member] = (struct zip_member){names[member], temporary_file_adopt(path)};
    }
    return true;
}

/* Whether the suspect is neither the recorded driver nor named by the user. A reduction on such a
 * driver may leave out just what the failure needs. */
static bool is_other_than_recorded(const struct reduce_options *options)
{
    const struct driver *driver = options->suspect.driver;
    if (!driver || options->suspect_is_named)
        return false;
    const Pb__Driver *recorded =
        trace_recorded_driver(trace_summary(options->trace), driver->family);
    return !recorded || !driver_matches(driver, recorded);
}

/* Returns the path of the trace to send. */
static const char *reduce(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    struct reduce_setup *setup = bundle->setup;
    const struct conclusion *conclusion = &ticket->triage.conclusion;
    const char *obstacle = "no failure shows here";
    if (conclusion->verdict > VERDICT_PRECISION) {
        setup->options.output_path = temporary_file_path();
        obstacle = reduce_choose_drivers(setup, conclusion);
    }
    if (!obstacle && !conclusion->driver && is_other_than_recorded(&setup->options))
        obstacle = "the driver that it was recorded on cannot be tried here, or needs --driver";
    if (!obstacle) {
        ticket->reduction = reduce_setup_run(setup);
        obstacle = ticket->reduction.error;
    }
    if (ticket->reduction.calls && obstacle)
        ADD_SHORTFALL(bundle, "The reduction ended early: %s.", obstacle);
    else if (obstacle)
        ADD_SHORTFALL(bundle, "The trace was not reduced, so all of it is here: %s.", obstacle);
    return ticket->reduction.calls ? setup->options.output_path : setup->trace_path;
}

static bool keep_call(void *user, struct call *call, struct arena *arena)
{
    (void)user, (void)call, (void)arena;
    return true;
}

/* This and the other steps that return a string return an error, as bundle_write() does. */
static char *copy_trace(struct bundle *bundle, const char *original_path)
{
    char *problem;
    struct trace *original = trace_open(original_path, &problem);
    if (!original) {
        char *error = memory_printf("%s: %s", original_path, problem);
        free(problem);
        return error;
    }
    const char *path = bundle->members[BUNDLE_TRACE].path;
    int error = bundle->keep_paths ? trace_rewrite(original, path, *trace_summary(original)->facts,
                                                   keep_call, NULL)
                                   : redact_trace(&bundle->redactor, original, path);
    trace_close(original);
    problem = error ? memory_printf("%s", strerror(error)) : NULL;
    bundle->ticket.trace = error ? NULL : trace_open(path, &problem);
    if (problem) {
        ADD_SHORTFALL(bundle, "There is no trace, program or page: %s.", problem);
        unlink(path);
    }
    free(problem);
    return NULL;
}

/* Runs the very trace that is sent, which need not behave as it did before it was redacted. */
static void confirm_failure(struct bundle *bundle)
{
    enum { FEWEST_RUNS = 1, MOST_RUNS = 40 };
    struct ticket *ticket = &bundle->ticket;
    const struct reduction *reduction = &ticket->reduction;
    struct trial_options options = references_common(&bundle->setup->options);
    struct device_choice suspect = bundle->setup->options.suspect;
    options.choices[suspect.driver->family] = suspect;
    options.trace_path = bundle->members[BUNDLE_TRACE].path;
    options.summary = trace_summary(ticket->trace);
    options.output_path = reduction->difference.call ? bundle->members[BUNDLE_ACTUAL].path : NULL;
    options.limits.work = reduction->hang_seconds;
    const struct outcome *outcome = &ticket->actual.outcome;
    bool fails = false;
    int runs = reduction->failing_runs < reduction->runs ? MOST_RUNS : FEWEST_RUNS;
    while (!fails && runs--) {
        unlink(bundle->members[BUNDLE_ACTUAL].path);
        outcome_free(&ticket->actual.outcome);
        ticket->actual = trial_run(&options);
        fails = outcome->kind == reduction->ending &&
                (outcome->kind != OUTCOME_FINISHED || outcome->results.differences.count);
    }
    if (!fails)
        ADD_SHORTFALL(bundle, "The failure did not show in a last run of " TRACE_FILE "%s.",
                      bundle->keep_paths ? "" : "; if it depends on a path, use --keep-paths");
}

/* A verdict on the trace that is sent has the call numbers that the reader will see. */
static void triage_again(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    struct triage again = reduce_triage(bundle->setup, ticket->trace,
                                        bundle->members[BUNDLE_TRACE].path, &bundle->report);
    const struct conclusion *before = &ticket->triage.conclusion;
    const char *driver = again.conclusion.driver;
    ticket->is_about_recording =
        again.error || again.conclusion.verdict != before->verdict ||
        strcmp(driver ? driver : "", before->driver ? before->driver : "") != 0;
    if (ticket->is_about_recording) {
        ADD_SHORTFALL(bundle, "The reduced trace alone does not bear out the verdict: %s",
                      again.error ? again.error : again.conclusion.message);
        triage_free(&again);
        return;
    }
    triage_free(&ticket->triage);
    ticket->triage = again;
}

static char *read_text(const char *path)
{
    char *text = NULL;
    size_t capacity = 0;
    FILE *file = fopen(path, "re");
    bool has_text = file && getdelim(&text, &capacity, '\0', file) > 0;
    if (file)
        fclose(file);
    if (has_text)
        return text;
    free(text);
    return NULL;
}

/* A whole recording holds the failing driver's results. Returns a reference's instead, or NULL. */
static struct trace *replay_on_reference(struct bundle *bundle)
{
    const struct reduce_options *options = &bundle->setup->options;
    struct references references = {options, .common = references_common(options)};
    struct trace *results = NULL;
    for (struct trial_options run; !results && references_next(&references, &run);) {
        run.trace_path = bundle->members[BUNDLE_TRACE].path;
        run.summary = trace_summary(bundle->ticket.trace);
        run.output_path = temporary_file_path();
        struct trial trial = trial_run(&run);
        char *problem = NULL;
        if (trial.missing == FAMILY_COUNT && trial.outcome.kind == OUTCOME_FINISHED)
            results = trace_open(run.output_path, &problem);
        free(problem);
        outcome_free(&trial.outcome);
    }
    return results;
}

static void write_program(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    struct export_options options = {
        bundle->members[BUNDLE_PROGRAM].path, bundle->members[BUNDLE_TRACE].path,
        .tolerance = bundle->setup->options.tolerance, .with_command_line = bundle->keep_paths};
    enum verdict verdict = ticket->triage.conclusion.verdict;
    if (!ticket->reduction.calls && (verdict == VERDICT_DRIVER || verdict == VERDICT_INCONCLUSIVE))
        options.expected = replay_on_reference(bundle);
    ticket->expects_right = options.expected || ticket->reduction.reference;
    struct export_result result = export_program(ticket->trace, &options);
    trace_close(options.expected);
    ticket->compares = result.checks > 0;
    if (result.error)
        ADD_SHORTFALL(bundle, "There is no C program: %s.", result.error);
    else
        bundle->ticket.program = read_text(options.path);
    for (size_t i = 0; i < CAVEAT_COUNT; i++) {
        if (result.caveats[i])
            ADD_SHORTFALL(bundle, PROGRAM_FILE " is not exact: %s.", export_caveats[i]);
    }
    export_result_free(&result);
}

static void redact_json(struct redactor *redactor, json_t *verdict)
{
    ARRAY(json_t *) open = {0};
    for (ARRAY_PUSH(&open, verdict); open.count;) {
        json_t *value = open.items[--open.count];
        if (json_is_string(value))
            json_string_set(value, redact_text(redactor, json_string_value(value)));
        for (size_t i = 0; i < json_array_size(value); i++)
            ARRAY_PUSH(&open, json_array_get(value, i));
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
            ARRAY_PUSH(&open, json_object_iter_value(at));
    }
    ARRAY_FREE(&open);
}

static void write_page(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    char *problem;
    struct page_options options = {
        .name = TRACE_FILE,
        .other = trace_open(bundle->members[BUNDLE_ACTUAL].path, &problem),
        .verdict = ticket->is_about_recording ? NULL : triage_json(&ticket->triage),
        .last_call = UINT64_MAX,
    };
    options.other_name = options.other ? ACTUAL_FILE : NULL;
    if (ticket->redactor)
        redact_json(ticket->redactor, options.verdict);
    FILE *stream = fopen(bundle->members[BUNDLE_PAGE].path, "we");
    if (stream)
        page_write(stream, ticket->trace, &bundle->report, &options);
    ticket->has_page = stream && !(ferror(stream) | fclose(stream));
    if (!ticket->has_page) {
        ADD_SHORTFALL(bundle, "There is no page: %s.", strerror(errno));
        unlink(bundle->members[BUNDLE_PAGE].path);
    }
    json_decref(options.verdict);
    trace_close(options.other);
    free(problem);
}

static char *write_attachments(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    struct checker_options options = {0};
    char *error = checker_options_load(&options, NULL);
    if (error)
        return error;
    bundle->report = report_create(ticket->trace, options);
    if (ticket->reduction.calls && ticket->reduction.suspect)
        confirm_failure(bundle);
    if (ticket->reduction.calls)
        triage_again(bundle);
    write_program(bundle);
    write_page(bundle);
    report_release(&bundle->report);
    return NULL;
}

static char *write_text(struct bundle *bundle)
{
    const char *path = bundle->members[BUNDLE_TICKET].path;
    FILE *stream = fopen(path, "we");
    if (!stream)
        return cannot_write(path, errno);
    text_buffer text = {0};
    put_ticket(&text, &bundle->ticket);
    fwrite(text.items, 1, text.count, stream);
    ARRAY_FREE(&text);
    return ferror(stream) | fclose(stream) ? cannot_write(path, errno) : NULL;
}

static char *write_members(struct bundle *bundle)
{
    if (!name_members(bundle))
        return memory_printf("cannot make a temporary directory: %s; set TMPDIR", strerror(errno));
    const struct reduce_setup *setup = bundle->setup;
    struct ticket *ticket = &bundle->ticket;
    struct trace *recording = setup->options.trace;
    ticket->recording = trace_summary(recording);
    bundle->redactor = redactor_of_trace(recording);
    ticket->redactor = bundle->keep_paths ? NULL : &bundle->redactor;
    ticket->triage = reduce_triage(setup, recording, setup->trace_path, setup->options.report);
    if (ticket->triage.error)
        return memory_printf("%s", ticket->triage.error);
    char *error = copy_trace(bundle, reduce(bundle));
    if (!error && ticket->trace)
        error = write_attachments(bundle);
    return error ? error : write_text(bundle);
}

char *bundle_write(struct bundle *bundle)
{
    /* A place that cannot be written should not come to light after minutes of work. */
    const char *staged = temporary_file_adopt(memory_printf("%s.%d.part", bundle->path, getpid()));
    int failure = zip_write(staged, NULL, 0);
    if (failure)
        return cannot_write(bundle->path, failure);
    char *error = write_members(bundle);
    if (error)
        return error;
    failure = zip_write(staged, bundle->members, BUNDLE_MEMBER_COUNT);
    if (failure || rename(staged, bundle->path) != 0)
        return cannot_write(bundle->path, failure ? failure : errno);
    return NULL;
}

void bundle_free(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    trace_close(ticket->trace);
    triage_free(&ticket->triage);
    arena_clear(&ticket->reduction.arena);
    outcome_free(&ticket->actual.outcome);
    free(ticket->program);
    string_list_free(&ticket->shortfalls);
    redactor_free(&bundle->redactor);
}
