/* The time goes first to the first and last launch of each kernel and grid. The launches between
 * run in order while their half of the budget lasts, since each needs the results of those before
 * it. */
#include "check/launch/sanitizer.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "check/launch/causes.h"
#include "check/launch/faults.h"

/* Of the reasons for a kernel's gaps, the highest is told. */
enum { RANK_SKIPPED = 1, RANK_OF_GAPS, RANK_OBSTACLE = RANK_OF_GAPS + GAP_TOO_LARGE + 1 };

#define LEAST_SECONDS_FOR_A_LAUNCH 0.05

/* The launches of one kernel and grid. */
struct series {
    uint64_t first_call;
    uint64_t last_call;
};

struct sanitizer {
    const struct sanitizer_options *options;
    struct report *report;
    struct coverage coverage;
    struct map series;  /* by grid */
    struct map rows;    /* one more than the position in the coverage, by kernel */
    uint64_t launches;  /* all that the trace has, up to the last call wanted */
    uint64_t ends_left; /* first and last launches that are still to come */
    double spent_between;
};

/* Launches come as they return, so an earlier one of another thread may still follow. */
static bool is_past_the_end(const struct sanitizer *sanitizer, const struct traced_launch *launch)
{
    return sanitizer->options->last_call && launch->call.number > sanitizer->options->last_call;
}

static void list_launches(struct sanitizer *sanitizer, struct trace *trace)
{
    struct execution *execution =
        execution_create(trace, &(struct execution_options){.only_lists = true});
    for (const struct traced_launch *launch; (launch = execution_next(execution));) {
        if (is_past_the_end(sanitizer, launch))
            continue;
        uint64_t call = launch->call.number;
        struct series *series = map_get(&sanitizer->series, launch->grid);
        sanitizer->launches++;
        if (call < sanitizer->options->first_call)
            continue;
        sanitizer->ends_left += !series || series->first_call == series->last_call;
        if (!series)
            map_put(&sanitizer->series, launch->grid,
                    series = memory_copy(&(struct series){call, call}, sizeof *series));
        series->last_call = call;
    }
    execution_destroy(execution);
}

static struct kernel_coverage *row_of(struct sanitizer *sanitizer, const struct kernel *kernel)
{
    size_t number = (uintptr_t)map_get(&sanitizer->rows, kernel->index);
    if (!number) {
        ARRAY_PUSH(&sanitizer->coverage.kernels,
                   (struct kernel_coverage){.name = text_printf("%s", kernel->name)});
        number = sanitizer->coverage.kernels.count;
        map_put(&sanitizer->rows, kernel->index, (void *)(uintptr_t)number);
    }
    return &sanitizer->coverage.kernels.items[number - 1];
}

static char *gap_text(const struct traced_launch *launch)
{
    struct source_line line = kernel_line(launch->kernel, launch->result.gap_line);
    char *name = source_line_name(line);
    char *text;
    switch (launch->result.gap) {
    case GAP_UNKNOWN_DATA:
        text = text_printf(
            "%s depends on data that only a driver, or a launch that was left out, can give", name);
        break;
    case GAP_AFTER_FAULT:
        text = text_printf("a fault decides what follows %s", name);
        break;
    case GAP_DEADLINE:
        text = line.number && !launch->result.examined_groups
                   ? text_printf("the time ran out in the loop at %s", name)
                   : text_printf("the time ran out");
        break;
    case GAP_STEP_LIMIT:
        text =
            text_printf("the loop at %s has not ended after %" PRIu64 " steps, and may never: %.*s",
                        name, MAX_STEPS_IN_GROUP, (int)MIN(line.length, 160), line.text);
        break;
    default:
        text = text_printf("it is past the limits on the grid, on a work-group or on memory");
    }
    free(name);
    return text;
}

/* Takes over the text. */
static void set_gap(struct kernel_coverage *row, int rank, char *text)
{
    free(row->gap);
    row->gap = text;
    row->gap_rank = rank;
}

static void account(struct kernel_coverage *row, const struct traced_launch *launch)
{
    const struct launch_result *result = &launch->result;
    const char *doubt = launch->doubt ? launch->doubt : result->doubt;
    row->groups += result->groups;
    row->groups_examined += result->examined_groups;
    row->launches_examined += !launch->obstacle && !result->gap;
    row->is_unexamined |= result->gap == GAP_STEP_LIMIT;
    row->is_out_of_time |= result->gap == GAP_DEADLINE;
    if (doubt && !row->doubt)
        row->doubt = text_printf("%s", doubt);
    if (launch->obstacle && row->gap_rank < RANK_OBSTACLE)
        set_gap(row, RANK_OBSTACLE, text_printf("%s", launch->obstacle));
    else if (result->gap && row->gap_rank < RANK_OF_GAPS + (int)result->gap)
        set_gap(row, RANK_OF_GAPS + (int)result->gap, gap_text(launch));
}

