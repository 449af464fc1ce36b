#include "cli/reduce.h"

#include <inttypes.h>
#include <time.h>

#include "cli/check.h"
#include "cli/drivers.h"
#include "cli/input.h"
#include "viewer/json.h"
#include "viewer/summary.h"

enum { OPTION_TIMEOUT = OPTION_OWN };
enum { MAX_TIMEOUT = 1000000, MAX_REPEAT = 1000000, SECONDS_BETWEEN_LINES = 2 };

struct arguments {
    struct reduce_arguments shared;
    bool json;
};

static error_t parse_shared_option(int key, char *arg, struct argp_state *state)
{
    struct reduce_arguments *arguments = state->input;
    switch (key) {
    case 'd':
        ARRAY_PUSH(&arguments->driver_names, arg);
        return 0;
    case 'n':
        arguments->options.repeats = parse_number("--repeat", arg, 1, MAX_REPEAT);
        return 0;
    case 'o':
        arguments->output = arg;
        return 0;
    case OPTION_TIMEOUT:
        arguments->options.timeout = parse_number("--timeout", arg, 1, MAX_TIMEOUT);
        return 0;
    case ARGP_KEY_SUCCESS:
        if (!arguments->output || !*arguments->output)
            refuse("name the file to write with -o");
        input_guard_output(arguments->path, arguments->output);
        return 0;
    default:
        return parse_trace_path(key, arg, state, &arguments->path);
    }
}

static const struct argp_option shared_options[] = {
    {"output", 'o', "FILE", .doc = "The file to write"},
    {"driver", 'd', "NAME", .doc = "The driver that fails; give several to compare only those"},
    {"repeat", 'n', "N", .doc = "How many runs a rare failure may take to show"},
    {"timeout", OPTION_TIMEOUT, "SECONDS", .doc = "Take a call that lasts this long for a hang"},
    {0},
};

const struct argp reduce_argp = {shared_options, parse_shared_option, .args_doc = "FILE"};

struct device_choice device_named(const struct reduce_options *options, const char *name)
{
    const struct driver *unused = NULL;
    ARRAY_FOREACH (driver, options->drivers) {
        unsigned index;
        if (!driver_is_named(driver, name, &index))
            continue;
        if (trace_uses_family(trace_summary(options->trace), driver->family))
            return (struct device_choice){driver, index};
        unused = driver;
    }
    if (!unused)
        refuse("there is no driver \"%s\" here; `gpusync drivers` lists those that are", name);
    refuse("%s is an %s driver, but the trace has no such calls; pick another from `gpusync "
           "drivers`",
           name, family_name(unused->family));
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
    if (!reduction->candidates)
        tell("reducing: %s", reduction->failure);
    else if (reduction->candidates > 1 && time(NULL) - last_time < SECONDS_BETWEEN_LINES)
        return;
    last_time = time(NULL);
    char *extent = format_extent(reduction->calls, reduction->size);
    tell("%s: %s after %u candidates", stage, extent, reduction->candidates);
    free(extent);
}

struct reduction reduce_aloud(struct reduce_options options)
{
    options.progress = tell_progress;
    struct reduction reduction = reduce_run(&options);
    /* A driver need not show a program's fault. */
    if (!reduction.calls && options.suspect.driver && !options.test_command &&
        check_status(options.report) == STATUS_FOUND) {
        arena_clear(&reduction.arena);
        options.suspect.driver = NULL;
        reduction = reduce_run(&options);
    }
    return reduction;
}

static void choose_drivers(struct reduce_arguments *arguments)
{
    struct reduce_options *options = &arguments->options;
    ARRAY_FOREACH (name, &arguments->driver_names) {
        struct device_choice choice = device_named(options, *name);
        if (options->suspect.driver || options->test_command)
            ARRAY_PUSH(&options->references, choice);
        else
            options->suspect = choice;
    }
}

static void print_text(const struct reduction *reduction, const struct reduce_arguments *arguments)
{
    const struct trace_summary *summary = trace_summary(arguments->options.trace);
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
        arguments->shared.options.test_command = arg;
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

    struct reduce_arguments *shared = &arguments.shared;
    struct reduce_options *options = &shared->options;
    driver_list drivers = load_drivers();
    options->drivers = &drivers;
    options->trace = input_open(shared->path);
    options->output_path = shared->output;
    struct report report =
        report_create(options->trace, check_options((struct checker_options){0}, NULL));
    options->report = &report;
    input_tell_limits(options->trace, shared->path);
    choose_drivers(shared);

    struct reduction reduction = reduce_aloud(*options);
    if (reduction.error)
        tell("%s", reduction.error);
    else if (arguments.json)
        print_json(&reduction);
    else
        print_text(&reduction, shared);

    arena_clear(&reduction.arena);
    report_release(&report);
    ARRAY_FREE(&options->references);
    ARRAY_FREE(&shared->driver_names);
    drivers_free(&drivers);
    return input_close(options->trace, shared->path,
                       reduction.error ? STATUS_BAD_INPUT : STATUS_OK);
}
