/* An enqueued kernel, with its arguments. */
#include <sys/param.h>

#include "base/hash.h"
#include "model/cl/state.h"
#include "model/execution/cl/cl.h"
#include "model/gaps.h"

static const struct cl_kernel *launched_kernel(const struct execution *execution,
                                               const struct call *call)
{
    bool launches = call_id(call) == FN_clEnqueueNDRangeKernel || call_id(call) == FN_clEnqueueTask;
    return launches ? cl_model_kernel(execution->model.cl, call_arg(call, ARG_kernel)) : NULL;
}

/* False for a launch of no work-items. */
static bool read_grid(const struct call *call, struct launch *launch)
{
    struct elements global = call_elements(call, ARG_global_work_size);
    struct elements local = call_elements(call, ARG_local_work_size);
    bool is_task = call_id(call) == FN_clEnqueueTask;
    launch->dimensions = is_task ? 1 : MIN(global.count, 3);
    for (size_t i = 0; i < 3; i++) {
        bool is_given = !is_task && i < launch->dimensions;
        launch->global_size[i] = is_given ? elements_at(global, i) : 1;
        launch->global_offset[i] = elements_at(call_elements(call, ARG_global_work_offset), i);
        launch->group_size[i] =
            is_given ? MIN(elements_at(local, i), UINT32_MAX) : is_task || local.count;
    }
    return launch->dimensions && launch->global_size[0] && launch->global_size[1] &&
           launch->global_size[2];
}

static struct kernel *kernel_of(struct execution *execution, const struct call *call,
                                uint64_t *grid)
{
    if (call->function->flags & FUNCTION_DISPATCHES)
        return execution_hidden_kernel(execution, call,
                                       "the commands of this command buffer are not known", grid);
    const struct cl_kernel *kernel = launched_kernel(execution, call);
    struct launch launch = {0};
    if (!kernel || !read_grid(call, &launch))
        return NULL;
    struct kernel_arguments *arguments = kernel_arguments_of(execution, kernel->object.handle);
    if (!arguments->kernel) {
        const char *entry_point = kernel->routine->name;
        char *name = memory_printf("kernel %s", entry_point);
        arguments->kernel = code_cache_kernel(
            execution->options.code, program_code(execution, kernel->routine->program, entry_point),
            entry_point, name);
        free(name);
    }
    *grid = hash_bytes(launch.global_size, sizeof launch.global_size, arguments->kernel->index).low;
    return arguments->kernel;
}

static struct launch_binding bind_memory(struct execution *execution,
                                         const struct cl_memory *memory)
{
    struct storage storage = storage_of_cl_memory(memory);
    struct launch_binding binding =
        execution_bind_storage(execution, &storage, 0, memory->root->size);
    binding.range = range_at(memory->offset, memory->size);
    return binding;
}

static struct launch_binding bind_image(struct execution *execution, const struct cl_memory *memory)
{
    struct launch_binding binding = bind_memory(execution, memory);
    const struct storage *storage = binding.object;
    const struct cl_image *given = &memory->image;
    struct image_binding *image = arena_alloc(&execution->arena, sizeof *image);
    cl_mem_object_type type = given->type;
    *image = (struct image_binding){
        cl_texel_format(&storage->image),
        type == CL_MEM_OBJECT_IMAGE3D                                          ? 3
        : type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY ? 2
                                                                               : 1,
        .level_count = 1,
        .levels = {{binding.memory, memory->offset, .row_pitch = storage->region.row_pitch,
                    storage->region.slice_pitch}},
        .channel_order = given->channel_order,
        .channel_type = given->channel_type,
    };
    for (int i = 0; i < 3; i++)
        image->levels[0].extent[i] = MAX(MIN(given->extent[i], UINT32_MAX), 1);
    return (struct launch_binding){.image = image, .object = storage};
}

/* It lasts until the next build. A launch that could not be prepared may have changed it. */
static struct launch_binding bind_program_variable(struct execution *execution,
                                                   const struct cl_kernel *kernel,
                                                   const struct variable *variable)
{
    uint64_t program = kernel->routine->program->object.number;
    uint64_t builds = (uintptr_t)map_get(&execution->builds, program);
    uint64_t identity[] = {program, builds, variable->id};
    uint64_t key = hash_bytes(identity, sizeof identity, 0).low;
    struct device_memory *memory = map_get(&execution->program_variables, key);
    if (!memory) {
        map_put(&execution->program_variables, key, memory = memory_zeroed(sizeof *memory));
        device_memory_init(memory, variable->type->size);
        device_memory_write(memory, 0, variable->initial, variable->type->size);
        /* Drivers differ in whether another build gives it its first value again, and no snapshot
         * holds it. */
        const Pb__Excerpt *excerpt = trace_summary(execution->trace)->facts->excerpt;
        if (builds > 1 ||
            (excerpt && kernel->routine->program->object.created.number < excerpt->first_call))
            device_memory_taint(memory, RANGE_ALL, BYTE_UNKNOWN);
    }
    if (execution->has_skipped_blindly)
        device_memory_taint(memory, RANGE_ALL, BYTE_UNKNOWN);
    return (struct launch_binding){memory, .range = {0, memory->size}};
}

