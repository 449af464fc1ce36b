/* Each step does what it can with what the earlier ones left, and notes what it could not do. */
#include <errno.h>
#include <unistd.h>

#include "base/temporary.h"
#include "cli/check.h"
#include "cli/options/input.h"
#include "cli/reduce.h"
#include "proto/rewrite.h"
#include "triage/export/export.h"
#include "triage/reduce/references.h"
#include "triage/ticket/ticket.h"
#include "triage/ticket/zip.h"
#include "viewer/page.h"

enum { OPTION_KEEP_PATHS = OPTION_OWN };

enum member { TICKET, TRACE, ACTUAL, PROGRAM, DATA, PAGE, MEMBER_COUNT };

struct bundle {
    struct reduce_setup setup;
    bool keep_paths;
    struct ticket ticket;
    struct redactor redactor;
    struct report report; /* of the ticket's trace */
    struct zip_member members[MEMBER_COUNT];
};

#define FALL_SHORT(bundle, ...) ARRAY_PUSH(&(bundle)->ticket.shortfalls, memory_printf(__VA_ARGS__))

static const char *scratch_or_refuse(void)
{
    const char *path = temporary_file_path();
    if (!path)
        refuse("cannot make a temporary folder: %s; set TMPDIR", strerror(errno));
    return path;
}

static void name_members(struct bundle *bundle)
{
    static const char *const names[] = {TICKET_FILE,  TRACE_FILE, ACTUAL_FILE,
                                        PROGRAM_FILE, DATA_FILE,  PAGE_FILE};
    const char *sibling = scratch_or_refuse();
    int folder_length = (int)(basename(sibling) - sibling);
    for (enum member member = 0; member < MEMBER_COUNT; member++) {
        char *path = memory_printf("%.*s%s", folder_length, sibling, names[member]);
        bundle->members[member] = (struct zip_member){names[member], temporary_file_adopt(path)};
    }
}

/* What is left out by a replay on some other driver may be just what the failure needs. */
static bool is_mere_witness(const struct reduce_options *options)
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
    struct reduce_setup *setup = &bundle->setup;
    const struct conclusion *conclusion = &ticket->triage.conclusion;
    const char *obstacle = "no failure shows here";
    if (conclusion->verdict > VERDICT_PRECISION) {
        setup->options.output_path = scratch_or_refuse();
        obstacle = reduce_choose_drivers(setup, conclusion);
    }
    if (!obstacle && !conclusion->driver && is_mere_witness(&setup->options))
        obstacle = "the driver that it was recorded on cannot be tried here, or needs --driver";
    if (!obstacle) {
        ticket->reduction = reduce_aloud(setup->options);
        obstacle = ticket->reduction.error;
    }
    if (ticket->reduction.calls && obstacle)
        FALL_SHORT(bundle, "The reduction ended early: %s.", obstacle);
    else if (obstacle)
        FALL_SHORT(bundle, "The trace was not reduced, so all of it is here: %s.", obstacle);
    return ticket->reduction.calls ? setup->options.output_path : setup->path;
}

static bool keep_call(void *user, struct call *call, struct arena *arena)
{
    (void)user, (void)call, (void)arena;
    return true;
}

static void copy_trace(struct bundle *bundle, const char *source_path)
{
    struct trace *source = input_open(source_path);
    const char *path = bundle->members[TRACE].path;
    int error = bundle->keep_paths
                    ? trace_rewrite(source, path, *trace_summary(source)->facts, keep_call, NULL)
                    : disguise_trace(&bundle->redactor, source, path);
    trace_close(source);
    char *problem = error ? memory_printf("%s", strerror(error)) : NULL;
    bundle->ticket.trace = error ? NULL : trace_open(path, &problem);
    if (problem) {
        FALL_SHORT(bundle, "There is no trace, program or page: %s.", problem);
        unlink(path);
    }
    free(problem);
}

