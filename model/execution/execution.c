#include <sys/param.h>

#include "base/hash.h"
#include "base/text.h"
#include "model/cl/state.h"
#include "model/execution/state.h"

static const struct execution_api *api_of(const struct call *call)
{
    return call->function->api == API_CL ? &cl_execution : &gl_execution;
}

struct execution *execution_create(struct trace *trace, const struct execution_options *options)
{
    struct execution *execution = memory_zeroed(sizeof *execution);
    execution->trace = trace;
    execution->options = *options;
    execution->owners =
        (struct payload_owners){&execution->model, .items = &execution->contents.items};
    model_init(&execution->model);
    execution->model.annotations = options->annotations;
    trace_seek(trace, 0);
    return execution;
}

static void forget_launch(struct execution *execution)
{
    launch_result_free(&execution->launch.result);
    arena_clear(&execution->arena);
    free(execution->doubt);
    execution->doubt = NULL;
}

void execution_destroy(struct execution *execution)
{
    forget_launch(execution);
    gl_execution.release(execution);
    cl_execution.release(execution);
    readbacks_free(execution);
    ARRAY_FOREACH (command, &execution->commands)
        ARRAY_FREE(&command->effects);
    ARRAY_FREE(&execution->commands);
    for (size_t i = 0; i < API_COUNT; i++)
        free(execution->doubts[i]);
    ARRAY_FREE(&execution->accesses);
    ARRAY_FREE(&execution->transfers);
    payload_owners_free(&execution->owners);
    contents_table_free(&execution->contents);
    model_free(&execution->model);
    free(execution);
}

const Pb__Driver *execution_driver(const struct execution *execution, enum api api)
{
    const Pb__Facts *facts = trace_summary(execution->trace)->facts;
    const Pb__Driver *found = NULL;
    for (size_t i = 0; i < facts->n_drivers; i++) {
        const Pb__Driver *driver = facts->drivers[i];
        if ((strcmp(driver->api, "OpenCL") == 0) != (api == API_CL))
            continue;
        if (found &&
            (strcmp(found->device, driver->device) != 0 || strcmp(found->api, driver->api) != 0))
            return NULL;
        found = driver;
    }
    return found;
}

void execution_doubt(struct execution *execution, enum api api, const char *format, ...)
{
    if (execution->doubts[api])
        return;
    va_list args;
    va_start(args, format);
    execution->doubts[api] = memory_vprintf(format, args);
    va_end(args);
}

struct kernel *execution_hidden_kernel(struct execution *execution, const struct call *call,
                                       const char *obstacle, uint64_t *grid)
{
    struct kernel *kernel =
        code_cache_kernel(execution->options.code, NULL, "", call->function->name);
    if (!kernel->obstacle)
        kernel->obstacle = memory_printf("%s", obstacle);
    *grid = kernel->index;
    return kernel;
}

static struct open_command *command_of(struct execution *execution, const struct call *call)
{
    while (execution->commands.count <= call->thread)
        ARRAY_PUSH(&execution->commands, (struct open_command){0});
    return &execution->commands.items[call->thread];
}

static bool is_held(struct execution *execution, const struct call *call, bool has_returned)
{
    const struct execution_api *api = api_of(call);
    return api->is_held && api->is_held(execution, call, has_returned);
}

static void enter(struct execution *execution, const struct call *call)
{
    struct open_command *command = command_of(execution, call);
    execution->open_count += !command->call;
    command->call = call;
    command->effects.count = 0;
    command->queue = 0;
    command->has_rival = false;
    command->is_held = false;
    if (execution->options.only_lists)
        return;
    /* What a launch writes is known from its bytecode, but a draw's shaders need their facts. */
    bool is_draw = call->function->api == API_GL && !(call->function->flags & FUNCTION_DISPATCHES);
    accesses_collect(&execution->accesses, &execution->model,
                     is_draw ? execution->options.facts : NULL, call);
    ARRAY_FOREACH (access, &execution->accesses) {
        contents_item(&execution->contents, &access->storage, access->writes);
        struct effect effect = {
            access->storage,   access->mode,   access->levels ? access->levels : 1,
            access->root_size, access->region, access->is_exact};
        effect.storage.label = NULL;
        api_of(call)->describe_effect(execution, call, access, &effect);
        ARRAY_PUSH(&command->effects, effect);
    }
    payload_owners_enter(&execution->owners, call, &execution->accesses);
    command->is_held = is_held(execution, call, false);
}

