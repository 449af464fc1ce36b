/* GPUSYNC_PORTABLE: the program is told of limits that the devices of all vendors reach. */
#include <sys/param.h>

#include "shim/cl/hooks.h"

enum { KIB = 1 << 10, MIB = 1 << 20, GROUP_SIZE = 256, DIMENSIONS = 3 };

static const uint64_t group_extent[DIMENSIONS] = {GROUP_SIZE, GROUP_SIZE, 64};

static const struct limit {
    cl_device_info name;
    enum type type;
    uint64_t value;
} limits[] = {
    {CL_DEVICE_MAX_WORK_GROUP_SIZE, TYPE_U64, GROUP_SIZE},
    {CL_DEVICE_LOCAL_MEM_SIZE, TYPE_U64, UINT64_C(32) * KIB},
    {CL_DEVICE_GLOBAL_MEM_SIZE, TYPE_U64, UINT64_C(4096) * MIB},
    {CL_DEVICE_MAX_MEM_ALLOC_SIZE, TYPE_U64, UINT64_C(1024) * MIB},
    {CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, TYPE_U64, UINT64_C(64) * KIB},
    {CL_DEVICE_MAX_CONSTANT_ARGS, TYPE_U32, 8},
    {CL_DEVICE_MAX_PARAMETER_SIZE, TYPE_U64, 1024},
    {CL_DEVICE_MAX_SAMPLERS, TYPE_U32, 16},
    {CL_DEVICE_MAX_READ_IMAGE_ARGS, TYPE_U32, 128},
    {CL_DEVICE_MAX_WRITE_IMAGE_ARGS, TYPE_U32, 8},
    {CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, TYPE_U32, 8},
    {CL_DEVICE_IMAGE2D_MAX_WIDTH, TYPE_U64, 8192},
    {CL_DEVICE_IMAGE2D_MAX_HEIGHT, TYPE_U64, 8192},
    {CL_DEVICE_IMAGE3D_MAX_WIDTH, TYPE_U64, 2048},
    {CL_DEVICE_IMAGE3D_MAX_HEIGHT, TYPE_U64, 2048},
    {CL_DEVICE_IMAGE3D_MAX_DEPTH, TYPE_U64, 2048},
    {CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, TYPE_U64, 2048},
    {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, TYPE_U64, UINT64_C(64) * MIB},
};

static void lower(const struct call *call, enum type type, size_t index, uint64_t limit)
{
    void *answer = word_to_pointer(call_arg(call, ARG_param_value));
    if (call_arg(call, ARG_param_value_size) / type_size(type) > index &&
        type_load(type, answer, index) > limit)
        type_store(type, answer, index, limit);
}

static void lower_device_limit(const struct call *call)
{
    uint64_t name = call_arg(call, ARG_param_name);
    for (size_t i = 0; name == CL_DEVICE_MAX_WORK_ITEM_SIZES && i < DIMENSIONS; i++)
        lower(call, TYPE_U64, i, group_extent[i]);
    for (size_t i = 0; i < LENGTH_OF(limits); i++) {
        if (limits[i].name == name)
            lower(call, limits[i].type, 0, limits[i].value);
    }
}

/* Leaves the answer alone on failure. */
static void ask_kernel(const struct call *call, cl_device_id device, cl_kernel_work_group_info name,
                       size_t size, void *answer)
{
    REAL(clGetKernelWorkGroupInfo)
    (word_to_pointer(call_arg(call, ARG_kernel)), device, name, size, answer, NULL);
}

/* Zero without reqd_work_group_size. */
static uint64_t required_group_size(const struct call *call, cl_device_id device)
{
    size_t sizes[DIMENSIONS] = {0};
    ask_kernel(call, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof sizes, sizes);
    return sizes[0] * sizes[1] * sizes[2];
}

void cl_limits_lower(const struct call *call)
{
    if (call->result != CL_SUCCESS || !call_arg(call, ARG_param_value))
        return;
    if (call_id(call) == FN_clGetDeviceInfo) {
        lower_device_limit(call);
    } else if (call_id(call) == FN_clGetKernelWorkGroupInfo &&
               call_arg(call, ARG_param_name) == CL_KERNEL_WORK_GROUP_SIZE) {
        uint64_t required = required_group_size(call, word_to_pointer(call_arg(call, ARG_device)));
        lower(call, TYPE_U64, 0, MAX(required, GROUP_SIZE));
    }
}

/* Zero unless the driver might choose a larger work-group than the kernel's local memory is for. */
static size_t group_size_to_impose(const struct call *call)
{
    cl_device_id device = NULL;
    size_t largest = 0;
    cl_ulong local_bytes = 0;
    cl_command_queue queue = word_to_pointer(call_arg(call, ARG_command_queue));
    /* A command buffer's commands need not name their queue. */
    if (queue &&
        REAL(clGetCommandQueueInfo)(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL))
        return 0;
    ask_kernel(call, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof largest, &largest);
    ask_kernel(call, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes);
    return largest > GROUP_SIZE && local_bytes && !required_group_size(call, device) ? GROUP_SIZE
                                                                                     : 0;
}

void cl_limits_choose_group(struct call *call, size_t local[3])
{
    if (call_id(call) != FN_clEnqueueNDRangeKernel && call_id(call) != FN_clCommandNDRangeKernelKHR)
        return;
    uint64_t dimensions = call_arg(call, ARG_work_dim);
    const size_t *global = word_to_pointer(call_arg(call, ARG_global_work_size));
    if (call_arg(call, ARG_local_work_size) || dimensions - 1 >= DIMENSIONS || !global ||
        !memory_is_readable(global, dimensions * sizeof *global))
        return;
    size_t room = group_size_to_impose(call);
    if (!room)
        return;
    for (size_t i = 0; i < dimensions; i++) {
        local[i] = MIN(room, group_extent[i]);
        while (local[i] > 1 && global[i] % local[i] != 0)
            local[i]--;
        room /= local[i];
    }
    call->args[function_param_index(call->function, ARG_local_work_size)] =
        word_from_pointer(local);
}
