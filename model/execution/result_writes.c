#include "model/execution/result_writes.h"

#include <sys/param.h>

#include "model/dependencies.h"
#include "model/execution/state.h"

/* A wrong number in the recording puts only this many bytes around it in doubt. */
enum { STRETCH = 64 };

/* A free choice may also decide whether a byte is written. */
static enum write_evidence evidence_of(const struct device_memory *memory, uint64_t at,
                                       uint32_t size)
{
    uint32_t written = 0;
    uint32_t unwritten = 0;
    for (uint64_t i = at; i < at + size && i < memory->size; i++) {
        written += (memory->states[i] & ~BYTE_INEXACT) == BYTE_DEFINED;
        unwritten += !memory->states[i];
    }
    return written == size     ? EVIDENCE_WRITTEN
           : unwritten == size ? EVIDENCE_UNWRITTEN
                               : EVIDENCE_NONE;
}

static void note_run(struct result_writes *result, const struct delivery *delivery,
                     struct region_run run, enum write_evidence evidence)
{
    struct comparison comparison = {0};
    if (evidence == EVIDENCE_WRITTEN)
        delivery_compare(delivery, run, &comparison);
    uint32_t stored = MAX(delivery->format.size, 1);
    uint32_t given = MAX(delivery->given.size, 1);
    if (evidence != EVIDENCE_NONE && !comparison.wrong)
        range_set_add(evidence == EVIDENCE_WRITTEN ? &result->written : &result->unwritten,
                      range_at(run.packed / stored * given, run.length / stored * given));
}

static void note_result(void *results, const struct compared_result *compared)
{
    const struct delivery *delivery = compared->delivery;
    struct result_writes *result =
        map_get(results, result_key(compared->call.number, compared->origin));
    uint32_t unit = MAX(delivery->format.size, 1);
    if (!result || result->is_examined || compared->kind != RESULT_READBACK ||
        delivery->packed.start % unit)
        return;
    REGION_RUN_FOREACH (row, &delivery->region, delivery->packed) {
        for (struct region_run run = {row.packed, row.at, 0}; run.at + unit <= row.at + row.length;
             run = (struct region_run){run.packed + run.length, run.at + run.length, 0}) {
            enum write_evidence evidence = evidence_of(delivery->memory, run.at, unit);
            do
                run.length += unit;
            while ((run.at + run.length) % STRETCH &&
                   run.at + run.length + unit <= row.at + row.length &&
                   evidence_of(delivery->memory, run.at + run.length, unit) == evidence);
            note_run(result, delivery, run, evidence);
        }
    }
}

/* By number. It uses no facts, since a launch that is skipped makes all its bindings unknown. */
static struct map launches_behind(struct trace *trace, const struct map *results, uint64_t *last)
{
    ARRAY(uint64_t) origins = {0};
    MAP_FOREACH (entry, results) {
        const struct result_writes *result = entry->value;
        if (result->is_examined)
            continue;
        ARRAY_PUSH(&origins, result->origin);
        *last = MAX(*last, result->call);
    }
    struct dependencies dependencies = dependencies_read(trace, NULL);
    command_list slice = dependencies_slice_of_all(&dependencies, origins.items, origins.count);
    struct map launches = {0};
    ARRAY_FOREACH (command, &slice) {
        if ((*command)->is_launch)
            map_put(&launches, (*command)->call.number, trace);
    }
    ARRAY_FREE(&slice);
    dependencies_free(&dependencies);
    ARRAY_FREE(&origins);
    return launches;
}

void result_writes_examine(struct trace *trace, struct map *results, double seconds)
{
    uint64_t last = 0;
    struct map launches = launches_behind(trace, results, &last);
    struct facts_cache *facts = facts_cache_of_process();
    struct code_cache code = {.analysis = facts_cache_analysis(facts)};
    struct execution *execution =
        execution_create(trace, &(struct execution_options){&code, facts, .compared = note_result,
                                                            results, .learns_nothing = true});
    double deadline = launch_clock() + seconds;
    uint64_t first_doubt = UINT64_MAX;
    for (const struct traced_launch *launch;
         (launch = execution_next(execution)) && launch->call.number <= last;) {
        double left = deadline - launch_clock();
        if (left <= 0 || !map_get(&launches, launch->call.number))
            continue;
        execution_run(execution, &(struct launch_limits){.seconds = left});
        if (launch->doubt || launch->result.doubt)
            first_doubt = MIN(first_doubt, launch->call.number);
    }
    execution_destroy(execution);
    code_cache_free(&code);

    /* A driver that ran other code may have written more. */
    MAP_FOREACH (entry, results) {
        struct result_writes *result = entry->value;
        if (result->is_examined)
            continue;
        if (result->call >= first_doubt)
            range_set_free(&result->unwritten);
        result->follows_launch = launches.count;
        result->is_examined = true;
    }
    map_free(&launches, NULL);
}

void result_writes_destroy(void *result)
{
    range_set_free(&((struct result_writes *)result)->written);
    range_set_free(&((struct result_writes *)result)->unwritten);
    free(result);
}
