/* Runs a launch, and then again on the same inputs for the journals of a few invocations. */
#include "model/execution/explanation/pass.h"
#include "shader/interpreter/saved_outputs.h"

enum { JOURNAL_SECONDS = 10 };

struct saved_input {
    struct device_memory *memory;
    struct device_memory copy;
    struct writers writers;
};

typedef ARRAY(struct saved_input) saved_inputs;

static bool save_input(saved_inputs *inputs, struct device_memory *memory)
{
    ARRAY_FOREACH (input, inputs) {
        if (input->memory == memory)
            return true;
    }
    struct saved_input input = {.memory = memory};
    if (!memory || !memory->data)
        return true;
    if (!output_duplicate(&input.copy, memory))
        return false;
    if (memory->writers)
        input.writers = writers_copy(memory->writers);
    ARRAY_PUSH(inputs, input);
    return true;
}

static bool save_inputs(saved_inputs *inputs, const struct launch *launch)
{
    bool is_saved = true;
    for (size_t i = 1; i < launch->bytecode->variables.count; i++) {
        const struct launch_binding *binding = &launch->bindings[i];
        const struct image_binding *image = binding->image;
        struct memory_use use = launch->bytecode->variables.items[i].use;
        if (use.writes || use.atomics)
            is_saved &= save_input(inputs, image && image->level_count ? image->levels[0].memory
                                                                       : binding->memory);
    }
    for (size_t i = 0; i < launch->allocation_count; i++)
        is_saved &= save_input(inputs, launch->allocations[i].memory);
    return is_saved;
}

static void free_inputs(saved_inputs *inputs)
{
    ARRAY_FOREACH (input, inputs) {
        device_memory_free(&input->copy);
        writers_reset(&input->writers, 0);
    }
    ARRAY_FREE(inputs);
}

/* Exchanges the launch's memory with the copies. */
static void swap_inputs(const saved_inputs *inputs)
{
    ARRAY_FOREACH (input, inputs) {
        struct device_memory other = *input->memory;
        *input->memory = input->copy;
        input->copy = other;
        if (!input->memory->writers)
            input->memory->writers = &input->writers;
    }
}

static bool has_global_atomics(const struct bytecode *bytecode)
{
    ARRAY_FOREACH (variable, &bytecode->variables) {
        if (variable->use.atomics && variable->space != SPACE_SHARED)
            return true;
    }
    return bytecode->host_use.atomics;
}

static struct journal_goal *add_journal(struct explanation *explanation, const uint64_t id[3])
{
    struct journal *journal = &explanation->journals[explanation->journal_count++];
    memcpy(journal->invocation, id, sizeof journal->invocation);
    return &journal->goal;
}

static void plan_event(struct explanation *explanation, const struct fault_event *event)
{
    *add_journal(explanation, event->invocation) = (struct journal_goal){
        event->action != ACTION_NONE, event->line, .fault = explanation->fault, event->action};
}

/* An undefined value's journal goes on to its use. */
static void plan_fault(struct explanation *explanation)
{
    const struct fault *fault = explanation->fault;
    bool is_used_by_maker =
        fault->kind == FAULT_UNDEFINED && memcmp(fault->event.invocation, fault->other.invocation,
                                                 sizeof fault->other.invocation) == 0;
    plan_event(explanation, is_used_by_maker ? &fault->other : &fault->event);
    if (fault->kind == FAULT_RACE || fault->kind == FAULT_DIVERGENT_BARRIER)
        plan_event(explanation, &fault->other);
}

static void plan_element(struct explaining_pass *pass, struct explanation *explanation)
{
    const struct root_bytes *element = &explanation->element;
    struct contents_root *root = contents_root(&pass->execution->contents, element->root);
    uint64_t id[3];
    writer_invocation(pass->explanations, explanation->writer, id);
    *add_journal(explanation, id) =
        (struct journal_goal){true, explanation->writer.line - 1,
                              &root->levels[element->level].memory, .bytes = element->range};
}

