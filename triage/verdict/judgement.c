#include <sys/param.h>

#include "check/launch/imprecision.h"
#include "triage/verdict/state.h"

struct judging {
    struct triage_state *state;
    struct judgement *judgement;
    const char *name;
    struct map wrong_readbacks; /* by storage */
    uint64_t judged_call;
};

struct judgement *judgement_create(const struct triage_state *state)
{
    struct judgement *judgement = memory_zeroed(sizeof *judgement);
    judgement->checker = checker_create(checker_options(state->options->report->checker));
    return judgement;
}

void judgement_destroy(struct judgement *judgement)
{
    if (!judgement)
        return;
    checker_destroy(judgement->checker);
    coverage_free(&judgement->coverage);
    map_free(&judgement->launches, NULL);
    map_free(&judgement->judged_kernels, NULL);
    map_free(&judgement->vague, NULL);
    ARRAY_FREE(&judgement->mismatches);
    arena_clear(&judgement->arena);
    free(judgement);
}

static void show_progress(void *user, uint64_t launch, uint64_t launches, const char *kernel)
{
    const struct judging *judging = user;
    (void)launch, (void)launches;
    triage_tell_progress(judging->state, judging->name, "interpret", kernel);
}

static void note_faults(struct launch_record *record, const struct traced_launch *launch)
{
    const struct launch_result *result = &launch->result;
    ARRAY_FOREACH (fault, &result->faults) {
        bool is_outside = fault->kind == FAULT_OUT_OF_BOUNDS || fault->kind == FAULT_BAD_INDEX ||
                          fault->kind == FAULT_OUTSIDE_IMAGE;
        bool diverges = fault->kind == FAULT_DIVERGENT_BARRIER;
        bool has_wild_address =
            fault->kind == FAULT_UNDEFINED &&
            (fault->event.action == ACTION_ADDRESS || fault->other.action == ACTION_ADDRESS);
        record->is_faulty |= fault->certainty != FAULT_HARMLESS;
        record->has_unproven_fault |= fault->certainty == FAULT_CERTAIN && launch->doubt;
        record->may_corrupt |=
            diverges || has_wild_address || (is_outside && fault->event.action != ACTION_READ);
        record->is_unsafe |= record->may_corrupt || is_outside || fault->kind == FAULT_MISALIGNED ||
                             result->gap == GAP_AFTER_FAULT;
    }
}

static void note_imprecision(struct triage_state *state, const struct kernel *kernel,
                             const struct traced_launch *launch)
{
    const struct imprecision *found = &launch->result.imprecision;
    struct kernel_imprecision *known = map_get(&state->imprecisions, (uintptr_t)kernel);
    if (!found->kind)
        return;
    if (!known)
        map_put(&state->imprecisions, (uintptr_t)kernel, known = memory_zeroed(sizeof *known));
    known->has_atomic_order |= found->kind == IMPRECISION_ATOMIC_ORDER;
    if (known->text && found->weight <= 2 * known->imprecision.weight)
        return;
    char *text = imprecision_describe(launch);
    *known = (struct kernel_imprecision){*found, launch->call,
                                         kernel_line(launch->kernel, found->line).number,
                                         triage_text(state, "%s", text), known->has_atomic_order};
    free(text);
}

static void note_unbound(struct judging *judging, const struct traced_launch *launch)
{
    struct judgement *judgement = judging->judgement;
    if (!launch->result.unbound_variable || judgement->unbound_launch.number)
        return;
    const struct variable *variable =
        &launch->kernel->bytecode->variables.items[launch->result.unbound_variable];
    judgement->unbound_launch = launch->call;
    judgement->unbound_name = triage_text(
        judging->state, "%s", variable->block_name ? variable->block_name : variable->name);
}

static unsigned vagueness_of(const struct comparison *bytes)
{
    enum { MUCH = 4, SOME = 32 }; /* one part in so many */
    uint64_t all = bytes->compared + bytes->open;
    return (MUCH * (bytes->loose + bytes->open) > all ? VAGUE_LOOSE : 0) |
           (SOME * bytes->open > all ? VAGUE_OPEN : 0) |
           (SOME * bytes->wide > all ? VAGUE_WIDE : 0);
}

