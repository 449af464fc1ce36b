#include <sys/param.h>

#include "model/execution/explanation/pass.h"

/* Of its bytes, the one that was written last. */
static struct writer writer_of(struct explaining_pass *pass, const struct root_bytes *bytes)
{
    const struct writers *writers = pass_writers(pass, bytes->root, bytes->level);
    struct writer last = {0};
    for (uint64_t at = bytes->range.start; at < bytes->range.end; at++) {
        struct writer writer = writers_get(writers, at);
        last = writer.call > last.call || (writer.call == last.call && !last.line) ? writer : last;
    }
    return last;
}

static bool has_other_writer(struct explaining_pass *pass, const struct root_bytes *bytes,
                             struct writer named)
{
    const struct writers *writers = pass_writers(pass, bytes->root, bytes->level);
    for (uint64_t at = bytes->range.start; at < bytes->range.end; at++) {
        struct writer writer = writers_get(writers, at);
        if (writer.line && memcmp(&writer, &named, sizeof writer) != 0)
            return true;
    }
    return false;
}

void pass_take_element(struct explaining_pass *pass, struct explanation *explanation)
{
    const struct root_bytes *element = &explanation->element;
    struct writer writer = writer_of(pass, element);
    struct contents_table *table = &pass->execution->contents;
    struct contents_root *root = map_get(&table->roots, element->root);
    if (!root || (writer.call == explanation->writer.call && explanation->allowed.data))
        return;
    const struct level_contents *level =
        &contents_root(table, element->root)->levels[element->level];
    uint64_t size = explanation->context.end - explanation->context.start;
    explanation->writer = writer;
    explanation->has_other_writer = has_other_writer(pass, element, writer);
    explanation->actual_call = 0;
    device_memory_free(&explanation->allowed);
    device_memory_free(&explanation->actual);
    if (!device_memory_init(&explanation->actual, size) ||
        !device_memory_init(&explanation->allowed, size))
        return;
    device_memory_set_state(&explanation->allowed, RANGE_ALL, level->state);
    device_memory_copy(&explanation->allowed, 0, &level->memory, explanation->context);
    explanation->allowed.may_hold_floats = level->memory.may_hold_floats;
}

/* Before each call that may change an element or replace it by a driver's result. */
static void take_elements(struct explaining_pass *pass, uint64_t call)
{
    ARRAY_FOREACH (explanation, &pass->explanations->list) {
        uint64_t written = explanation->fault ? 0 : writer_of(pass, &explanation->element).call;
        if (written && written <= explanation->call && written < call)
            pass_take_element(pass, explanation);
    }
}

static void note_effect(void *pass, const struct call *call, const struct effect *effect)
{
    take_elements(pass, call->number);
    if (effect->mode & ACCESS_WRITES && !(effect->mode & ACCESS_MAPS))
        pass_note_effect(pass, call_mark(call), effect);
}

static void take_actual(struct explaining_pass *pass, struct explanation *explanation,
                        const struct call *call, const struct transfer *transfer,
                        const struct delivery *delivery)
{
    const struct root_bytes *element = &explanation->element;
    const struct writers *writers = pass_writers(pass, element->root, element->level);
    uint64_t as_of = transfer->as_of - is_input_capture(call, transfer->payload);
    if (explanation->actual_call || !explanation->actual.data || delivery->is_converted ||
        transfer->item->storage.root != element->root || transfer->level != element->level ||
        as_of < explanation->writer.call)
        return;
    REGION_RUN_FOREACH (run, &delivery->region, delivery->packed) {
        struct range common = range_common(range_at(run.at, run.length), explanation->context);
        for (uint64_t at = common.start; at < common.end; at++) {
            if (writers_get(writers, at).call > explanation->writer.call)
                continue;
            device_memory_write(&explanation->actual, at - explanation->context.start,
                                delivery->data + run.packed - delivery->packed.start + at - run.at,
                                1);
            if (at == element->range.end - 1)
                explanation->actual_call = call->number;
        }
    }
}

static void note_delivery(void *user, const struct call *call, const struct transfer *transfer,
                          const struct delivery *delivery)
{
    struct explaining_pass *pass = user;
    take_elements(pass, call->number);
    if (transfer->payload->role < PAYLOAD_READBACK) {
        pass_note_transfer(pass, call, transfer, delivery);
        return;
    }
    ARRAY_FOREACH (explanation, &pass->explanations->list) {
        if (!explanation->fault)
            take_actual(pass, explanation, call, transfer, delivery);
    }
}

/* The shader's facts know better than the bindings which storage it leaves alone. */
static void note_unrun_launch(struct explaining_pass *pass, const struct command *command,
                              const effect_array *effects)
{
    ARRAY_FOREACH (effect, effects) {
        uint64_t key = dependencies_key(effect->storage.root, __builtin_ctz(effect->levels));
        bool writes = false;
        ARRAY_FOREACH (use, &command->uses)
            writes |= use->storage == key && use->mode & ACCESS_WRITES;
        if (writes)
            pass_note_effect(pass, command->call, effect);
    }
}

static void demand_element(struct explaining_pass *pass, struct demand *demand,
                           const struct explanation *explanation)
{
    const struct root_bytes *element = &explanation->element;
    struct data_use use = {dependencies_key(element->root, element->level),
                           explanation->is_texel ? RANGE_ALL : element->range,
                           .mode = ACCESS_READS};
    pass_follow(pass, use.storage);
    demand_take(demand, &(struct command){.uses = {.items = &use, .count = 1}});
}