static void list_bindings(struct explaining_pass *pass, struct explanation *explanation,
                          const struct launch *launch)
{
    for (uint32_t i = 1; i < launch->bytecode->variables.count; i++) {
        const struct launch_binding *binding = &launch->bindings[i];
        const struct storage *storage = binding->object;
        if (!storage || !launch->bytecode->variables.items[i].is_resource)
            continue;
        const struct writers *writers = pass_writers(pass, storage->root, storage->level);
        struct explained_binding known = {
            i, *storage,
            binding->memory ? device_memory_length(binding->memory, binding->range) : 0,
            writers ? writers->last_call : 0};
        known.storage.label = NULL;
        ARRAY_PUSH(&explanation->bindings, known);
    }
}

static void write_journals(struct explaining_pass *pass, struct explanation *explanation,
                           struct launch launch, saved_inputs *inputs)
{
    struct execution *execution = pass->execution;
    const struct call *call = execution->command->call;
    struct journal_plan plan = {
        call->number,
        explanation->journals,
        explanation->journal_count,
        .needs_earlier_groups = has_global_atomics(launch.bytecode),
    };
    launch.bytecode = kernel_prepare_showing(
        execution->kernel,
        call->function->api == API_GL ? gl_execution.reflection_of(execution, call) : NULL);
    if (!launch.bytecode) {
        explanation->obstacle = memory_printf("its code is too large");
        return;
    }
    swap_inputs(inputs);
    journals_write(&launch, plan, JOURNAL_SECONDS);
    swap_inputs(inputs);
}

static void explain_fault(struct explaining_pass *pass, struct explanation *explanation,
                          const struct launch *launch)
{
    saved_inputs inputs = {0};
    plan_fault(explanation);
    if (save_inputs(&inputs, launch))
        write_journals(pass, explanation, *launch, &inputs);
    else
        explanation->obstacle = memory_printf(PAST_MEMORY_LIMIT);
    free_inputs(&inputs);
}

static bool is_needed_later(const struct explaining_pass *pass, uint64_t call)
{
    ARRAY_FOREACH (explanation, &pass->explanations->list) {
        if (explanation->likely_writer > call || !explanation->fault)
            return true;
    }
    return false;
}

/* One thread keeps the order of atomics the same as in the journals' run. */
static struct launch_result run_for_writers(struct explaining_pass *pass,
                                            const struct launch *launch,
                                            struct launch_limits limits)
{
    struct journal_plan plan = {.call = pass->execution->launch.call.number};
    limits.journal = &plan;
    limits.threads = has_global_atomics(launch->bytecode);
    struct launch_result result = launch_run(launch, &limits);
    ARRAY_FOREACH (fault, &result.faults)
        pass->is_faulty |= fault->certainty != FAULT_HARMLESS;
    pass->has_gap |= result.gap != GAP_NONE;
    pass->is_late |= result.gap == GAP_DEADLINE;
    return result;
}

struct launch_result pass_run_launch(void *user, const struct launch *launch,
                                     const struct launch_limits *limits)
{
    struct explaining_pass *pass = user;
    const struct traced_launch *traced = &pass->execution->launch;
    uint64_t call = traced->call.number;
    struct writing_call *known = pass_note_call(pass, traced->call);
    memcpy(known->global_size, launch->global_size, sizeof known->global_size);
    memcpy(known->global_offset, launch->global_offset, sizeof known->global_offset);

    ARRAY_FOREACH (explanation, &pass->explanations->list) {
        if (explanation->likely_writer == call)
            list_bindings(pass, explanation, launch);
    }
    pass_attach_writers(pass, launch);
    struct explanation *of_element = NULL;
    ARRAY_FOREACH (explanation, &pass->explanations->list) {
        if (explanation->likely_writer == call && explanation->fault)
            explain_fault(pass, explanation, launch);
        else if (explanation->likely_writer == call)
            of_element = explanation;
    }
    if (!is_needed_later(pass, call))
        return (struct launch_result){0};

    saved_inputs inputs = {0};
    if (of_element && !save_inputs(&inputs, launch))
        of_element->obstacle = memory_printf(PAST_MEMORY_LIMIT);
    struct launch_result result = run_for_writers(pass, launch, *limits);
    if (of_element) {
        pass_take_element(pass, of_element);
        if (of_element->writer.call == call && of_element->writer.line && !of_element->obstacle) {
            plan_element(pass, of_element);
            write_journals(pass, of_element, *launch, &inputs);
        }
    }
    free_inputs(&inputs);
    return result;
}
