#include "replay/cl/policy.h"

bool cl_call_is_repeated(const struct call *call)
{
    switch (call_id(call)) {
    /* One device stands for all. */
    case FN_clCreateSubDevices:
    case FN_clRetainDevice:
    case FN_clReleaseDevice:
    /* These change no result. */
    case FN_clUnloadCompiler:
    case FN_clUnloadPlatformCompiler:
    case FN_clSetContextDestructorCallback:
    case FN_clSetProgramReleaseCallback:
        return false;
    default:
        return !call->error && !(call->function->flags &
                                 (FUNCTION_QUERY | FUNCTION_UNSUPPORTED | FUNCTION_OBSERVATION));
    }
}

uint64_t cl_call_property(const struct call *call, uint64_t key, uint64_t otherwise)
{
    struct elements list = call_elements(call, ARG_properties);
    for (size_t i = 0; elements_at(list, i); i += 2) {
        if (elements_at(list, i) == key)
            return elements_at(list, i + 1);
    }
    return otherwise;
}

uint64_t cl_queue_bits(const struct call *call)
{
    uint64_t bits = call_id(call) == FN_clCreateCommandQueue
                        ? call_arg(call, ARG_properties)
                        : cl_call_property(call, CL_QUEUE_PROPERTIES, 0);
    return bits & (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE |
                   CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT);
}

const struct cl_memory *cl_call_subject(const struct cl_model *model, const struct call *call)
{
    uint64_t address = call_arg_or(call, ARG_svm_ptr, call_arg(call, ARG_src_ptr));
    if (address)
        return cl_model_svm(model, address);
    return cl_model_memory(model, call_arg_or(call, ARG_buffer, call_arg(call, ARG_image)));
}
