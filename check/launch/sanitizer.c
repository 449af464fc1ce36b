/* The time goes first to the first and last launch of each kernel and grid, and to those whose
 * values stand out; in a replay's output, to the launches with snapshots. The launches between run
 * in order while their half of the budget lasts, since each needs the results of those before it.
 */
#include "check/launch/sanitizer.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "check/launch/causes.h"
#include "check/launch/faults.h"

/* Of the reasons for a kernel's gaps, the highest is told. */
enum { RANK_SKIPPED = 1, RANK_OF_GAPS, RANK_OBSTACLE = RANK_OF_GAPS + GAP_TOO_LARGE + 1 };

#define LEAST_SECONDS_FOR_A_LAUNCH 0.05

/* New values stand out after this many launches without any. */
enum { STEADY_LAUNCHES = 8, MAX_KNOWN_VALUES = 1 << 16, MAX_ODD_LAUNCHES = 64 };

/* The launches of one kernel and grid. */
struct series {
    uint64_t last_call;
    uint64_t steady_launches;
};

struct sanitizer {
    const struct sanitizer_options *options;
    struct report *report;
    struct code_cache *code;
    struct coverage coverage;
    struct map preferred;    /* the launches that come first for the time, by call */
    struct map rows;         /* one more than the position in the coverage, by kernel */
    uint64_t launches;       /* all that the trace has, up to the last call wanted */
    uint64_t preferred_left; /* that are still to come */
    double spent_between;
    char *first_doubt; /* of any launch so far, or NULL */
};

/* What list_launches() keeps. */
struct listing {
    struct map series; /* by grid */
    struct map values; /* those that each series has had */
    struct map snapshots;
    struct map codes;
    unsigned odd_launches;
};

/* Launches come as they return, so an earlier one of another thread may still follow. */
static bool is_past_the_end(const struct sanitizer *sanitizer, const struct traced_launch *launch)
{
    return sanitizer->options->last_call && launch->call.number > sanitizer->options->last_call;
}

static bool stands_out(struct listing *listing, struct series *series,
                       const struct traced_launch *launch)
{
    bool is_new = listing->values.count < MAX_KNOWN_VALUES &&
                  !map_put(&listing->values, launch->grid ^ launch->values, listing);
    bool was_steady = series->steady_launches >= STEADY_LAUNCHES;
    series->steady_launches = is_new ? 0 : series->steady_launches + 1;
    return is_new && was_steady && listing->odd_launches++ < MAX_ODD_LAUNCHES;
}

static void list_launch(struct sanitizer *sanitizer, struct listing *listing,
                        const struct traced_launch *launch)
{
    struct series *series = map_get(&listing->series, launch->grid);
    bool is_first = !series;
    if (is_first)
        map_put(&listing->series, launch->grid, series = memory_zeroed(sizeof *series));
    if (is_first && launch->kernel->code)
        map_put(&listing->codes, (uintptr_t)launch->kernel->code, launch->kernel->code);
    series->last_call = launch->call.number;
    if (stands_out(listing, series, launch) || is_first)
        map_put(&sanitizer->preferred, launch->call.number, sanitizer);
    if (launch->has_snapshot)
        map_put(&listing->snapshots, launch->call.number, sanitizer);
}

static void list_launches(struct sanitizer *sanitizer, struct trace *trace)
{
    struct listing listing = {0};
    struct execution *execution =
        execution_create(trace, &(struct execution_options){sanitizer->code, .only_lists = true});
    for (const struct traced_launch *launch; (launch = execution_next(execution));) {
        if (is_past_the_end(sanitizer, launch))
            continue;
        sanitizer->launches++;
        if (launch->call.number >= sanitizer->options->first_call)
            list_launch(sanitizer, &listing, launch);
    }
    execution_destroy(execution);
    MAP_FOREACH (entry, &listing.series)
        map_put(&sanitizer->preferred, ((struct series *)entry->value)->last_call, sanitizer);
    if (listing.snapshots.count) {
        map_free(&sanitizer->preferred, NULL);
        sanitizer->preferred = listing.snapshots;
    }
    sanitizer->preferred_left = sanitizer->preferred.count;
    /* A run with snapshots wants only some of its kernels. */
    if (!listing.snapshots.count)
        code_cache_compile_ahead(sanitizer->code, &listing.codes,
                                 sanitizer->options->is_interrupted);
    map_free(&listing.codes, NULL);
    map_free(&listing.series, free);
    map_free(&listing.values, NULL);
}

