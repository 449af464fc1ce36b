/* Lists what each command uses. The slices are in slices.c. */
#include "model/dependencies.h"

#include "base/hash.h"
#include "model/cl/state.h"
#include "model/gl/rendering.h"

/* What carries data from one command to another, though it is no storage of the model. */
enum {
    WINDOW = 1,
    QUERY_COUNTERS,
    /* A kernel that is given any SVM may follow pointers that it finds there, to all the rest. */
    SVM_BY_NAME,
    SVM_BY_POINTER,
    PROGRAM_VARIABLES, /* plus the number of the program */
};

struct dependency_reader {
    size_t entered;
    uint64_t unordered_since;
    struct map kernels; /* their names, by hash */
    struct map svm;     /* the roots that are SVM allocations */
    struct {
        size_t command;
        struct call_mark call; /* zero once it has returned */
    } threads[MAX_THREADS];
};

static void add_implicit(struct command *command, uint64_t storage, struct data_use use)
{
    use.storage = storage;
    use.range = (struct range){0, 1};
    if (use.mode)
        ARRAY_PUSH(&command->uses, use);
}

uint64_t dependencies_key(uint64_t root, uint32_t level)
{
    return hash_bytes(&root, sizeof root, level).low;
}

static void add_use(const struct dependency_reader *reader, struct command *command, uint64_t root,
                    uint32_t level, struct data_use use)
{
    unsigned mode = use.mode;
    use.storage = dependencies_key(root, level);
    ARRAY_PUSH(&command->uses, use);
    command->writes |= (mode & ACCESS_WRITES) != 0;
    if (!map_get(&reader->svm, root))
        return;
    use.mode = (mode & ACCESS_WRITES) | (command->is_launch ? ACCESS_READS : 0);
    add_implicit(command, SVM_BY_NAME, use);
    use.mode = command->is_launch ? ACCESS_READS | ACCESS_WRITES : mode & ACCESS_READS;
    use.uploads = false;
    add_implicit(command, SVM_BY_POINTER, use);
}

static void describe_kernel(struct dependencies *dependencies, struct command *command,
                            const struct cl_kernel *kernel)
{
    const struct cl_routine *routine = kernel ? kernel->routine : NULL;
    command->runs_code = command->is_launch = true;
    if (routine && routine->program && cl_program_may_have_variables(routine->program))
        add_implicit(command, PROGRAM_VARIABLES + routine->program->object.number,
                     (struct data_use){.mode = ACCESS_READS | ACCESS_WRITES});
    if (!routine || !routine->name)
        return;
    char *name = map_get(&dependencies->reader->kernels, routine->name_hash);
    if (!name) {
        name = arena_copy(&dependencies->arena, routine->name, strlen(routine->name));
        map_put(&dependencies->reader->kernels, routine->name_hash, name);
    }
    command->kernel = name;
}

static void describe_gl(struct command *command, const struct gl_context *context,
                        const struct call *call)
{
    bool is_work = call->function->flags & FUNCTION_WORK;
    bool draws = gl_call_draws(call);
    command->runs_code = is_work || draws;
    command->is_launch = is_work && !draws;
    command->touches_anything = gl_call_may_write_anything(call);
    if (gl_call_writes_surface(context, call))
        add_implicit(command, WINDOW,
                     (struct data_use){.mode = ACCESS_WRITES, .uploads = gl_call_clears(call)});
    if (gl_call_reads_surface(context, call))
        add_implicit(command, WINDOW, (struct data_use){.mode = ACCESS_READS});
    if (draws)
        add_implicit(command, QUERY_COUNTERS, (struct data_use){.mode = ACCESS_WRITES});
    if (context->renders_conditionally &&
        (command->runs_code || gl_call_clears(call) || gl_call_blits(call)))
        add_implicit(command, QUERY_COUNTERS, (struct data_use){.mode = ACCESS_READS});
}

/* Before the model sees the entry. */
static void begin_command(struct dependencies *dependencies, const struct model *model,
                          const struct call *call)
{
    struct dependency_reader *reader = dependencies->reader;
    struct command command = {call_mark(call), .position = reader->entered++};
    const struct gl_context *context = gl_model_current(model->gl, call->thread);
    if (call->function->api == API_GL && context)
        describe_gl(&command, context, call);
    else if (call->function->flags & FUNCTION_WORK && call_has(call, ARG_kernel))
        describe_kernel(dependencies, &command,
                        cl_model_kernel(model->cl, call_arg(call, ARG_kernel)));
    ARRAY_PUSH(&dependencies->commands, command);
}

static void add_accesses(const struct dependency_reader *reader, struct command *command,
                         const access_array *accesses)
{
    unsigned modes = 0;
    ARRAY_FOREACH (access, accesses)
        modes |= access->mode;
    ARRAY_FOREACH (access, accesses) {
        struct data_use use = {.range = access->range,
                               .mode = access->mode,
                               .uploads = !(modes & ACCESS_READS) && !command->runs_code};
        for (uint32_t levels = access->levels ? access->levels : 1; levels; levels &= levels - 1)
            add_use(reader, command, access->storage.root, __builtin_ctz(levels), use);
        if (access->gl && access->gl->path == GL_PATH_QUERY)
            add_implicit(command, QUERY_COUNTERS, (struct data_use){.mode = ACCESS_READS});
    }
}