static bool is_host_write(const struct payload *payload)
{
    return payload->role == PAYLOAD_HOST_WRITE || payload->role == PAYLOAD_AMBIGUOUS_WRITE;
}

/* The transfers that tell what storage held before the call, or the others. */
static void apply_transfers(struct execution *execution, const struct call *call, bool of_earlier)
{
    ARRAY_FOREACH (transfer, &execution->transfers) {
        if (transfer->item && of_earlier == is_host_write(transfer->payload) &&
            !is_input_capture(call, transfer->payload))
            transfer_apply(execution, call, transfer);
    }
    ARRAY_FOREACH (transfer, &execution->transfers) {
        if (of_earlier && is_input_capture(call, transfer->payload))
            transfer_apply(execution, call, transfer);
    }
}

static void take_earlier_contents(struct execution *execution, const struct call *call)
{
    execution->transfers.count = 0;
    payload_owners_return(&execution->owners, call, &execution->transfers);
    apply_transfers(execution, call, true);
}

/* Returns whether the call is a launch, which then is the one at hand. */
static bool begin_launch(struct execution *execution, struct open_command *command)
{
    const struct call *call = command->call;
    uint64_t grid = 0;
    execution->kernel = api_of(call)->kernel_of(execution, call, &grid);
    if (!execution->kernel)
        return false;
    contents_follow_departure(&execution->contents);
    execution->launch =
        (struct traced_launch){call_mark(call), execution->kernel, grid, execution->values,
                               .has_returned = call->phase & CALL_RETURNS};
    execution->launch.has_rival = command->has_rival;
    execution->values = 0;
    ARRAY_FOREACH (effect, &command->effects)
        execution->launch.bytes += MIN(effect->size, UINT32_MAX);
    PAYLOAD_FOREACH (payload, call)
        execution->launch.has_snapshot |= is_input_capture(call, payload);
    execution->command = command;
    return true;
}

static void close_command(struct execution *execution, struct open_command *command)
{
    if (command->is_held)
        effects_make_unknown(execution, &command->effects);
    execution->open_count -= command->call != NULL;
    command->call = NULL;
    command->effects.count = 0;
    command->is_held = false;
}

static void note_unsupported(struct execution *execution, const struct call *call)
{
    const struct function *function = call->function;
    bool is_unsupported = function->flags & FUNCTION_UNSUPPORTED &&
                          !(function->flags & FUNCTION_QUERY) &&
                          (function->api == API_GL || function->api == API_CL);
    bool binds_some = call->error && function->flags & FUNCTION_BINDS_SEVERAL;
    execution->contents.losses += is_unsupported;
    if (is_unsupported || binds_some)
        execution_doubt(execution, function->api, "the trace does not say what %s did",
                        function->name);
}

/* A function that gpusync does not know leaves only a gap, at its first call. */
static void note_unknown_functions(struct execution *execution, uint64_t before)
{
    const Pb__Facts *facts = trace_summary(execution->trace)->facts;
    for (; execution->next_gap < facts->n_gaps && facts->gaps[execution->next_gap]->call < before;
         execution->next_gap++) {
        const Pb__Gap *gap = facts->gaps[execution->next_gap];
        const char *name = gap->subject;
        if (function_name_has_api_prefix(name) &&
            (!function_find(name) || strcmp(gap->reason, UNKNOWN_REASON) == 0))
            execution_doubt(execution, function_unknown(name).api,
                            "the trace does not say what %s did", name);
    }
}

static void note_values(struct execution *execution, const struct call *call)
{
    if (!(call->function->flags & FUNCTION_SETS_UNIFORM) && call_id(call) != FN_clSetKernelArg)
        return;
    for (size_t i = 0; i < call->function->param_count; i++) {
        if (call->function->params[i].passing == PASS_VALUE)
            execution->values =
                hash_bytes(&call->args[i], sizeof *call->args, execution->values).low;
    }
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_ARGUMENT)
            execution->values = hash_bytes(payload->data, payload->size, execution->values).low;
    }
}

