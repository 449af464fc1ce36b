#include "triage/isolate/examination.h"

struct examiner {
    const struct examination_options *options;
    struct examination result;
};

static void take_result(void *user, const struct compared_result *result)
{
    struct examiner *examiner = user;
    struct wrong_value *wrong = &examiner->result.wrong;
    if (!result->bytes.wrong || result->kind != examiner->options->compared ||
        result->call.number < examiner->options->first_compared_call || wrong_value_exists(wrong))
        return;
    *wrong = (struct wrong_value){{*result, *result->storage}, expectation_of(result)};
    wrong->mismatch.result.storage = NULL;
    wrong->mismatch.result.delivery = NULL;
    wrong->mismatch.storage.label = NULL;
}

static void take_grid(void *user, const struct launch *launch)
{
    ((struct examiner *)user)->result.grid = *launch;
}

static bool holds_undefined_bytes(const struct launch *launch)
{
    for (size_t i = 0; launch->bindings && i < launch->bytecode->variables.count; i++) {
        const struct launch_binding *binding = &launch->bindings[i];
        uint64_t size = binding->memory ? device_memory_length(binding->memory, binding->range) : 0;
        if (size && memchr(binding->memory->states + binding->range.start, 0, size))
            return true;
    }
    return false;
}

static void take_launch(struct examination *examination, const struct traced_launch *launch)
{
    const struct launch_result *result = &launch->result;
    struct launch *grid = &examination->grid;
    examination->leaves_undefined_bytes |= holds_undefined_bytes(grid);
    grid->bytecode = NULL;
    grid->bindings = NULL;
    grid->allocations = NULL;
    examination->launches++;
    examination->last_launch = launch->call.number;
    examination->operations += result->operations;
    examination->is_valid &= launch->was_tried && !launch->obstacle && !launch->doubt &&
                             !result->gap && !result->unbound_variable;
    examination->has_notes |= launch->kernel->bytecode && launch->kernel->bytecode->may_spin;
    ARRAY_FOREACH (fault, &result->faults) {
        examination->is_valid &= fault->certainty == FAULT_HARMLESS;
        examination->has_notes = true;
    }
}

struct examination examine(const char *path, const struct examination_options *options)
{
    struct trace *trace = trace_try_open(path);
    if (!trace)
        return (struct examination){0};
    struct examiner examiner = {options, .result.is_valid = true};
    struct execution *execution = execution_create(
        trace, &(struct execution_options){options->code, .compared = take_result, &examiner,
                                           BLAME_MARGIN, .bound = take_grid});
    struct launch_limits limits = options->limits;
    for (const struct traced_launch *launch;
         !wrong_value_exists(&examiner.result.wrong) && (launch = execution_next(execution));) {
        if (limits.seconds > 0)
            execution_run(execution, &limits);
        limits.seconds -= launch->result.seconds;
        take_launch(&examiner.result, launch);
    }
    execution_destroy(execution);
    trace_close(trace);
    return examiner.result;
}
