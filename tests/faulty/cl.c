/* A layer for the OpenCL loader, named in OPENCL_LAYERS, that wraps whichever driver is chosen. */
#include <CL/cl_layer.h>
#include <stdio.h>

#include "tests/faulty/fault.h"

static const cl_icd_dispatch *real;

static cl_int answer(const void *answer, size_t size, size_t room, void *value, size_t *size_out)
{
    if (value && room < size)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, answer, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t room,
                            void *value, size_t *size)
{
    static const char renamed[] = FAULTY_NAME "OpenCL";
    if (name == CL_PLATFORM_NAME)
        return answer(renamed, sizeof renamed, room, value, size);
    return real->clGetPlatformInfo(platform, name, room, value, size);
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void *value,
                          size_t *size)
{
    static const char renamed[] = FAULTY_NAME "device";
    if (name == CL_DEVICE_NAME)
        return answer(renamed, sizeof renamed, room, value, size);
    const char *version = getenv("FAULTY_VERSION");
    if (name == CL_DRIVER_VERSION && version)
        return answer(version, strlen(version) + 1, room, value, size);
    static const cl_device_type gpu = CL_DEVICE_TYPE_GPU;
    if (name == CL_DEVICE_TYPE && (has_fault("gpu") || miscompiles()))
        return answer(&gpu, sizeof gpu, room, value, size);
    if (name == CL_DEVICE_SVM_CAPABILITIES && has_fault("coarse-svm"))
        return answer(&(cl_bitfield){CL_DEVICE_SVM_COARSE_GRAIN_BUFFER}, sizeof(cl_bitfield), room,
                      value, size);
    return real->clGetDeviceInfo(device, name, room, value, size);
}

/* The options come later than the source, so an optimiser's fault depends on a macro. */
#define OPTIMISER "FAULTY_OPTIMISER"

static cl_program create_program(cl_context context, cl_uint count, const char **strings,
                                 const size_t *lengths, cl_int *status)
{
    if (!miscompiles())
        return real->clCreateProgramWithSource(context, count, strings, lengths, status);
    char choice[1024];
    snprintf(choice, sizeof choice, "(" OPTIMISER " ? (%s) : (%s))", getenv("FAULT_NEW"),
             getenv("FAULT_OLD"));
    const char *replacement = has_fault("misoptimise") ? choice : getenv("FAULT_NEW");
    char **sources = calloc(count + 1, sizeof *sources);
    for (cl_uint i = 0; i < count; i++)
        sources[i] = edit_source(
            strings[i], lengths && lengths[i] ? lengths[i] : strlen(strings[i]), replacement);
    cl_program program =
        real->clCreateProgramWithSource(context, count, (const char **)sources, NULL, status);
    free_sources(sources, count);
    return program;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
                    const char *options, void (*notify)(cl_program, void *), void *user)
{
    before_build();
    char extended[4096];
    if (has_fault("misoptimise")) {
        options = options ? options : "";
        snprintf(extended, sizeof extended, "%s -D" OPTIMISER "=%d", options,
                 !strstr(options, "-cl-opt-disable"));
        options = extended;
    }
    return real->clBuildProgram(program, count, devices, options, notify, user);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, cl_uint count,
                     const cl_event *events, cl_event *event)
{
    before_launch();
    if (strikes("skipped-launch"))
        return real->clEnqueueMarkerWithWaitList(queue, count, events, event);
    return real->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count,
                                        events, event);
}

static cl_int copy(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                   size_t to_offset, size_t size, cl_uint count, const cl_event *events,
                   cl_event *event)
{
    bool wrong = size > 4 && strikes("wrong-copy");
    return real->clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset,
                                     wrong ? size - 4 : size, count, events, event);
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    return answer(&version, sizeof version, param_value_size, param_value, param_value_size_ret);
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static const cl_icd_dispatch replaced = {
        .clGetPlatformInfo = platform_info,
        .clGetDeviceInfo = device_info,
        .clCreateProgramWithSource = create_program,
        .clBuildProgram = build,
        .clEnqueueNDRangeKernel = launch,
        .clEnqueueCopyBuffer = copy,
    };
    (void)num_entries;
    real = target_dispatch;
    *layer_dispatch_ret = &replaced;
    *num_entries_ret = sizeof replaced / sizeof(void *);
    return CL_SUCCESS;
}
