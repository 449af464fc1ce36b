#include <inttypes.h>

#include "shader/bytecode/floats.h"
#include "triage/ticket/piglit/writer.h"

void put_piglit_number(text_buffer *text, bool is_float, unsigned size, const uint8_t *bytes)
{
    uint64_t word = word_load(bytes, size);
    if (is_float)
        put_printf(text, " %s", real_format(float_decode(word, size), size < sizeof(double)).text);
    else
        put_printf(text, " %" PRIu64, word);
}

const struct launch_binding *piglit_wrong_binding(const struct piglit_writer *writer)
{
    if (!writer->wrong)
        return NULL;
    const struct mismatch *mismatch = &writer->wrong->mismatch;
    for (size_t i = 0; i < writer->launch.bytecode->variables.count; i++) {
        const struct launch_binding *binding = &writer->launch.bindings[i];
        const struct storage *storage = binding->object;
        if (storage && storage->id == mismatch->storage.id &&
            (binding->image || range_contains(binding->range, mismatch->result.bytes.first.offset)))
            return binding;
    }
    return NULL;
}

static const struct device_memory *memory_of(const struct launch_binding *binding)
{
    return binding->image ? binding->image->levels[0].memory : binding->memory;
}

static bool shares_memory(const struct launch *launch)
{
    for (size_t i = 0; i < launch->bytecode->variables.count; i++) {
        const struct launch_binding *one = &launch->bindings[i];
        for (const struct launch_binding *other = launch->bindings; one->object && other < one;
             other++) {
            if (memory_of(one) == memory_of(other) &&
                (one->image || other->image || range_overlaps(one->range, other->range)))
                return true;
        }
    }
    return false;
}

static void put_inputs(void *user, const struct launch *launch)
{
    struct piglit_writer *writer = user;
    const Pb__Source *source = writer->kernel->code->source;
    writer->launch = *launch;
    if (source->language == LANGUAGE_SPIRV || source->n_files != 1)
        writer->obstacle = "its code is not one source";
    else if (shares_memory(launch) || launch->allocation_count)
        writer->obstacle = "its arguments share memory";
    else
        (source->language == LANGUAGE_GLSL ? put_gl_inputs : put_cl_inputs)(writer);
}

const char *put_piglit_test(text_buffer *text, struct trace *trace, struct analysis *analysis,
                            const struct wrong_value *wrong, const char *title)
{
    struct code_cache code = {.analysis = analysis};
    struct piglit_writer writer = {text, title, .wrong = wrong};
    struct execution *execution = execution_create(
        trace, &(struct execution_options){&code, .bound = put_inputs, .user = &writer});
    const struct traced_launch *launch = execution_next(execution);
    if (launch) {
        writer.kernel = launch->kernel;
        execution_run(execution, &(struct launch_limits){0});
    }
    if (!writer.launch.bytecode)
        writer.obstacle = "the interpreter cannot run it";
    if (!writer.obstacle)
        (writer.launch.bytecode->module->is_kernel ? put_cl_outputs : put_gl_outputs)(&writer);
    execution_destroy(execution);
    code_cache_free(&code);
    return writer.obstacle;
}
