#include "model/snapshot/log.h"

#include "model/cl/state.h"
#include "model/gl/step.h"
#include "model/snapshot/purpose.h"
#include "proto/rewrite/edit.h"

enum { LEAST_GARBAGE = 4096 };

struct state_log *state_log_create(const struct model *model)
{
    struct state_log *log = memory_zeroed(sizeof *log);
    log->model = model;
    log->process = log_create(log, NULL, OBJECT_none, 0, NULL);
    return log;
}

static uint64_t kept_size(const struct payload *payload, bool with_uploads)
{
    bool is_kept =
        payload->role < PAYLOAD_UPLOAD || (payload->role == PAYLOAD_UPLOAD && with_uploads);
    return is_kept ? (payload->size + 7) / 8 * 8 : 0;
}

/* Takes `size` bytes for the data at `room`. */
static struct payload copy_payload(struct payload payload, void *room, size_t size)
{
    if (size)
        payload.data = memcpy(room, payload.data, payload.size);
    else
        payload.data = payload.size ? NULL : "";
    return payload;
}

/* One allocation holds the entry, its payloads and their bytes. What passed through shared memory
 * is in the snapshot. */
struct log_entry *log_add(struct state_log *log, const struct call *call, bool with_uploads)
{
    size_t count = 0;
    size_t size = 0;
    for (size_t i = 0; i < call->payload_count; i++) {
        count += call->payloads[i].role <= PAYLOAD_UPLOAD;
        size += kept_size(&call->payloads[i], with_uploads);
    }
    struct log_entry *entry =
        memory_resize(NULL, 1, sizeof *entry + count * sizeof(struct payload) + size);
    *entry = (struct log_entry){.call = *call};
    struct call *copy = &entry->call;
    copy->number = call_is_numbered(call) ? call->number : 0;
    copy->phase = CALL_WHOLE;
    copy->payloads = (struct payload *)(entry + 1);
    copy->payload_count = copy->entry_payload_count = 0;
    char *room = (char *)(copy->payloads + count);
    for (size_t i = 0; i < call->payload_count; i++) {
        if (call->payloads[i].role > PAYLOAD_UPLOAD)
            continue;
        size = kept_size(&call->payloads[i], with_uploads);
        copy->entry_payload_count += i < call->entry_payload_count;
        copy->payloads[copy->payload_count++] = copy_payload(call->payloads[i], room, size);
        room += size;
    }
    ARRAY_PUSH(&log->entries, &entry->node);
    return entry;
}

struct log_entry *log_add_for_one(struct state_log *log, const struct call *call,
                                  const struct param *list, uint64_t handle)
{
    if (list->passing == PASS_VALUE || list->count_arg == NO_ARG)
        return log_add(log, call, false);
    struct payload element = {PAYLOAD_ARGUMENT, (uint8_t)(list - call->function->params),
                              .size = type_size(list->type), .data = &handle};
    struct call single = *call;
    single.args[list->count_arg] = 1;
    single.payloads = &element;
    single.payload_count = 1;
    single.entry_payload_count = list->passing == PASS_IN;
    return log_add(log, &single, false);
}

static uint64_t name_of(enum object_kind kind, uint64_t handle)
{
    return handle ^ (uint64_t)kind << 48;
}

struct log_object *log_create(struct state_log *log, struct log_object *owner,
                              enum object_kind kind, uint64_t handle, struct log_entry *creator)
{
    struct log_object *object = memory_zeroed(sizeof *object);
    *object = (struct log_object){{.is_object = true}, kind, handle, .creator = creator};
    ARRAY_PUSH(&log->objects, &object->node);
    if (owner)
        map_put(&owner->names, name_of(kind, handle), object);
    return object;
}

struct log_object *log_find(const struct log_object *owner, enum object_kind kind, uint64_t handle)
{
    return map_get(&owner->names, name_of(kind, handle));
}

void log_need(void *node, void *needed)
{
    if (node && needed)
        ARRAY_PUSH(&((struct log_node *)node)->needs, needed);
}

void log_need_settings(void *node, const struct log_object *object)
{
    if (object) {
        MAP_FOREACH (setting, &object->settings)
            log_need(node, setting->value);
    }
}

uint64_t log_key_of(const struct call *call)
{
    uint64_t words[MAX_ARGS + 1] = {call->function->id};
    size_t count = 1;
    PARAM_FOREACH(param, call)
    {
        if (!param->object && param_selects_state(param))
            words[count++] = call->args[param - call->function->params];
    }
    return hash_bytes(words, count * sizeof *words, 0).low;
}

struct elements log_handles(const struct call *call, const struct param *param)
{
    if (!param->object)
        return (struct elements){0};
    if (param->passing != PASS_VALUE)
        return call_elements(call, param->key);
    return (struct elements){&call->args[param - call->function->params], 1, TYPE_U64};
}

static bool is_followed(const struct call *call)
{
    return !call->inserted && !(call->function->flags & (FUNCTION_UNSUPPORTED | FUNCTION_EXPANDED));
}

/* False without a context. */
static bool begin_step(struct log_step *step, struct state_log *log, const struct call *call)
{
    *step = (struct log_step){log, call, gl_model_current(log->model->gl, call->thread),
                              log->threads[call->thread].context};
    return step->state && step->context;
}

/* Another thread may be given a name again before the call that frees it has returned. */
void state_log_enter(struct state_log *log, const struct call *call)
{
    struct log_step step;
    if (!is_followed(call) || !(call->function->flags & (FUNCTION_FREES | FUNCTION_RETAINS)))
        return;
    if (call->function->api == API_CL)
        log_cl_enter(log, call);
    else if (call->function->api != API_GL)
        log_window_system_enter(log, call);
    else if (begin_step(&step, log, call))
        log_gl_delete(&step);
}

