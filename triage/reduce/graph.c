#include "triage/reduce/graph.h"

#include "base/hash.h"
#include "check/observe.h"
#include "generated/cl.pb-c.h"
#include "model/cl/pending.h"
#include "model/sharing/sharing.h"
#include "proto/gl/roles.h"
#include "proto/note.h"

/* Kinds of object beyond those that calls name. */
enum { OBJECT_MAPPING = OBJECT_KIND_COUNT };

#define HASH(...) hash_bytes((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), 0).low

struct object {
    size_t id;
    size_t creator;
    uint64_t retained; /* how many releases will leave it alive */
};

struct reader {
    struct dependency_graph graph;
    struct inventory *inventory;
    struct model *model;
    struct map objects;  /* by kind, share group and handle */
    struct map selected; /* by a selector's slot, what it chose last */
    struct {
        size_t node;
        uint64_t selection; /* a hash of what all its selectors chose */
    } threads[MAX_THREADS];

    /* Of the call at hand. */
    const struct call *call;
    const struct gl_context *context;
    uint64_t group; /* whose objects of OpenGL it names, or zero */
    struct node *node;
};

size_t graph_find(const struct dependency_graph *graph, uint64_t number)
{
    size_t low = 0;
    for (size_t high = graph->nodes.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (graph->nodes.items[middle].call.number < number)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < graph->nodes.count && graph->nodes.items[low].call.number == number;
    return found && number ? low : NO_NODE;
}

static struct object *find_object(struct reader *reader, unsigned kind, uint64_t handle)
{
    bool is_opencls = kind == OBJECT_cl_context || kind == OBJECT_cl_event || kind == OBJECT_cl_mem;
    uint64_t key = HASH(kind, is_opencls ? 0 : reader->group, handle);
    struct object *object = map_get(&reader->objects, key);
    if (!object) {
        object = memory_zeroed(sizeof *object);
        *object = (struct object){++reader->graph.object_count, NO_NODE, 0};
        map_put(&reader->objects, key, object);
    }
    return object;
}

static void create(struct reader *reader, unsigned kind, uint64_t handle)
{
    size_t node = (size_t)(reader->node - reader->graph.nodes.items);
    *find_object(reader, kind, handle) = (struct object){++reader->graph.object_count, node, 0};
}

/* Returns the object, or 0 if there is none. */
static size_t use(struct reader *reader, unsigned kind, uint64_t handle, bool optional)
{
    if (!kind || !handle || kind == OBJECT_cl_device || kind == OBJECT_cl_platform)
        return 0;
    const struct object *object = find_object(reader, kind, handle);
    ARRAY_PUSH(&reader->node->uses, (struct use){object->creator, object->id, handle, optional});
    return object->id;
}

static void use_call(struct reader *reader, uint64_t number)
{
    size_t node = graph_find(&reader->graph, number);
    if (node != NO_NODE)
        ARRAY_PUSH(&reader->node->uses, (struct use){.creator = node});
}

/* `object` starts with a struct gl_object, or is NULL. */
static size_t use_gl(struct reader *reader, const void *object)
{
    static const enum object_kind kinds[GL_KIND_COUNT] = {
        [GL_KIND_BUFFER] = OBJECT_gl_buffer,
        [GL_KIND_TEXTURE] = OBJECT_gl_texture,
        [GL_KIND_RENDERBUFFER] = OBJECT_gl_renderbuffer,
        [GL_KIND_PROGRAM] = OBJECT_gl_program,
    };
    const struct gl_object *own = object;
    return own ? use(reader, kinds[own->kind], own->name, false) : 0;
}

static void use_cl(struct reader *reader, const void *object)
{
    const struct cl_object *own = object;
    if (own)
        use(reader, own->kind, own->handle, false);
}

/* Whether each call that depends on such an object's state is seen to use it. */
static bool can_be_subject(enum object_kind kind)
{
    return kind == OBJECT_gl_buffer || kind == OBJECT_gl_texture || kind == OBJECT_gl_program ||
           kind == OBJECT_gl_shader || kind == OBJECT_cl_program || kind == OBJECT_cl_kernel;
}

static void use_arguments(struct reader *reader)
{
    const struct call *call = reader->call;
    struct node *node = reader->node;
    for (size_t i = 0; i < call->function->param_count; i++) {
        const struct param *param = &call->function->params[i];
        if (param->passing == PASS_VALUE) {
            size_t object = use(reader, param->object, call->args[i], false);
            if (can_be_subject(param->object) && (i == 0 || node->purpose == PURPOSE_BIND))
                node->subject = object;
        } else if (param->passing == PASS_IN && param->object) {
            bool optional = param->object == OBJECT_cl_event || node->purpose == PURPOSE_FINALISER;
            struct elements list = call_elements(call, param->key);
            for (size_t k = 0; k < list.count; k++)
                use(reader, param->object, elements_at(list, k), optional);
        } else if (param->passing == PASS_CUSTOM && call->function->api == API_CL) {
            use_cl(reader, cl_model_pointee(reader->model->cl, call->args[i]));
        }
    }
}

static void use_unnamed_gl(struct reader *reader, enum function_bound bound)
{
    const struct call *call = reader->call;
    const struct gl_context *context = reader->context;
    struct node *node = reader->node;
    ARRAY_FOREACH (access, gl_model_accesses(reader->model->gl, call)) {
        use_gl(reader, access->object);
        use_gl(reader, access->buffer);
    }
    const struct gl_buffer *buffer = gl_call_buffer(context, call);
    if (bound == BOUND_BUFFER)
        node->subject = use_gl(reader, buffer);
    else if (bound == BOUND_TEXTURE)
        node->subject = use_gl(reader, gl_call_texture(context, call));
    else if (bound == BOUND_PROGRAM)
        node->subject = use_gl(reader, gl_call_program(context, call));
    else if (call_id(call) == FN_glUniformSubroutinesuiv)
        node->subject = use_gl(reader, context->program);

    if (bound == BOUND_BUFFER && node->purpose != PURPOSE_SETTER && buffer && buffer->mapping)
        use_call(reader, buffer->mapping->call);
    if (gl_call_role(call) == GL_ROLE_POINTER)
        use_gl(reader, gl_context_buffer(context, GL_ARRAY_BUFFER));
    if (!(call->function->flags & FUNCTION_WORK))
        return;
    use_gl(reader, context->program);
    node->access_hash = context->program ? context->program->object.name : 0;
    for (size_t i = 0; context->pipeline && i < LENGTH_OF(context->pipeline->stages); i++)
        use_gl(reader, context->pipeline->stages[i]);
}

static void use_unnamed_cl(struct reader *reader)
{
    const struct call *call = reader->call;
    if (call_id(call) == FN_clSetKernelArg)
        use_cl(reader, cl_model_argument_object(reader->model->cl, call));
    else if (call->function->flags & FUNCTION_OBSERVATION)
        use_call(reader, call_arg(call, ARG_origin));
    else if (reader->node->purpose == PURPOSE_FINALISER)
        use(reader, OBJECT_MAPPING, call_arg(call, ARG_mapped_ptr) | call_arg(call, ARG_svm_ptr),
            false);
    if (function_result(call->function)->object == OBJECT_cl_context)
        use(reader, OBJECT_gl_context, cl_call_gl_context(call), false);
    if (call_id(call) == FN_clCreateProgramWithBinary) {
        struct arena arena = {0};
        const Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, &arena);
        use_call(reader, note ? note->binary_origin : 0);
        arena_clear(&arena);
    }
}

