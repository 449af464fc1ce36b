/* Turns each recorded command into a plain enqueue, with the commands that it comes after. */
#include "shim/cl/command_buffer/state.h"

#define PLAIN(name, plain) [FN_clCommand##name] = FN_clEnqueue##plain##InCommandBuffer
#define BOTH_FORMS(name, plain) PLAIN(name##KHR, plain), PLAIN(name##KHR_0_9_4, plain)
#define ALIKE(name) BOTH_FORMS(name, name)

/* A plain barrier would also order the commands outside the buffer, and a marker does not. */
static const uint16_t plain_functions[FUNCTION_COUNT] = {
    BOTH_FORMS(BarrierWithWaitList, MarkerWithWaitList),
    PLAIN(NDRangeKernelKHR, NDRangeKernel),
    ALIKE(CopyBuffer),
    ALIKE(CopyBufferRect),
    ALIKE(CopyBufferToImage),
    ALIKE(CopyImage),
    ALIKE(CopyImageToBuffer),
    ALIKE(FillBuffer),
    ALIKE(FillImage),
    ALIKE(SVMMemcpy),
    ALIKE(SVMMemFill),
};

/* The structures of cl_khr_command_buffer_mutable_dispatch, which older headers lack. */
struct mutable_value {
    cl_uint name; /* an argument's index, or a cl_kernel_exec_info */
    size_t size;
    const void *value;
};

struct mutable_dispatch {
    const void *command;
    cl_uint argument_count, svm_argument_count, exec_info_count, dimensions;
    const struct mutable_value *arguments, *svm_arguments, *exec_infos;
    const size_t *offset, *global_size, *local_size;
};

enum { MUTABLE_DISPATCH_CONFIG = 0 };

static void set_pointee(struct command *command, enum arg_key key, const void *data, size_t size)
{
    byte_array *pointee = &command->pointees[function_param_index(command->call.function, key)];
    pointee->count = 0;
    ARRAY_APPEND(pointee, data, size);
}

/* The two functions name their common parameters alike. */
static void copy_arguments(struct command *command, const struct call *call)
{
    const struct function *plain = command->call.function;
    for (int i = 0; i < plain->param_count; i++) {
        const struct param *param = &plain->params[i];
        struct elements pointee = call_elements(call, param->key);
        if (pointee.count)
            set_pointee(command, param->key, pointee.data, pointee.count * type_size(pointee.type));
        else if (param->passing != PASS_IN)
            command->call.args[i] = call_arg(call, param->key);
    }
}

/* A clone keeps the arguments as they are now, and outlives the program's kernel. */
static void clone_kernel(struct command *command, call_array *calls)
{
    IMPLY(calls, clCloneKernel, call_arg(&command->call, ARG_kernel));
    struct call *clone = &calls->items[calls->count - 1];
    clone->result = command_buffer_new_handle();
    call_set(&command->call, ARG_kernel, clone->result);
}

/* Retains or releases each memory object that the command names. */
static void count_references(const struct command *command, enum function_id id, call_array *calls)
{
    const struct call *call = &command->call;
    for (int i = 0; !call->error && i < call->function->param_count; i++) {
        if (call->function->params[i].object == OBJECT_cl_mem)
            ARRAY_PUSH(calls, call_make(call, id, (uint64_t[MAX_ARGS]){call->args[i]}));
    }
}

static void follow(struct command *command, const struct command *earlier)
{
    if (earlier && !earlier->call.error && !command_is_void(earlier))
        ARRAY_PUSH(&command->after, earlier);
}

static void place(struct command_buffer *buffer, struct command *command, const struct call *call)
{
    struct buffer_queue *queue = &buffer->queues.items[command->queue];
    struct elements awaited = call_elements(call, ARG_sync_point_wait_list);
    bool is_barrier = call_id(&command->call) == FN_clEnqueueMarkerWithWaitList;
    for (size_t i = 0; i < awaited.count; i++) {
        const struct command *earlier = map_get(&buffer->by_sync_point, elements_at(awaited, i));
        buffer->is_opaque |= !earlier;
        follow(command, earlier);
    }
    follow(command, queue->fence);
    if (is_barrier && !awaited.count && queue->is_out_of_order) {
        for (; queue->first_unfenced < command->index; queue->first_unfenced++) {
            const struct command *earlier = buffer->commands.items[queue->first_unfenced];
            if (earlier->queue == command->queue && earlier != queue->fence)
                follow(command, earlier);
        }
    }
    if (is_barrier || !queue->is_out_of_order)
        queue->fence = command;
}

