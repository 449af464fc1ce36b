#include "triage/verdict/flow.h"

#include "base/map.h"
#include "model/access.h"
#include "model/gl/objects/executable.h"

enum { MAX_DIMENSIONS = 3 };

/* OpenGL leaves coverage, interpolation and filtering partly to the driver. */
enum { DRAWING_PROPERTIES = CODE_ROUNDS | CODE_INEXACT | CODE_UNSPECIFIED };

/* What is known of a kernel or program, for one shape of launch. */
struct code {
    const char *kernel;
    unsigned properties;
};

struct reader {
    struct flow flow;
    struct model model;
    struct facts_cache *facts;
    access_array accesses;
    struct map codes;
};

static struct code *add_code(struct reader *reader, uint64_t key)
{
    struct code *code = arena_alloc(&reader->flow.arena, sizeof *code);
    map_put(&reader->codes, key, code);
    return code;
}

/* The slashes in such paths would pass for divisions. The caller frees the result. */
static char *without_include_paths(const char *options)
{
    char *copy = memory_printf(" %s", options);
    for (char *at = copy; (at = strstr(at, " -I"));) {
        at += strlen(" -I");
        at += strspn(at, " ");
        memset(at, ' ', strcspn(at, " "));
    }
    return copy;
}

static unsigned properties_of_kernel(const struct cl_routine *routine, struct launch_shape launch)
{
    const Pb__Source *source = routine->program ? cl_program_source(routine->program) : NULL;
    if (!source)
        return CODE_ALL;
    ARRAY(ProtobufCBinaryData) files = {0};
    for (size_t i = 0; i < source->n_files; i++)
        ARRAY_PUSH(&files, source->files[i]->contents);
    /* Macros in the options may name types and functions. */
    char *options = without_include_paths(source->options);
    ARRAY_PUSH(&files, (ProtobufCBinaryData){strlen(options), (uint8_t *)options});
    unsigned properties = code_properties_of(files.items, files.count, launch);
    ARRAY_FREE(&files);
    free(options);
    return properties;
}

static void describe_kernel(struct reader *reader, struct operation *operation,
                            const struct call *call)
{
    const struct cl_kernel *kernel = cl_model_kernel(reader->model.cl, call_arg(call, ARG_kernel));
    const struct cl_routine *routine = kernel ? kernel->routine : NULL;
    operation->runs_code = true;
    if (!routine || !routine->name) {
        operation->properties = CODE_ALL;
        return;
    }
    struct launch_shape launch = {routine->name,
                                  .has_chosen_group = !call_arg_or(call, ARG_local_work_size, 1)};
    uint64_t program = routine->program ? routine->program->object.number : 0;
    uint64_t key = routine->name_hash + 2 * program + launch.has_chosen_group;
    struct code *code = map_get(&reader->codes, key);
    if (!code) {
        code = add_code(reader, key);
        code->kernel = arena_copy(&reader->flow.arena, routine->name, strlen(routine->name));
        code->properties = properties_of_kernel(routine, launch);
    }
    operation->kernel = code->kernel;
    operation->properties |= code->properties;
}

static unsigned dispatch_dimensions(const struct gl_executable *executable, const struct call *call)
{
    const Pb__GlProgram *program = executable->note->program;
    if (call_id(call) != FN_glDispatchCompute || program->n_work_group_size != MAX_DIMENSIONS)
        return MAX_DIMENSIONS;
    unsigned dimensions = MAX_DIMENSIONS;
    while (dimensions > 1 && call->args[dimensions - 1] == 1 &&
           program->work_group_size[dimensions - 1] == 1)
        dimensions--;
    return dimensions;
}

static unsigned properties_of_shaders(struct reader *reader, const struct gl_executable *executable,
                                      const struct call *call)
{
    struct launch_shape launch = {.dimensions = dispatch_dimensions(executable, call)};
    uint64_t key = executable->identity + launch.dimensions;
    struct code *code = map_get(&reader->codes, key);
    if (code)
        return code->properties;
    code = add_code(reader, key);
    bool has_source = false;
    for (const struct gl_stage *stage = executable->stages;
         stage < executable->stages + GL_MODEL_STAGES; stage++) {
        has_source |= stage->files.count > 0;
        code->properties |=
            stage->entry_point ? CODE_ALL
                               : code_properties_of(stage->files.items, stage->files.count, launch);
    }
    code->properties = has_source ? code->properties : CODE_ALL;
    return code->properties;
}

/* All invocations reach such a member without an index. */
static bool has_single_member(const Pb__GlBlock *block)
{
    for (size_t i = 0; block && i < block->n_members; i++) {
        if (block->members[i]->array_size == 1 && block->members[i]->top_level_array_size == 1)
            return true;
    }
    return false;
}

/* A rectangle arrives row by row. */
static bool transfers_part(const struct access *access, const struct call *call)
{
    return access->cl && !access->path && access->mode & ACCESS_WRITES &&
           (call_has(call, ARG_region) ||
            !range_covers(access->range, range_at(0, access->cl->memory->root->size)));
}