static struct kernel_coverage *row_of(struct sanitizer *sanitizer, const struct kernel *kernel)
{
    size_t number = (uintptr_t)map_get(&sanitizer->rows, kernel->index);
    if (!number) {
        ARRAY_PUSH(
            &sanitizer->coverage.kernels,
            (struct kernel_coverage){text_printf("%s", kernel->name), .kernel = kernel->index});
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
    case GAP_NO_MEMORY:
        text = text_printf(PAST_MEMORY_LIMIT);
        break;
    default:
        text = text_printf("it is past the limits on the grid, on a work-group or on its memory");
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
static double seconds_for(struct sanitizer *sanitizer, bool is_preferred)
{
    const struct sanitizer_options *options = sanitizer->options;
    double budget = options->seconds;
    double left = budget - sanitizer->coverage.seconds;
    if ((options->is_interrupted && *options->is_interrupted) ||
        (options->only_preferred && !is_preferred))
        return 0;
    if (!budget)
        return -1;
    if (!is_preferred)
        return MAX(MIN(left, budget / 2 - sanitizer->spent_between), 0);
    /* Most launches end well within their share, so each may take more than an equal one. */
    uint64_t sharers = MAX(sanitizer->preferred_left, 1);
    sanitizer->preferred_left = sharers - 1;
    return MAX(left / (1 + (double)(sharers - 1) / 4),
               left > -budget ? LEAST_SECONDS_FOR_A_LAUNCH : 0);
}

/* It may treble a launch's time, so once time is short only a kernel's first gets it. */
static bool wants_variation(const struct sanitizer *sanitizer, const struct kernel_coverage *row)
{
    enum { SHARE = 16 };
    return sanitizer->options->measures_variation && row &&
           (!row->launches_examined ||
            sanitizer->coverage.seconds < sanitizer->options->seconds / SHARE);
}

static void examine(struct sanitizer *sanitizer, struct execution *execution,
                    const struct traced_launch *launch, uint64_t position)
{
    const struct sanitizer_options *options = sanitizer->options;
    struct kernel_coverage *row =
        launch->call.number >= options->first_call ? row_of(sanitizer, launch->kernel) : NULL;
    bool is_preferred = map_get(&sanitizer->preferred, launch->call.number);
    double seconds = seconds_for(sanitizer, is_preferred);
    if (seconds != 0) {
        if (options->progress)
            options->progress(options->user, position, sanitizer->launches, launch->kernel->name);
        execution_run(execution,
                      &(struct launch_limits){seconds > 0 ? seconds : 0, options->threads,
                                              options->finds_causes, .is_repeat = !is_preferred,
                                              .measures_variation =
                                                  is_preferred && wants_variation(sanitizer, row)});
    }
    sanitizer->coverage.seconds += launch->result.seconds;
    sanitizer->spent_between += is_preferred ? 0 : launch->result.seconds;
    if (launch->doubt && !sanitizer->first_doubt)
        sanitizer->first_doubt = text_printf("%s", launch->doubt);
    if (row && launch->was_tried) {
        launch_report_faults(sanitizer->report->checker, launch);
        launch_report_causes(sanitizer->report->checker, launch);
        account(row, launch);
    } else if (row) {
        row->is_out_of_time = true;
        if (!row->gap)
            set_gap(row, RANK_SKIPPED, text_printf("the time ran out"));
    }
    if (row)
        row->launches++;
    if (options->launched)
        options->launched(options->user, launch, is_preferred);
}

static void take_result(void *user, const struct compared_result *result)
{
    struct sanitizer *sanitizer = user;
    struct readback_comparison *all = &sanitizer->coverage.readbacks;
    if (sanitizer->options->compared)
        sanitizer->options->compared(sanitizer->options->user, result);
    if (result->kind != RESULT_READBACK)
        return;
    if (result->bytes.wrong && !all->wrong) {
        char *name = storage_name(result->storage);
        all->first = result->bytes.first;
        all->first.offset -= result->storage->region.skip;
        all->call = result->call;
        all->object = text_printf("%s", name);
        all->doubt = sanitizer->first_doubt ? memory_printf("%s", sanitizer->first_doubt) : NULL;
        free(name);
    }
    all->compared += result->bytes.compared;
    all->wrong += result->bytes.wrong;
}

struct coverage sanitize_trace(struct trace *trace, struct report *report,
                               const struct sanitizer_options *options)
{
    struct code_cache own_code = {.analysis = report->analysis};
    struct sanitizer sanitizer = {options, report,
                                  .code = options->code ? options->code : &own_code};
    struct coverage *coverage = &sanitizer.coverage;
    list_launches(&sanitizer, trace);
    struct execution *execution = execution_create(
        trace, &(struct execution_options){
                   sanitizer.code, report->facts,
                   .compared = options->compares ? take_result : NULL, &sanitizer, options->margin,
                   .annotations = checker_start_annotations(report->checker)});
    uint64_t position = 0;
    for (const struct traced_launch *launch;
         (sanitizer.launches || options->compared) && (launch = execution_next(execution));) {
        if (!is_past_the_end(&sanitizer, launch))
            examine(&sanitizer, execution, launch, ++position);
        else if (position == sanitizer.launches)
            break;
    }
    const struct trace_summary *summary = trace_summary(trace);
    coverage->lacks_later_calls =
        (summary->ending == TRACE_STOPPED || summary->ending == TRACE_RECORDING) &&
        (!options->last_call || options->last_call > summary->last_call);
    coverage->lacks_earlier_calls =
        summary->facts->excerpt && options->first_call < summary->facts->excerpt->first_call;
    execution_destroy(execution);
    ARRAY_FOREACH (row, &coverage->kernels) {
        coverage->launches += row->launches;
        coverage->launches_examined += row->launches_examined;
        row->is_unexamined |= !row->launches_examined && !row->groups_examined &&
                              row->gap_rank != RANK_OF_GAPS + GAP_AFTER_FAULT;
    }
    map_free(&sanitizer.preferred, NULL);
    code_cache_free(&own_code);
    free(sanitizer.first_doubt);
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
