#include "triage/export/export.h"

#include "cli/options/input.h"
#include "cli/options/probes.h"

enum { OPTION_COMMAND_LINE = OPTION_OWN };

struct arguments {
    const char *path;
    const char *expected_path;
    struct export_options options;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->options.tolerance;
        return 0;
    case 'o':
        arguments->options.path = arg;
        return 0;
    case 'e':
        arguments->expected_path = arg;
        return 0;
    case OPTION_COMMAND_LINE:
        arguments->options.with_command_line = true;
        return 0;
    default:
        return parse_trace_path(key, arg, state, &arguments->path);
    }
}

static struct trace *open_input(const char *path, const char *output)
{
    struct trace *trace = input_open(path);
    output_refuse_if_in_use(path, output);
    output_refuse_if_trace(output);
    return trace;
}

static void tell_result(const struct export_result *result, const char *path)
{
    if (result->data_path)
        tell("wrote %s, with its data in %s", path, result->data_path);
    else
        tell("wrote %s", path);
    for (size_t i = 0; i < CAVEAT_COUNT; i++) {
        if (result->caveats[i])
            tell("note: %s", export_caveats[i]);
    }
    if (!result->checks)
        tell("the trace holds no result to compare, so the program shows only a crash or a hang");
}

int command_export(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"output", 'o', "FILE.c", .doc = "The program to write; large data goes to FILE.bin"},
        {"expect", 'e', "TRACE",
         .doc = "Expect these results, from `gpusync replay FILE -o TRACE`"},
        {"command-line", OPTION_COMMAND_LINE, .doc = "Quote the recorded command line at the top"},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &tolerance_argp}, {0}};
    static const struct argp argp = {options, parse_option, "FILE",
                                     .doc = "Write a trace as a C program that checks its results.",
                                     .children = children};
    struct arguments arguments = {0};
    parse_arguments(&argp, argc, argv, &arguments);
    if (!arguments.options.path)
        refuse("say where the program goes, as in `gpusync export %s -o repro.c`", arguments.path);

    struct trace *trace = open_input(arguments.path, arguments.options.path);
    /* The program's own source is the likeliest to have the name that goes with the trace's. */
    if (!output_may_replace(arguments.options.path, EXPORT_MARK))
        refuse("%s exists and is not from `gpusync export`; give -o another name",
               arguments.options.path);
    if (arguments.expected_path)
        arguments.options.expected = open_input(arguments.expected_path, arguments.options.path);
    arguments.options.trace_path = arguments.path;
    struct export_result result = export_program(trace, &arguments.options);
    if (result.error)
        refuse("%s: %s", arguments.path, result.error);
    input_tell_limits(trace, arguments.path);
    tell_result(&result, arguments.options.path);
    export_result_free(&result);
    if (arguments.expected_path)
        trace_close(arguments.options.expected);
    return input_close(trace, arguments.path, STATUS_OK);
}