static void take_launch(void *user, const struct traced_launch *launch, bool is_preferred)
{
    struct judging *judging = user;
    struct judgement *judgement = judging->judgement;
    const struct launch_result *result = &launch->result;
    struct launch_record *record = map_get(&judgement->launches, launch->call.number);
    if (!record) {
        const struct launch_record *recorded =
            judgement_launch(judging->state->recording, launch->call.number);
        record = arena_alloc(&judgement->arena, sizeof *record);
        *record = (struct launch_record){launch->call, recorded ? recorded->kernel : launch->kernel,
                                         .bytes = launch->bytes};
        map_put(&judgement->launches, launch->call.number, record);
    }
    record->is_preferred |= is_preferred;
    record->has_rival |= launch->has_rival;
    record->is_out_of_time |= !launch->was_tried || result->gap == GAP_DEADLINE;
    if (!launch->was_tried || launch->obstacle)
        return;
    record->seconds = MAX(record->seconds, result->seconds);
    record->is_examined |= !result->gap;
    record->is_judged |=
        launch->has_snapshot && judging->judged_call == launch->call.number && !result->gap;
    if (record->is_judged)
        map_put(&judgement->judged_kernels, (uintptr_t)record->kernel, record);
    record->has_other_code |= !code_is_same(launch->kernel->code, record->kernel->code);
    record->is_too_long |= result->gap == GAP_DEADLINE && result->examined_groups;
    record->is_faulty |= launch->doubt != NULL;
    record->is_endless |=
        result->gap == GAP_STEP_LIMIT || (result->gap == GAP_DEADLINE && !result->examined_groups);
    record->is_endless &= !record->is_examined;
    record->is_unsafe |= result->gap == GAP_STEP_LIMIT;
    record->may_spin = launch->kernel->bytecode->may_spin;
    record->loses_bounds |= result->lost_bounds > 0;
    note_faults(record, launch);
    note_unbound(judging, launch);
    note_imprecision(judging->state, record->kernel, launch);
}

static void take_result(void *user, const struct compared_result *result)
{
    struct judging *judging = user;
    struct judgement *judgement = judging->judgement;
    const struct comparison *bytes = &result->bytes;
    if (result->kind != RESULT_INPUT)
        judgement->bytes_compared += bytes->compared;
    if (result->kind == RESULT_OUTPUT)
        judging->judged_call = result->call.number;
    uintptr_t vagueness = result->kind == RESULT_READBACK ? vagueness_of(bytes) : 0;
    if (vagueness)
        map_put(&judgement->vague, result->origin,
                (void *)(vagueness | (uintptr_t)map_get(&judgement->vague, result->origin)));
    if (bytes->is_unlikely && !judgement->unlikely_launch.number) {
        const struct command *writer =
            dependencies_find(&judging->state->dependencies, result->last_write);
        judgement->unlikely_launch = writer ? writer->call : result->call;
    }
    if (!bytes->wrong || (result->kind == RESULT_READBACK &&
                          map_put(&judging->wrong_readbacks, result->storage->id, judging)))
        return;
    struct mismatch mismatch = {*result, *result->storage};
    const char *label = mismatch.storage.label;
    mismatch.result.storage = NULL;
    mismatch.storage.label = label ? arena_copy(&judgement->arena, label, strlen(label)) : NULL;
    ARRAY_PUSH(&judgement->mismatches, mismatch);
}

void judgement_add(struct triage_state *state, struct judgement *judgement, const char *name,
                   const char *path, struct judgement_limits limits)
{
    struct trace *trace = trace_try_open(path);
    if (!trace)
        return;
    struct judging judging = {state, judgement, .name = name};
    struct report report = *state->options->report;
    report.checker = judgement->checker;
    /* Variation can only stand in the way of a pass. */
    bool may_pass =
        !triage_find(state, VERDICT_APPLICATION, NULL) && !triage_find(state, VERDICT_DRIVER, NULL);
    struct coverage coverage = sanitize_trace(trace, &report,
                                              &(struct sanitizer_options){
                                                  limits.seconds,
                                                  .only_preferred = limits.only_snapshots,
                                                  .compares = true,
                                                  .finds_causes = true,
                                                  .measures_variation = may_pass,
                                                  .margin = BLAME_MARGIN,
                                                  .code = &state->code,
                                                  .is_interrupted = state->options->is_interrupted,
                                                  .user = &judging,
                                                  .progress = show_progress,
                                                  .launched = take_launch,
                                                  .compared = take_result,
                                              });
    if (judgement->is_begun)
        coverage_free(&coverage);
    else
        judgement->coverage = coverage;
    judgement->is_begun = true;
    map_free(&judging.wrong_readbacks, NULL);
    trace_close(trace);
}

bool judgement_has_kernel(const struct judgement *judgement, const struct kernel *kernel)
{
    return map_get(&judgement->judged_kernels, (uintptr_t)kernel);
}

uint64_t judgement_launches_judged(const struct judgement *judgement)
{
    uint64_t count = 0;
    MAP_FOREACH (entry, &judgement->launches)
        count += ((const struct launch_record *)entry->value)->is_judged;
    return count;
}

const struct mismatch *judgement_first_mismatch(const struct judgement *judgement)
{
    const struct mismatch *first = NULL;
    ARRAY_FOREACH (mismatch, &judgement->mismatches)
        first =
            first && first->result.call.number <= mismatch->result.call.number ? first : mismatch;
    return first;
}
