#include "model/compare/diff.h"

#include <inttypes.h>

#include "cli/options/input.h"
#include "cli/options/probes.h"
#include "cli/output/results.h"

struct arguments {
    struct diff_options options;
    bool json;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct diff_options *options = &arguments->options;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->tolerance;
        return 0;
    case OPTION_JSON:
        arguments->json = true;
        return 0;
    case ARGP_KEY_ARG:
        *(options->expected_path ? &options->actual_path : &options->expected_path) = arg;
        return 0;
    case ARGP_KEY_END:
        if (state->arg_num != 2)
            refuse("name two traces, as in `%s A B`; `gpusync replay A -o B` makes the second",
                   state->name);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void print_text(const struct diff *diff, struct lines *lines)
{
    static const char *const sides[] = {"first", "second"};
    text_buffer text = {0};
    if (diff->pairing)
        put(&text, "note: the runs' calls differ and were aligned; call numbers are the first's\n");
    if (diff->other_input)
        put_line(&text, "note: call %" PRIu64 " was given other data or source in each run",
                 diff->other_input);
    put_differences(&text, &diff->results, lines, sides);
    if (diff->results.compared)
        put_totals(&text, &diff->results, true);
    else
        put(&text, "nothing was compared: the two have no readback or capture in common\n");
    for (size_t side = 0; side < LENGTH_OF(sides); side++) {
        const struct unpaired *unpaired = &diff->unpaired[side];
        if (!unpaired->count)
            continue;
        put_count(&text, unpaired->count, "result");
        put_line(&text,
                 " of the %s run not compared, from its call %" PRIu64 ": no partner in the %s",
                 sides[side], unpaired->first_call, sides[!side]);
    }
    put_out(&text);
    ARRAY_FREE(&text);
}

static void print_json(const struct diff *diff, struct lines *lines)
{
    json_t *object = json_object();
    results_add_json(object, &diff->results, lines);
    json_object_set_new(object, "other_input",
                        diff->other_input ? json_unsigned(diff->other_input) : json_null());
    json_object_set_new(object, "aligned", json_boolean(diff->pairing));
    json_object_set_new(object, "unpaired",
                        json_pack("[o, o]", json_unsigned(diff->unpaired[0].count),
                                  json_unsigned(diff->unpaired[1].count)));
    json_print(object);
}

int command_diff(int argc, char **argv)
{
    static const struct argp_option options[] = {JSON_OPTION, {0}};
    static const struct argp_child children[] = {{.argp = &tolerance_argp, .group = 2}, {0}};
    static const struct argp argp = {
        options, parse_option, "A B",
        "Find the first call, object and element at which two runs differ. Each is a recording, or "
        "an output of `gpusync replay -o`.",
        .children = children};
    struct arguments arguments = {.options.aligns = true};
    parse_arguments(&argp, argc, argv, &arguments);

    const char *paths[] = {arguments.options.expected_path, arguments.options.actual_path};
    struct trace *traces[] = {input_open(paths[0]), input_open(paths[1])};
    struct diff diff = diff_run(&arguments.options);
    bool has_gaps = diff.results.may_lack_launch_writes ||
                    (diff.pairing && (diff.unpaired[0].count || diff.unpaired[1].count));
    enum status status = diff.results.differences.count ? STATUS_FOUND
                         : diff.obstacle                ? STATUS_BAD_INPUT
                         : has_gaps                     ? STATUS_UNFINISHED
                                                        : STATUS_OK;
    if (status != STATUS_BAD_INPUT) {
        struct lines *lines = lines_open(trace_summary(traces[0])->facts);
        (arguments.json ? print_json : print_text)(&diff, lines);
        lines_close(lines);
    }
    if (diff.obstacle)
        tell("%s", diff.obstacle);
    for (size_t i = 0; i < LENGTH_OF(traces); i++) {
        if (!diff.obstacle)
            input_tell_limits(traces[i], paths[i]);
        trace_close(traces[i]);
    }
    diff_free(&diff);
    return status;
}
