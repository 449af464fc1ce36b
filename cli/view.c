#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "base/temporary.h"
#include "cli/check.h"
#include "cli/options/input.h"
#include "cli/options/probes.h"
#include "model/compare/diff.h"
#include "triage/public/public.h"
#include "viewer/page.h"
#include "viewer/perfetto.h"

enum { OPTION_PERFETTO = OPTION_OWN, OPTION_VERDICT, OPTION_ANONYMOUS };

struct arguments {
    struct page_options page;
    const char *output;
    const char *verdict_path;
    bool perfetto;
    bool anonymous;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct page_options *page = &arguments->page;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &page->tolerance;
        return 0;
    case 'o':
        arguments->output = arg;
        return 0;
    case 'c':
        parse_range("--calls", arg, &page->first_call, &page->last_call);
        return 0;
    case OPTION_PERFETTO:
        arguments->perfetto = true;
        return 0;
    case OPTION_VERDICT:
        arguments->verdict_path = arg;
        return 0;
    case OPTION_ANONYMOUS:
        arguments->anonymous = true;
        return 0;
    default:
        if (key == ARGP_KEY_ARG && page->other_name)
            refuse("`gpusync view` shows one run or two; run it again for %s", arg);
        return parse_trace_path(key, arg, state, page->name ? &page->other_name : &page->name);
    }
}

static json_t *load_verdict(const char *path)
{
    json_error_t error;
    json_t *verdict = json_load_file(path, 0, &error);
    if (!json_is_string(json_object_get(verdict, "verdict")))
        refuse("%s: %s; `gpusync triage --json FILE` prints what --verdict takes", path,
               verdict ? "it holds no verdict" : error.text);
    return verdict;
}

/* In the present directory, since the trace's may be someone else's. */
static char *default_output(const char *trace_path, const char *extension)
{
    const char *name = basename(trace_path);
    const char *dot = strrchr(name, '.');
    size_t length = dot && strcmp(dot, ".gpusync") == 0 ? (size_t)(dot - name) : strlen(name);
    return memory_printf("./%.*s.%s", (int)length, name, extension);
}

static bool has_desktop(void)
{
    const char *x = getenv("DISPLAY");
    const char *wayland = getenv("WAYLAND_DISPLAY");
    return (x && *x) || (wayland && *wayland);
}

/* Does not wait: xdg-open may last as long as the browser. */
static void open_page(const char *path)
{
    const char *command[] = {"xdg-open", path, NULL};
    struct process_options options = {
        .files = {PROCESS_NULL, PROCESS_NULL, PROCESS_NULL},
        .new_session = true,
    };
    pid_t child;
    if (process_start(command, &options, &child) != 0)
        tell("cannot run xdg-open; open the page in a browser");
}

static struct trace *open_public_copy(struct trace *trace)
{
    const char *path = temporary_file_path();
    if (!path)
        refuse("cannot make a temporary directory: %s; set TMPDIR", strerror(errno));
    struct facts_cache *facts = facts_cache_of_process();
    struct code_cache code = {.analysis = facts_cache_analysis(facts)};
    struct public_result result = public_write(
        trace, path,
        &(struct public_options){&code, .facts = facts, .omits_unused_programs = true});
    code_cache_free(&code);
    if (result.error)
        refuse("cannot write a copy of the trace: %s; set TMPDIR", strerror(result.error));
    if (result.lost_source)
        tell("%s, so the page lacks it", result.lost_source);
    if (result.has_unfollowed_reads)
        tell("the page has all the data that is bound for draws, and for launches that could not "
             "be followed");
    free(result.lost_source);
    return input_open(path);
}

/* The words of a verdict may quote paths and labels. */
static json_t *public_verdict(const json_t *verdict)
{
    return json_pack("{s:O, s:O*, s:O*}", "verdict", json_object_get(verdict, "verdict"), "call",
                     json_object_get(verdict, "call"), "function",
                     json_object_get(verdict, "function"));
}

static struct checker_options check_settings(void)
{
    return check_options((struct checker_options){.lists_repeats = true}, NULL);
}

static uint64_t count_differing_results(const struct page_options *page)
{
    struct diff diff = diff_run(
        &(struct diff_options){page->name, page->other_name, page->tolerance, .aligns = true});
    uint64_t count = diff.results.differences.total;
    diff_free(&diff);
    return count;
}

