/* The state log's part for OpenCL. */
#include <CL/cl.h>

#include "model/access.h"
#include "model/cl/pending.h"
#include "model/sharing/sharing.h"
#include "model/snapshot/log.h"
#include "model/snapshot/purpose.h"
#include "proto/rewrite/edit.h"

/* A program may be made from a binary long after the program that gave it has gone. */
enum { KEPT_BINARY_QUERIES = 256 };

static struct log_object *find(const struct state_log *log, enum object_kind kind, uint64_t handle)
{
    return log_find(log->process, kind, handle);
}

/* `object` starts with a struct cl_object, or is NULL. */
static struct log_object *find_modelled(const struct state_log *log, const void *object)
{
    const struct cl_object *own = object;
    return own ? find(log, own->kind, own->handle) : NULL;
}

static struct log_object *first_object(const struct state_log *log, const struct call *call)
{
    const struct function *function = call->function;
    return function->param_count ? find(log, function->params[0].object, call->args[0]) : NULL;
}

/* An entry that needs the objects in its arguments. */
static struct log_entry *add(struct state_log *log, const struct call *call)
{
    const struct cl_model *model = log->model->cl;
    struct log_entry *entry = log_add(log, call, !cl_call_takes_host_memory(call));
    PARAM_FOREACH(param, call)
    {
        struct elements handles = log_handles(call, param);
        bool is_input = param->passing == PASS_VALUE || param->passing == PASS_IN;
        for (size_t i = 0; is_input && i < handles.count; i++)
            log_need(entry, find(log, param->object, elements_at(handles, i)));
        if (param->passing == PASS_CUSTOM)
            log_need(entry,
                     find_modelled(log, cl_model_pointee(model, call_arg(call, param->key))));
    }
    if (call_id(call) == FN_clSetKernelArg)
        log_need(entry, find_modelled(log, cl_model_argument_object(model, call)));
    return entry;
}

static void need_gl_objects(struct state_log *log, struct log_entry *entry, struct log_object *made)
{
    const struct call *call = &entry->call;
    const struct log_object *context = first_object(log, call);
    if (made->kind == OBJECT_cl_context)
        log_need(made, made->shared = find(log, OBJECT_gl_context, cl_call_gl_context(call)));
    if (!made->shared && !(context && context->shared))
        return;
    log_need(entry, log->threads[call->thread].made_current);
    PARAM_FOREACH(param, call)
    {
        if (!context || !context->shared || !param->object || param->passing != PASS_VALUE)
            continue;
        struct log_object *object = log_find(log_gl_owner(context->shared, param->object),
                                             param->object, call_arg(call, param->key));
        log_need(entry, object);
        log_need_settings(entry, object);
    }
}

static void free_allocations(struct state_log *log, const struct call *call)
{
    struct elements pointers = call_elements(call, ARG_svm_pointers);
    for (size_t i = 0; i < pointers.count; i++) {
        struct log_object *object = find(log, OBJECT_cl_mem, elements_at(pointers, i));
        if (!object || object->deleter)
            continue;
        struct call release = CALL_MAKE(
            call, clSVMFree, call_arg(&object->creator->call, ARG_context), object->handle);
        object->deleter = add(log, &release);
    }
}

void log_cl_enter(struct state_log *log, const struct call *call)
{
    uint32_t flags = call->function->flags;
    struct log_object *object = flags & (FUNCTION_RETAINS | FUNCTION_RELEASES)
                                    ? first_object(log, call)
                                    : find(log, OBJECT_cl_mem, call_arg(call, ARG_svm_pointer));
    if (!object) {
        free_allocations(log, call);
    } else if (flags & FUNCTION_RETAINS) {
        /* A query may give back an object that only other objects hold. */
        object->extra_references += !object->deleter;
        object->deleter = NULL;
        object->retainer = call->function;
    } else if (object->extra_references) {
        object->extra_references--;
    } else if (!object->deleter) {
        object->deleter = add(log, call);
    }
}