/* Only the last release of an object counts. */
static void count_references(struct reader *reader)
{
    const struct function *function = reader->call->function;
    bool retains = function->flags & FUNCTION_RETAINS;
    if (!retains && !(function->flags & FUNCTION_RELEASES))
        return;
    struct object *object = find_object(reader, function->params[0].object, reader->call->args[0]);
    if (retains || object->retained) {
        object->retained += retains ? 1 : -1;
        reader->node->purpose = PURPOSE_NONE;
        reader->node->retains = retains;
    }
}

static void describe(struct reader *reader)
{
    const struct call *call = reader->call;
    struct node *node = reader->node;
    uint64_t *selection = &reader->threads[call->thread].selection;
    uint64_t slot = HASH(call_id(call), node->purpose == PURPOSE_BIND ? 0 : node->subject,
                         reader->context ? reader->context->id : call->thread);
    node->signature = HASH(call_id(call), call->thread);
    for (size_t i = 0; i < call->function->param_count; i++) {
        const struct param *param = &call->function->params[i];
        node->signature = HASH(node->signature, call->args[i]);
        if (param_selects_state(param) && !(node->purpose == PURPOSE_SELECTOR && param->object))
            slot = HASH(slot, call->args[i]);
    }
    PAYLOAD_FOREACH (payload, call) {
        node->signature = payload->role < PAYLOAD_UPLOAD
                              ? hash_bytes(payload->data, payload->size, node->signature).low
                              : HASH(node->signature, call->number);
    }
    if (node->purpose == PURPOSE_SELECTOR) {
        void *earlier = map_put(&reader->selected, slot, word_to_pointer(node->signature | 1));
        *selection ^= word_from_pointer(earlier) ^ (node->signature | 1);
        node->slot = slot;
    } else if (node->purpose >= PURPOSE_SETTER) {
        node->slot = HASH(slot, node->subject && node->purpose == PURPOSE_SETTER ? 0 : *selection);
    }
}

static void enter(struct reader *reader)
{
    const struct call *call = reader->call;
    *reader->node =
        (struct node){call_mark(call), purpose_of(call), .numbered = call_is_numbered(call)};
    use_arguments(reader);
    if (reader->context) {
        use_unnamed_gl(reader, call->function->bound);
    } else if (call->function->api == API_CL) {
        use_unnamed_cl(reader);
        count_references(reader);
    }
    describe(reader);
}

static void sum_up_accesses(struct reader *reader, const access_array *accesses)
{
    struct node *node = reader->node;
    ARRAY_FOREACH (access, accesses) {
        node->unwritten += access->unwritten;
        /* OpenCL's objects are numbered as they come, and a kernel has none but its arguments. */
        uint64_t name = reader->context ? access->storage.number : 0;
        if (access->mode != ACCESS_DISCARDS)
            node->access_hash = HASH(node->access_hash, name, access->range.start,
                                     access->range.end, access->levels, access->binding);
    }
}

