#include "driver/cl/forcing.h"
#include "proto/note.h"
#include "replay/cl/replay.h"

static void *create(struct replay *replay)
{
    struct cl_replay *cl = memory_zeroed(sizeof *cl);
    cl->replay = replay;
    cl->model = replay_model(replay)->cl;
    if (cl_driver_open(&cl->driver, replay))
        return cl;
    free(cl);
    return NULL;
}

/* Commands that the program never waited for may still be running, so their memory stays. */
static void destroy(void *self)
{
    struct cl_replay *cl = self;
    map_free(&cl->handles, free);
    map_free(&cl->memories, NULL);
    map_free(&cl->queues, NULL);
    map_free(&cl->svm, NULL);
    map_free(&cl->given_binaries, free);
    map_free(&cl->links, NULL);
    map_free(&cl->awaited_events, NULL);
    map_free(&cl->awaited_deletions, NULL);
    cl_pending_free(&cl->pending);
    map_free(&cl->mappings.by_origin, free);
    ARRAY_FREE(&cl->mirrors);
    free(cl);
}

struct cl_handle *cl_handle(const struct cl_replay *cl, enum object_kind kind, uint64_t recorded)
{
    struct cl_handle *handle = map_get(&cl->handles, recorded);
    return handle && handle->kind == kind ? handle : NULL;
}

struct cl_handle *cl_bind(struct cl_replay *cl, enum object_kind kind, uint64_t recorded,
                          uint64_t actual)
{
    struct cl_handle *handle = memory_zeroed(sizeof *handle);
    handle->kind = kind;
    handle->actual = actual;
    free(map_put(&cl->handles, recorded, handle));
    if (kind == OBJECT_cl_queue && recorded)
        map_put(&cl->queues, recorded, word_to_pointer(recorded));
    return handle;
}

static void bind(void *self, const struct invocation *invocation, enum object_kind kind,
                 uint64_t recorded, uint64_t actual)
{
    struct cl_replay *cl = self;
    const struct cl_handle *earlier = cl_handle(cl, kind, recorded);
    if (earlier)
        map_remove(&cl->memories, earlier->made_by);
    cl_bind(cl, kind, recorded, actual)->made_by = invocation->call->number;
    if (kind == OBJECT_cl_mem && recorded)
        map_put(&cl->memories, invocation->call->number, word_to_pointer(recorded));
}

static bool translate(void *self, const struct invocation *invocation, enum object_kind kind,
                      uint64_t recorded, uint64_t *actual)
{
    (void)invocation;
    const struct cl_replay *cl = self;
    const struct cl_handle *handle = cl_handle(cl, kind, recorded);
    if (kind == OBJECT_cl_platform)
        *actual = word_from_pointer(cl->driver.platform);
    else if (kind == OBJECT_cl_device)
        *actual = word_from_pointer(cl->driver.device);
    else
        *actual = handle ? handle->actual : 0;
    return *actual || !recorded;
}

const Pb__ClNote *cl_note(struct invocation *invocation)
{
    return note_unpack(invocation->call, &pb__cl_note__descriptor, &invocation->arena);
}

struct cl_plan *cl_plan(struct invocation *invocation)
{
    if (!invocation->state) {
        struct cl_plan plan = {.function = call_id(invocation->call)};
        invocation->state = arena_copy(&invocation->arena, &plan, sizeof plan);
    }
    return invocation->state;
}

void cl_substitute(struct invocation *invocation, enum function_id function, const uint64_t *args)
{
    cl_plan(invocation)->function = function;
    memmove(invocation->args, args, functions[function].param_count * sizeof *args);
}

static void choose(void *self, struct invocation *invocation)
{
    struct cl_replay *cl = self;
    const struct call *call = invocation->call;
    invocation->skip = !cl_call_is_repeated(call);
    switch (call_id(call)) {
    /* This is done in `finish`. */
    case FN_clCreateKernelsInProgram:
        invocation->skip = true;
        break;
    /* A link that fails may still give a program, to hold its log. */
    case FN_clRetainProgram:
    case FN_clReleaseProgram:
        invocation->skip |= !cl_handle(cl, OBJECT_cl_program, call->args[0]);
        break;
    /* PoCL gives a context even where it finds no device. */
    case FN_clRetainContext:
    case FN_clReleaseContext:
        invocation->skip |= !cl_handle(cl, OBJECT_cl_context, call->args[0]);
        break;
    default:
        break;
    }
    cl_waits_choose(cl, invocation);
    if (cl->has_stand_ins)
        cl_stand_ins_choose(cl, invocation);
}

