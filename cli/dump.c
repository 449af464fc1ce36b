#include "viewer/text/dump.h"
#include "cli/check.h"
#include "cli/options/input.h"

enum { OPTION_CONTEXT = OPTION_OWN };

struct arguments {
    const char *path;
    bool accesses;
    struct dump_options dump;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct dump_options *dump = &arguments->dump;
    switch (key) {
    case 'c':
        parse_range("--calls", arg, &dump->first_call, &dump->last_call);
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
    case 'q':
    case OPTION_CONTEXT:
        for (const char *noun = key == 'q' ? "queue" : "context"; arg;) {
            uint64_t number = parse_number(key == 'q' ? "--queue" : "--context", strsep(&arg, ","),
                                           1, UINT64_MAX);
            ARRAY_PUSH(&dump->tracks, (struct selector){noun, strlen(noun), number});
        }
        return 0;
    case 'O':
        ARRAY_PUSH(&dump->objects, selector_parse(arg));
        return 0;
    case 'a':
        arguments->accesses = true;
        return 0;
    case OPTION_JSON:
        dump->json = true;
        return 0;
    default:
        return parse_trace_path(key, arg, state, &arguments->path);
    }
}

int command_dump(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"calls", 'c', "RANGE", .doc = "Only these calls: 40, 40-60, 40- or -60"},
        {"function", 'f', "PATTERN,...", .doc = "Only these functions, as in 'glDispatch*'"},
        {"thread", 't', "N,...", .doc = "Only these threads; the first is 0"},
        {"queue", 'q', "N,...", .doc = "Only the calls on these OpenCL queues; the first is 1"},
        {"context", OPTION_CONTEXT, "N,...", .doc = "Only the calls in these OpenGL contexts"},
        {"object", 'O', "NAME",
         .doc = "Only the calls that name or touch this object: buffer:3, or a label"},
        {"accesses", 'a', .doc = "Add what each call reads and writes"},
        {"json", OPTION_JSON, .doc = "Print one JSON object a line"},
        {0},
    };
    static const struct argp argp = {options, parse_option, "FILE",
                                     .doc = "List the calls in a trace."};
    struct arguments arguments = {.dump = {.last_call = UINT64_MAX, .colour = colour_is_wanted()}};
    parse_arguments(&argp, argc, argv, &arguments);

    struct trace *trace = input_open(arguments.path);
    struct report report = {0};
    if (arguments.accesses)
        report = report_prepare(trace, (struct checker_options){0});
    arguments.dump.facts = report.facts;
    if (dump_calls(trace, &arguments.dump) == 0 && trace_summary(trace)->calls)
        tell("no call matches; `gpusync info` shows what %s holds", arguments.path);
    ARRAY_FREE(&arguments.dump.functions);
    ARRAY_FREE(&arguments.dump.threads);
    ARRAY_FREE(&arguments.dump.tracks);
    ARRAY_FREE(&arguments.dump.objects);
    if (report.facts)
        report_release(&report);
    input_tell_limits(trace, arguments.path);
    return input_close(trace, arguments.path, STATUS_OK);
}