/* Runs the very trace that is sent, which need not behave as it did before it was disguised. */
static void confirm_failure(struct bundle *bundle)
{
    enum { FEWEST_RUNS = 1, MOST_RUNS = 40 };
    struct ticket *ticket = &bundle->ticket;
    const struct reduction *reduction = &ticket->reduction;
    struct trial_options options = references_common(&bundle->setup.options);
    struct device_choice suspect = bundle->setup.options.suspect;
    options.choices[suspect.driver->family] = suspect;
    options.trace_path = bundle->members[TRACE].path;
    options.summary = trace_summary(ticket->trace);
    options.output_path = reduction->difference.call ? bundle->members[ACTUAL].path : NULL;
    options.limits.work = reduction->hang_seconds;
    const struct outcome *outcome = &ticket->actual.outcome;
    bool fails = false;
    int runs = reduction->failing_runs < reduction->runs ? MOST_RUNS : FEWEST_RUNS;
    while (!fails && runs--) {
        unlink(bundle->members[ACTUAL].path);
        outcome_free(&ticket->actual.outcome);
        ticket->actual = trial_run(&options);
        fails = outcome->kind == reduction->ending &&
                (outcome->kind != OUTCOME_FINISHED || outcome->results.differences.count);
    }
    if (!fails)
        FALL_SHORT(bundle, "The failure did not show in a last run of " TRACE_FILE "%s.",
                   bundle->keep_paths ? "" : "; if it depends on a path, use --keep-paths");
}