static void prepare(void *self, struct invocation *invocation)
{
    struct cl_replay *cl = self;
    if (call_id(invocation->call) == FN_clSetKernelArg) {
        cl_prepare_argument(cl, invocation);
        return;
    }
    if (invocation->call->function->flags & FUNCTION_WORK)
        cl_transfers_prepare(cl, invocation);
    cl_contexts_prepare(cl, invocation);
    cl_programs_prepare(cl, invocation);
    cl_storage_prepare(cl, invocation);
    cl_stand_ins_prepare(cl, invocation);
    cl_storage_forget_ended(cl);

    const struct cl_plan *plan = invocation->state;
    enum function_id id = plan ? plan->function : call_id(invocation->call);
    if (!cl->driver.entries[id] && !invocation->skip)
        replay_fail(cl->replay, "the call needs OpenCL %u.%u, which %s lacks",
                    cl_version_needed(id) / 100, cl_version_needed(id) / 10 % 10, cl->driver.name);
    else if (replay_options(cl->replay)->probes.guard)
        cl_guards_prepare(cl, invocation);
}

void cl_execute(const struct cl_replay *cl, struct invocation *invocation)
{
    const struct cl_plan *plan = invocation->state;
    const struct function *function = &functions[plan ? plan->function : call_id(invocation->call)];
    bool returns_status = function_result(function)->group == GROUP_cl_error;
    int index = returns_status ? -1 : function_param_index(function, ARG_errcode_ret);
    invocation->error = CL_SUCCESS;
    if (index >= 0)
        invocation->args[index] = word_from_pointer(&invocation->error);
    invocation->result =
        function_invoke(function, cl->driver.entries[function->id], invocation->args);
    if (returns_status)
        invocation->error = (int32_t)invocation->result;
    else if (function->id == FN_clSVMAlloc && !invocation->result)
        invocation->error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

static void execute(void *self, struct invocation *invocation)
{
    const struct cl_plan *plan = invocation->state;
    if (plan && plan->is_done)
        return;
    if (plan && plan->directory)
        cl_execute_in_directory(self, invocation);
    else if (plan && plan->copy_count)
        cl_execute_with_copies(self, invocation);
    else
        cl_execute(self, invocation);
}

static void finish(void *self, struct invocation *invocation)
{
    struct cl_replay *cl = self;
    const struct call *call = invocation->call;
    unsigned flags = call->function->flags;
    if (call_id(call) == FN_clSetKernelArg && !invocation->error)
        return;
    if (call->error && flags & FUNCTION_CREATES && function_result(call->function)->object)
        free(map_remove(&cl->handles, call->result));
    if (flags & FUNCTION_UNSUPPORTED && !(flags & FUNCTION_QUERY) && !call->error)
        replay_fail(cl->replay, "the call cannot be recorded, and later results may depend on it");
    cl_guards_finish(cl, invocation);
    cl_programs_finish(cl, invocation);
    cl_storage_finish(cl, invocation);
    cl_storage_forget_ended(cl);
    cl_stand_ins_finish(cl, invocation);
    cl_waits_finish(cl, invocation);
    cl_transfers_finish(cl, invocation);
    if (invocation->error && !call->error)
        cl_explain_failure(cl, invocation);
}

static void synchronise(void *self, struct invocation *invocation, enum sync_mode mode)
{
    const struct cl_replay *cl = self;
    uint64_t recorded = call_arg(invocation->call, ARG_command_queue);
    const struct cl_queue *queue = cl_model_queue(cl->model, recorded);
    const struct cl_handle *handle = cl_handle(cl, OBJECT_cl_queue, recorded);
    if (!queue || !handle)
        return;
    enum function_id id = cl_sync_function(mode, cl_queue_is_held(queue));
    function_invoke(&functions[id], cl->driver.entries[id], &handle->actual);
}

const struct backend cl_backend = {
    .create = create,
    .choose = choose,
    .translate = translate,
    .prepare = prepare,
    .execute = execute,
    .bind = bind,
    .finish = finish,
    .synchronise = synchronise,
    .drain = cl_drain,
    .capture = cl_capture,
    .destroy = destroy,
};