static void add_transfer(struct reader *reader, const struct transfer *transfer)
{
    const struct payload *payload = transfer->payload;
    bool read_back = payload->role == PAYLOAD_READBACK;
    struct range range = range_at(transfer->region.skip + payload->offset, payload->size);
    ARRAY_PUSH(&reader->graph.data_payloads,
               (struct data_payload){(size_t)(reader->node - reader->graph.nodes.items),
                                     (size_t)(payload - reader->call->payloads), read_back, range});
    reader->node->brings_results |= read_back;
    if (transfer->item && !read_back && payload->role != PAYLOAD_UPLOAD)
        use_call(reader, transfer->origin);
}

static void attach_commands(struct dependency_graph *graph)
{
    ARRAY_FOREACH (command, &graph->data.commands) {
        struct node *node = &graph->nodes.items[command->position];
        node->command = command;
        ARRAY_FOREACH (use, &command->uses) {
            if (use->time == USE_DURING && node->purpose == PURPOSE_STATE_CHANGE)
                node->purpose = PURPOSE_ACTION;
        }
    }
}

static void note_results(struct reader *reader)
{
    const struct call *call = reader->call;
    const struct function *function = call->function;
    if (call->error) {
        reader->node->purpose = PURPOSE_NONE;
        return;
    }
    if (cl_call_allocates(call)) {
        reader->node->purpose = PURPOSE_CREATOR;
        create(reader, OBJECT_cl_mem, call->result);
    }
    if (cl_call_maps(call))
        create(reader, OBJECT_MAPPING, call_arg_or(call, ARG_svm_ptr, call->result));
    if (!(function->flags & FUNCTION_CREATES))
        return;
    if (function_result(function)->object)
        create(reader, function_result(function)->object, call->result);
    for (const struct param *param = function->params; param < function_result(function); param++) {
        if (!param->object || (param->passing != PASS_OUT && param->passing != PASS_CUSTOM))
            continue;
        struct elements made = call_elements(call, param->key);
        for (size_t i = 0; i < made.count; i++)
            create(reader, param->object, elements_at(made, i));
    }
    if (function_result(function)->object == OBJECT_cl_mem) {
        const struct cl_memory *memory = cl_model_memory(reader->model->cl, call->result);
        use_cl(reader, memory ? memory->parent : NULL);
    }
}

static void read_call(struct reader *reader, const struct call *call)
{
    struct dependency_graph *graph = &reader->graph;
    if (call->phase & CALL_ENTERS) {
        reader->threads[call->thread].node = graph->nodes.count;
        ARRAY_PUSH(&graph->nodes, (struct node){0});
    }
    reader->call = call;
    reader->node = &graph->nodes.items[reader->threads[call->thread].node];
    reader->context =
        call->function->api == API_GL ? gl_model_current(reader->model->gl, call->thread) : NULL;
    reader->group =
        reader->context ? reader->context->group->id : cl_call_share_group(reader->model->cl, call);
    if (call->phase & CALL_ENTERS)
        enter(reader);
    const struct step *step = dependencies_step(&graph->data, reader->inventory, call);
    if (call->phase & CALL_ENTERS)
        sum_up_accesses(reader, &step->accesses);
    ARRAY_FOREACH (transfer, &step->transfers)
        add_transfer(reader, transfer);
    if (call->phase & CALL_RETURNS)
        note_results(reader);
}

struct dependency_graph graph_read(struct trace *trace, const struct checker *checker)
{
    struct checker_options options = *checker_options(checker);
    options.strict = true;
    options.advice = false;
    struct reader *reader = memory_zeroed(sizeof *reader);
    reader->graph.checker = checker_create(&options);
    reader->inventory = inventory_create(options.facts);
    reader->model = inventory_model(reader->inventory);
    struct model checked;
    model_init(&checked);
    checker_observe(reader->graph.checker, &checked);
    prover_set_trace(checker_prover(reader->graph.checker), trace_summary(trace)->path);

    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));) {
        model_apply(&checked, call);
        if (!call->inserted)
            read_call(reader, call);
    }
    if (trace_is_whole(trace))
        model_finish(&checked);

    dependencies_finish(&reader->graph.data, trace_summary(trace)->ending == TRACE_KILLED);
    attach_commands(&reader->graph);

    struct dependency_graph graph = reader->graph;
    model_free(&checked);
    inventory_destroy(reader->inventory);
    map_free(&reader->objects, free);
    map_free(&reader->selected, NULL);
    free(reader);
    return graph;
}

void graph_free(struct dependency_graph *graph)
{
    ARRAY_FOREACH (node, &graph->nodes)
        ARRAY_FREE(&node->uses);
    dependencies_free(&graph->data);
    ARRAY_FREE(&graph->nodes);
    ARRAY_FREE(&graph->data_payloads);
    checker_destroy(graph->checker);
    *graph = (struct dependency_graph){0};
}