/* Adds the launches that the explanation needs, and chooses its likely writer if it has none. */
static void choose_launches(struct explaining_pass *pass, const struct dependencies *dependencies,
                            struct explanation *explanation, struct map *launches)
{
    struct demand demand = {0};
    if (explanation->fault)
        explanation->likely_writer = explanation->call;
    else
        demand_element(pass, &demand, explanation);
    for (size_t i = dependencies->commands.count; i-- > 0;) {
        const struct command *command = &dependencies->commands.items[i];
        uint64_t call = command->call.number;
        if (call > explanation->call ||
            !(call == explanation->likely_writer || demand_needs(&demand, command, false)))
            continue;
        demand_take(&demand, command);
        ARRAY_FOREACH (use, &command->uses)
            pass_follow(pass, use->storage);
        if (command->is_launch) {
            map_put(launches, call, launches);
            explanation->likely_writer = explanation->likely_writer ?: call;
        }
    }
    demand_free(&demand);
}

static bool is_done(struct explaining_pass *pass, uint64_t call)
{
    ARRAY_FOREACH (explanation, &pass->explanations->list) {
        if (call <= explanation->call)
            return false;
        if (!explanation->fault && !explanation->actual_call &&
            writer_of(pass, &explanation->element).call <= explanation->call)
            return false;
    }
    return true;
}

static void run_launch(struct explaining_pass *pass, const struct traced_launch *launch,
                       const struct command *command, double deadline)
{
    enum { LEAST_SECONDS = 10 };
    uint64_t call = launch->call.number;
    double left = deadline - launch_clock();
    ARRAY_FOREACH (explanation, &pass->explanations->list)
        left = explanation->likely_writer == call ? MAX(left, LEAST_SECONDS) : left;
    struct open_command *open = pass->execution->command;
    if (left <= 0) {
        pass->is_late = true;
        note_unrun_launch(pass, command, &open->effects);
        return;
    }
    /* execution_run() forgets the effects of a launch that it cannot run. */
    effect_array effects = {0};
    ARRAY_FOREACH (effect, &open->effects)
        ARRAY_PUSH(&effects, *effect);
    execution_run(pass->execution, &(struct launch_limits){.seconds = left});
    if (launch->obstacle || launch->result.gap >= GAP_DEADLINE)
        note_unrun_launch(pass, command, &effects);
    ARRAY_FREE(&effects);
    ARRAY_FOREACH (explanation, &pass->explanations->list) {
        const char *doubt = launch->doubt ? launch->doubt : launch->result.doubt;
        if (explanation->likely_writer != call)
            continue;
        explanation->kernel = launch->kernel;
        if (launch->obstacle)
            explanation->obstacle = memory_printf("%s", launch->obstacle);
        explanation->doubt = doubt ? memory_printf("%s", doubt) : NULL;
    }
}

static void run_pass(struct explanations *explanations, struct trace *trace,
                     const struct dependencies *dependencies)
{
    struct map launches = {0};
    struct explaining_pass pass = {.explanations = explanations};
    ARRAY_FOREACH (explanation, &explanations->list)
        choose_launches(&pass, dependencies, explanation, &launches);
    pass.execution = execution_create(
        trace, &(struct execution_options){explanations->code, explanations->facts, .user = &pass,
                                           .run = pass_run_launch, note_effect, note_delivery});
    double deadline = launch_clock() + explanations->seconds;
    for (const struct traced_launch *launch;
         (launch = execution_next(pass.execution)) && !is_done(&pass, launch->call.number);) {
        const struct command *command = dependencies_find(dependencies, launch->call.number);
        take_elements(&pass, launch->call.number);

        if (command && map_get(&launches, launch->call.number))
            run_launch(&pass, launch, command, deadline);
        else if (command)
            note_unrun_launch(&pass, command, &pass.execution->command->effects);
    }
    take_elements(&pass, UINT64_MAX);
    ARRAY_FOREACH (explanation, &explanations->list) {
        explanation->is_faulty = pass.is_faulty;
        explanation->has_gap = pass.has_gap;
        explanation->is_late = pass.is_late;
    }
    execution_destroy(pass.execution);
    pass_free_writers(&pass);
    map_free(&launches, NULL);
}

static void forget_answer(struct explanation *explanation)
{
    device_memory_free(&explanation->allowed);
    device_memory_free(&explanation->actual);
    for (size_t i = 0; i < explanation->journal_count; i++)
        journal_free(&explanation->journals[i]);
    ARRAY_FREE(&explanation->bindings);
    free(explanation->obstacle);
    free(explanation->doubt);
    *explanation = (struct explanation){explanation->call, explanation->fault, explanation->element,
                                        explanation->context, .is_texel = explanation->is_texel};
}

void explanations_find(struct explanations *explanations, struct trace *trace)
{
    struct dependencies dependencies = dependencies_read(trace, explanations->facts);
    run_pass(explanations, trace, &dependencies);
    /* The last launch that may write an element need not be the one that did. */
    bool has_missed = false;
    ARRAY_FOREACH (explanation, &explanations->list)
        has_missed |=
            explanation->writer.line && explanation->writer.call != explanation->likely_writer;
    for (size_t i = 0; has_missed && i < explanations->list.count; i++) {
        struct explanation *explanation = &explanations->list.items[i];
        uint64_t writer = explanation->writer.call;
        forget_answer(explanation);
        explanation->likely_writer = writer;
    }
    if (has_missed)
        run_pass(explanations, trace, &dependencies);
    dependencies_free(&dependencies);
}

void explanations_free(struct explanations *explanations)
{
    ARRAY_FOREACH (explanation, &explanations->list)
        forget_answer(explanation);
    ARRAY_FREE(&explanations->list);
    map_free(&explanations->calls, free);
}
