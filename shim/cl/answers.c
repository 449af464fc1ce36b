/* What the driver tells the program, and what the recorder asks it besides. */
#include "base/text.h"
#include "driver/cl/description.h"
#include "generated/cl.pb-c.h"
#include "shim/cl/hooks.h"

/* An output whose capacity the program gives, and whose length the driver reports. */
struct answer {
    enum arg_key array, capacity, length;
    size_t element_size;
};

static struct answer answer_of(const struct call *call)
{
    switch (call_id(call)) {
    case FN_clGetPlatformIDs:
        return (struct answer){ARG_platforms, ARG_num_entries, ARG_num_platforms, sizeof(void *)};
    case FN_clGetDeviceIDs:
        return (struct answer){ARG_devices, ARG_num_entries, ARG_num_devices, sizeof(void *)};
    case FN_clCreateSubDevices:
        return (struct answer){ARG_out_devices, ARG_num_devices, ARG_num_devices_ret,
                               sizeof(void *)};
    case FN_clCreateKernelsInProgram:
        return (struct answer){ARG_kernels, ARG_num_kernels, ARG_num_kernels_ret, sizeof(void *)};
    case FN_clGetSupportedImageFormats:
        return (struct answer){ARG_image_formats, ARG_num_entries, ARG_num_image_formats,
                               sizeof(cl_image_format)};
    default:
        if (call->function->flags & FUNCTION_QUERY)
            return (struct answer){ARG_param_value, ARG_param_value_size, ARG_param_value_size_ret,
                                   1};
        return (struct answer){0};
    }
}

bool cl_invoke_for_answer(struct frame *frame, uint64_t *args)
{
    const struct call *call = &frame->call;
    struct answer answer = answer_of(call);
    if (!answer.element_size || !call_arg(call, answer.array))
        return false;
    int length_index = cl_arg_index(frame, answer.length);
    uint64_t own_length = 0;
    if (!args[length_index])
        args[length_index] = word_from_pointer(&own_length);
    cl_invoke(frame, args);
    if (call->error)
        return true;
    uint64_t length = type_load(call->function->params[length_index].type,
                                word_to_pointer(args[length_index]), 0);
    uint64_t capacity = call_arg(call, answer.capacity);
    cl_attach_arg(frame, PAYLOAD_ARGUMENT, answer.array,
                  region_linear((length < capacity ? length : capacity) * answer.element_size));
    return true;
}

void *cl_ask(struct frame *frame, enum function_id id, const uint64_t *subject, size_t *size)
{
    const struct function *function = &functions[id];
    size_t count = function->param_count - 3U;
    uint64_t args[MAX_ARGS] = {0};
    size_t needed = 0;
    memcpy(args, subject, count * sizeof *args);
    args[count + 2] = word_from_pointer(&needed);
    if (function_invoke(function, lookup_real(id), args) != CL_SUCCESS)
        needed = 0;
    void *value = arena_alloc(&frame->arena, needed + sizeof(uint64_t));
    args[count] = needed;
    args[count + 1] = word_from_pointer(value);
    args[count + 2] = 0;
    if (needed && function_invoke(function, lookup_real(id), args) != CL_SUCCESS)
        needed = 0;
    if (size)
        *size = needed;
    return value;
}

static void *ask_object(struct frame *frame, enum function_id id, uint64_t object, cl_uint name)
{
    return cl_ask(frame, id, (uint64_t[]){object, name}, NULL);
}

static struct elements ask_devices(struct frame *frame, enum function_id id, void *object,
                                   cl_uint name)
{
    size_t size;
    const void *devices = cl_ask(frame, id, (uint64_t[]){word_from_pointer(object), name}, &size);
    return (struct elements){devices, size / sizeof(cl_device_id), TYPE_POINTER};
}

static Pb__Driver describe_device(struct frame *frame, uint64_t device)
{
    struct cl_info_functions ask = {lookup_real(FN_clGetDeviceInfo),
                                    lookup_real(FN_clGetPlatformInfo)};
    return cl_device_describe(&ask, word_to_pointer(device), &frame->arena);
}

const char *cl_platform_of(struct frame *frame, cl_program program)
{
    struct elements devices = ask_devices(frame, FN_clGetProgramInfo, program, CL_PROGRAM_DEVICES);
    return devices.count ? describe_device(frame, elements_at(devices, 0)).platform : "";
}

static _Atomic cl_device_type device_types;

bool cl_devices_are_cpus(void)
{
    return (device_types & ~(cl_device_type)CL_DEVICE_TYPE_DEFAULT) == CL_DEVICE_TYPE_CPU;
}

void cl_record_devices(struct frame *frame, cl_context context)
{
    struct elements devices = ask_devices(frame, FN_clGetContextInfo, context, CL_CONTEXT_DEVICES);
    for (size_t i = 0; i < devices.count; i++) {
        Pb__Driver driver = describe_device(frame, elements_at(devices, i));
        recorder_driver(&driver);
        const cl_device_type *type =
            ask_object(frame, FN_clGetDeviceInfo, elements_at(devices, i), CL_DEVICE_TYPE);
        device_types |= *type ? *type : CL_DEVICE_TYPE_ALL;
    }
}

void cl_attach_build_logs(struct frame *frame, cl_program program)
{
    int32_t error = frame->call.error;
    bool has_failed = error == CL_BUILD_PROGRAM_FAILURE || error == CL_COMPILE_PROGRAM_FAILURE ||
                      error == CL_LINK_PROGRAM_FAILURE;
    /* With a callback the build may still be running, and a question could wait for it. */
    bool has_succeeded = !error && !call_arg(&frame->call, ARG_pfn_notify);
    if (!program || !(has_failed || has_succeeded))
        return;
    struct elements devices = call_elements(&frame->call, ARG_device_list);
    if (!devices.count)
        devices = ask_devices(frame, FN_clGetProgramInfo, program, CL_PROGRAM_DEVICES);
    for (size_t i = 0; i < devices.count; i++) {
        uint64_t subject[] = {word_from_pointer(program), elements_at(devices, i),
                              CL_PROGRAM_BUILD_LOG};
        const char *log = cl_ask(frame, FN_clGetProgramBuildInfo, subject, NULL);
        if (log[strspn(log, " \t\r\n")])
            frame_attach_text(frame, log, strlen(log));
    }
}

void cl_attach_kernel_names(struct frame *frame)
{
    struct elements handles = {&frame->call.result, 1, TYPE_POINTER};
    if (call_id(&frame->call) == FN_clCreateKernelsInProgram)
        handles = call_elements(&frame->call, ARG_kernels);
    if (!handles.count)
        return;
    Pb__ClNote note = PB__CL_NOTE__INIT;
    note.n_kernels = handles.count;
    note.kernels = arena_alloc(&frame->arena, handles.count * sizeof(Pb__ClKernel *));
    for (size_t i = 0; i < handles.count; i++) {
        uint64_t handle = elements_at(handles, i);
        const cl_uint *count = ask_object(frame, FN_clGetKernelInfo, handle, CL_KERNEL_NUM_ARGS);
        Pb__ClKernel kernel = PB__CL_KERNEL__INIT;
        kernel.name = ask_object(frame, FN_clGetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME);
        kernel.argument_count = *count;
        note.kernels[i] = arena_copy(&frame->arena, &kernel, sizeof kernel);
    }
    frame_attach_note(frame, &note.base);
}
