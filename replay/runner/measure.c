#include "replay/runner/measure.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/temporary.h"

#define SECONDS_WORTH_INTERPRETING 2.0

void measure_prepare(struct job *job)
{
    if (*job->output_path)
        return;
    const char *path = temporary_file_path();
    snprintf(job->output_path, sizeof job->output_path, "%s", path ? path : "");
    job->is_sparse = true;
}

/* What holds a zero in one run and the other fill in a second was never written. */
static void compare_with_refilled_run(struct job job, struct child_options child,
                                      struct diff_options options, struct diff *diff)
{
    *job.output_path = '\0';
    measure_prepare(&job);
    job.fill = SECOND_FILL;
    child.silent = true;
    struct outcome refilled = child_run(&job, &child);
    if (refilled.differs && *job.output_path && !refilled.output_error) {
        options.refilled_path = job.output_path;
        results_free(&diff->results);
        *diff = diff_run(&options);
    }
    unlink(job.output_path);
    outcome_free(&refilled);
}

static void compare_output(const struct job *job, const struct child_options *child,
                           struct outcome *outcome)
{
    struct diff_options options = {
        job->trace_path,
        job->output_path,
        job->probes.tolerance,
        .sparse = true,
        .fill = job->ignores_fill ? job->fill : 0,
        .lists_all = job->ignores_fill,
        .marks_actual = !job->is_sparse,
        .is_slow_to_replay = outcome->has_filled && outcome->seconds > SECONDS_WORTH_INTERPRETING,
    };
    struct diff diff = diff_run(&options);
    if (diff.needs_refilled_run && outcome->has_filled && !job->fill)
        compare_with_refilled_run(*job, *child, options, &diff);
    if (diff.obstacle && !outcome->damage)
        outcome->damage = arena_copy(&outcome->arena, diff.obstacle, strlen(diff.obstacle));

    /* The worker's counts take in the results that were equal. */
    const struct results counts = outcome->results;
    uint64_t left_out = MIN(diff.results.undefined_bytes, counts.compared_bytes);
    outcome->results = diff.results;
    outcome->results.compared = counts.compared;
    outcome->results.compared_bytes = counts.compared_bytes - left_out;
    outcome->results.undefined_bytes = counts.undefined_bytes + left_out;
}

void measure_finish(const struct job *job, const struct child_options *child,
                    struct outcome *outcome)
{
    if (outcome->differs && *job->output_path && !outcome->output_error) {
        compare_output(job, child, outcome);
    } else if (outcome->differs && outcome->kind == OUTCOME_FINISHED) {
        outcome->kind = OUTCOME_FAILED;
        outcome->message =
            "results differ, but cannot be written to be compared; make room, or set TMPDIR";
    }
    if (job->is_sparse)
        unlink(job->output_path);
}

struct outcome measure(const struct job *job, const struct child_options *child)
{
    struct job own = *job;
    measure_prepare(&own);
    struct outcome outcome = child_run(&own, child);
    measure_finish(&own, child, &outcome);
    return outcome;
}