static void add_creation(struct dependency_reader *reader, struct command *command,
                         const struct call *call, const struct storage *storage)
{
    if (cl_call_allocates(call))
        map_put(&reader->svm, storage->root, reader);
    unsigned mode = call_uploads(call) ? ACCESS_WRITES | ACCESS_WHOLE : ACCESS_DISCARDS;
    if (storage->id == storage->root)
        add_use(reader, command, storage->root, 0,
                (struct data_use){
                    .range = region_range(&storage->region), .mode = mode, .uploads = true});
}

/* A transfer has its accesses. What passes through shared memory has only its payloads. */
static void add_payload(const struct dependency_reader *reader, struct command *command,
                        const struct transfer *transfer)
{
    const struct payload *payload = transfer->payload;
    bool is_packed = region_is_packed(&transfer->region);
    struct data_use use = {
        .range = is_packed ? range_at(transfer->region.skip + payload->offset, payload->size)
                           : region_range(&transfer->region),
        .origin = transfer->origin,
    };
    if (!transfer->item || payload->role == PAYLOAD_UPLOAD || payload->role == PAYLOAD_CAPTURE)
        return;
    if (payload->role != PAYLOAD_READBACK) {
        bool is_exact = is_packed && payload->role != PAYLOAD_AMBIGUOUS_WRITE;
        use.mode = ACCESS_WRITES | (is_exact ? ACCESS_WHOLE : 0);
        use.uploads = true;
        use.time = USE_BEFORE;
    } else if (transfer->as_of != transfer->origin) {
        use.mode = ACCESS_READS;
        use.time = USE_AFTER;
    } else {
        return;
    }
    add_use(reader, command, transfer->item->storage.root, 0, use);
}

static bool is_empty(const struct command *command)
{
    return !command->uses.count && !command->runs_code && !command->touches_anything;
}

const struct step *dependencies_step(struct dependencies *dependencies, struct inventory *inventory,
                                     const struct call *call)
{
    if (call->inserted)
        return inventory_step(inventory, call);
    if (!dependencies->reader)
        dependencies->reader = memory_zeroed(sizeof *dependencies->reader);
    struct dependency_reader *reader = dependencies->reader;
    const struct model *model = inventory_model(inventory);
    /* An observation may come while its thread is in a call. */
    size_t index = dependencies->commands.count;
    if (call->phase & CALL_ENTERS)
        begin_command(dependencies, model, call);
    else
        index = reader->threads[call->thread].command;
    if (call_is_numbered(call)) {
        reader->threads[call->thread].command = index;
        reader->threads[call->thread].call =
            call->phase & CALL_RETURNS ? (struct call_mark){0} : call_mark(call);
    }
    const struct step *step = inventory_step(inventory, call);
    if (index >= dependencies->commands.count)
        return step;

    struct command *command = &dependencies->commands.items[index];
    if (call->phase & CALL_ENTERS) {
        if (!cl_order_holds_any(&model->cl->order))
            reader->unordered_since = 0;
        else if (!reader->unordered_since)
            reader->unordered_since = call->number;
        command->unordered_since = reader->unordered_since;
        add_accesses(reader, command, &step->accesses);
    }
    if (call->phase & CALL_RETURNS && call->error) {
        command->uses.count = 0;
        command->writes = false;
    }
    if (step->made)
        add_creation(reader, command, call, &step->made->storage);
    ARRAY_FOREACH (transfer, &step->transfers)
        add_payload(reader, command, transfer);
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_AMBIGUOUS_WRITE && !dependencies->first_ambiguity)
            dependencies->first_ambiguity = call->number;
    }
    if (call->phase & CALL_RETURNS && is_empty(command)) {
        ARRAY_FREE(&command->uses);
        dependencies->commands.count -= index + 1 == dependencies->commands.count;
    }
    return step;
}

void dependencies_finish(struct dependencies *dependencies, bool was_killed)
{
    struct dependency_reader *reader = dependencies->reader;
    if (!reader)
        return;
    size_t count = 0;
    ARRAY_FOREACH (command, &dependencies->commands) {
        if (!is_empty(command))
            dependencies->commands.items[count++] = *command;
    }
    dependencies->commands.count = count;
    for (size_t i = 0; i < MAX_THREADS && was_killed; i++) {
        if (reader->threads[i].call.number > dependencies->in_flight.number)
            dependencies->in_flight = reader->threads[i].call;
    }
    map_free(&reader->kernels, NULL);
    map_free(&reader->svm, NULL);
    free(reader);
    dependencies->reader = NULL;
}

struct dependencies dependencies_read(struct trace *trace, struct facts_cache *facts)
{
    struct dependencies dependencies = {0};
    struct inventory *inventory = inventory_create(facts);
    inventory_limit(inventory, INVENTORY_LIVING);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));)
        dependencies_step(&dependencies, inventory, call);
    dependencies_finish(&dependencies, trace_summary(trace)->ending == TRACE_KILLED);
    inventory_destroy(inventory);
    return dependencies;
}

void dependencies_free(struct dependencies *dependencies)
{
    ARRAY_FOREACH (command, &dependencies->commands)
        ARRAY_FREE(&command->uses);
    ARRAY_FREE(&dependencies->commands);
    arena_clear(&dependencies->arena);
}
