#include "replay/runner/series.h"

struct series series_start(const struct trial_options *options)
{
    struct series series = {trial_run(options), .runs = 1};
    series.differing_runs = series.trial.outcome.results.differences.count > 0;
    return series;
}

const struct outcome *series_failure(const struct series *series)
{
    if (series->trial.outcome.kind != OUTCOME_FINISHED)
        return &series->trial.outcome;
    return series->unfinished.outcome.kind != OUTCOME_FINISHED ? &series->unfinished.outcome : NULL;
}

void series_continue(struct series *series, struct trial_options options, uint64_t runs)
{
    memcpy(options.choices, series->trial.choices, sizeof options.choices);
    options.output_path = NULL;
    options.probes.poison = false;
    while (series->runs < runs && !series_failure(series)) {
        struct trial trial = trial_run(&options);
        struct trial *kept = NULL;
        if (trial.missing != FAMILY_COUNT && trial.outcome.kind == OUTCOME_FINISHED) {
            trial.outcome.kind = OUTCOME_FAILED;
            trial.outcome.message = "the device is gone";
        }
        series->runs++;
        series->differing_runs += trial.outcome.results.differences.count > 0;
        if (trial.outcome.results.differences.count && series->differing_runs == 1)
            kept = &series->trial;
        else if (trial.outcome.kind != OUTCOME_FINISHED)
            kept = &series->unfinished;
        if (kept == &series->trial && kept->outcome.faults.count)
            kept = NULL;
        outcome_free(kept ? &kept->outcome : &trial.outcome);
        if (kept)
            *kept = trial;
    }
}

void series_free(struct series *series)
{
    outcome_free(&series->trial.outcome);
    outcome_free(&series->unfinished.outcome);
}
