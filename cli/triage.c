#include "cli/triage.h"

#include <sys/param.h>
#include <unistd.h>

#include "cli/check.h"
#include "cli/drivers.h"
#include "cli/options/input.h"
#include "cli/options/probes.h"
#include "viewer/json.h"

enum { OPTION_TIMEOUT = OPTION_OWN };
enum { MAX_TIMEOUT = 1000000, MAX_REPEAT = 1000, LINE_WIDTH = 100 };

struct arguments {
    struct triage_options triage;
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

/* A terminal keeps one line up to date. A log gets a line for each change. */
static void show_progress(const char *driver, const char *experiment)
{
    static char shown[LINE_WIDTH];
    char line[sizeof shown];
    snprintf(line, sizeof line, "%s: %s", driver, experiment);
    if (isatty(STDERR_FILENO))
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

/* Breaks lines between words, and indents the later ones as far as the heading reaches. */
static void print_paragraph(const char *heading, const char *text)
{
    int indent = (int)strlen(heading);
    for (; text && *text; heading = "") {
        int length = (int)strlen(text);
        const char *space =
            length + indent > LINE_WIDTH ? memrchr(text, ' ', LINE_WIDTH - indent) : NULL;
        length = space ? (int)(space - text) : length;
        printf("%-*s%.*s\n", indent, heading, length, text);
        text += length + (space != NULL);
    }
}

static void print_table(const struct triage *triage)
{
    int driver_width = (int)strlen("driver");
    int experiment_width = (int)strlen("experiment");
    ARRAY_FOREACH (row, &triage->evidence) {
        driver_width = MAX(driver_width, row->driver ? (int)strlen(row->driver) : 0);
        experiment_width = MAX(experiment_width, (int)strlen(row->experiment));
    }
    printf("%-*s  %-*s  runs  result\n", driver_width, "driver", experiment_width, "experiment");
    ARRAY_FOREACH (row, &triage->evidence)
        printf("%-*s  %-*s  %4u  %s\n", driver_width, row->driver ? row->driver : "-",
               experiment_width, row->experiment, row->runs, row->result);
}

static void print_text(const struct triage *triage)
{
    const struct conclusion *conclusion = &triage->conclusion;
    printf("verdict: %s", verdict_name(conclusion->verdict));
    if (conclusion->driver)
        printf(" (%s)", conclusion->driver);
    if (triage->location)
        printf(", at %s", triage->location);
    puts("\n");
    print_paragraph("", conclusion->message);
    if (conclusion->details)
        printf("\n%s\n", conclusion->details);
    puts("");
    print_table(triage);
    if (triage->notes.count || conclusion->workaround || conclusion->next_step)
        puts("");
    ARRAY_FOREACH (note, &triage->notes)
        print_paragraph("also:       ", *note);
    print_paragraph("workaround: ", conclusion->workaround);
    print_paragraph("next:       ", conclusion->next_step);
}

int command_triage(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"driver", 'd', "NAME",
         .doc = "Suspect only the named drivers, and run them even if the trace may harm a GPU"},
        {"repeat", 'n', "N", .doc = "Replay at least N times on each driver; by default 5"},
        {"timeout", OPTION_TIMEOUT, "SECONDS",
         .doc = "Give up on a call, or on Oclgrind, after this long; by default judged by the "
                "other drivers"},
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
    struct report report =
        report_create(settings->trace, check_options((struct checker_options){0}, NULL));
    settings->report = &report;
    input_tell_limits(settings->trace, settings->trace_path);

    struct triage triage = triage_with_progress(settings);
    if (triage.error)
        refuse("%s", triage.error);
    if (arguments.json)
        json_print(triage_json(&triage));
    else
        print_text(&triage);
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
