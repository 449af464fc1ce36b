#include "replay/runner/poison.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/temporary.h"

/* The second makes NaNs, which survive even a product with zero. */
static const uint8_t patterns[] = {SECOND_FILL, 0xff};

/* A race changes results too, but will not follow the fill this many times. */
enum { CONFIRMATIONS = 3 };

static uint64_t key_of(const struct difference *result)
{
    uint64_t words[] = {result->call, result->origin, result->storage};
    return hash_bytes(words, sizeof words, 0).low;
}

/* Keeps of `suspect` what another run with zeros lacks, and another with its fill has. */
static void confirm(struct job job, const struct child_options *child, struct outcome *suspect)
{
    struct outcome again = measure(&job, child);
    job.fill = 0;
    struct outcome control = measure(&job, child);
    if (again.kind != suspect->kind || control.kind != OUTCOME_FINISHED)
        suspect->kind = OUTCOME_FINISHED;
    struct map confirmed = {0};
    ARRAY_FOREACH (result, &again.results.differences)
        map_put(&confirmed, key_of(result), result);
    ARRAY_FOREACH (result, &control.results.differences)
        map_remove(&confirmed, key_of(result));
    difference_array *differences = &suspect->results.differences;
    size_t kept = 0;
    ARRAY_FOREACH (result, differences) {
        if (map_get(&confirmed, key_of(result)))
            differences->items[kept++] = *result;
    }
    differences->count = kept;
    map_free(&confirmed, NULL);
    outcome_free(&again);
    outcome_free(&control);
}

static bool breaks_driver(const struct outcome *outcome)
{
    return outcome->kind == OUTCOME_CRASHED || outcome->kind == OUTCOME_HUNG;
}

static void add_fault(struct outcome *outcome, struct probe_fault fault, char *message)
{
    fault.kind = PROBE_UNINITIALISED;
    fault.function = arena_copy(&outcome->arena, fault.function, strlen(fault.function));
    fault.object = arena_copy(&outcome->arena, fault.object, strlen(fault.object));
    fault.message = arena_copy(&outcome->arena, message, strlen(message));
    ARRAY_PUSH(&outcome->faults, fault);
    free(message);
}

/* Each object is named once. */
static void report(const struct outcome *suspect, uint8_t fill, struct outcome *outcome)
{
    struct map named = {0};
    ARRAY_FOREACH (result, &suspect->results.differences) {
        if (map_put(&named, result->storage, result))
            continue;
        add_fault(outcome,
                  (struct probe_fault){
                      .call = result->call, result->function, result->site, result->object},
                  memory_printf("%s depends on storage that nothing wrote: %" PRIu64 " of %" PRIu64
                                " elements, from %s on, change if that holds 0x%02x in place of 0",
                                result->object, result->differing, result->elements,
                                result->element, fill));
    }
    map_free(&named, NULL);
    if (breaks_driver(suspect))
        add_fault(outcome,
                  (struct probe_fault){.call = suspect->call,
                                       suspect->function ? suspect->function : "",
                                       .object = ""},
                  memory_printf("the replay %s if storage that nothing wrote holds 0x%02x in place "
                                "of 0",
                                suspect->kind == OUTCOME_HUNG ? "hangs" : "crashes", fill));
}

/* Returns whether it found a fault. */
static bool try_pattern(const struct job *job, const struct child_options *child,
                        struct outcome *outcome)
{
    struct outcome suspect = measure(job, child);
    for (int i = 0; i < CONFIRMATIONS; i++) {
        if (suspect.results.differences.count || (breaks_driver(&suspect) && i == 0))
            confirm(*job, child, &suspect);
    }
    size_t known = outcome->faults.count;
    report(&suspect, job->fill, outcome);
    outcome_free(&suspect);
    return outcome->faults.count > known;
}

static void try_patterns(struct job probe, const struct child_options *child,
                         struct outcome *outcome)
{
    memcpy(probe.trace_path, probe.output_path, sizeof probe.trace_path);
    *probe.output_path = '\0';
    probe.probes.tolerance = (struct tolerance){0};
    probe.ignores_fill = true;
    for (size_t i = 0; i < LENGTH_OF(patterns); i++) {
        probe.fill = patterns[i];
        if (try_pattern(&probe, child, outcome))
            break;
    }
}

static bool is_base(const struct job *job, const struct outcome *outcome)
{
    return job->sync.mode == SYNC_FINISH && !job->sync.first_call &&
           job->sync.last_call == UINT64_MAX && !job->fill && !job->is_sparse &&
           !job->probes.omits_uploads && !outcome->output_error;
}

/* A run with zeros and a finish after all work stands for the recording, which holds whatever its
 * driver had left there. The job may have been such a run. */
void poison_run(const struct job *job, const struct child_options *child, struct outcome *outcome)
{
    struct child_options silent = *child;
    silent.silent = true;
    if (is_base(job, outcome)) {
        try_patterns(*job, &silent, outcome);
        return;
    }
    struct job probe = *job;
    probe.sync = (struct sync_plan){SYNC_FINISH, 0, UINT64_MAX};
    probe.is_sparse = probe.probes.omits_uploads = false;
    const char *zeroed = temporary_file_path();
    snprintf(probe.output_path, sizeof probe.output_path, "%s", zeroed ? zeroed : "");
    struct outcome base = zeroed ? child_run(&probe, &silent) : (struct outcome){0};
    if (!zeroed || base.kind != OUTCOME_FINISHED || base.output_error)
        outcome_remark(outcome, "poison was not tried, since %s",
                       base.message ? base.message : "no temporary file can be written");
    else
        try_patterns(probe, &silent, outcome);
    if (zeroed)
        unlink(zeroed);
    outcome_free(&base);
}