/* Returns whether the call is a launch. */
static bool leave(struct execution *execution, const struct call *call)
{
    static const effect_array none;
    struct open_command *command = call_is_numbered(call) ? command_of(execution, call) : NULL;
    const effect_array *effects = command ? &command->effects : &none;
    if (command)
        command->is_held |= is_held(execution, call, true);
    /* An enqueue acts on what the host has written. Other calls may first have to make the storage.
     */
    bool is_enqueue = call->function->api == API_CL && effects->count;
    if (is_enqueue)
        take_earlier_contents(execution, call);
    bool is_followed = !call->error && api_of(call)->follow(execution, call, effects);
    if (!is_enqueue)
        take_earlier_contents(execution, call);
    note_values(execution, call);
    note_unsupported(execution, call);
    if (command && command->call && !call->error) {
        command->call = call;
        if (begin_launch(execution, command))
            return true;
    }
    for (size_t i = 0; execution->options.affected && !call->error && i < effects->count; i++)
        execution->options.affected(execution->options.user, call, &effects->items[i]);
    if (!call->error && !is_followed)
        command_apply(execution, call, effects);
    apply_transfers(execution, call, false);
    if (command)
        close_command(execution, command);
    return false;
}

/* Returns whether the call is a launch. */
static bool step(struct execution *execution, const struct call *call)
{
    if (call->inserted)
        return false;
    if (!execution->open_count)
        contents_sweep(&execution->contents, &execution->owners);
    if (call->phase & CALL_ENTERS && call_is_numbered(call))
        enter(execution, call);
    model_apply(&execution->model, call);
    return call->phase & CALL_RETURNS && leave(execution, call);
}

static void end_launch(struct execution *execution)
{
    struct open_command *command = execution->command;
    ARRAY_FOREACH (effect, &command->effects) {
        if (effect->mode & ACCESS_WRITES)
            contents_root(&execution->contents, effect->storage.root)->last_write =
                command->call->number;
    }
    apply_transfers(execution, command->call, false);
    close_command(execution, command);
    execution->command = NULL;
}

/* No trace tells the size of a subgroup, so findings that depend on it are only possible. */
static uint32_t likely_subgroup_size(const Pb__Driver *driver)
{
    static const struct {
        const char *vendor;
        uint32_t size;
    } sizes[] = {{"AMD", 64}, {"Advanced Micro", 64}, {"Intel", 16}, {"Mesa", 8}};
    for (size_t i = 0; driver && i < LENGTH_OF(sizes); i++) {
        if (strstr(driver->vendor, sizes[i].vendor))
            return sizes[i].size;
    }
    return 32;
}

/* Returns NULL, or why the launch cannot run. */
static const char *bind(struct execution *execution, struct launch *launch)
{
    const struct bytecode *bytecode = execution->kernel->bytecode;
    const struct call *call = execution->command->call;
    struct launch_binding *bindings =
        arena_alloc(&execution->arena, bytecode->variables.count * sizeof *bindings);
    *launch = (struct launch){bytecode, bindings, .global_size = {1, 1, 1}};
    if (bytecode->uses_subgroups)
        launch->subgroup_size =
            likely_subgroup_size(execution_driver(execution, call->function->api));
    uint64_t refusals = execution->contents.refusals;
    const char *obstacle = api_of(call)->bind(execution, call, launch, bindings);
    return execution->contents.refusals == refusals ? obstacle : PAST_MEMORY_LIMIT;
}

static void skip_launch(struct execution *execution)
{
    struct launch launch;
    if (!execution->options.only_lists && execution->kernel->bytecode &&
        !bind(execution, &launch)) {
        launch_skip(&launch);
    } else {
        /* It may find a pointer to any SVM allocation in memory. */
        execution->contents.losses += execution->model.cl->svm.count > 0;
        execution->has_skipped_blindly = true;
        effects_make_unknown(execution, &execution->command->effects);
    }
    end_launch(execution);
}

const struct traced_launch *execution_next(struct execution *execution)
{
    if (execution->command)
        skip_launch(execution);
    forget_launch(execution);
    for (const struct call *call; (call = trace_next(execution->trace));) {
        if (step(execution, call))
            return &execution->launch;
    }
    /* The program may have died in a launch. */
    ARRAY_FOREACH (command, &execution->commands) {
        if (command->call)
            take_earlier_contents(execution, command->call);
        if (command->call && begin_launch(execution, command))
            return &execution->launch;
    }
    return NULL;
}

/* It gives wrong types to the pointers of some asynchronous copies and initialisers. */
static bool is_from_clangs_own_target(const struct code *code)
{
    enum { HEADER_GENERATOR = 2, LLVM_SPIRV_BACKEND = 43 };
    return code->source->language != LANGUAGE_SPIRV &&
           code->module->words[HEADER_GENERATOR] >> 16 == LLVM_SPIRV_BACKEND;
}

