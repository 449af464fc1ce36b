/* Any value is allowed for a free word, but most are still near the interpreter's, or are its own
 * in another order. A second run shows how near: it takes the work-groups and the atomics in
 * reverse, and is off by the whole bound at each rounding. */
#include "shader/interpreter/doubts/variation.h"

#include <math.h>

#include "base/hash.h"
#include "shader/bytecode/floats.h"

/* Of a result that has no bound, such as that of a native_ function. */
#define LIKELY_RELATIVE_ERROR 0x1p-12

/* Equal values stay equal within a work-group, so that lanes which should agree still do. They go
 * the other way in the next, so that a tie in constant data is seen to fall on both sides. */
void vary_result(struct worker *worker, const struct operation *operation, struct row *out)
{
    unsigned size = operation->size;
    uint64_t seed = operation - worker->bytecode->operations.items;
    ACTIVE_FOREACH (lane, worker) {
        uint64_t *bits = &out->values[lane];
        double value = float_decode(*bits, size);
        double bound = out->bounds[lane];
        if (bound == 0 || !isfinite(value))
            continue;
        bound = bound < INFINITY ? bound : LIKELY_RELATIVE_ERROR * fabs(value);
        bool goes_up = (hash_bytes(bits, sizeof *bits, seed).low ^ worker->group) & 1;
        *bits = float_encode(value + (goes_up ? bound : -bound), size);
    }
    out->has_bounds = false;
}

bool variation_prepare(const struct run *run, saved_outputs *outputs)
{
    if (run->guesses_groups || run->guesses_subgroups || run->launch->has_free_grid)
        return false;
    ARRAY_FOREACH (touched, &run->touched) {
        if (count_free_words((*touched)->memory))
            return false;
    }
    return outputs_save(run, outputs);
}

static bool is_valid(const struct launch_result *result)
{
    ARRAY_FOREACH (fault, &result->faults) {
        if (fault->certainty == FAULT_CERTAIN)
            return false;
    }
    return !result->gap;
}

void variation_measure(const struct launch *launch, const struct launch_result *result,
                       unsigned threads, const saved_outputs *outputs)
{
    bool has_free_words = false;
    ARRAY_FOREACH (output, outputs)
        has_free_words = has_free_words || count_free_words(output->memory);
    if (!has_free_words || !is_valid(result) || !outputs_keep_results(outputs))
        return;
    outputs_restore(outputs);
    /* Code that waits for an earlier work-group never ends in reverse. */
    struct launch_result varied = launch_run(
        launch, &(struct launch_limits){2 * result->seconds + 0.2, threads, .is_varied = true});
    ARRAY_FOREACH (output, outputs) {
        uint8_t *varied_bytes = output->before.data;
        memcpy(varied_bytes, output->memory->data, output->memory->size);
        output_restore_result(output);
        if (is_valid(&varied))
            freedom_set_variation(output->memory, varied_bytes);
    }
    launch_result_free(&varied);
}
