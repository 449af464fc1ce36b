#include "cli/triage.h"

#include <signal.h>
#include <unistd.h>

#include "cli/check.h"
#include "cli/drivers.h"
#include "cli/options/input.h"
#include "cli/options/probes.h"
#include "cli/output/verdict.h"
#include "viewer/json.h"

enum { OPTION_TIMEOUT = OPTION_PAST_CHECK, OPTION_SECONDS };
enum { MAX_TIMEOUT = 1000000, MAX_REPEAT = 1000, LINE_WIDTH = 100 };

struct arguments {
    struct triage_options triage;
    const char *suppressions_path;
    bool json;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct triage_options *triage = &arguments->triage;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &triage->tolerance;
        return 0;
    case 'd':
        ARRAY_PUSH(&triage->driver_names, arg);
        return 0;
    case 'n':
        triage->repeats = parse_number("--repeat", arg, 2, MAX_REPEAT);
        return 0;
    case OPTION_TIMEOUT:
        triage->timeout = parse_number("--timeout", arg, 1, MAX_TIMEOUT);
        return 0;
    case OPTION_SECONDS:
        triage->seconds = parse_number("--seconds", arg, 1, MAX_TIMEOUT);
        return 0;
    case OPTION_SUPPRESS:
        if (arguments->suppressions_path)
            refuse("--suppress takes one file; join the two");
        arguments->suppressions_path = arg;
        return 0;
    case OPTION_JSON:
        arguments->json = true;
        return 0;
    default:
        if (key != ARGP_KEY_ARG || !triage->trace_path)
            return parse_trace_path(key, arg, state, &triage->trace_path);
        ARRAY_PUSH(&triage->result_paths, arg);
        return 0;
    }
}

/* A terminal keeps one line up to date. A log gets a line for each experiment. */
static void show_progress(const char *driver, const char *experiment, const char *kernel)
{
    static char shown[LINE_WIDTH];
    char line[sizeof shown];
    bool is_terminal = isatty(STDERR_FILENO);
    bool names_kernel = is_terminal && kernel;
    snprintf(line, sizeof line, "%s: %s%s%s", driver, experiment, names_kernel ? " " : "",
             names_kernel ? kernel : "");
    if (is_terminal)
        fprintf(stderr, "\r\033[K%.70s", line);
    else if (strcmp(line, shown) != 0)
        tell("%s", line);
    memcpy(shown, line, sizeof shown);
}

struct triage triage_with_progress(const struct triage_options *options)
{
    struct triage_options shown = *options;
    shown.progress = show_progress;
    struct triage triage = triage_run(&shown);
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    return triage;
}

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int number)
{
    (void)number;
    is_interrupted = true;
}

/* Leaves alone a signal that is ignored. */
static void catch_interrupts(void)
{
    static const int signals[] = {SIGINT, SIGTERM};
    static const struct sigaction noting = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < LENGTH_OF(signals); i++) {
        struct sigaction present;
        if (sigaction(signals[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(signals[i], &noting, NULL);
    }
}

int command_triage(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"driver", 'd', "NAME",
         .doc = "Suspect only the named drivers, and run them even if the trace may harm a GPU"},
        {"repeat", 'n', "N",
         .doc = "Replay at least N times on each driver; by default up to 5, as time allows"},
        {"timeout", OPTION_TIMEOUT, "SECONDS",
         .doc = "Give up on a call after this long; by default judged by the other drivers"},
        {"seconds", OPTION_SECONDS, "N",
         .doc = "Begin no experiment after this long; the default is 120. The interpreter gets a "
                "share"},
        {"suppress", OPTION_SUPPRESS, "FILE",
         .doc = "Leave out the findings that FILE lists, as for `check'"},
        JSON_OPTION,
        {0},
    };
    static const struct argp_child children[] = {{.argp = &tolerance_argp}, {0}};
    static const struct argp argp = {
        options, parse_option, "FILE [RESULTS...]",
        "Say whether the program or a driver is at fault, and where.\v"
        "RESULTS are what `gpusync replay FILE -o RESULTS` wrote on other machines.\n"
        "Exit status: 0 consistent or precision; 1 application, driver or inconclusive; 2 bad "
        "usage "
        "or an unreadable file; 3 no driver can replay the trace.",
        .children = children};
    struct arguments arguments = {0};
    parse_arguments(&argp, argc, argv, &arguments);

    struct triage_options *settings = &arguments.triage;
    driver_list drivers = load_drivers();
    settings->drivers = &drivers;
    settings->trace = input_open(settings->trace_path);
    /* Comparing results asks about the same sources. */
    struct checker_options checking = {.facts = facts_cache_of_process()};
    struct report report =
        report_create(settings->trace, check_options(checking, arguments.suppressions_path));
    settings->report = &report;
    input_tell_limits(settings->trace, settings->trace_path);

    settings->is_interrupted = &is_interrupted;
    catch_interrupts();
    struct triage triage = triage_with_progress(settings);
    if (triage.error)
        refuse("%s", triage.error);
    if (arguments.json)
        json_print(triage_json(&triage));
    else
        verdict_print(&triage);
    enum status status = triage.is_unreplayable                          ? STATUS_UNFINISHED
                         : triage.conclusion.verdict > VERDICT_PRECISION ? STATUS_FOUND
                                                                         : STATUS_OK;
    triage_free(&triage);
    report_release(&report);
    drivers_free(&drivers);
    ARRAY_FREE(&settings->driver_names);
    ARRAY_FREE(&settings->result_paths);
    return input_close(settings->trace, settings->trace_path, status);
}
