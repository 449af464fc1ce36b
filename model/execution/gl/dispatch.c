/* A dispatch, with what is bound for it. */
#include "base/hash.h"
#include "base/text.h"
#include "model/execution/gl/gl.h"
#include "model/gl/draws.h"
#include "shader/compile/glsl.h"

enum { COMPUTE_STAGE = 5 };

static struct gl_executable *current_executable(const struct gl_context *context)
{
    const struct gl_program *program = context->program || !context->pipeline
                                           ? context->program
                                           : context->pipeline->stages[COMPUTE_STAGE];
    return program ? program->executable : NULL;
}

static struct kernel *kernel_create(struct execution *execution,
                                    const struct gl_executable *executable)
{
    struct arena arena = {0};
    Pb__Source source = gl_executable_source(executable, COMPUTE_STAGE, &arena);
    const char *label = executable->program ? executable->program->object.label : NULL;
    char *name = label ? memory_printf("program %u \"%s\"", executable->program_name, label)
                       : memory_printf("program %u", executable->program_name);
    struct code *code = source.n_files ? code_cache_code(execution->options.code, &source,
                                                         execution_driver(execution, API_GL))
                                       : NULL;
    struct kernel *kernel = code_cache_kernel(execution->options.code, code,
                                              *source.options ? source.options : "main", name);
    free(name);
    arena_release(&arena);
    return kernel;
}

static struct kernel *kernel_of(struct execution *execution, const struct call *call,
                                uint64_t *grid)
{
    bool calls_list = call_id(call) == FN_glCallList || call_id(call) == FN_glCallLists;
    if (calls_list && execution->has_listed_dispatch)
        return execution_hidden_kernel(execution, call, "a display list may hold a dispatch", grid);
    if (!(call->function->flags & FUNCTION_DISPATCHES))
        return NULL;
    const struct gl_context *context = gl_model_current(execution->model.gl, call->thread);
    if (!context)
        return execution_hidden_kernel(execution, call, "the trace lacks its context", grid);
    execution->has_listed_dispatch |= context->listing.open != NULL;
    if (context->listing.open && !context->listing.executes)
        return NULL;
    struct gl_executable *executable = current_executable(context);
    bool is_direct = !call_has(call, ARG_indirect);
    if (!executable || (is_direct && !(call->args[0] && call->args[1] && call->args[2])))
        return NULL;
    struct linked_program *program = linked_program_of(execution, executable);
    if (!program->kernel)
        program->kernel = kernel_create(execution, executable);
    *grid = hash_bytes(call->args, is_direct ? call->function->param_count * sizeof *call->args : 0,
                       program->kernel->index)
                .low;
    return program->kernel;
}

static const Pb__GlProgram *reflection_of(struct execution *execution, const struct call *call)
{
    return current_executable(gl_model_current(execution->model.gl, call->thread))->note->program;
}

static enum gl_path path_of(enum resource_kind kind)
{
    return kind == RESOURCE_STORAGE_BLOCK   ? GL_PATH_STORAGE
           : kind == RESOURCE_UNIFORM_BLOCK ? GL_PATH_UNIFORM
           : kind == RESOURCE_IMAGE         ? GL_PATH_IMAGE
           : kind == RESOURCE_SAMPLER       ? GL_PATH_FETCH
                                            : GL_PATH_COUNTER;
}

/* The driver names each element of an array of blocks, but only the first of an array of images. */
static bool is_resource_of(const struct gl_resource *resource, const struct variable *variable)
{
    const char *name = variable->block_name ? variable->block_name : variable->name;
    if (resource->path != path_of(variable->kind) || !starts_with(resource->name, name))
        return false;
    const char *subscripts = resource->name + strlen(name);
    const char *last = strrchr(variable->subscripts, '[');
    if (variable->block_name || !last)
        return strcmp(subscripts, variable->subscripts) == 0;
    return *subscripts == '[' &&
           strncmp(subscripts, variable->subscripts, last - variable->subscripts) == 0 &&
           resource->element == strtoul(last + 1, NULL, 10);
}

/* False if the driver found it inactive. SPIR-V need have no names, and declares each binding. */
static bool find_resource(const struct linked_program *program, const struct variable *variable,
                          struct gl_resource *found)
{
    const struct code *code = program->kernel->code;
    bool is_declared =
        code->source->language == LANGUAGE_SPIRV || variable->kind == RESOURCE_ATOMIC_COUNTER;
    *found = (struct gl_resource){.path = path_of(variable->kind)};
    module_decoration(code->module, variable->id, NO_MEMBER, SpvDecorationBinding, &found->binding);
    found->binding += variable->element;
    ARRAY_FOREACH (resource, &program->executable->resources) {
        if (is_declared ? resource->path == found->path && resource->binding == found->binding
                        : is_resource_of(resource, variable)) {
            *found = *resource;
            return found->binding < GL_MODEL_BINDINGS;
        }
    }
    /* Some traces from NVIDIA's driver list no counters. */
    return variable->kind == RESOURCE_ATOMIC_COUNTER && found->binding < GL_MODEL_BINDINGS;
}

