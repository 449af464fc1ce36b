#include "cli/reduce.h"

#include <inttypes.h>
#include <time.h>

#include "cli/check.h"
#include "cli/drivers.h"
#include "cli/options/input.h"
#include "cli/options/probes.h"
#include "cli/triage.h"
#include "viewer/json.h"
#include "viewer/text/summary.h"

enum { OPTION_TIMEOUT = OPTION_OWN };
enum { MAX_TIMEOUT = 1000000, MAX_REPEAT = 1000000, SECONDS_BETWEEN_LINES = 2 };

struct arguments {
    struct reduce_arguments shared;
    bool json;
};

static error_t parse_shared_option(int key, char *arg, struct argp_state *state)
{
    struct reduce_arguments *arguments = state->input;
    struct reduce_setup *setup = &arguments->setup;
    switch (key) {
    case 'd':
        ARRAY_PUSH(&setup->driver_names, arg);
        return 0;
    case 'r':
        ARRAY_PUSH(&arguments->reference_names, arg);
        return 0;
    case 'n':
        setup->options.repeats = parse_number("--repeat", arg, 1, MAX_REPEAT);
        return 0;
    case 'o':
        arguments->output = arg;
        return 0;
    case OPTION_TIMEOUT:
        setup->options.timeout = parse_number("--timeout", arg, 1, MAX_TIMEOUT);
        return 0;
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &setup->options.tolerance;
        return 0;
    case ARGP_KEY_SUCCESS:
        if (!arguments->output || !*arguments->output)
            refuse("name the file to write with -o");
        output_refuse_if_in_use(setup->trace_path, arguments->output);
        return 0;
    default:
        return parse_trace_path(key, arg, state, &setup->trace_path);
    }
}

static const struct argp_option shared_options[] = {
    {"output", 'o', "FILE", .doc = "The file to write"},
    {"driver", 'd', "NAME", .doc = "The driver that fails; of several, the one that triage blames"},
    {"reference", 'r', "NAME", .doc = "A driver that is right; by default one on the CPU"},
    {"repeat", 'n', "N", .doc = "How many runs a rare failure may take to show"},
    {"timeout", OPTION_TIMEOUT, "SECONDS", .doc = "Take a call that lasts this long for a hang"},
    {0},
};

static const struct argp_child shared_children[] = {{.argp = &tolerance_argp}, {0}};

const struct argp reduce_argp = {shared_options, parse_shared_option, "FILE",
                                 .children = shared_children};

static struct device_choice require_device(const struct reduce_options *options, const char *name)
{
    struct device_choice choice = reduce_find_device(options, name);
    if (!choice.driver)
        refuse("no driver \"%s\" here has this trace's API; `gpusync drivers` lists them", name);
    return choice;
}

/* "12 calls (3.4 kB)", which the caller frees. */
static char *format_extent(uint64_t calls, uint64_t size)
{
    text_buffer text = {0};
    put_format(&text, "%" PRIu64 " call%s (", calls, calls == 1 ? "" : "s");
    put_file_size(&text, size);
    put_bytes(&text, ")", sizeof ")");
    return text.items;
}

static void tell_progress(const struct reduction *reduction, const char *stage)
{
    static time_t last_time;
    static uint64_t last_calls;
    if (!reduction->candidates)
        tell("reducing: %s", reduction->failure);
    else if (reduction->calls > last_calls / 2 && time(NULL) - last_time < SECONDS_BETWEEN_LINES)
        return;
    last_time = time(NULL);
    last_calls = reduction->calls;
    char *extent = format_extent(reduction->calls, reduction->size);
    tell("%s: %s, %u tried", stage, extent, reduction->candidates);
    free(extent);
}

