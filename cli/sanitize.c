#include "cli/sanitize.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "check/launch/imprecision.h"
#include "cli/options/input.h"
#include "cli/output/coverage.h"
#include "cli/output/findings.h"
#include "cli/output/sarif.h"
#include "triage/verdict/triage.h"

enum { OPTION_ALL = OPTION_PAST_CHECK, OPTION_SECONDS, OPTION_THREADS, OPTION_COMPARE };
enum { MAX_SECONDS = 1000000, MAX_THREADS_ASKED = 256 };

struct arguments {
    struct check_arguments check;
    bool has_range;
    struct sanitizer_options sanitizer;
};

static bool has_progress_line;

/* A terminal gets one line that changes, and a log a line now and then. */
static void show_progress(void *user, uint64_t launch, uint64_t launches, const char *kernel)
{
    static double next_time;
    (void)user;
    bool is_terminal = isatty(STDERR_FILENO);
    double now = launch_clock();
    bool is_due = next_time && now >= next_time;
    if (is_due || !next_time)
        next_time = now + (is_terminal ? 0.25 : 10);
    if (!is_due)
        return;
    char *line =
        text_printf("gpusync: launch %" PRIu64 " of %" PRIu64 ", %.40s", launch, launches, kernel);
    fprintf(stderr, is_terminal ? "\r%s\033[K" : "%s\n", line);
    has_progress_line = is_terminal;
    free(line);
}

/* By kernel: the imprecision that leaves the widest bounds. */
struct worst_imprecision {
    double weight;
    char *text;
};

typedef ARRAY(struct worst_imprecision) imprecision_array;

static void keep_imprecision(void *user, const struct traced_launch *launch, bool is_preferred)
{
    imprecision_array *all = user;
    (void)is_preferred;
    while (all->count <= launch->kernel->index)
        ARRAY_PUSH(all, (struct worst_imprecision){0});
    struct worst_imprecision *worst = &all->items[launch->kernel->index];
    if (launch->result.imprecision.weight <= worst->weight)
        return;
    free(worst->text);
    *worst =
        (struct worst_imprecision){launch->result.imprecision.weight, imprecision_describe(launch)};
}

/* Frees the array. */
static json_t *take_imprecisions(imprecision_array *all)
{
    json_t *texts = json_array();
    ARRAY_FOREACH (worst, all) {
        if (worst->text)
            json_array_append_new(texts, json_text(worst->text));
        free(worst->text);
    }
    ARRAY_FREE(all);
    return texts;
}

static enum status status_of(const struct report *report, const struct coverage *coverage)
{
    const struct readback_comparison *readbacks = &coverage->readbacks;
    if (check_status(report) != STATUS_OK || (readbacks->wrong && !readbacks->doubt))
        return STATUS_FOUND;
    bool is_unfinished = readbacks->doubt || (checker_options(report->checker)->strict &&
                                              !coverage_is_whole_run(coverage));
    ARRAY_FOREACH (row, &coverage->kernels)
        is_unfinished |= row->is_unexamined;
    return is_unfinished ? STATUS_UNFINISHED : STATUS_OK;
}

/* `stream` and `json` may be NULL. */
static enum status sanitize(struct arguments *arguments, FILE *stream, json_t **json)
{
    struct checker_options settings =
        check_options(arguments->check.options, arguments->check.suppressions_path);
    struct trace *trace = input_open(arguments->check.path);
    struct report report = report_prepare(trace, settings);
    arguments->sanitizer.progress = show_progress;
    arguments->sanitizer.finds_causes = true;
    imprecision_array imprecisions = {0};
    arguments->sanitizer.user = &imprecisions;
    arguments->sanitizer.launched = json ? keep_imprecision : NULL;
    struct coverage coverage = sanitize_trace(trace, &report, &arguments->sanitizer);
    if (has_progress_line)
        fputs("\r\033[K", stderr);
    if (arguments->has_range && !coverage.launches)
        refuse("--calls: none of these calls launches a compute shader or kernel");
    if (stream) {
        findings_print(&report, stream);
        if (arguments->sanitizer.compares)
            readbacks_print(&coverage.readbacks, stream);
        coverage_print(&coverage, &report, arguments->check.path, stream);
    }
    if (json) {
        *json = findings_json(&report);
        json_object_set_new(*json, "coverage", coverage_json(&coverage));
        json_object_set_new(*json, "imprecisions", take_imprecisions(&imprecisions));
        if (arguments->sanitizer.compares)
            json_object_set_new(*json, "readbacks", readbacks_json(&coverage.readbacks));
    }
    enum status status = status_of(&report, &coverage);
    if (arguments->check.sarif)
        sarif_print(&report, trace, status);
    coverage_free(&coverage);
    report_release(&report);
    if (stream != stderr)
        input_tell_limits(trace, arguments->check.path);
    return input_close(trace, arguments->check.path, status);
}

enum status sanitize_after_run(const char *path, json_t **json)
{
    return sanitize(
        &(struct arguments){.check.path = path, .sanitizer.seconds = DEFAULT_SANITIZER_SECONDS},
        stderr, json);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct sanitizer_options *sanitizer = &arguments->sanitizer;
    switch (key) {
    case OPTION_ALL:
        sanitizer->seconds = 0;
        return 0;
    case OPTION_SECONDS:
        sanitizer->seconds = (double)parse_number("--seconds", arg, 1, MAX_SECONDS);
        return 0;
    case OPTION_THREADS:
        sanitizer->threads = parse_number("--threads", arg, 1, MAX_THREADS_ASKED);
        return 0;
    case 'c':
        parse_range("--calls", arg, &sanitizer->first_call, &sanitizer->last_call);
        arguments->has_range = true;
        return 0;
    case OPTION_COMPARE:
        sanitizer->compares = true;
        return 0;
    default:
        return check_parse_option(key, arg, state, &arguments->check);
    }
}

int command_sanitize(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"all", OPTION_ALL, .doc = "Leave out no launch and no work-group, however long it takes"},
        {"seconds", OPTION_SECONDS, "N", .doc = "Interpret for about this long; the default is 30"},
        {"calls", 'c', "RANGE", .doc = "Only the launches of these calls: 40, 40-60, 40- or -60"},
        {"compare", OPTION_COMPARE,
         .doc = "Also compare what the program read back with what the specification allows"},
        {"threads", OPTION_THREADS, "N",
         .doc = "Use at most this many; the default is one for each core"},
        {"strict", OPTION_STRICT,
         .doc = "Fail on warnings too, and unless every launch was examined"},
        {"suppress", OPTION_SUPPRESS, "FILE",
         .doc = "Leave out the findings that FILE lists, as for `check'"},
        JSON_OPTION,
        SARIF_OPTION,
        {0},
    };
    static const struct argp argp = {options, parse_option, "FILE",
                                     .doc =
                                         "Find races, accesses out of bounds and undefined values "
                                         "inside shaders and kernels. It needs no driver.\v"
                                         "Exit status: 0 no errors; 1 an error; 2 bad usage or an "
                                         "unreadable file; 3 a kernel could not be examined."};
    struct arguments arguments = {
        .sanitizer = {DEFAULT_SANITIZER_SECONDS, .last_call = UINT64_MAX}};
    parse_arguments(&argp, argc, argv, &arguments);
    json_t *json = NULL;
    enum status status =
        sanitize(&arguments, arguments.check.json || arguments.check.sarif ? NULL : stdout,
                 arguments.check.json ? &json : NULL);
    if (json)
        json_print(json);
    return status;
}