static char *doubt_of(const struct execution *execution)
{
    const Pb__Compiled *compiled = execution->kernel->code->compiled;
    const char *lasting = execution->doubts[execution->command->call->function->api];
    if (lasting)
        return memory_printf("%s", lasting);
    if (is_from_clangs_own_target(execution->kernel->code))
        return memory_printf("without llvm-spirv, clang keeps no lines and miscompiles some code");
    if (compiled->has_unsure_constants)
        return memory_printf("a constant expression, like int(1.0 / 0.1), depends on its rounding");
    if (!compiled->n_unknown_macros)
        return NULL;
    text_buffer text = {0};
    put(&text, "its source tests ");
    for (size_t i = 0; i < compiled->n_unknown_macros; i++)
        put_printf(&text, "%s, ", compiled->unknown_macros[i]);
    put(&text, "which the driver may have defined otherwise");
    ARRAY_PUSH(&text, '\0');
    return text.items;
}

static bool uses_root(const struct launch *launch, uint64_t root)
{
    for (size_t i = 0; i < launch->bytecode->variables.count; i++) {
        struct memory_use use = launch->bytecode->variables.items[i].use;
        const struct storage *storage = launch->bindings[i].object;
        if (storage && storage->root == root && (use.reads || use.writes || use.atomics))
            return true;
    }
    return launch->allocation_count;
}

/* By its own macros, the driver may write what our code leaves alone. No slice would lead from such
 * storage back to the launch that is in doubt. */
static void forget_unused_storage(struct execution *execution, const struct launch *launch)
{
    ARRAY_FOREACH (effect, &execution->command->effects) {
        if (!uses_root(launch, effect->storage.root))
            effects_make_unknown(execution, &(effect_array){.items = effect, .count = 1});
    }
}

void execution_run(struct execution *execution, const struct launch_limits *limits)
{
    struct traced_launch *traced = &execution->launch;
    struct open_command *command = execution->command;
    const struct execution_api *api = api_of(command->call);
    struct launch launch;
    traced->was_tried = true;
    if (!execution->kernel->obstacle)
        kernel_prepare(execution->kernel, execution->options.code,
                       api->reflection_of ? api->reflection_of(execution, command->call) : NULL);
    /* Its inputs may come from commands that the trace has yet to show. */
    ARRAY_FOREACH (effect, &command->effects)
        effect->mode |= command->is_held ? ACCESS_WRITES : 0;
    if (command->is_held)
        effects_make_unknown(execution, &command->effects);
    note_unknown_functions(execution, command->call->number);
    traced->obstacle =
        execution->kernel->obstacle ? execution->kernel->obstacle : bind(execution, &launch);
    if (traced->obstacle) {
        skip_launch(execution);
        return;
    }
    traced->doubt = execution->doubt = doubt_of(execution);
    if (execution->options.bound)
        execution->options.bound(execution->options.user, &launch);
    traced->result = execution->options.run
                         ? execution->options.run(execution->options.user, &launch, limits)
                         : launch_run(&launch, limits);
    if (execution->kernel->code->compiled->n_unknown_macros)
        forget_unused_storage(execution, &launch);
    end_launch(execution);
}

struct device_memory *execution_constant_memory(struct execution *execution, const void *data,
                                                uint64_t data_size, uint64_t size)
{
    struct arena *arena = &execution->arena;
    struct device_memory *memory = arena_alloc(arena, sizeof *memory);
    *memory =
        (struct device_memory){size, arena_alloc(arena, size + 1), arena_alloc(arena, size + 1),
                               .bounds = arena_alloc(arena, size + sizeof(uint32_t))};
    device_memory_set_state(memory, RANGE_ALL, BYTE_DEFINED);
    device_memory_write(memory, 0, data, data ? data_size : 0);
    return memory;
}

struct launch_binding execution_bind_storage(struct execution *execution,
                                             const struct storage *storage, uint32_t level,
                                             uint64_t size)
{
    struct contents_table *table = &execution->contents;
    struct contents_root *root = contents_root(table, storage->root);
    root->has_been_bound = true;
    return (struct launch_binding){
        contents_memory(table, root, level, size),
        {0, size},
        .object = arena_copy(&execution->arena, storage, sizeof *storage),
        .knows_unwritten_bytes = root->last_capture == execution->command->call->number};
}
