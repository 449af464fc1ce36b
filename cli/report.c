#include <unistd.h>

#include "cli/options/input.h"
#include "cli/reduce.h"
#include "triage/ticket/bundle.h"

enum { OPTION_KEEP_PATHS = OPTION_OWN, OPTION_SECONDS };
enum { MAX_SECONDS = 1000000, SECONDS_BETWEEN_LINES = 2 };

struct arguments {
    struct reduce_arguments shared;
    bool keeps_paths;
    unsigned seconds;
};

static void tell_progress(const struct isolation *isolation, const char *stage)
{
    static time_t last_time;
    if (time(NULL) - last_time < SECONDS_BETWEEN_LINES)
        return;
    last_time = time(NULL);
    if (isolation->lines)
        tell("reducing %s: %zu lines, %u tried", stage, isolation->lines, isolation->candidates);
    else
        tell("reducing %s: %u tried", stage, isolation->candidates);
}

static void print_summary(const struct bundle *bundle)
{
    const struct ticket *ticket = &bundle->ticket;
    const struct conclusion *conclusion = &ticket->verdict;
    text_buffer text = {0};
    put_line(&text, "verdict: %s. %s", verdict_name(conclusion->verdict), conclusion->message);
    ARRAY_FOREACH (shortfall, &ticket->shortfalls)
        put_line(&text, "%s", *shortfall);
    if (ticket->isolation.is_cut_short)
        put_line(&text, "the reduction ended early; a larger --seconds may leave less");
    put_format(&text, "wrote %s:", bundle->path);
    for (enum bundle_member member = 0; member < BUNDLE_MEMBER_COUNT; member++) {
        if (access(bundle->members[member].path, F_OK) == 0)
            put_format(&text, " %s", bundle->members[member].name);
    }
    put(&text, "\nit discloses:\n");
    string_list disclosures = ticket_disclosures(ticket);
    ARRAY_FOREACH (disclosure, &disclosures)
        put_line(&text, "  %s", *disclosure);
    string_list_free(&disclosures);
    if (conclusion->verdict == VERDICT_DRIVER)
        put_line(&text,
                 "next: paste " TICKET_FILE " into the vendor's tracker, and attach the zip");
    else
        put_line(&text, "no driver is to blame so far, so this is no ticket for a vendor");
    put_out(&text);
    ARRAY_FREE(&text);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &arguments->shared;
    else if (key == OPTION_KEEP_PATHS)
        arguments->keeps_paths = true;
    else if (key == OPTION_SECONDS)
        arguments->seconds = parse_number("--seconds", arg, 1, MAX_SECONDS);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

int command_report(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"keep-paths", OPTION_KEEP_PATHS,
         .doc = "Leave in the command line, paths, labels, and the source and data as they are"},
        {"seconds", OPTION_SECONDS, "N",
         .doc = "Stop reducing after this long; the default is 270"},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &reduce_argp}, {0}};
    static const struct argp argp = {
        options, parse_option, .children = children,
        .doc = "Triage, reduce and export a trace, and write a zip for a ticket: " TICKET_FILE
               " to paste, the reduced trace, a C program, a piglit test and a page to view."};
    struct arguments arguments = {.seconds = DEFAULT_REPORT_SECONDS};
    parse_arguments(&argp, argc, argv, &arguments);
    output_refuse_if_trace(arguments.shared.output);
    reduce_arguments_open(&arguments.shared);

    struct bundle bundle = {&arguments.shared.setup, arguments.shared.output, arguments.keeps_paths,
                            arguments.seconds, .progress = tell_progress};
    char *error = bundle_write(&bundle);
    if (error)
        refuse("%s", error);
    print_summary(&bundle);
    bundle_free(&bundle);
    return reduce_arguments_close(&arguments.shared, STATUS_OK);
}
