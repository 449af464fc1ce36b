#include "replay/runner/trial.h"

#include <stdio.h>

#include "replay/runner/poison.h"

struct attempt {
    const struct driver *driver;
    enum device_search search;
    enum device_match match; /* for SEARCH_RECORDED */
};

typedef ARRAY(struct attempt) attempt_list;

bool trace_uses_family(const struct trace_summary *summary, enum family family)
{
    for (size_t i = 0; i < summary->function_count; i++) {
        const struct function *function = summary->functions[i].function;
        if (function->id != FUNCTION_COUNT && family_of(function->api) == family)
            return true;
    }
    return false;
}

const Pb__Driver *trace_recorded_driver(const struct trace_summary *summary, enum family family)
{
    const char *api = family_name(family);
    for (size_t i = 0; i < summary->facts->n_drivers; i++) {
        if (strncmp(summary->facts->drivers[i]->api, api, strlen(api)) == 0)
            return summary->facts->drivers[i];
    }
    return NULL;
}

/* How likely a driver on this machine is to be the recorded one, before it is loaded. */
enum likelihood { UNLIKELY, POSSIBLE, LIKELY };

static enum likelihood likelihood_of(const struct driver *driver, const Pb__Driver *recorded)
{
    if (recorded && !driver->name_prefix)
        return POSSIBLE;
    return recorded && driver_matches(driver, recorded) ? LIKELY : UNLIKELY;
}

/* The recorded device in its version, then in another, then its driver's first, then any. Each is
 * tried by replaying on it, so the usual case loads one driver, once. */
static attempt_list plan_attempts(const struct trial_options *options, enum family family)
{
    static const struct {
        enum likelihood least;
        enum likelihood most;
        enum device_search search;
        enum device_match match;
    } rounds[] = {
        {LIKELY, LIKELY, SEARCH_RECORDED, MATCH_RECORDED},
        {POSSIBLE, POSSIBLE, SEARCH_RECORDED, MATCH_RECORDED},
        {LIKELY, LIKELY, SEARCH_RECORDED, MATCH_OTHER_VERSION},
        {POSSIBLE, POSSIBLE, SEARCH_RECORDED, MATCH_OTHER_VERSION},
        {LIKELY, LIKELY, SEARCH_FIRST, MATCH_OTHER_DEVICE},
        {UNLIKELY, POSSIBLE, SEARCH_FIRST, MATCH_OTHER_DEVICE},
    };
    attempt_list attempts = {0};
    if (options->choices[family].driver) {
        ARRAY_PUSH(&attempts,
                   (struct attempt){options->choices[family].driver, .search = SEARCH_INDEX});
        return attempts;
    }
    const Pb__Driver *recorded = trace_recorded_driver(options->summary, family);
    for (size_t i = 0; i < LENGTH_OF(rounds); i++) {
        ARRAY_FOREACH (driver, options->drivers) {
            if (driver->family != family || driver->launcher.count)
                continue;
            enum likelihood likelihood = likelihood_of(driver, recorded);
            if (likelihood >= rounds[i].least && likelihood <= rounds[i].most)
                ARRAY_PUSH(&attempts, (struct attempt){driver, rounds[i].search, rounds[i].match});
        }
    }
    return attempts;
}

/* Drops the attempt that has failed, and all with its driver if that does not start. */
static void drop_first_attempt(attempt_list *attempts, const struct outcome *outcome)
{
    const struct driver *broken = outcome_start_failure(outcome) ? attempts->items[0].driver : NULL;
    size_t kept = 0;
    for (size_t i = 1; i < attempts->count; i++) {
        if (attempts->items[i].driver != broken)
            attempts->items[kept++] = attempts->items[i];
    }
    attempts->count = kept;
}

static void request_device(const struct trial_options *options, const struct attempt *attempt,
                           struct job *job, struct child_options *child)
{
    const struct driver *driver = attempt->driver;
    struct device_request request = {attempt->search, driver->software,
                                     options->choices[driver->family].index,
                                     .match = attempt->match};
    const Pb__Driver *recorded = trace_recorded_driver(options->summary, driver->family);
    if (recorded)
        device_set_names(&request.recorded, recorded);
    job->requests[driver->family] = request;
    child->drivers[driver->family] = driver;
}

/* The first family for which the worker found no device, or FAMILY_COUNT. */
static enum family take_devices(struct trial *trial, const struct child_options *child)
{
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        const struct found_device *device = outcome_device(&trial->outcome, family);
        if (child->drivers[family] && !device)
            return family;
        if (device)
            trial->choices[family] = (struct device_choice){child->drivers[family], device->index};
    }
    return FAMILY_COUNT;
}

/* Leaves `job` and `child` as they were for the last attempt. */
static struct trial try_drivers(const struct trial_options *options, struct job *job,
                                struct child_options *child)
{
    struct trial trial = {.missing = FAMILY_COUNT};
    attempt_list attempts[FAMILY_COUNT] = {0};
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (!trace_uses_family(options->summary, family))
            continue;
        attempts[family] = plan_attempts(options, family);
        if (!attempts[family].count)
            trial.missing = family;
    }
    for (bool more = trial.missing == FAMILY_COUNT; more;) {
        for (enum family family = 0; family < FAMILY_COUNT; family++) {
            if (attempts[family].count)
                request_device(options, attempts[family].items, job, child);
        }
        outcome_free(&trial.outcome);
        trial.outcome =
            options->begun ? child_end(options->begun, child->limits) : child_run(job, child);
        trial.missing = take_devices(&trial, child);
        if (trial.missing != FAMILY_COUNT)
            drop_first_attempt(&attempts[trial.missing], &trial.outcome);
        more = trial.missing != FAMILY_COUNT && attempts[trial.missing].count;
    }
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        ARRAY_FREE(&attempts[family]);
    return trial;
}

static void prepare(const struct trial_options *options, struct job *job,
                    struct child_options *child)
{
    *job = (struct job){.sync = options->sync,
                        .probes = options->probes,
                        .fill = options->expose_unwritten ? SECOND_FILL : 0};
    *child = (struct child_options){
        .limits = options->limits, .log_path = options->log_path, .silent = options->silent};
    snprintf(job->trace_path, sizeof job->trace_path, "%s", options->trace_path);
    if (options->output_path)
        snprintf(job->output_path, sizeof job->output_path, "%s", options->output_path);
}

struct pending_job *trial_begin(const struct trial_options *options)
{
    struct job job;
    struct child_options child;
    prepare(options, &job, &child);
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        const struct driver *driver = options->choices[family].driver;
        if (!trace_uses_family(options->summary, family))
            continue;
        if (!driver || driver->launcher.count)
            return NULL;
        request_device(options, &(struct attempt){driver, .search = SEARCH_INDEX}, &job, &child);
    }
    return child_begin(&job, &child);
}

struct trial trial_run(const struct trial_options *options)
{
    struct job job;
    struct child_options child;
    prepare(options, &job, &child);
    measure_prepare(&job);
    struct trial trial = try_drivers(options, &job, &child);
    measure_finish(&job, &child, &trial.outcome);
    if (options->probes.poison && trial.missing == FAMILY_COUNT &&
        trial.outcome.kind == OUTCOME_FINISHED && trial.outcome.has_filled)
        poison_run(&job, &child, &trial.outcome);
    return trial;
}