static void describe_access(struct reader *reader, struct operation *operation,
                            const struct access *access, const struct call *call)
{
    bool writes = access->mode & ACCESS_WRITES;
    ARRAY_PUSH(&reader->flow.uses, (struct storage_use){access->storage.root, writes});
    operation->writes |= writes;
    operation->bypasses_writes |= access->mode & ACCESS_MAPS || call_has(call, ARG_pattern) ||
                                  access->storage.image.width || transfers_part(access, call) ||
                                  (access->cl && access->cl->memory->host_address);
    if (access->storage.image.width)
        operation->properties |= CODE_ROUNDS;
    if (writes && access->path && access->inexact)
        operation->properties |= CODE_INEXACT;
    const struct gl_access *gl = access->gl;
    if (gl && gl->resource) {
        operation->runs_code = true;
        operation->properties |= properties_of_shaders(reader, gl->resource->executable, call);
        if (writes && has_single_member(gl->resource->block))
            operation->properties |= CODE_MAY_RACE;
    }
    if (gl && writes && (gl->path == GL_PATH_FRAMEBUFFER || gl->path == GL_PATH_MIPMAP))
        operation->properties |= DRAWING_PROPERTIES;
}

static void add_operation(struct reader *reader, const struct call *call)
{
    accesses_collect(&reader->accesses, &reader->model, reader->facts, call);
    struct operation operation = {call_mark(call), .first_use = reader->flow.uses.count,
                                  .use_count = reader->accesses.count};
    ARRAY_FOREACH (access, &reader->accesses)
        describe_access(reader, &operation, access, call);
    if (call->function->flags & FUNCTION_WORK && call_has(call, ARG_kernel))
        describe_kernel(reader, &operation, call);
    if (call->function->flags & FUNCTION_WORK && call_has(call, ARG_mode)) {
        operation.runs_code = true;
        operation.properties |= DRAWING_PROPERTIES;
    }
    if (operation.use_count || operation.runs_code)
        ARRAY_PUSH(&reader->flow.operations, operation);
}

struct flow flow_read(struct trace *trace, struct facts_cache *facts)
{
    struct reader reader = {.facts = facts};
    struct flow *flow = &reader.flow;
    struct call_mark *open_calls = memory_zeroed(MAX_THREADS * sizeof *open_calls);
    model_init(&reader.model);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));) {
        if (call->phase & CALL_ENTERS && call_is_numbered(call))
            add_operation(&reader, call);
        if (call_is_numbered(call))
            open_calls[call->thread] =
                call->phase & CALL_RETURNS ? (struct call_mark){0} : call_mark(call);
        PAYLOAD_FOREACH (payload, call) {
            if (payload->role == PAYLOAD_AMBIGUOUS_WRITE && !flow->first_ambiguity)
                flow->first_ambiguity = call->number;
        }
        model_apply(&reader.model, call);
    }
    for (size_t i = 0; i < MAX_THREADS && trace_summary(trace)->ending == TRACE_KILLED; i++) {
        if (open_calls[i].number > flow->in_flight.number)
            flow->in_flight = open_calls[i];
    }
    free(open_calls);
    model_free(&reader.model);
    map_free(&reader.codes, NULL);
    ARRAY_FREE(&reader.accesses);
    return *flow;
}

void flow_free(struct flow *flow)
{
    ARRAY_FREE(&flow->operations);
    ARRAY_FREE(&flow->uses);
    arena_clear(&flow->arena);
}

static int compare_number(const void *number, const void *operation)
{
    uint64_t left = *(const uint64_t *)number;
    uint64_t right = ((const struct operation *)operation)->call.number;
    return (left > right) - (left < right);
}

const struct operation *flow_operation(const struct flow *flow, uint64_t call)
{
    if (!flow->operations.count)
        return NULL;
    return bsearch(&call, flow->operations.items, flow->operations.count,
                   sizeof *flow->operations.items, compare_number);
}

static bool writes_any(const struct flow *flow, const struct operation *operation,
                       const struct map *storages)
{
    for (size_t i = 0; i < operation->use_count; i++) {
        const struct storage_use *use = &flow->uses.items[operation->first_use + i];
        if (use->writes && map_get(storages, use->storage))
            return true;
    }
    return false;
}

static void add_storages(const struct flow *flow, const struct operation *operation,
                         struct map *storages)
{
    for (size_t i = 0; i < operation->use_count; i++) {
        struct storage_use *use = &flow->uses.items[operation->first_use + i];
        map_put(storages, use->storage, use);
    }
}

slice flow_slice(const struct flow *flow, uint64_t origin, uint64_t last)
{
    slice found = {0};
    struct map storages = {0};
    const struct operation *reader = flow_operation(flow, origin);
    if (reader)
        add_storages(flow, reader, &storages);
    for (size_t i = flow->operations.count; i-- > 0;) {
        const struct operation *operation = &flow->operations.items[i];
        if (operation->call.number > last ||
            (reader && operation != reader && !writes_any(flow, operation, &storages)))
            continue;
        add_storages(flow, operation, &storages);
        ARRAY_PUSH(&found, operation);
    }
    for (size_t i = 0; i < found.count / 2; i++) {
        const struct operation *first = found.items[i];
        found.items[i] = found.items[found.count - 1 - i];
        found.items[found.count - 1 - i] = first;
    }
    map_free(&storages, NULL);
    return found;
}

slice flow_last_writers(const struct flow *flow, const struct operation *operation, uint64_t last)
{
    slice found = {0};
    struct map storages = {0};
    add_storages(flow, operation, &storages);
    for (size_t i = flow->operations.count; storages.count && i-- > 0;) {
        const struct operation *writer = &flow->operations.items[i];
        if (writer == operation || writer->call.number > last ||
            !writes_any(flow, writer, &storages))
            continue;
        ARRAY_PUSH(&found, writer);
        for (size_t k = writer->first_use; k < writer->first_use + writer->use_count; k++) {
            if (flow->uses.items[k].writes)
                map_remove(&storages, flow->uses.items[k].storage);
        }
    }
    map_free(&storages, NULL);
    return found;
}
