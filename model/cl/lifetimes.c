/* A command buffer keeps its kernels' arguments without retaining them, and a driver may give a
 * deleted object's handle to another. So its kernels remember the objects themselves. */
#include "model/cl/state.h"

void cl_lifetime_drop(struct cl_lifetime *lifetime)
{
    if (lifetime && --lifetime->references == 0)
        free(lifetime);
}

static struct cl_lifetime *lifetime_of(struct cl_memory *memory)
{
    if (!memory->lifetime) {
        memory->lifetime = memory_zeroed(sizeof *memory->lifetime);
        *memory->lifetime = (struct cl_lifetime){.references = 1,
                                                 .noun = cl_object_noun(&memory->object),
                                                 .number = memory->object.number};
    }
    memory->lifetime->references++;
    return memory->lifetime;
}

void cl_lifetime_end(const struct cl_model *model, struct cl_memory *memory)
{
    if (memory->lifetime)
        memory->lifetime->ended = model->last_release;
    cl_lifetime_drop(memory->lifetime);
    memory->lifetime = NULL;
}

void cl_kernel_follow_lifetime(const struct cl_model *model, struct cl_kernel *kernel, size_t index)
{
    const struct cl_argument *argument = &kernel->arguments.items[index];
    struct cl_memory *memory = argument->is_svm ? cl_model_pointee(model, argument->value)
                                                : cl_model_memory(model, argument->value);
    while (kernel->lifetimes.count <= index)
        ARRAY_PUSH(&kernel->lifetimes, NULL);
    cl_lifetime_drop(kernel->lifetimes.items[index]);
    kernel->lifetimes.items[index] =
        memory && !cl_routine_takes_number(kernel->routine, index) ? lifetime_of(memory) : NULL;
}
