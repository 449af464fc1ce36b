#include "cli/check.h"
#include "cli/options/input.h"
#include "viewer/json.h"
#include "viewer/text/statistics.h"
#include "viewer/text/summary.h"

struct arguments {
    const char *path;
    bool json;
    bool full;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    if (key == OPTION_JSON)
        arguments->json = true;
    else if (key == 'f')
        arguments->full = true;
    else
        return parse_trace_path(key, arg, state, &arguments->path);
    return 0;
}

int command_info(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"full", 'f', .doc = "Read the whole trace, for the findings and what takes the space"},
        JSON_OPTION,
        {0},
    };
    static const struct argp argp = {options, parse_option, "FILE", .doc = "Summarise a trace."};
    struct arguments arguments = {0};
    parse_arguments(&argp, argc, argv, &arguments);

    struct trace *trace = input_open(arguments.path);
    struct report report = {0};
    if (arguments.full)
        report = report_create(trace, check_options((struct checker_options){0}, NULL));
    if (arguments.json) {
        json_t *object = summary_json(trace);
        if (arguments.full)
            json_object_update_new(object, statistics_json(trace, &report));
        json_print(object);
    } else {
        text_buffer text = {0};
        summary_put(&text, trace);
        put(&text, "\n");
        if (arguments.full)
            statistics_put(&text, trace, &report);
        else
            put(&text, "--full adds the findings and what takes the space\n");
        put_out(&text);
        ARRAY_FREE(&text);
    }
    if (arguments.full)
        report_release(&report);
    return input_close(trace, arguments.path, STATUS_OK);
}