static void name(struct map *names, const struct call *call, enum arg_key key,
                 struct command *command)
{
    struct elements output = call_elements(call, key);
    if (output.count)
        map_put(names, elements_at(output, 0), command);
}

static size_t queue_index(const struct command_buffer *buffer, uint64_t handle)
{
    size_t index = buffer->queues.count - 1;
    while (index > 0 && buffer->queues.items[index].handle != handle)
        index--;
    return index;
}

bool command_add(struct command_buffer *buffer, const struct call *call,
                 const struct cl_model *model, call_array *calls)
{
    uint16_t plain = plain_functions[call_id(call)];
    bool launches = call_has(call, ARG_kernel);
    /* A refused command fails again at each enqueue, where the rules can see what it leaves undone.
     */
    if (!plain || call->error == CL_INVALID_OPERATION ||
        (call->error && launches && !cl_model_kernel(model, call_arg(call, ARG_kernel))))
        return false;
    struct command *command = memory_zeroed(sizeof *command);
    command->call = (struct call){&functions[plain], .site = call->site, .error = call->error,
                                  .result = call->result};
    command->queue = queue_index(buffer, call_arg(call, ARG_command_queue));
    command->index = buffer->commands.count;
    ARRAY_PUSH(&buffer->commands, command);
    copy_arguments(command, call);
    if (launches)
        clone_kernel(command, calls);
    count_references(command, FN_clRetainMemObjectInCommandBuffer, calls);
    if (!call->error)
        place(buffer, command, call);
    name(&buffer->by_sync_point, call, ARG_sync_point, command);
    name(&buffer->by_mutable_handle, call, ARG_mutable_handle, command);
    return true;
}

static void update_range(struct command *command, enum arg_key key, const size_t *values)
{
    if (values)
        set_pointee(command, key, values, call_arg(&command->call, ARG_work_dim) * sizeof *values);
}

static void update(struct command *command, const struct mutable_dispatch *config,
                   call_array *calls)
{
    uint64_t kernel = call_arg(&command->call, ARG_kernel);
    for (size_t i = 0; i < config->argument_count; i++) {
        struct mutable_value given = config->arguments[i];
        IMPLY(calls, clSetKernelArg, kernel, given.name, given.size,
              word_from_pointer(given.value));
    }
    for (size_t i = 0; i < config->svm_argument_count; i++) {
        struct mutable_value given = config->svm_arguments[i];
        IMPLY(calls, clSetKernelArgSVMPointer, kernel, given.name, word_from_pointer(given.value));
    }
    for (size_t i = 0; i < config->exec_info_count; i++) {
        struct mutable_value given = config->exec_infos[i];
        IMPLY(calls, clSetKernelExecInfo, kernel, given.name, given.size,
              word_from_pointer(given.value));
    }
    update_range(command, ARG_global_work_offset, config->offset);
    update_range(command, ARG_global_work_size, config->global_size);
    update_range(command, ARG_local_work_size, config->local_size);
}

/* The driver has accepted the structures, so their pointers are good. */
void commands_update(struct command_buffer *buffer, const struct call *call, call_array *calls)
{
    struct elements types = call_elements(call, ARG_config_types);
    const struct mutable_dispatch *const *configs = word_to_pointer(call_arg(call, ARG_configs));
    for (size_t i = 0; i < types.count; i++) {
        struct command *command =
            elements_at(types, i) == MUTABLE_DISPATCH_CONFIG
                ? map_get(&buffer->by_mutable_handle, word_from_pointer(configs[i]->command))
                : NULL;
        if (command && call_has(&command->call, ARG_kernel))
            update(command, configs[i], calls);
        else
            buffer->is_opaque = true;
    }
}

void command_destroy(struct command *command, call_array *calls)
{
    if (call_has(&command->call, ARG_kernel))
        IMPLY(calls, clReleaseKernel, call_arg(&command->call, ARG_kernel));
    count_references(command, FN_clReleaseMemObjectInCommandBuffer, calls);
    for (size_t i = 0; i < MAX_ARGS; i++)
        ARRAY_FREE(&command->pointees[i]);
    ARRAY_FREE(&command->after);
    free(command);
}
