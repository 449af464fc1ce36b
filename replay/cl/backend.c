#include "driver/cl/forcing.h"
#include "replay/cl/replay.h"

static void *create(struct replay *replay)
{
    struct cl_replay *cl = memory_zeroed(sizeof *cl);
    cl->replay = replay;
    cl->model = replay_model(replay)->cl;
    if (!cl_driver_open(&cl->driver, replay)) {
        free(cl);
        return NULL;
    }
    return cl;
}

static void destroy(void *self)
{
    struct cl_replay *cl = self;
    map_free(&cl->handles, free);
    map_free(&cl->memories, NULL);
    map_free(&cl->queues, NULL);
    map_free(&cl->given_binaries, free);
    map_free(&cl->links, NULL);
    map_free(&cl->awaited_deletions, NULL);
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

static bool translate(void *self, const struct function *function, enum object_kind kind,
                      uint64_t recorded, uint64_t *actual)
{
    (void)function;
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

static bool resolve_image(struct cl_replay *cl, struct invocation *invocation,
                          const struct argument *argument, uint64_t *word)
{
    cl_image_desc *description =
        arena_copy(&invocation->arena, argument->data, sizeof *description);
    uint64_t parent;
    *word = word_from_pointer(description);
    if (!translate(cl, NULL, OBJECT_cl_mem, word_from_pointer(description->buffer), &parent))
        return false;
    description->buffer = word_to_pointer(parent);
    return true;
}

static bool resolve(void *self, struct invocation *invocation, const struct argument *argument,
                    uint64_t *word)
{
    if (argument->kind == ARGUMENT_IMAGE)
        return resolve_image(self, invocation, argument, word);
    const struct cl_binary *binary = cl_take_binary(self, argument->word);
    if (!binary)
        return false;
    const void *bytes = binary->bytes;
    *word = word_from_pointer(argument->kind == ARGUMENT_BINARY
                                  ? arena_copy(&invocation->arena, &bytes, sizeof bytes)
                                  : &binary->size);
    return true;
}

static int32_t call_driver(void *self, const struct function *function, uint64_t *args,
                           uint64_t *result)
{
    const struct cl_replay *cl = self;
    bool returns_status = function_result(function)->group == GROUP_cl_error;
    int index = returns_status ? -1 : function_param_index(function, ARG_errcode_ret);
    cl_int error = CL_SUCCESS;
    if (!cl->driver.entries[function->id])
        return CL_INVALID_OPERATION;
    if (index >= 0)
        args[index] = word_from_pointer(&error);
    *result = function_invoke(function, cl->driver.entries[function->id], args);
    if (index >= 0)
        args[index] = 0;
    if (function->id == FN_clSVMAlloc && !*result)
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return returns_status ? (int32_t)*result : error;
}

static void take_own_pitches(struct invocation *invocation, const struct cl_memory *image,
                             struct region *region)
{
    size_t row_pitch = *(const size_t *)cl_actual(invocation, ARG_image_row_pitch);
    size_t slice_pitch = *(const size_t *)cl_actual(invocation, ARG_image_slice_pitch);
    bool has_layers_as_rows = image->image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY && region->rows > 1;
    region->row_pitch = has_layers_as_rows ? slice_pitch : row_pitch;
    region->slice_pitch = slice_pitch ?: region->row_pitch * region->rows;
}

static void take(void *self, struct invocation *invocation, const struct lowered_step *step)
{
    struct cl_replay *cl = self;
    if (step->kind == STEP_KEEP_BINARY)
        cl_keep_binary(cl, step->object.name, step->object.origin);
    else if (step->kind == STEP_WATCH_DELETION)
        cl_watch_deletion(cl, step->object.name, step->object.origin);
    else if (step->kind == STEP_AWAIT_DELETION)
        cl_await_deletion(cl, step->object.origin);
    else if (step->memory.host->has_own_pitches && !invocation->skip)
        take_own_pitches(invocation, cl_call_subject(cl->model, invocation->call),
                         &((struct host_memory *)step->memory.host->user)->region);
}

struct cl_plan *cl_plan(struct invocation *invocation)
{
    if (!invocation->state) {
        struct cl_plan plan = {.function = invocation_own(invocation)->function->id};
        invocation->state = arena_copy(&invocation->arena, &plan, sizeof plan);
    }
    return invocation->state;
}

void cl_substitute(struct invocation *invocation, enum function_id function, const uint64_t *args)
{
    cl_plan(invocation)->function = function;
    memmove(invocation->args, args, functions[function].param_count * sizeof *args);
}

static void admit(void *self, struct invocation *invocation)
{
    struct cl_replay *cl = self;
    if (invocation->call->function->flags & (FUNCTION_EXPANDED | FUNCTION_IMPLIED))
        cl_command_buffers_admit(cl, invocation);
    if (call_id(invocation->call) == FN_clSetKernelArg || invocation->skip)
        return;
    cl_limits_admit(cl, invocation);
    if (cl->has_stand_ins)
        cl_stand_ins_admit(cl, invocation);
}

static void prepare(void *self, struct invocation *invocation)
{
    struct cl_replay *cl = self;
    if (call_id(invocation->call) == FN_clSetKernelArg)
        return;
    cl_programs_prepare(cl, invocation);
    cl_stand_ins_prepare(cl, invocation);
    if (replay_options(cl->replay)->probes.guard)
        cl_guards_prepare(cl, invocation);
}

void cl_execute(const struct cl_replay *cl, struct invocation *invocation)
{
    const struct cl_plan *plan = invocation->state;
    const struct function *function =
        plan ? &functions[plan->function] : invocation_own(invocation)->function;
    invocation->error = call_driver((void *)cl, function, invocation->args, &invocation->result);
}

/* The invocation keeps its own arguments, among which its outputs are looked for. */
static void execute_in_drivers_form(struct cl_replay *cl, struct invocation *invocation)
{
    const struct function *latest = invocation_own(invocation)->function;
    const struct function *form = cl_command_buffer_form(latest, cl->command_buffers.revisions);
    uint64_t args[MAX_ARGS];
    for (int i = 0; i < form->param_count; i++)
        args[i] = invocation->args[function_param_index(latest, form->params[i].key)];
    invocation->error = call_driver(cl, form, args, &invocation->result);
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
    else if (invocation->call->function->flags & FUNCTION_EXPANDED)
        execute_in_drivers_form(self, invocation);
    else
        cl_execute(self, invocation);
}

static void synchronise_queue(const struct cl_replay *cl, uint64_t recorded, enum sync_mode mode)
{
    const struct cl_queue *queue = cl_model_queue(cl->model, recorded);
    const struct cl_handle *handle = cl_handle(cl, OBJECT_cl_queue, recorded);
    if (!queue || !handle)
        return;
    enum function_id id = cl_sync_function(mode, cl_queue_is_held(queue));
    function_invoke(&functions[id], cl->driver.entries[id], &handle->actual);
}

static void synchronise(void *self, struct invocation *invocation, enum sync_mode mode)
{
    synchronise_queue(self, call_arg(invocation->call, ARG_command_queue), mode);
}

/* The call need not name the buffer's queues. */
static void synchronise_command_buffer(struct cl_replay *cl)
{
    MAP_FOREACH (queue, &cl->queues)
        synchronise_queue(cl, queue->key, cl->command_buffers.due);
    cl->command_buffers.due = SYNC_NONE;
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
    if (cl->command_buffers.due && call_id(call) == FN_clEnqueueCommandBufferKHR)
        synchronise_command_buffer(cl);
    cl_guards_finish(cl, invocation);
    cl_programs_finish(cl, invocation);
    cl_stand_ins_finish(cl, invocation);
    if (invocation->error && !call->error)
        cl_explain_failure(cl, invocation);
}

enum address_support cl_backend_address_support(const void *self)
{
    return ((const struct cl_replay *)self)->driver.addresses;
}

const struct backend cl_backend = {
    .create = create,
    .translate = translate,
    .bind = bind,
    .resolve = resolve,
    .call = call_driver,
    .take = take,
    .admit = admit,
    .prepare = prepare,
    .execute = execute,
    .finish = finish,
    .synchronise = synchronise,
    .drain = cl_drain,
    .capture = cl_capture,
    .destroy = destroy,
};
