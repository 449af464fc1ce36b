/* What OpenCL adds to the export of a call. One device stands for all. */
#include <inttypes.h>

#include "model/cl/pending.h"
#include "replay/cl/policy.h"
#include "triage/export/exporter.h"

static const char *handle_code(struct exporter *exporter, enum object_kind kind, enum arg_key key)
{
    return object_code(exporter, kind, call_arg(exporter->call, key));
}

static void emit_created(struct exporter *exporter, enum object_kind kind, const char *code)
{
    export_with_status(exporter,
                       object_create(exporter, kind, exporter->call->result, NULL)->variable, code);
}

static void emit_queue(struct exporter *exporter)
{
    uint64_t bits = cl_queue_bits(exporter->call);
    if (bits & CL_QUEUE_ON_DEVICE)
        export_refuse(exporter, "its queue is on the device; send the trace instead");
    ARRAY_PUSH(&exporter->cl.queues, exporter->call->result);
    emit_created(
        exporter, OBJECT_cl_queue,
        TEXT("clCreateCommandQueue(%s, device, %s, &%s)",
             handle_code(exporter, OBJECT_cl_context, ARG_context),
             literal_argument(&exporter->script, FN_clCreateCommandQueue, ARG_properties, bits),
             exporter->cl.status->ref));
}

void export_cl_finish_queues(struct exporter *exporter, const char *comment)
{
    ARRAY_FOREACH (handle, &exporter->cl.queues) {
        const struct cl_queue *queue = cl_model_queue(exporter->model.cl, *handle);
        if (queue && queue->object.references && !cl_queue_is_held(queue))
            EMIT("CHECK(clFinish(%s));%s", object_code(exporter, OBJECT_cl_queue, *handle),
                 comment);
    }
}

/* The program may release the event before its callback comes. */
static void await_event(struct exporter *exporter)
{
    const struct object *event =
        object_find(exporter, OBJECT_cl_event, call_arg(exporter->call, ARG_event));
    if (!event || call_arg(exporter->call, ARG_command_exec_callback_type) != CL_COMPLETE)
        return;
    EMIT("CHECK(clRetainEvent(%s));", event->variable->ref);
    map_put(&exporter->cl.awaited, exporter->call->number, event->variable);
}

/* A callback may come before the call that sets it returns. */
static void wait_for_event(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    const struct variable *retained = map_remove(&exporter->cl.awaited, call_arg(call, ARG_origin));
    if (call_arg(call, ARG_execution_status) == CL_COMPLETE)
        EMIT("CHECK(clWaitForEvents(1, &%s)); /* a callback told of this */",
             retained ? retained->ref : handle_code(exporter, OBJECT_cl_event, ARG_event));
    if (retained)
        EMIT("CHECK(clReleaseEvent(%s));", retained->ref);
}

/* Where a poll or a callback reported that work was complete, the exported program waits. */
static void wait_for_reported_work(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    const struct object *memory = object_find(exporter, OBJECT_cl_mem, call_arg(call, ARG_memobj));
    if (cl_polled_status(call) == CL_COMPLETE)
        EMIT("CHECK(clWaitForEvents(1, &%s)); /* a poll told of this */",
             handle_code(exporter, OBJECT_cl_event, ARG_event));
    else if (call_id(call) == FN_clOnEvent)
        wait_for_event(exporter);
    else if (call_id(call) == FN_clOnMemObjectDestroyed && memory && memory->was_released_busy)
        export_cl_finish_queues(exporter, " /* a callback told of this */");
}

static void note_release(struct exporter *exporter)
{
    const struct cl_memory *memory = cl_model_memory(exporter->model.cl, exporter->call->args[0]);
    struct object *object = object_find(exporter, OBJECT_cl_mem, exporter->call->args[0]);
    if (memory && object)
        object->was_released_busy = !cl_memory_is_idle(memory) || memory->object.holds;
}