/* How long the launch may take: zero to leave it out, or negative for any time. */
static double seconds_for(struct sanitizer *sanitizer, const struct traced_launch *launch,
                          bool *is_between)
{
    const struct series *series = map_get(&sanitizer->series, launch->grid);
    double budget = sanitizer->options->seconds;
    double left = budget - sanitizer->coverage.seconds;
    *is_between = !series || (launch->call.number != series->first_call &&
                              launch->call.number != series->last_call);
    if (!budget)
        return -1;
    if (*is_between)
        return MAX(MIN(left, budget / 2 - sanitizer->spent_between), 0);
    /* Most launches end well within their share, so each may take more than an equal one. */
    uint64_t ends_left = MAX(sanitizer->ends_left, 1);
    sanitizer->ends_left = ends_left - 1;
    return MAX(left / MIN(ends_left, 1 + ends_left / 4),
               left > -budget ? LEAST_SECONDS_FOR_A_LAUNCH : 0);
}

static void examine(struct sanitizer *sanitizer, struct execution *execution,
                    const struct traced_launch *launch, uint64_t position)
{
    const struct sanitizer_options *options = sanitizer->options;
    struct kernel_coverage *row =
        launch->call.number >= options->first_call ? row_of(sanitizer, launch->kernel) : NULL;
    bool is_between;
    double seconds = seconds_for(sanitizer, launch, &is_between);
    if (row) {
        row->launches++;
        row->is_out_of_time |= seconds == 0;
    }
    if (seconds == 0) {
        if (row && !row->gap)
            set_gap(row, RANK_SKIPPED, text_printf("the time ran out"));
        return;
    }
    if (options->progress)
        options->progress(position, sanitizer->launches, launch->kernel->name);
    execution_run(execution, &(struct launch_limits){seconds > 0 ? seconds : 0, options->threads,
                                                     options->finds_causes, is_between});
    sanitizer->coverage.seconds += launch->result.seconds;
    sanitizer->spent_between += is_between ? launch->result.seconds : 0;
    if (row) {
        launch_report_faults(sanitizer->report->checker, launch);
        launch_report_causes(sanitizer->report->checker, launch);
        account(row, launch);
    }
}

struct coverage sanitize_trace(struct trace *trace, struct report *report,
                               const struct sanitizer_options *options)
{
    struct sanitizer sanitizer = {options, .report = report};
    struct coverage *coverage = &sanitizer.coverage;
    list_launches(&sanitizer, trace);
    struct execution *execution =
        execution_create(trace, &(struct execution_options){report->analysis, report->facts,
                                                            .compares = options->compares});
    uint64_t position = 0;
    for (const struct traced_launch *launch;
         sanitizer.launches && (launch = execution_next(execution));) {
        if (!is_past_the_end(&sanitizer, launch))
            examine(&sanitizer, execution, launch, ++position);
        else if (position == sanitizer.launches)
            break;
    }
    const struct trace_summary *summary = trace_summary(trace);
    coverage->lacks_later_calls =
        (summary->ending == TRACE_STOPPED || summary->ending == TRACE_RECORDING) &&
        (!options->last_call || options->last_call > summary->calls);
    coverage->readbacks = *execution_comparison(execution);
    if (coverage->readbacks.object)
        coverage->readbacks.object = text_printf("%s", coverage->readbacks.object);
    if (coverage->readbacks.doubt)
        coverage->readbacks.doubt = text_printf("%s", coverage->readbacks.doubt);
    execution_destroy(execution);
    ARRAY_FOREACH (row, &coverage->kernels) {
        coverage->launches += row->launches;
        coverage->launches_examined += row->launches_examined;
        row->is_unexamined |= !row->launches_examined && !row->groups_examined &&
                              row->gap_rank != RANK_OF_GAPS + GAP_AFTER_FAULT;
    }
    map_free(&sanitizer.series, free);
    map_free(&sanitizer.rows, NULL);
    return *coverage;
}

void coverage_free(struct coverage *coverage)
{
    ARRAY_FOREACH (row, &coverage->kernels) {
        free(row->name);
        free(row->gap);
        free(row->doubt);
    }
    ARRAY_FREE(&coverage->kernels);
    free(coverage->readbacks.object);
    free(coverage->readbacks.doubt);
}