/* With nothing bound, nothing is known of what the shader gets. */
static struct launch_binding bind_buffer(struct execution *execution,
                                         const struct gl_buffer_range *bound, uint64_t skip)
{
    if (!bound->buffer)
        return (struct launch_binding){.is_unbound = true};
    /* A call that was not recorded may have given it its storage. */
    if (!bound->buffer->size && execution->doubts[API_GL])
        return (struct launch_binding){0};
    struct storage storage = storage_of_gl_buffer(bound->buffer);
    struct launch_binding binding =
        execution_bind_storage(execution, &storage, 0, bound->buffer->size);
    binding.range = range_common(binding.range, range_at(bound->offset, bound->size));
    binding.range.start = range_at(binding.range.start, skip).end;
    return binding;
}

static struct launch_binding bind_resource(struct execution *execution,
                                           const struct gl_context *context,
                                           const struct linked_program *program,
                                           const struct variable *variable)
{
    struct gl_resource resource;
    uint32_t offset = 0;
    if (variable->kind == RESOURCE_VALUE)
        return uniforms_bind(execution, program, variable);
    if (!find_resource(program, variable, &resource))
        return (struct launch_binding){0};
    module_decoration(program->kernel->code->module, variable->id, NO_MEMBER, SpvDecorationOffset,
                      &offset);
    struct launch_binding binding =
        variable->kind == RESOURCE_SAMPLER
            ? texture_bind_sampler(execution, context, &resource, variable)
        : variable->kind == RESOURCE_IMAGE
            ? texture_bind_image(execution, &context->images[resource.binding])
            : bind_buffer(execution, gl_resource_range(context, &resource), offset);
    binding.slot = gl_resource_slot(&resource);
    return binding;
}

/* Returns NULL, or why they cannot be had. */
static const char *read_counts(struct execution *execution, const struct gl_context *context,
                               const struct call *call, uint64_t counts[3], bool *is_free)
{
    struct gl_buffer_range bound = {gl_context_buffer(context, GL_DISPATCH_INDIRECT_BUFFER),
                                    call_arg(call, ARG_indirect), 3 * sizeof(GLuint)};
    struct launch_binding binding = bind_buffer(execution, &bound, 0);
    if (!binding.memory || !range_covers(binding.range, range_at(bound.offset, bound.size)))
        return "its counts of work-groups lie outside their buffer";
    for (uint64_t i = 0; i < bound.size; i++) {
        unsigned state = binding.memory->states[bound.offset + i];
        if (!state || state & BYTE_UNKNOWN)
            return state ? "its counts of work-groups are unknown"
                         : "nothing has written its counts of work-groups";
        *is_free |= state != BYTE_DEFINED;
        counts[i / sizeof(GLuint)] |= (uint64_t)binding.memory->data[bound.offset + i]
                                      << 8 * (i % sizeof(GLuint));
    }
    for (uint32_t axis = 0; axis < 3 && counts[0] && counts[1] && counts[2] && !*is_free; axis++) {
        uint32_t limit = context->max_group_counts[axis];
        if (!limit || counts[axis] <= limit)
            continue;
        execution->launch.excess.axis = axis;
        execution->launch.excess.count = (uint32_t)counts[axis];
        execution->launch.excess.limit = limit;
        return "its counts of work-groups are past the driver's limit";
    }
    return NULL;
}

static const char *bind(struct execution *execution, const struct call *call, struct launch *launch,
                        struct launch_binding *bindings)
{
    const struct gl_context *context = gl_model_current(execution->model.gl, call->thread);
    const struct linked_program *program =
        linked_program_of(execution, current_executable(context));
    const struct bytecode *bytecode = launch->bytecode;
    uint64_t counts[3] = {0};
    if (context->renders_conditionally)
        return "a query decided whether the driver ran it";
    const char *obstacle =
        call_has(call, ARG_indirect)
            ? read_counts(execution, context, call, counts, &launch->has_free_grid)
            : NULL;
    if (obstacle || !bytecode->group_size[0])
        return obstacle ? obstacle : "the size of its work-groups is not in its code";
    for (int i = 0; i < 3; i++) {
        launch->group_size[i] = call_id(call) == FN_glDispatchComputeGroupSizeARB
                                    ? (uint32_t)call->args[3 + i]
                                    : bytecode->group_size[i];
        launch->global_size[i] =
            (call_has(call, ARG_indirect) ? counts[i] : (uint32_t)call->args[i]) *
            launch->group_size[i];
    }
    launch->dimensions = 3;
    launch->has_robust_access = context->is_robust;
    for (size_t i = 0; i < bytecode->variables.count; i++) {
        const struct variable *variable = &bytecode->variables.items[i];
        size_t size = sizeof launch->group_size;
        if (variable->is_resource && strcmp(variable->name, GROUP_SIZE_UNIFORM) == 0)
            bindings[i] = (struct launch_binding){
                execution_constant_memory(execution, launch->group_size, size, size),
                .range = {0, size}};
        else if (variable->is_resource)
            bindings[i] = bind_resource(execution, context, program, variable);
    }
    return NULL;
}

const struct execution_api gl_execution = {
    .describe_effect = gl_describe_effect,
    .follow = gl_follow,
    .kernel_of = kernel_of,
    .reflection_of = reflection_of,
    .bind = bind,
    .release = linked_programs_free,
};
