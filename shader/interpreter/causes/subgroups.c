/* Code that uses subgroups rightly gives the same results for each size of them. */
#include <math.h>
#include <sys/param.h>

#include "shader/bytecode/floats.h"
#include "shader/interpreter/causes/inspector.h"
#include "shader/interpreter/saved_outputs.h"

enum { TRIED_GROUPS = 2, WORD = sizeof(uint32_t) };
#define MAX_SECONDS_FOR_TRIALS 0.5

/* Another size adds floats in another order. Where their bounds were lost, as after a native_
 * function, words that are close as ordinary floats are taken for such. */
static bool may_differ_by_rounding(const struct device_memory *a, const struct device_memory *b,
                                   uint64_t at)
{
    unsigned inexact = (a->states[at] | b->states[at]) & BYTE_INEXACT;
    unsigned size = inexact == BYTE_INEXACT_HALF     ? 2
                    : inexact == BYTE_INEXACT_DOUBLE ? sizeof(double)
                                                     : sizeof(float);
    at -= at % size;
    if (inexact & BYTE_INEXACT_TEXEL || size > a->size - at)
        return inexact;
    double x = float_decode(word_load(a->data + at, size), size);
    double y = float_decode(word_load(b->data + at, size), size);
    if (inexact)
        return !(fabs(x - y) >
                 bound_unpack(a->bounds[at / WORD]) + bound_unpack(b->bounds[at / WORD]));
    return fabs(x) > 0x1p-60 && fabs(x) < 0x1p60 && fabs(x - y) < 0x1p-10 * fabs(x);
}

/* The size of the memory if there is none. */
static uint64_t first_difference(const struct device_memory *a, const struct device_memory *b)
{
    uint64_t at = 0;
    while (at < a->size &&
           (a->data[at] == b->data[at] || (a->states[at] | b->states[at]) & BYTE_UNKNOWN ||
            !(a->states[at] & b->states[at] & BYTE_DEFINED) || may_differ_by_rounding(a, b, at)))
        at++;
    return at;
}

static bool find_difference(const struct run *run, const saved_outputs *outputs, struct fault *site)
{
    ARRAY_FOREACH (output, outputs) {
        uint64_t at = first_difference(&output->after, output->memory);
        if (at == output->after.size)
            continue;
        for (uint32_t i = 1; i < run->bytecode->variables.count; i++) {
            const struct place *place = &run->places[i];
            if (place->touched && place->touched->memory == output->memory &&
                at - place->start < place->size)
                *site = (struct fault){
                    .variable = i, .object = place->object, .offset = (int64_t)(at - place->start)};
        }
        return true;
    }
    return false;
}

/* The first operation across a subgroup, or else the first use of a built-in variable of one. */
static uint32_t subgroup_line(const struct bytecode *bytecode)
{
    bool *shows_size = memory_zeroed(bytecode->register_count * sizeof *shows_size);
    uint32_t line = 0;
    ARRAY_FOREACH (operation, &bytecode->operations) {
        const uint32_t *operands = operation->operands;
        if (operation->flags & OP_SUBGROUP && operation->line) {
            line = operation->line;
            break;
        }
        bool uses = shows_size[operands[0]] || shows_size[operands[1]] || shows_size[operands[2]];
        line = uses && !line ? operation->line : line;
        if (operation->result)
            shows_size[operation->result] = uses || (operation->code == OP_BUILTIN &&
                                                     builtin_shows_subgroups(operation->number));
    }
    free(shows_size);
    return line;
}

/* Returns false if it did not end. */
static bool try_size(const struct run *run, uint32_t size, double deadline, bool *has_faults)
{
    struct launch launch = *run->launch;
    launch.subgroup_size = size;
    struct launch_result result = launch_try(&launch, TRIED_GROUPS, deadline);
    *has_faults = false;
    ARRAY_FOREACH (fault, &result.faults)
        *has_faults |= fault->certainty == FAULT_CERTAIN;
    bool has_ended = result.gap < GAP_DEADLINE;
    launch_result_free(&result);
    return has_ended;
}

static void try_sizes(const struct run *run, const saved_outputs *outputs,
                      struct launch_result *result)
{
    static const uint32_t sizes[] = {32, 64, 8};
    double now = launch_clock();
    double deadline =
        now + MIN(MAX_SECONDS_FOR_TRIALS, run->deadline ? (run->deadline - now) / 4 : INFINITY);
    bool had_faults;
    bool goes_on =
        try_size(run, run->subgroup_size, deadline, &had_faults) && outputs_keep_results(outputs);
    outputs_restore(outputs);
    for (size_t i = 0; i < LENGTH_OF(sizes) && goes_on; i++) {
        struct likely_cause cause = {CAUSE_SUBGROUP_SIZE,
                                     .subgroup_sizes = {run->subgroup_size, sizes[i]}};
        bool has_faults;
        if (sizes[i] == run->subgroup_size)
            continue;
        goes_on = try_size(run, sizes[i], deadline, &has_faults);
        if (goes_on && (has_faults != had_faults || find_difference(run, outputs, &cause.site))) {
            cause.site.event.line = subgroup_line(run->bytecode);
            cause.site.other.action = ACTION_NONE;
            ARRAY_PUSH(&result->causes, cause);
            goes_on = false;
        }
        outputs_restore(outputs);
    }
}

void compare_subgroup_sizes(struct run *run, struct launch_result *result)
{
    saved_outputs outputs = {0};
    if (outputs_save(run, &outputs))
        try_sizes(run, &outputs, result);
    outputs_free(&outputs);
}