/* Returns true if the call has been emitted. */
static bool emit_special_case(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    switch (call_id(call)) {
    case FN_clCreateContext:
    case FN_clCreateContextFromType:
        emit_created(
            exporter, OBJECT_cl_context,
            TEXT("clCreateContext(NULL, 1, &device, NULL, NULL, &%s)", exporter->cl.status->ref));
        return true;
    case FN_clCreateCommandQueue:
    case FN_clCreateCommandQueueWithProperties:
        emit_queue(exporter);
        return true;
    case FN_clSetCommandQueueProperty:
        export_refuse(exporter, "it was removed in OpenCL 1.1");
        return true;
    /* Drivers no longer implement this function reliably. */
    case FN_clEnqueueWaitForEvents:
        EMIT("CHECK(clEnqueueBarrierWithWaitList(%s, %s, %s, NULL));", export_argument(exporter, 0),
             export_argument(exporter, 1), export_argument(exporter, 2));
        return true;
    /* A failed call may still return a context or a program. */
    case FN_clRetainContext:
    case FN_clReleaseContext:
    case FN_clRetainProgram:
    case FN_clReleaseProgram:
        return !object_find(exporter, call->function->params[0].object, call->args[0]);
    case FN_clSetEventCallback:
        await_event(exporter);
        return true;
    case FN_clSetMemObjectDestructorCallback:
        return true;
    case FN_clReleaseMemObject:
        note_release(exporter);
        return false;
    default:
        return export_cl_program_call(exporter) || export_cl_memory_call(exporter);
    }
}

void export_cl_call(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    if (call->error && call->function->flags & FUNCTION_CREATES)
        object_forget(exporter, function_result(call->function)->object, call->result);
    if (!cl_call_is_repeated(call)) {
        if (!call->error)
            wait_for_reported_work(exporter);
        return;
    }
    if (!exporter->cl.status) {
        exporter->cl.status = export_variable(exporter, "cl_int", NULL, "status");
        EMIT("open_device(argc > 1 ? atoi(argv[1]) : 0, argc > 2 ? atoi(argv[2]) : 0);");
    }
    export_pass(exporter, ARG_errcode_ret, TEXT("&%s", exporter->cl.status->ref));
    if (call_arg(call, ARG_num_devices)) {
        export_pass(exporter, ARG_num_devices, "1");
        export_pass(exporter, ARG_device_list, "&device");
    }
    if (!emit_special_case(exporter))
        export_by_descriptor(exporter, NULL);
}

struct awaited_root {
    size_t readers;
    size_t writers;
};

static void note_wait(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    const struct cl_memory *subject =
        cl_call_blocks(call) ? cl_call_subject(exporter->model.cl, call) : NULL;
    if (!subject)
        return;
    uint64_t key = subject->root->object.created.number;
    struct awaited_root *root = map_get(&exporter->cl.awaited_roots, key);
    if (!root)
        map_put(&exporter->cl.awaited_roots, key, root = memory_zeroed(sizeof *root));
    size_t *count = cl_host_args(call).source ? &root->writers : &root->readers;
    ++*count;
    map_put(&exporter->cl.waits, call->thread, count);
}

void export_cl_check_order(struct exporter *exporter, bool is_deferred)
{
    const struct call *call = exporter->call;
    size_t *count = map_remove(&exporter->cl.waits, call->thread);
    if (count)
        --*count;
    if (call->function->api == API_CL && is_deferred)
        note_wait(exporter);
    if (call->function->api != API_CL || is_deferred || !exporter->cl.waits.count)
        return;
    struct cl_accesses accesses = cl_model_accesses(exporter->model.cl, call);
    for (size_t i = 0; i < accesses.count; i++) {
        const struct awaited_root *root = map_get(
            &exporter->cl.awaited_roots, accesses.items[i].memory->root->object.created.number);
        if (root && (root->writers || (root->readers && accesses.items[i].mode & CL_ACCESS_WRITES)))
            export_refuse(exporter,
                          "it uses memory while another thread waits in a command on that");
    }
}
