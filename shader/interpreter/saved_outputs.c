#include "shader/interpreter/saved_outputs.h"

#include <sys/param.h>

enum { MAX_SAVED_BYTES = 1 << 26 };

/* Unlike device_memory_copy(), it keeps the bound of a last word that is not whole. */
static void assign(struct device_memory *to, const struct device_memory *from)
{
    memcpy(to->data, from->data, from->size);
    memcpy(to->states, from->states, from->size);
    memcpy(to->bounds, from->bounds, roundup(from->size, sizeof *from->bounds));
    to->may_hold_floats = from->may_hold_floats;
    freedom_forget(to);
    freedom_share(to, from);
}

bool output_duplicate(struct device_memory *to, const struct device_memory *from)
{
    if (device_memory_init(to, from->size))
        assign(to, from);
    return to->data;
}

bool outputs_save(const struct run *run, saved_outputs *outputs)
{
    uint64_t total = 0;
    ARRAY_FOREACH (touched, &run->touched) {
        struct saved_output output = {.memory = (*touched)->memory};
        if (!memory_may_be_written(*touched))
            continue;
        total += output.memory->size;
        if (total > MAX_SAVED_BYTES || !output_duplicate(&output.before, output.memory))
            return false;
        ARRAY_PUSH(outputs, output);
    }
    return true;
}

bool outputs_keep_results(const saved_outputs *outputs)
{
    ARRAY_FOREACH (output, outputs) {
        if (!output_duplicate(&output->after, output->memory))
            return false;
    }
    return true;
}

void outputs_restore(const saved_outputs *outputs)
{
    ARRAY_FOREACH (output, outputs)
        assign(output->memory, &output->before);
}

void output_restore_result(const struct saved_output *output)
{
    assign(output->memory, &output->after);
}

void outputs_free(saved_outputs *outputs)
{
    ARRAY_FOREACH (output, outputs) {
        device_memory_free(&output->before);
        device_memory_free(&output->after);
    }
    ARRAY_FREE(outputs);
}
