#include "triage/cut/cut.h"

#include <errno.h>
#include <inttypes.h>

#include "base/temporary.h"
#include "cli/check.h"
#include "cli/drivers.h"
#include "cli/options/input.h"
#include "triage/cut/windows.h"

struct arguments {
    const char *path;
    const char *output;
    uint64_t first_call;
    uint64_t last_call;
    bool has_calls;
    ARRAY(const char *) driver_names;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    switch (key) {
    case 'c':
        parse_range("--calls", arg, &arguments->first_call, &arguments->last_call);
        arguments->has_calls = true;
        return 0;
    case 'd':
        ARRAY_PUSH(&arguments->driver_names, arg);
        return 0;
    case 'o':
        arguments->output = arg;
        return 0;
    case ARGP_KEY_SUCCESS:
        if (!arguments->has_calls)
            refuse("say which calls to keep, as in --calls 400-600");
        if (!arguments->output || !*arguments->output)
            refuse("name the file to write with -o");
        output_refuse_if_in_use(arguments->path, arguments->output);
        output_refuse_unless_trace(arguments->output);
        return 0;
    default:
        return parse_trace_path(key, arg, state, &arguments->path);
    }
}

static enum status cut(const struct arguments *arguments, struct cut_options *options)
{
    struct report report =
        report_prepare(options->trace, check_options((struct checker_options){0}, NULL));
    options->checker = report.checker;
    options->analysis = report.analysis;
    options->output_path = temporary_file_beside(arguments->output);
    struct cut_result result = cut_write(options);
    report_release(&report);
    if (result.error)
        tell("%s", result.error);
    else if (rename(options->output_path, arguments->output) != 0)
        refuse("cannot write %s: %s; give -o another place", arguments->output, strerror(errno));
    else
        tell("wrote %s, in which call %" PRIu64 " is number %" PRIu64 "%s%s", arguments->output,
             options->calls.start, result.first, result.driver ? "; the snapshot is from " : "",
             result.driver ? result.driver : "");
    ARRAY_FOREACH (name, &result.lacking)
        tell("%s starts without its contents, which no call can give it", *name);
    enum status status = !result.error          ? STATUS_OK
                         : result.is_unreplayed ? STATUS_UNFINISHED
                                                : STATUS_BAD_INPUT;
    cut_result_free(&result);
    return status;
}

int command_cut(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"calls", 'c', "RANGE", .doc = "The calls to keep: 400-600"},
        {"output", 'o', "FILE", .doc = "The trace to write"},
        {"driver", 'd', "NAME",
         .doc = "Take the snapshot on this driver; by default the recorded one"},
        {0},
    };
    static const struct argp argp = {options, parse_option, "FILE",
                                     .doc = "Write a trace of only some calls, which starts from a "
                                            "snapshot of the state before them."};
    struct arguments arguments = {.first_call = 1, .last_call = UINT64_MAX};
    parse_arguments(&argp, argc, argv, &arguments);

    struct trace *trace = input_open(arguments.path);
    const struct trace_summary *summary = trace_summary(trace);
    if (arguments.first_call > summary->last_call)
        refuse("%s has only %" PRIu64 " calls", arguments.path, summary->last_call);
    driver_list drivers = load_drivers();
    struct cut_options cutting = {
        trace,
        .calls = {arguments.first_call, range_at(arguments.last_call, 1).end},
        {&drivers, arguments.path, summary, .silent = true}};
    ARRAY_FOREACH (name, &arguments.driver_names)
        choose_driver(&cutting.replay, *name);
    input_tell_limits(trace, arguments.path);
    cutting.calls.start = windows_find_start(trace, cutting.calls);
    if (cutting.calls.start < arguments.first_call)
        tell("the cut starts at call %" PRIu64 ", which draws what the window has at call %" PRIu64,
             cutting.calls.start, arguments.first_call);
    enum status status = cut(&arguments, &cutting);
    ARRAY_FREE(&arguments.driver_names);
    drivers_free(&drivers);
    return input_close(trace, arguments.path, status);
}
