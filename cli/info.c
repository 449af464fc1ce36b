#include "cli/input.h"
#include "viewer/json.h"
#include "viewer/summary.h"

struct arguments {
    const char *path;
    bool json;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    if (key != OPTION_JSON)
        return parse_trace_path(key, arg, state, &arguments->path);
    arguments->json = true;
    return 0;
}

int command_info(int argc, char **argv)
{
    static const struct argp_option options[] = {JSON_OPTION, {0}};
    static const struct argp argp = {options, parse_option, "FILE", .doc = "Summarise a trace."};
    struct arguments arguments = {0};
    parse_arguments(&argp, argc, argv, &arguments);

    struct trace *trace = input_open(arguments.path);
    if (arguments.json) {
        json_print(summary_json(trace));
    } else {
        text_buffer text = {0};
        summary_put(&text, trace);
        put_out(&text);
        ARRAY_FREE(&text);
    }
    return input_close(trace, arguments.path, STATUS_OK);
}