void reduce_arguments_open(struct reduce_arguments *arguments)
{
    struct reduce_setup *setup = &arguments->setup;
    struct reduce_options *options = &setup->options;
    arguments->drivers = load_drivers();
    options->drivers = &arguments->drivers;
    options->trace = input_open(setup->trace_path);
    options->output_path = arguments->output;
    options->progress = tell_progress;
    ARRAY_FOREACH (name, &setup->driver_names)
        require_device(options, *name);
    ARRAY_FOREACH (name, &arguments->reference_names)
        ARRAY_PUSH(&options->references, require_device(options, *name));
    arguments->report =
        report_create(options->trace, check_options((struct checker_options){0}, NULL));
    options->report = &arguments->report;
    setup->fails_check = check_status(options->report) == STATUS_FOUND;
    setup->run_triage = triage_with_progress;
    input_tell_limits(options->trace, setup->trace_path);
}

enum status reduce_arguments_close(struct reduce_arguments *arguments, enum status status)
{
    struct reduce_setup *setup = &arguments->setup;
    report_release(&arguments->report);
    ARRAY_FREE(&setup->options.references);
    ARRAY_FREE(&setup->driver_names);
    ARRAY_FREE(&arguments->reference_names);
    drivers_free(&arguments->drivers);
    return input_close(setup->options.trace, setup->trace_path, status);
}

static const char *choose_drivers(struct reduce_setup *setup)
{
    if (!reduce_needs_verdict(setup))
        return reduce_choose_drivers(setup, NULL);
    struct triage triage =
        reduce_triage(setup, setup->options.trace, setup->trace_path, setup->options.report);
    if (triage.error)
        refuse("%s", triage.error);
    const char *obstacle = reduce_choose_drivers(setup, &triage.conclusion);
    triage_free(&triage);
    return obstacle;
}

static void print_text(const struct reduction *reduction, const struct reduce_setup *setup)
{
    const struct trace_summary *summary = trace_summary(setup->options.trace);
    char *before = format_extent(summary->calls, summary->file_size);
    char *after = format_extent(reduction->calls, reduction->size);
    printf("reduced %s to %s\n%s\n", before, after, reduction->failure);
    if (reduction->failing_runs < reduction->runs)
        printf("it shows in %u of %u runs\n", reduction->failing_runs, reduction->runs);
    if (reduction->reference)
        printf("the results in the reduced trace are those of %s\n", reduction->reference);
    else
        puts("no other driver could serve as a reference, so less was left out");
    free(before);
    free(after);
}

static void print_json(const struct reduction *reduction)
{
    json_print(json_pack("{s:o, s:o, s:s, s:s?, s:s?, s:i, s:i, s:i}", "calls",
                         json_unsigned(reduction->calls), "size", json_unsigned(reduction->size),
                         "failure", reduction->failure, "driver", reduction->suspect, "reference",
                         reduction->reference, "candidates", reduction->candidates, "runs",
                         reduction->runs, "failing_runs", reduction->failing_runs));
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &arguments->shared;
    else if (key == 't')
        arguments->shared.setup.options.test_command = arg;
    else if (key == OPTION_JSON)
        arguments->json = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

int command_reduce(int argc, char **argv)
{
    static const struct argp_option own_options[] = {
        {"test", 't', "COMMAND",
         .doc = "Keep what makes this shell command exit 0. It gets the candidate as $1, or else "
                "as its last argument"},
        JSON_OPTION,
        {0},
    };
    static const struct argp_child children[] = {{.argp = &reduce_argp}, {0}};
    static const struct argp argp = {
        own_options, parse_option, .children = children,
        .doc = "Find a small, valid trace that has the same finding, or the same difference, crash "
               "or hang. The output always holds the best so far, so you may interrupt it."};
    struct arguments arguments = {0};
    parse_arguments(&argp, argc, argv, &arguments);

    struct reduce_setup *setup = &arguments.shared.setup;
    output_refuse_unless_trace(arguments.shared.output);
    reduce_arguments_open(&arguments.shared);
    const char *obstacle = choose_drivers(setup);
    if (obstacle)
        refuse("%s; reduce the trace where it is", obstacle);
    struct reduction reduction = reduce_setup_run(setup);
    if (reduction.error)
        tell("%s", reduction.error);
    else if (arguments.json)
        print_json(&reduction);
    else
        print_text(&reduction, setup);
    enum status status = reduction.error ? STATUS_BAD_INPUT : STATUS_OK;
    arena_clear(&reduction.arena);
    return reduce_arguments_close(&arguments.shared, status);
}
