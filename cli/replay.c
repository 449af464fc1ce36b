#include "cli/replay.h"

#include <unistd.h>

#include "base/temporary.h"
#include "cli/drivers.h"
#include "cli/options/input.h"
#include "cli/options/probes.h"
#include "cli/output/replay_report.h"

enum { OPTION_TIMEOUT = OPTION_OWN };
enum { MAX_TIMEOUT = 1000000, MAX_REPEAT = 1000000 };

struct arguments {
    struct trial_options trial;
    struct probe_arguments probes;
    ARRAY(const char *) driver_names;
    const char *output;
    uint64_t repeat;
    bool json;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->probes;
        return 0;
    case 'd':
        ARRAY_PUSH(&arguments->driver_names, arg);
        return 0;
    case 's':
        arguments->trial.sync = parse_sync(arg);
        if (arguments->trial.sync.mode == SYNC_FIX)
            refuse(
                "a replay cannot use --sync fix; use --sync finish, or `gpusync run --sync fix`");
        return 0;
    case 'n':
        arguments->repeat = parse_number("--repeat", arg, 1, MAX_REPEAT);
        return 0;
    case 'o':
        arguments->output = arg;
        return 0;
    case OPTION_TIMEOUT:
        arguments->trial.limits.all = parse_number("--timeout", arg, 1, MAX_TIMEOUT);
        return 0;
    case OPTION_JSON:
        arguments->json = true;
        return 0;
    default:
        return parse_trace_path(key, arg, state, &arguments->trial.trace_path);
    }
}

static bool keep_output(const char *staged, const char *output, const struct outcome *outcome)
{
    int error = outcome->output_error;
    if (!error && rename(staged, output) != 0)
        error = errno;
    if (error)
        tell("cannot write %s: %s; give -o another place", output, strerror(error));
    return !error;
}

static enum status tell_missing(const struct trial_options *options, const struct trial *trial)
{
    const struct device_choice *choice = &options->choices[trial->missing];
    if (!choice->driver) {
        tell("no %s driver works here; install one, such as %s, which need no GPU",
             family_name(trial->missing), family_packages(trial->missing));
        return STATUS_UNFINISHED;
    }
    bool absent = trial->outcome.kind == OUTCOME_FINISHED;
    const char *reason = outcome_start_failure(&trial->outcome);
    char *name = driver_device_name(choice->driver, choice->index);
    tell("%s does not start: %s; `gpusync drivers` lists what works here", name,
         reason ? reason : "the driver has no such device");
    free(name);
    return absent ? STATUS_BAD_INPUT : STATUS_UNFINISHED;
}

static enum status replay(const struct arguments *arguments, struct replay_report *report)
{
    const struct trial_options *options = &arguments->trial;
    report->series = series_start(options);
    if (report->series.trial.missing != FAMILY_COUNT)
        return tell_missing(options, &report->series.trial);
    const struct outcome *first = &report->series.trial.outcome;
    bool written =
        !arguments->output || keep_output(options->output_path, arguments->output, first);
    if (!written && !first->results.compared && first->kind == OUTCOME_FINISHED)
        return STATUS_BAD_INPUT;

    series_continue(&report->series, *options, arguments->repeat);
    (arguments->json ? replay_report_print_json : replay_report_print)(report);
    if (series_failure(&report->series))
        return STATUS_UNFINISHED;
    if (report->series.differing_runs || first->faults.count)
        return STATUS_FOUND;
    if (!written)
        return STATUS_BAD_INPUT;
    return first->results.may_lack_launch_writes ? STATUS_UNFINISHED : STATUS_OK;
}

struct trace *replay_capture(const char *path, const struct trace_summary *summary,
                             const struct storage *storage, uint64_t call, char **driver)
{
    driver_list drivers = load_drivers();
    struct trial_options options = {
        .drivers = &drivers,
        .trace_path = path,
        .summary = summary,
        .probes = {.last_call = call, .capture = {call, call, storage->id, storage->level}},
        .output_path = temporary_file_path(),
        .silent = true,
    };
    if (!options.output_path)
        refuse("cannot make a temporary file: %s; set TMPDIR", strerror(errno));
    if (*driver)
        choose_driver(&options, *driver);
    struct trial trial = trial_run(&options);
    const struct outcome *outcome = &trial.outcome;
    struct trace *output = NULL;
    *driver = NULL;
    if (trial.missing != FAMILY_COUNT) {
        tell_missing(&options, &trial);
    } else if (outcome->kind != OUTCOME_FINISHED || outcome->output_error) {
        tell("the replay did not get to the contents: %s; try another --driver",
             outcome->output_error ? strerror(outcome->output_error) : outcome->message);
    } else {
        const struct device_choice *choice = &trial.choices[family_of(storage_api(storage))];
        *driver = driver_device_name(choice->driver, choice->index);
        output = input_open(options.output_path);
    }
    outcome_free(&trial.outcome);
    drivers_free(&drivers);
    return output;
}

int command_replay(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"driver", 'd', "NAME",
         .doc = "A name from `gpusync drivers`; by default the recorded driver"},
        {"sync", 's', "MODE[:FIRST-LAST]",
         .doc = "finish, flush or barrier after each dispatch, draw or enqueue"},
        {"repeat", 'n', "N", .doc = "Replay N times, to catch a race"},
        {"output", 'o', "FILE", .doc = "Write a trace that holds this replay's results"},
        {"timeout", OPTION_TIMEOUT, "SECONDS",
         .doc = "Give up on a call after this long; by default 60, or 600 for a build"},
        JSON_OPTION,
        {0},
    };
    static const struct argp_child children[] = {{.argp = &probes_argp, .group = 1}, {0}};
    static const struct argp argp = {
        options, parse_option, "FILE",
        .doc = "Run a trace again, and compare each result with what the program saw.",
        .children = children};
    driver_list drivers = load_drivers();
    struct arguments arguments = {.trial = {.drivers = &drivers}, .repeat = 1};
    parse_arguments(&argp, argc, argv, &arguments);

    const char *path = arguments.trial.trace_path;
    struct trace *trace = input_open(path);
    arguments.trial.summary = trace_summary(trace);
    arguments.trial.probes = resolve_probes(&arguments.probes, path);
    if (arguments.trial.probes.capture.last_call && !arguments.output &&
        !trace_summary(trace)->facts->replayed)
        refuse("--%s needs somewhere to put the contents; add -o FILE",
               arguments.probes.frames.end ? "frames" : "capture");
    ARRAY_FOREACH (name, &arguments.driver_names)
        choose_driver(&arguments.trial, *name);
    if (arguments.output) {
        output_refuse_if_in_use(path, arguments.output);
        output_refuse_unless_trace(arguments.output);
        /* Under another name, so that a failure to start leaves an old output alone. */
        arguments.trial.output_path = temporary_file_beside(arguments.output);
    }

    input_tell_limits(trace, path);
    struct replay_report report = {.summary = trace_summary(trace),
                                   .probes = arguments.trial.probes};
    enum status status = replay(&arguments, &report);
    if (!trace_damage(trace))
        status = input_tell_damage(report.series.trial.outcome.damage, path, status);

    series_free(&report.series);
    ARRAY_FREE(&arguments.driver_names);
    drivers_free(&drivers);
    return input_close(trace, path, status);
}