/* The command is complete by the snapshot, so a marker does as well for its event. */
static void add_event(struct state_log *log, const struct call *call)
{
    uint64_t handle = elements_at(call_elements(call, ARG_event), 0);
    const struct cl_event *event = (void *)cl_model_object(log->model->cl, handle);
    if (!event || event->object.kind != OBJECT_cl_event || !event->queue)
        return;
    struct call marker = CALL_MAKE(call, clEnqueueMarkerWithWaitList, event->queue->object.handle,
                                   0, 0, SOME_ADDRESS);
    struct payload output = {PAYLOAD_ARGUMENT,
                             (uint8_t)function_param_index(marker.function, ARG_event),
                             .size = sizeof handle, .data = &handle};
    marker.site = call->site;
    marker.payloads = &output;
    marker.payload_count = 1;
    log_create(log, log->process, OBJECT_cl_event, handle, add(log, &marker));
}

static void add_mapping(struct state_log *log, const struct call *call)
{
    struct arena arena = {0};
    struct call map = *call;
    map.payloads = arena_copy(&arena, call->payloads, call->payload_count * sizeof *call->payloads);
    call_drop_pointee(&map, ARG_event_wait_list);
    call_drop_pointee(&map, ARG_event);
    call_set(&map, ARG_num_events_in_wait_list, 0);
    call_set(&map, ARG_blocking_map, CL_TRUE);
    map_put(&log->mappings, call->number, add(log, &map));
    arena_clear(&arena);
}

static void add_creation(struct state_log *log, const struct call *call,
                         const struct cl_memory *memory)
{
    struct log_entry *entry = add(log, call);
    enum object_kind kind = memory ? OBJECT_cl_mem : function_result(call->function)->object;
    if (call_id(call) == FN_clCloneKernel)
        log_need_settings(entry, first_object(log, call));
    struct log_object *made =
        kind ? log_create(log, log->process, kind, call->result, entry) : NULL;
    if (made)
        need_gl_objects(log, entry, made);
    if (memory && memory->parent) {
        log_need(entry, find_modelled(log, memory->parent));
    } else if (memory) {
        entry->allocated = made;
        entry->root = storage_of_cl_memory(memory).root;
    }
    PARAM_FOREACH(param, call)
    {
        struct elements handles = log_handles(call, param);
        for (size_t i = 0; param->passing == PASS_CUSTOM && i < handles.count; i++)
            log_create(log, log->process, param->object, elements_at(handles, i), entry);
    }
}

void log_cl_return(struct state_log *log, const struct call *call)
{
    const struct function *function = call->function;
    enum purpose purpose = purpose_of(call);
    const struct cl_memory *memory = cl_model_made_memory(log->model->cl, call);
    if (call_has(call, ARG_command_queue) && function->flags & FUNCTION_CREATES) {
        if (cl_call_maps(call))
            add_mapping(log, call);
        add_event(log, call);
    } else if (memory || purpose == PURPOSE_CREATOR) {
        add_creation(log, call, memory);
    } else if (call_id(call) == FN_clGetProgramInfo) {
        if (call_arg(call, ARG_param_name) == CL_PROGRAM_BINARIES)
            map_put(&log->process->settings, log->binary_queries++ % KEPT_BINARY_QUERIES,
                    add(log, call));
    } else if (purpose != PURPOSE_NONE && function->effect != EFFECT_SYNCHRONISES &&
               !(function->flags &
                 (FUNCTION_QUERY | FUNCTION_BLOCKS | FUNCTION_FREES | FUNCTION_OBSERVATION))) {
        struct log_object *subject = first_object(log, call);
        if (subject && purpose == PURPOSE_SETTER)
            map_put(&subject->settings, log_key_of(call), add(log, call));
        else if (subject)
            log_need(subject, add(log, call));
    }
}
