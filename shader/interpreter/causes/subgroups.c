/* Code that uses subgroups rightly gives the same results for each size of them. */
#include <math.h>
#include <sys/param.h>

#include "shader/bytecode/floats.h"
#include "shader/interpreter/causes/inspector.h"

enum { TRIED_GROUPS = 2, MAX_COPIED_BYTES = 1 << 26, WORD = sizeof(uint32_t) };
#define MAX_SECONDS_FOR_TRIALS 0.5

struct output {
    const struct touched_memory *touched;
    struct device_memory before;
    struct device_memory expected; /* with the likeliest size */
};

typedef ARRAY(struct output) output_array;

/* Unlike device_memory_copy(), it keeps the bound of a last word that is not whole. */
static void assign(struct device_memory *to, const struct device_memory *from)
{
    memcpy(to->data, from->data, from->size);
    memcpy(to->states, from->states, from->size);
    memcpy(to->bounds, from->bounds, roundup(from->size, WORD));
}

static bool save_outputs(const struct run *run, output_array *outputs)
{
    uint64_t total = 0;
    ARRAY_FOREACH (touched, &run->touched) {
        const struct device_memory *memory = (*touched)->memory;
        if (!(*touched)->use.writes && !(*touched)->use.atomics)
            continue;
        total += memory->size;
        ARRAY_PUSH(outputs, (struct output){.touched = *touched});
        struct output *output = &outputs->items[outputs->count - 1];
        if (total > MAX_COPIED_BYTES || !device_memory_init(&output->before, memory->size) ||
            !device_memory_init(&output->expected, memory->size))
            return false;
        assign(&output->before, memory);
    }
    return true;
}

static void restore_outputs(const output_array *outputs)
{
    ARRAY_FOREACH (output, outputs)
        assign(output->touched->memory, &output->before);
}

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

static bool find_difference(const struct run *run, const output_array *outputs, struct fault *site)
{
    ARRAY_FOREACH (output, outputs) {
        uint64_t at = first_difference(&output->expected, output->touched->memory);
        if (at == output->expected.size)
            continue;
        for (uint32_t i = 1; i < run->bytecode->variables.count; i++) {
            const struct place *place = &run->places[i];
            if (place->touched == output->touched && at - place->start < place->size)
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

static void try_sizes(const struct run *run, const output_array *outputs,
                      struct launch_result *result)
{
    static const uint32_t sizes[] = {32, 64, 8};
    double now = launch_clock();
    double deadline =
        now + MIN(MAX_SECONDS_FOR_TRIALS, run->deadline ? (run->deadline - now) / 4 : INFINITY);
    bool had_faults;
    bool goes_on = try_size(run, run->subgroup_size, deadline, &had_faults);
    ARRAY_FOREACH (output, outputs)
        assign(&output->expected, output->touched->memory);
    restore_outputs(outputs);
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
        restore_outputs(outputs);
    }
}

void compare_subgroup_sizes(struct run *run, struct launch_result *result)
{
    output_array outputs = {0};
    if (save_outputs(run, &outputs))
        try_sizes(run, &outputs, result);
    ARRAY_FOREACH (output, &outputs) {
        device_memory_free(&output->before);
        device_memory_free(&output->expected);
    }
    ARRAY_FREE(&outputs);
}
