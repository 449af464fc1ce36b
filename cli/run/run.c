#include <inttypes.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "check/suppressions.h"
#include "cli/options/input.h"
#include "cli/run/recording.h"
#include "cli/sanitize.h"
#include "proto/file/trace_file.h"
#include "viewer/json.h"
#include "viewer/text/summary.h"

enum {
    OPTION_CHECK = OPTION_OWN,
    OPTION_SOURCES,
    OPTION_PORTABLE,
    OPTION_TIMES,
    OPTION_SANITIZE,
    OPTION_LAST
};
enum { SIGNAL_STATUS_BASE = 128, MAX_TRACES_SHOWN = 10 };

struct arguments {
    struct recording_options recording;
    bool json;
    bool sanitizes;
};

/* What one trace of the run holds. */
struct tally {
    const char *path;
    uint64_t calls;
    uint64_t size;
    size_t errors;
    size_t warnings;
    bool complete;
    bool has_omissions;
    bool has_launches;
    bool has_faults_inside;
    bool lacks_faults; /* some came after the recording had stopped */
    enum status status;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct recording_options *recording = &arguments->recording;
    switch (key) {
    case 'o':
        recording->output = arg;
        return 0;
    case 's':
        parse_sync(arg);
        recording->sync = arg;
        return 0;
    case OPTION_CHECK:
        if (strcmp(arg, "abort") != 0 && strcmp(arg, "deep") != 0)
            refuse("--check takes abort or deep, not \"%s\"", arg);
        recording->check = arg;
        return 0;
    case OPTION_LAST:
        if (!trace_size_parse(arg))
            refuse("--last takes " TRACE_SIZE_SYNTAX ", not \"%s\"", arg);
        recording->last = arg;
        return 0;
    case OPTION_SOURCES:
        recording->sources = true;
        return 0;
    case OPTION_PORTABLE:
        recording->portable = true;
        return 0;
    case OPTION_TIMES:
        recording->times = true;
        return 0;
    case OPTION_SANITIZE:
        arguments->sanitizes = true;
        return 0;
    case OPTION_JSON:
        arguments->json = recording->output_to_stderr = true;
        return 0;
    case ARGP_KEY_ARG:
        recording->command = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        refuse("name a program, as in `gpusync run -- ./app`");
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* `not_checked` may be NULL. */
static struct tally examine(const struct recording *recording, const char *path,
                            json_t **not_checked)
{
    struct tally tally = {.path = path, .status = STATUS_BAD_INPUT};
    int failure = recording_seal(recording, path);
    char *error;
    struct trace *trace = trace_open(path, &error);
    if (!trace) {
        tell("%s: %s", path, error);
        free(error);
        return tally;
    }
    if (failure)
        tell("cannot add source lines to %s: %s", path, strerror(failure));
    const struct trace_summary *summary = trace_summary(trace);
    tally.calls = summary->calls;
    tally.size = summary->file_size;
    for (size_t i = 0; i < summary->function_count; i++)
        tally.has_launches |=
            summary->functions[i].function->flags & FUNCTION_DISPATCHES ||
            summary->functions[i].function->canonical == FN_clEnqueueNDRangeKernel;
    tally.complete = summary->ending == TRACE_COMPLETE;
    struct report report = report_prepare(trace, check_options((struct checker_options){0}, NULL));
    const Pb__Tally *live = tally.complete ? summary->facts->tally : NULL;
    if (!live)
        report_check(&report, trace);
    for (size_t kind = 0; live && kind < MIN(live->n_omissions, OMISSION_COUNT); kind++)
        checker_omit(report.checker, kind, live->omissions[kind]);
    struct checker_totals totals = checker_totals(report.checker);
    tally.errors = live ? live->errors : totals.findings[SEVERITY_ERROR];
    tally.warnings = live ? live->warnings : totals.findings[SEVERITY_WARNING];
    struct late_totals late = trace_file_late_totals(path);
    tally.lacks_faults = late.errors > tally.errors || late.warnings > tally.warnings;
    tally.errors = MAX(tally.errors, late.errors);
    tally.warnings = MAX(tally.warnings, late.warnings);
    /* The live check has told of them, if the program reached its end. */
    if (!tally.complete)
        check_tell_omissions(&report);
    enum status status = check_status_with_omissions(
        &report, check_status_of(&report, tally.errors, tally.warnings));
    struct omissions omissions = checker_omissions(report.checker);
    tally.has_omissions = omissions_exist(&omissions);
    if (not_checked)
        *not_checked = check_omissions_json(&report);
    report_release(&report);
    input_tell_limits(trace, path);
    tally.status = input_close(trace, path, status);
    return tally;
}

static void tell_tally(const struct tally *tally)
{
    text_buffer text = {0};
    put_count(&text, tally->calls, "call");
    put_format(&text, " in %s (", tally->path);
    put_file_size(&text, tally->size);
    put(&text, "): ");
    put_count(&text, tally->errors, "error");
    put(&text, ", ");
    put_count(&text, tally->warnings, "warning");
    put(&text, tally->has_omissions ? "; the check is incomplete" : "");
    tell("recorded %.*s", (int)text.count, text.items);
    ARRAY_FREE(&text);
}

static json_t *tally_json(const struct tally *tally)
{
    return json_pack("{s:o, s:o, s:b, s:o, s:o}", "path", json_text(tally->path), "calls",
                     json_unsigned(tally->calls), "complete", tally->complete, "errors",
                     json_unsigned(tally->errors), "warnings", json_unsigned(tally->warnings));
}

static bool needs_more_attention(const struct tally *tally, const struct tally *other)
{
    if (tally->errors != other->errors)
        return tally->errors > other->errors;
    if (tally->warnings != other->warnings)
        return tally->warnings > other->warnings;
    return tally->calls > other->calls;
}

static void tell_next_step(const struct tally *tally)
{
    if (tally->lacks_faults)
        tell("next: fix the first finding above and run again; the trace ends too early to hold "
             "them all");
    else if (tally->errors)
        tell("next: fix the first error and run again; `gpusync check %s` lists them", tally->path);
    else if (tally->warnings)
        tell("next: `gpusync check %s` lists the warnings", tally->path);
    else if (tally->calls)
        tell("next: if a result is wrong, `gpusync triage %s` says whose fault it is", tally->path);
}

/* `json` may be NULL. */
static void look_inside(struct tally *tally, json_t *json)
{
    json_t *inside = NULL;
    enum status status = sanitize_after_run(tally->path, json ? &inside : NULL);
    if (json)
        json_object_set_new(json, "sanitize", inside);
    tally->has_faults_inside = status == STATUS_FOUND;
    tally->status = tally->status == STATUS_OK ? status : tally->status;
}

/* Adds each trace to `json`, unless that is NULL. */
static enum status summarise(const struct recording *recording, bool sanitizes, json_t *json)
{
    struct tally foremost = {0};
    enum status status = STATUS_OK;
    size_t unshown = 0;
    ARRAY_FOREACH (path, &recording->traces) {
        json_t *not_checked = json_null();
        struct tally tally = examine(recording, *path, json ? &not_checked : NULL);
        if (path - recording->traces.items < MAX_TRACES_SHOWN || tally.errors)
            tell_tally(&tally);
        else
            unshown++;
        json_t *entry = json ? tally_json(&tally) : NULL;
        if (entry)
            json_object_set_new(entry, "not_checked", not_checked);
        if (sanitizes && tally.status != STATUS_BAD_INPUT)
            look_inside(&tally, entry);
        if (json)
            json_array_append_new(json, entry);
        if (needs_more_attention(&tally, &foremost))
            foremost = tally;
        if (status != STATUS_FOUND && tally.status != STATUS_OK)
            status = tally.status;
    }
    if (unshown)
        tell("and %zu more without errors; --json lists them", unshown);
    if (foremost.has_launches && !sanitizes)
        tell("the shaders and kernels were not looked into; `gpusync sanitize %s` does that",
             foremost.path);
    if (!foremost.has_faults_inside)
        tell_next_step(&foremost);
    return status;
}

/* As a shell gives it. */
static int tell_program_status(const char *program, int wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        int number = WTERMSIG(wait_status);
        tell("%s was ended by signal %d (%s)", program, number, strsignal(number));
        return SIGNAL_STATUS_BASE + number;
    }
    if (WEXITSTATUS(wait_status))
        tell("%s exited with status %d", program, WEXITSTATUS(wait_status));
    return WEXITSTATUS(wait_status);
}

int command_run(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"output", 'o', "FILE", .doc = "The trace to write; by default NAME.PID.gpusync"},
        {"sync", 's', "MODE", .doc = "After each dispatch, draw or enqueue: " SYNC_PLAN_SYNTAX},
        {"check", OPTION_CHECK, "MODE",
         .doc = "abort stops at the first error; deep also watches the host's reads and writes"},
        {"last", OPTION_LAST, "SIZE",
         .doc = "Keep only about this much of the end of the run, such as 500M; this adds waits"},
        {"sources", OPTION_SOURCES, .doc = "Refuse cached binaries, so that the trace has sources"},
        {"portable", OPTION_PORTABLE,
         .doc = "Report modest device limits, so that other vendors can replay; implies --sources"},
        {"times", OPTION_TIMES, .doc = "Record device times; this changes the program's timing"},
        {"sanitize", OPTION_SANITIZE,
         .doc = "Afterwards, look for faults inside the shaders and kernels"},
        {"json", OPTION_JSON, .doc = "Print one JSON object; the program's output goes to stderr"},
        {0},
    };
    static const struct argp argp = {options, parse_option, "-- PROGRAM [ARGUMENT...]",
                                     .doc = "Record a program and check its calls as it runs."};
    struct arguments arguments = {0};
    parse_arguments(&argp, argc, argv, &arguments);

    /* A mistake in the checker's variables should not wait for the end of the run. */
    suppressions_destroy(check_options((struct checker_options){0}, NULL).suppressions);

    struct recording recording;
    char *error = recording_run(&arguments.recording, &recording);
    if (error)
        refuse("%s", error);
    const char *program = arguments.recording.command[0];
    int program_status = tell_program_status(program, recording.wait_status);
    if (!recording.traces.count)
        tell("no trace: %s made no OpenGL or OpenCL call that was recorded", program);

    json_t *traces = arguments.json ? json_array() : NULL;
    enum status status = summarise(&recording, arguments.sanitizes, traces);
    if (traces)
        json_print(json_pack("{s:i, s:o}", "status", program_status, "traces", traces));
    recording_free(&recording);
    return program_status ? program_status : (int)status;
}
