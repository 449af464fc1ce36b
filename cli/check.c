#include "cli/check.h"

#include <inttypes.h>

#include "check/options.h"
#include "cli/options/input.h"
#include "cli/output/findings.h"
#include "cli/output/sarif.h"

enum { OPTION_ADVICE = OPTION_PAST_CHECK };

struct checker_options check_options(struct checker_options given, const char *suppressions_path)
{
    char *error = checker_options_load(&given, suppressions_path);
    if (error)
        refuse("%s", error);
    return given;
}

enum status check_status_of(const struct report *report, size_t errors, size_t warnings)
{
    return errors || (checker_options(report->checker)->strict && warnings) ? STATUS_FOUND
                                                                            : STATUS_OK;
}

void check_tell_omissions(const struct report *report)
{
    struct omissions omissions = checker_omissions(report->checker);
    /* input_tell_limits() tells of what the trace itself lacks. */
    for (enum omission kind = 0; kind < OMITTED_GAPS; kind++) {
        char *text = omission_format(&omissions, kind);
        if (text)
            tell("%s", text);
        free(text);
    }
}

enum status check_status_with_omissions(const struct report *report, enum status status)
{
    struct omissions omissions = checker_omissions(report->checker);
    if (omissions.own_failure)
        tell("the check has failed: %s", omissions.own_failure);
    if (status != STATUS_OK)
        return status;
    if (omissions.own_failure)
        return STATUS_BAD_INPUT;
    return checker_options(report->checker)->strict && omissions_exist(&omissions) ? STATUS_FOUND
                                                                                   : STATUS_OK;
}

json_t *check_omissions_json(const struct report *report)
{
    struct omissions omissions = checker_omissions(report->checker);
    json_t *json = json_object();
    for (enum omission kind = 0; kind < OMISSION_COUNT; kind++)
        json_object_set_new(json, omission_key(kind), json_unsigned(omissions.counts[kind]));
    json_object_set_new(json, "failure", json_text(omissions.own_failure));
    return json;
}

enum status check_status(const struct report *report)
{
    struct checker_totals totals = checker_totals(report->checker);
    return check_status_of(report, totals.findings[SEVERITY_ERROR],
                           totals.findings[SEVERITY_WARNING]);
}

static void print_text(const struct report *report, const struct trace_summary *summary)
{
    findings_print(report, stdout);
    struct checker_totals totals = checker_totals(report->checker);
    char *counts = checker_totals_format(&totals);
    struct omissions omissions = checker_omissions(report->checker);
    printf("%s in %" PRIu64 " call%s%s\n", counts, summary->calls, summary->calls == 1 ? "" : "s",
           omissions_exist(&omissions) ? "; the check is incomplete" : "");
    free(counts);
}

static void print_json(const struct report *report)
{
    json_t *json = findings_json(report);
    json_object_set_new(json, "uncompiled_sources",
                        json_unsigned(facts_cache_uncompiled(report->facts)));
    struct omissions omissions = checker_omissions(report->checker);
    json_object_set_new(json, "complete", json_boolean(!omissions_exist(&omissions)));
    json_object_set_new(json, "not_checked", check_omissions_json(report));
    json_print(json);
}

error_t check_parse_option(int key, char *arg, const struct argp_state *state,
                           struct check_arguments *arguments)
{
    switch (key) {
    case OPTION_JSON:
    case OPTION_SARIF:
        arguments->json |= key == OPTION_JSON;
        arguments->sarif |= key == OPTION_SARIF;
        if (arguments->json && arguments->sarif)
            refuse("--json and --sarif both print on stdout; choose one");
        return 0;
    case OPTION_STRICT:
        arguments->options.strict = true;
        return 0;
    case OPTION_SUPPRESS:
        if (arguments->suppressions_path)
            refuse("--suppress takes one file; join the two");
        arguments->suppressions_path = arg;
        return 0;
    default:
        return parse_trace_path(key, arg, state, &arguments->path);
    }
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct check_arguments *arguments = state->input;
    if (key != OPTION_ADVICE)
        return check_parse_option(key, arg, state, arguments);
    arguments->options.advice = true;
    return 0;
}

int command_check(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"strict", OPTION_STRICT,
         .doc = "Fail on warnings and on an incomplete check too, and warn where the specification "
                "is unclear"},
        {"advice", OPTION_ADVICE, .doc = "Note barriers that order nothing or are too wide"},
        {"suppress", OPTION_SUPPRESS, "FILE",
         .doc = "Leave out the findings that FILE lists, in lines such as `rule NAME', "
                "`location blur.c:88' or `object particles'"},
        JSON_OPTION,
        SARIF_OPTION,
        {0},
    };
    static const struct argp argp = {
        options, parse_option, "FILE",
        .doc = "Find missing barriers, events and waits in a trace. It needs no driver.\v"
               "Exit status: 0 no errors; 1 an error; 2 bad usage, an unreadable file or "
               "a failure of gpusync itself."};
    struct check_arguments arguments = {0};
    parse_arguments(&argp, argc, argv, &arguments);
    struct checker_options settings = check_options(arguments.options, arguments.suppressions_path);

    struct trace *trace = input_open(arguments.path);
    struct report report = report_create(trace, settings);
    if (arguments.json)
        print_json(&report);
    else if (!arguments.sarif)
        print_text(&report, trace_summary(trace));
    check_tell_omissions(&report);
    enum status status = check_status_with_omissions(&report, check_status(&report));
    if (arguments.sarif)
        sarif_print(&report, trace, status);
    report_release(&report);
    input_tell_limits(trace, arguments.path);
    return input_close(trace, arguments.path, status);
}