static struct launch_binding bind_argument(struct execution *execution,
                                           const struct cl_kernel *kernel,
                                           const struct variable *variable)
{
    const struct kernel_arguments *arguments =
        kernel_arguments_of(execution, kernel->object.handle);
    size_t index = variable->argument;
    struct cl_argument passed =
        index < kernel->arguments.count ? kernel->arguments.items[index] : (struct cl_argument){0};
    struct argument_value value = index < arguments->values.count ? arguments->values.items[index]
                                                                  : (struct argument_value){0};
    const struct cl_memory *memory = cl_model_memory(execution->model.cl, passed.value);
    uintptr_t sampler = (uintptr_t)map_get(&execution->samplers, passed.value);
    switch (variable->kind) {
    case RESOURCE_VALUE:
        if (value.bytes.count < variable->type->size)
            return (struct launch_binding){0};
        return (struct launch_binding){execution_constant_memory(execution, value.bytes.items,
                                                                 value.bytes.count,
                                                                 value.bytes.count),
                                       .range = RANGE_ALL};
    case RESOURCE_LOCAL_POINTER:
        return (struct launch_binding){.range = {0, value.size}};
    case RESOURCE_SAMPLER:
        return (struct launch_binding){.is_value = true, .value = sampler};
    case RESOURCE_IMAGE:
        return memory && memory->kind == CL_KIND_IMAGE ? bind_image(execution, memory)
                                                       : (struct launch_binding){0};
    default:
        if (passed.is_svm ? !passed.value || cl_model_pointee(execution->model.cl, passed.value)
                          : !passed.value && value.is_set)
            return (struct launch_binding){.is_value = true, .value = passed.value};
        return memory && !passed.is_svm ? bind_memory(execution, memory)
                                        : (struct launch_binding){0};
    }
}

static int compare_addresses(const void *left, const void *right)
{
    uint64_t a = ((const struct host_allocation *)left)->address;
    uint64_t b = ((const struct host_allocation *)right)->address;
    return (a > b) - (a < b);
}

/* A pointer to the start of one allocation may be the end of another. */
static void add_pointees(const struct cl_model *model, struct map *reached, uint64_t pointer)
{
    for (uint64_t back = 0; back < 2; back++) {
        struct cl_memory *memory = cl_model_svm(model, pointer - back);
        if (memory)
            map_put(reached, memory->host_address, memory);
    }
}

/* A kernel that finds no pointer in memory reaches only what its arguments point into. */
static void bind_allocations(struct execution *execution, const struct cl_kernel *kernel,
                             struct launch *launch)
{
    const struct cl_model *model = execution->model.cl;
    struct map reached = {0};
    if (launch->bytecode->host_use.granule && !kernel->routine->keeps_to_arguments) {
        RANGE_TREE_FOREACH (addresses, &model->svm, RANGE_ALL)
            map_put(&reached, addresses->range.start, cl_memory_at(addresses));
    }
    ARRAY_FOREACH (embedded, &kernel->embedded)
        add_pointees(model, &reached, embedded->pointer);
    ARRAY_FOREACH (argument, &kernel->arguments) {
        if (argument->is_svm)
            add_pointees(model, &reached, argument->value);
    }
    struct host_allocation *allocations =
        arena_alloc(&execution->arena, (reached.count + 1) * sizeof *allocations);
    MAP_FOREACH (entry, &reached) {
        struct launch_binding binding = bind_memory(execution, entry->value);
        if (binding.memory)
            allocations[launch->allocation_count++] =
                (struct host_allocation){entry->key, binding.memory, binding.object};
    }
    qsort(allocations, launch->allocation_count, sizeof *allocations, compare_addresses);
    launch->allocations = allocations;
    map_free(&reached, NULL);
}

/* The trace holds nothing of system memory, nor of USM whose functions were not supported. */
static bool has_unrecorded_memory(const struct execution *execution, const struct launch *launch)
{
    const Pb__Facts *facts = trace_summary(execution->trace)->facts;
    for (size_t i = 0; i < facts->n_gaps; i++) {
        if (gap_hides_allocations(facts->gaps[i]))
            return launch->bytecode->host_use.granule;
    }
    return false;
}

static const char *bind(struct execution *execution, const struct call *call, struct launch *launch,
                        struct launch_binding *bindings)
{
    const struct cl_kernel *kernel = launched_kernel(execution, call);
    const struct bytecode *bytecode = launch->bytecode;
    if (has_unrecorded_memory(execution, launch))
        return "it may follow a pointer to memory that is not recorded";
    read_grid(call, launch);
    for (size_t i = 0; i < bytecode->variables.count; i++) {
        const struct variable *variable = &bytecode->variables.items[i];
        if (variable->is_program_scope)
            bindings[i] = bind_program_variable(execution, kernel, variable);
        else if (variable->is_resource && variable->argument >= 0)
            bindings[i] = bind_argument(execution, kernel, variable);
    }
    if (execution->model.cl->svm.count)
        bind_allocations(execution, kernel, launch);
    return NULL;
}

const struct execution_api cl_execution = {
    .describe_effect = cl_describe_effect,
    .is_held = cl_is_held,
    .follow = cl_follow,
    .kernel_of = kernel_of,
    .bind = bind,
    .release = kernels_free,
};