/* A verdict on the trace that is sent has the call numbers that the reader will see. */
static void triage_again(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    struct triage again =
        reduce_triage(&bundle->setup, ticket->trace, bundle->members[TRACE].path, &bundle->report);
    const struct conclusion *before = &ticket->triage.conclusion;
    const char *driver = again.conclusion.driver;
    ticket->is_about_recording =
        again.error || again.conclusion.verdict != before->verdict ||
        strcmp(driver ? driver : "", before->driver ? before->driver : "") != 0;
    if (ticket->is_about_recording) {
        FALL_SHORT(bundle, "The reduced trace alone does not bear out the verdict: %s",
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
    const struct reduce_options *options = &bundle->setup.options;
    struct references references = {options, .common = references_common(options)};
    struct trace *results = NULL;
    for (struct trial_options run; !results && references_next(&references, &run);) {
        run.trace_path = bundle->members[TRACE].path;
        run.summary = trace_summary(bundle->ticket.trace);
        run.output_path = scratch_or_refuse();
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
    struct export_options options = {bundle->members[PROGRAM].path, bundle->members[TRACE].path,
                                     .tolerance = bundle->setup.options.tolerance,
                                     .with_command_line = bundle->keep_paths};
    enum verdict verdict = ticket->triage.conclusion.verdict;
    if (!ticket->reduction.calls && (verdict == VERDICT_DRIVER || verdict == VERDICT_INCONCLUSIVE))
        options.expected = replay_on_reference(bundle);
    ticket->expects_right = options.expected || ticket->reduction.reference;
    struct export_result result = export_program(ticket->trace, &options);
    trace_close(options.expected);
    ticket->compares = result.checks > 0;
    if (result.error)
        FALL_SHORT(bundle, "There is no C program: %s.", result.error);
    else
        bundle->ticket.program = read_text(options.path);
    for (size_t i = 0; i < CAVEAT_COUNT; i++) {
        if (result.caveats[i])
            FALL_SHORT(bundle, PROGRAM_FILE " is not exact: %s.", export_caveats[i]);
    }
    export_result_free(&result);
}

static void disguise_json(struct redactor *redactor, json_t *verdict)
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
        .other = trace_open(bundle->members[ACTUAL].path, &problem),
        .verdict = ticket->is_about_recording ? NULL : triage_json(&ticket->triage),
        .last_call = UINT64_MAX,
    };
    options.other_name = options.other ? ACTUAL_FILE : NULL;
    if (ticket->redactor)
        disguise_json(ticket->redactor, options.verdict);
    FILE *stream = fopen(bundle->members[PAGE].path, "we");
    if (stream)
        page_write(stream, ticket->trace, &bundle->report, &options);
    ticket->has_page = stream && !(ferror(stream) | fclose(stream));
    if (!ticket->has_page) {
        FALL_SHORT(bundle, "There is no page: %s.", strerror(errno));
        unlink(bundle->members[PAGE].path);
    }
    json_decref(options.verdict);
    trace_close(options.other);
    free(problem);
}

static void write_attachments(struct bundle *bundle)
{
    struct ticket *ticket = &bundle->ticket;
    bundle->report = report_create(ticket->trace, check_options((struct checker_options){0}, NULL));
    if (ticket->reduction.calls && ticket->reduction.suspect)
        confirm_failure(bundle);
    if (ticket->reduction.calls)
        triage_again(bundle);
    write_program(bundle);
    write_page(bundle);
    report_release(&bundle->report);
}

static void write_zip(struct bundle *bundle, const char *staged)
{
    const char *output = bundle->setup.output;
    text_buffer text = {0};
    put_ticket(&text, &bundle->ticket);
    FILE *stream = output_open(bundle->members[TICKET].path);
    fwrite(text.items, 1, text.count, stream);
    output_close(stream, bundle->members[TICKET].path);
    ARRAY_FREE(&text);
    int error = zip_write(staged, bundle->members, MEMBER_COUNT);
    if (error || rename(staged, output) != 0)
        refuse("cannot write %s: %s; give -o another place", output,
               strerror(error ? error : errno));
}

static void print_summary(const struct bundle *bundle)
{
    const struct ticket *ticket = &bundle->ticket;
    const struct conclusion *conclusion = &ticket->triage.conclusion;
    text_buffer text = {0};
    put_line(&text, "verdict: %s. %s", verdict_name(conclusion->verdict), conclusion->message);
    ARRAY_FOREACH (shortfall, &ticket->shortfalls)
        put_line(&text, "%s", *shortfall);
    put_format(&text, "wrote %s:", bundle->setup.output);
    for (enum member member = 0; member < MEMBER_COUNT; member++) {
        if (access(bundle->members[member].path, F_OK) == 0)
            put_format(&text, " %s", bundle->members[member].name);
    }
    put(&text, "\nit discloses:\n");
    string_list disclosures = ticket_disclosures(ticket);
    ARRAY_FOREACH (disclosure, &disclosures)
        put_line(&text, "  %s", *disclosure);
    string_list_free(&disclosures);
    if (ticket->redactor)
        put_line(&text, "user names, host names and absolute paths are otherwise left out");
    if (conclusion->verdict == VERDICT_DRIVER)
        put_line(&text,
                 "next: paste " TICKET_FILE " into the vendor's tracker, and attach the zip");
    else
        put_line(&text, "no driver is to blame so far, so this is no ticket for a vendor");
    put_out(&text);
    ARRAY_FREE(&text);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    (void)arg;
    struct bundle *bundle = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &bundle->setup;
    else if (key == OPTION_KEEP_PATHS)
        bundle->keep_paths = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

int command_report(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"keep-paths", OPTION_KEEP_PATHS,
         .doc = "Leave in the command line, absolute paths, and user and host names"},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &reduce_argp}, {0}};
    static const struct argp argp = {
        options, parse_option, .children = children,
        .doc = "Triage, reduce and export a trace, and write a zip for a ticket: " TICKET_FILE
               " to paste, the reduced trace, a C program and a page to view."};
    struct bundle bundle = {0};
    struct reduce_setup *setup = &bundle.setup;
    struct ticket *ticket = &bundle.ticket;
    parse_arguments(&argp, argc, argv, &bundle);
    output_spare_trace(setup->output);
    reduce_setup_open(setup);
    /* A place that cannot be written should not come to light after minutes of work. */
    const char *staged = temporary_file_adopt(memory_printf("%s.%d.part", setup->output, getpid()));
    int error = zip_write(staged, NULL, 0);
    if (error)
        refuse("cannot write %s: %s; give -o another place", setup->output, strerror(error));
    name_members(&bundle);

    struct trace *recording = setup->options.trace;
    ticket->recording = trace_summary(recording);
    bundle.redactor = disguise_of_trace(recording);
    ticket->redactor = bundle.keep_paths ? NULL : &bundle.redactor;
    ticket->triage = reduce_triage(setup, recording, setup->path, &setup->report);
    if (ticket->triage.error)
        refuse("%s", ticket->triage.error);
    copy_trace(&bundle, reduce(&bundle));
    if (ticket->trace)
        write_attachments(&bundle);
    write_zip(&bundle, staged);
    print_summary(&bundle);

    trace_close(ticket->trace);
    triage_free(&ticket->triage);
    arena_clear(&ticket->reduction.arena);
    outcome_free(&ticket->actual.outcome);
    free(ticket->program);
    string_list_free(&ticket->shortfalls);
    redactor_free(&bundle.redactor);
    return reduce_setup_close(setup, STATUS_OK);
}
