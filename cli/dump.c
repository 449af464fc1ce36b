#include <unistd.h>

#include "cli/input.h"
#include "viewer/dump.h"

struct arguments {
    const char *path;
    struct dump_options dump;
};

static void parse_range(char *text, struct dump_options *dump)
{
    char *last = strchr(text, '-');
    if (last)
        *last++ = '\0';
    else
        last = text;
    if (*text || last == text)
        dump->first_call = parse_number("--calls", text, 0, UINT64_MAX);
    if (*last)
        dump->last_call = parse_number("--calls", last, 0, UINT64_MAX);
    if (dump->first_call > dump->last_call)
        refuse("--calls takes the lower number first, as in %s-%s", last, text);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct dump_options *dump = &arguments->dump;
    switch (key) {
    case 'c':
        parse_range(arg, dump);
        return 0;
    case 'f':
        while (arg)
            ARRAY_PUSH(&dump->functions, strsep(&arg, ","));
        return 0;
    case 't':
        while (arg)
            ARRAY_PUSH(&dump->threads,
                       parse_number("--thread", strsep(&arg, ","), 0, MAX_THREADS - 1));
        return 0;
    case OPTION_JSON:
        dump->json = true;
        return 0;
    default:
        return parse_trace_path(key, arg, state, &arguments->path);
    }
}

static bool colour_is_wanted(void)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

int command_dump(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"calls", 'c', "RANGE", .doc = "Only these calls: 40, 40-60, 40- or -60"},
        {"function", 'f', "PATTERN,...", .doc = "Only these functions, as in 'glDispatch*'"},
        {"thread", 't', "N,...", .doc = "Only these threads; the first is 0"},
        {"json", OPTION_JSON, .doc = "Print one JSON object a line"},
        {0},
    };
    static const struct argp argp = {options, parse_option, "FILE",
                                     .doc = "List the calls in a trace."};
    struct arguments arguments = {.dump = {.last_call = UINT64_MAX, .colour = colour_is_wanted()}};
    parse_arguments(&argp, argc, argv, &arguments);

    struct trace *trace = input_open(arguments.path);
    if (dump_calls(trace, &arguments.dump) == 0 && trace_summary(trace)->calls)
        tell("no call matches; `gpusync info` shows what %s holds", arguments.path);
    ARRAY_FREE(&arguments.dump.functions);
    ARRAY_FREE(&arguments.dump.threads);
    input_tell_limits(trace, arguments.path);
    return input_close(trace, arguments.path, STATUS_OK);
}