bool state_log_return(struct state_log *log, const struct call *call)
{
    struct log_step step;
    size_t count = log->entries.count;
    if (!is_followed(call) || (call->error && !(call->function->flags & FUNCTION_BINDS_SEVERAL)))
        return false;
    if (call->function->api == API_CL)
        log_cl_return(log, call);
    else if (call->function->api != API_GL)
        log_window_system_return(log, call);
    else if (begin_step(&step, log, call))
        log_gl_return(&step);
    return log->entries.count > count;
}

bool state_log_is_inside_bracket(const struct state_log *log)
{
    return log->open_brackets > 0;
}

static void reach(log_node_array *reached, void *any)
{
    struct log_node *node = any;
    if (node && !node->is_marked) {
        node->is_marked = true;
        ARRAY_PUSH(reached, node);
    }
}

static void reach_from_object(log_node_array *reached, const struct log_object *object)
{
    reach(reached, object->creator);
    reach(reached, object->deleter);
    MAP_FOREACH (setting, &object->settings)
        reach(reached, setting->value);
    MAP_FOREACH (name, &object->names) {
        if (!((struct log_object *)name->value)->deleter)
            reach(reached, name->value);
    }
    const struct log_context *context = object->context;
    for (size_t stack = 0; context && stack < LENGTH_OF(context->pushes); stack++) {
        ARRAY_FOREACH (push, &context->pushes[stack])
            reach(reached, push->entry);
    }
    if (context)
        reach(reached, context->open_list);
}

static void reach_mappings(log_node_array *reached, const struct state_log *log)
{
    MAP_FOREACH (mapping, &log->model->gl->mappings)
        reach(reached, map_get(&log->mappings, mapping->key));
    RANGE_TREE_FOREACH (node, &log->model->cl->mappings, RANGE_ALL) {
        const struct cl_mapping *mapping = RANGE_NODE_OWNER(node, struct cl_mapping, addresses);
        reach(reached, map_get(&log->mappings, mapping->call.number));
    }
}

static void mark(const struct state_log *log)
{
    log_node_array reached = {0};
    reach(&reached, log->process);
    reach_mappings(&reached, log);
    for (size_t thread = 0; thread < MAX_THREADS; thread++)
        reach(&reached, log->threads[thread].made_current);
    while (reached.count) {
        struct log_node *node = reached.items[--reached.count];
        ARRAY_FOREACH (needed, &node->needs)
            reach(&reached, *needed);
        if (node->is_object)
            reach_from_object(&reached, (struct log_object *)node);
    }
    ARRAY_FREE(&reached);
}

static bool is_garbage(void *unused, const void *node)
{
    (void)unused;
    return !((const struct log_node *)node)->is_marked;
}

static void clear_object(struct log_object *object)
{
    map_free(&object->settings, NULL);
    map_free(&object->names, NULL);
    ARRAY_FREE(&object->effects);
    if (!object->context)
        return;
    ARRAY_FOREACH (push, &object->context->pushes[0])
        map_free(&push->undone, NULL);
    ARRAY_FREE(&object->context->pushes[0]);
    ARRAY_FREE(&object->context->pushes[1]);
    ARRAY_FREE(&object->context->scopes);
    free(object->context);
}

/* Frees the nodes without a mark, and takes the marks off the rest. */
static void sweep(log_node_array *nodes)
{
    size_t kept = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        struct log_node *node = nodes->items[i];
        if (node->is_marked) {
            node->is_marked = false;
            nodes->items[kept++] = node;
            continue;
        }
        if (node->is_object)
            clear_object((struct log_object *)node);
        ARRAY_FREE(&node->needs);
        free(node);
    }
    nodes->count = kept;
}

static void collect(struct state_log *log)
{
    mark(log);
    map_remove_if(&log->mappings, is_garbage, NULL, NULL);
    ARRAY_FOREACH (object, &log->objects)
        map_remove_if(&((struct log_object *)*object)->names, is_garbage, NULL, NULL);
    sweep(&log->entries);
    sweep(&log->objects);
    log->tidy_count = log->entries.count + log->objects.count;
}

void state_log_tidy(struct state_log *log)
{
    if (log->entries.count + log->objects.count > 2 * log->tidy_count + LEAST_GARBAGE)
        collect(log);
}

static void add_retains(kept_call_array *calls, const struct log_object *object)
{
    for (uint64_t i = 0; !object->deleter && i < object->extra_references; i++)
        ARRAY_PUSH(calls, (struct kept_call){
                              .call = call_make(&object->creator->call, object->retainer->id,
                                                (uint64_t[MAX_ARGS]){object->handle})});
}

kept_call_array state_log_calls(struct state_log *log)
{
    collect(log);
    kept_call_array calls = {0};
    struct map last_allocations = {0}; /* one more than their position, by root */
    for (size_t i = 0; i < log->entries.count; i++) {
        const struct log_entry *entry = (struct log_entry *)log->entries.items[i];
        const struct log_object *object = entry->allocated;
        ARRAY_PUSH(&calls, (struct kept_call){.call = entry->call});
        if (!object)
            continue;
        calls.items[i] = (struct kept_call){entry->call, entry->root, object->kind, object->handle,
                                            object->uploads == UPLOADS_KEPT};
        size_t earlier =
            word_from_pointer(map_put(&last_allocations, entry->root, word_to_pointer(i + 1)));
        if (earlier)
            calls.items[earlier - 1].root = 0;
    }
    map_free(&last_allocations, NULL);
    for (size_t i = 0; i < log->objects.count; i++)
        add_retains(&calls, (struct log_object *)log->objects.items[i]);
    return calls;
}