/* Returns what page_write() does. */
static bool write_anonymous_page(FILE *stream, struct trace *trace, struct page_options page)
{
    struct trace *copy = open_public_copy(trace);
    struct report report = report_create(copy, check_settings());
    page.private_differing = page.other ? count_differing_results(&page) : 0;
    page.name = "trace.gpusync";
    page.is_public = true;
    page.other_name = page.other ? "other.gpusync" : NULL;
    page.other = page.other ? open_public_copy(page.other) : NULL;
    page.verdict = page.verdict ? public_verdict(page.verdict) : NULL;
    bool is_cut = page_write(stream, copy, &report, &page);
    json_decref(page.verdict);
    report_release(&report);
    trace_close(page.other);
    trace_close(copy);
    return is_cut;
}

static void write_view(const struct arguments *arguments, struct trace *trace)
{
    const struct page_options *page = &arguments->page;
    struct checker_options settings = check_settings();
    char *usual = default_output(page->name, arguments->perfetto ? "perfetto.json" : "html");
    const char *path = arguments->output ? arguments->output : usual;
    if (arguments->verdict_path && paths_are_one_file(arguments->verdict_path, path))
        refuse("%s is the verdict being read; give -o another name", path);
    if (!arguments->output &&
        !output_may_replace(usual, arguments->perfetto ? "\"traceEvents\"" : "<title>gpusync"))
        refuse("%s exists and is not from `gpusync view`; name another file with -o", usual);
    struct trace *same = arguments->perfetto ? input_open(page->name) : NULL;
    FILE *stream = output_open(path);
    struct report report = (arguments->anonymous ? report_prepare : report_create)(trace, settings);
    const char *remark = "";
    if (arguments->anonymous ? write_anonymous_page(stream, trace, *page)
                             : !arguments->perfetto && page_write(stream, trace, &report, page))
        remark = "; not everything fits, and the page says how to get the rest";
    if (arguments->perfetto &&
        !perfetto_write(stream, trace, same, &report, page->first_call, page->last_call))
        remark = ", which has only the order of calls; `gpusync run --times` records device times";
    output_close(stream, path);
    if (stream != stdout)
        tell("wrote %s%s", path, remark);
    if (!arguments->output && !arguments->perfetto && has_desktop())
        open_page(usual);
    report_release(&report);
    trace_close(same);
    free(usual);
}

int command_view(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"output", 'o', "PAGE", .doc = "Write this file, and do not open it"},
        {"calls", 'c', "RANGE", .doc = "Spend the page's room on these calls: 40000-60000"},
        {"verdict", OPTION_VERDICT, "JSON", .doc = "Put first what `gpusync triage --json` said"},
        {"anonymous", OPTION_ANONYMOUS,
         .doc = "Show only what a ticket would: no paths, comments or unread data"},
        {"perfetto", OPTION_PERFETTO, .doc = "Write a timeline for ui.perfetto.dev instead"},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &tolerance_argp, .group = 2}, {0}};
    static const struct argp argp = {
        options, parse_option, "FILE [OTHER]",
        .doc =
            "Write one HTML file that shows a trace's findings, timeline, calls and data, and "
            "open it if there is a desktop.\vOTHER is a second run, or the output of `gpusync "
            "replay -o`. Its data is shown beside the first's, and compared as by `gpusync diff`.",
        .children = children};
    struct arguments arguments = {.page.last_call = UINT64_MAX};
    struct page_options *page = &arguments.page;
    parse_arguments(&argp, argc, argv, &arguments);
    if (arguments.perfetto && (page->other_name || arguments.verdict_path || arguments.anonymous))
        refuse("--perfetto takes one trace, and neither --verdict nor --anonymous");

    struct trace *trace = input_open(page->name);
    page->other = page->other_name ? input_open(page->other_name) : NULL;
    page->verdict = arguments.verdict_path ? load_verdict(arguments.verdict_path) : NULL;
    write_view(&arguments, trace);
    json_decref(page->verdict);
    input_tell_limits(trace, page->name);
    enum status status = input_close(trace, page->name, STATUS_OK);
    if (page->other)
        status = input_close(page->other, page->other_name, status);
    return status;
}
