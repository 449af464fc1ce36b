#include "model/execution/device_writes.h"

#include "model/execution/state.h"

enum { WORD = 4, STRETCH = 256 };

static bool is_explained(const struct delivery *delivery, struct region_run run)
{
    struct comparison comparison = {0};
    delivery_compare(delivery, run, &comparison);
    return comparison.compared == run.length && !comparison.wrong && !comparison.loose &&
           !comparison.has_other_zero;
}

static struct region_run part_of(struct region_run run, struct range at)
{
    return (struct region_run){run.packed + at.start - run.at, at.start, at.end - at.start};
}

static void note_run(struct range_set *written, const struct delivery *delivery,
                     struct region_run run)
{
    PIECE_FOREACH (piece, range_at(run.at, run.length)) {
        if (piece.start % STRETCH == 0 && piece.end - piece.start >= STRETCH &&
            is_explained(delivery, part_of(run, range_at(piece.start, STRETCH)))) {
            piece.end = piece.start + STRETCH;
        } else {
            piece = range_common(piece, range_at(piece.start / WORD * WORD, WORD));
            if (!is_explained(delivery, part_of(run, piece))) {
                /* The host may have written it, and may write the old value again. */
                device_memory_set_state(delivery->memory, piece, CONTENTS_UNKNOWN);
                continue;
            }
        }
        range_set_add(written, range_at(part_of(run, piece).packed, piece.end - piece.start));
    }
}

static void note_result(void *results, const struct compared_result *compared)
{
    const struct delivery *delivery = compared->delivery;
    if (compared->origin == compared->call.number || delivery->format.size)
        return;
    uint64_t key = result_key(compared->call.number, compared->origin);
    struct range_set *written = map_get(results, key);
    if (!written)
        map_put(results, key, written = memory_zeroed(sizeof *written));
    REGION_RUN_FOREACH (run, &delivery->region, delivery->packed)
        note_run(written, delivery, run);
}

struct map device_writes_find(struct trace *trace, double seconds)
{
    struct map results = {0};
    struct facts_cache *facts = facts_cache_of_process();
    struct code_cache code = {.analysis = facts_cache_analysis(facts)};
    struct execution *execution =
        execution_create(trace, &(struct execution_options){&code, facts, .compared = note_result,
                                                            &results, .learns_nothing = true});
    double deadline = launch_clock() + seconds;
    for (double left; execution_next(execution) && (left = deadline - launch_clock()) > 0;)
        execution_run(execution, &(struct launch_limits){.seconds = left});
    execution_destroy(execution);
    code_cache_free(&code);
    return results;
}
