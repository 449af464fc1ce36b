/* Contexts, queues and samplers, by the oldest functions that make them. */
#include "replay/steps/cl/state.h"

/* The value of `key` in a call's properties. */
static uint64_t property(const struct call *call, uint64_t key, uint64_t otherwise)
{
    struct elements list = call_elements(call, ARG_properties);
    for (size_t i = 0; elements_at(list, i); i += 2) {
        if (elements_at(list, i) == key)
            return elements_at(list, i + 1);
    }
    return otherwise;
}

static void lower_context(struct call_lowering *lowering)
{
    lower_as(lowering, FN_clCreateContext);
    lower_pass(lowering, ARG_properties, argument_word(0));
    lower_cl_one_device(lowering);
}

/* Hints and vendors' own properties go. */
static void lower_queue(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    uint64_t bits = call_id(call) == FN_clCreateCommandQueue
                        ? call_arg(call, ARG_properties)
                        : property(call, CL_QUEUE_PROPERTIES, 0);
    bits &= CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE |
            CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
    if (!(bits & CL_QUEUE_ON_DEVICE)) {
        lower_as(lowering, FN_clCreateCommandQueue);
        lower_pass(lowering, ARG_properties, argument_word(bits));
        return;
    }
    uint64_t size = property(call, CL_QUEUE_SIZE, 0);
    uint64_t list[] = {CL_QUEUE_PROPERTIES, bits, size ? CL_QUEUE_SIZE : 0, size, 0};
    lower_as(lowering, FN_clCreateCommandQueueWithProperties);
    lower_pass(lowering, ARG_properties, argument_array(lowering, TYPE_U64, list, size ? 5 : 3));
}

static void lower_sampler(struct call_lowering *lowering)
{
    static const struct {
        uint64_t property;
        enum arg_key key;
        uint64_t otherwise;
    } core[] = {
        {CL_SAMPLER_NORMALIZED_COORDS, ARG_normalized_coords, CL_TRUE},
        {CL_SAMPLER_ADDRESSING_MODE, ARG_addressing_mode, CL_ADDRESS_CLAMP},
        {CL_SAMPLER_FILTER_MODE, ARG_filter_mode, CL_FILTER_NEAREST},
    };
    struct elements list = call_elements(lowering->call, ARG_properties);
    for (size_t i = 0; elements_at(list, i); i += 2) {
        if (elements_at(list, i) < CL_SAMPLER_NORMALIZED_COORDS ||
            elements_at(list, i) > CL_SAMPLER_FILTER_MODE)
            return;
    }
    lower_as(lowering, FN_clCreateSampler);
    for (size_t i = 0; i < LENGTH_OF(core); i++)
        lower_pass(lowering, core[i].key,
                   argument_word(property(lowering->call, core[i].property, core[i].otherwise)));
}

/* Current drivers implement this function of OpenCL 1.0 badly or not at all. */
static void lower_wait_for_events(struct call_lowering *lowering)
{
    lowering->own.function = &functions[FN_clEnqueueBarrierWithWaitList];
    lower_pass(lowering, ARG_event, argument_word(0));
}

void lower_cl_context_call(struct call_lowering *lowering)
{
    switch (call_id(lowering->call)) {
    case FN_clCreateContext:
    case FN_clCreateContextFromType:
        lower_context(lowering);
        break;
    case FN_clCreateCommandQueue:
    case FN_clCreateCommandQueueWithProperties:
        lower_queue(lowering);
        break;
    case FN_clCreateSamplerWithProperties:
        lower_sampler(lowering);
        break;
    case FN_clEnqueueWaitForEvents:
        lower_wait_for_events(lowering);
        break;
    case FN_clSetCommandQueueProperty:
        if (!lowering->state->has_recorded_cl_driver)
            lower_refuse(lowering,
                         "the function was removed in OpenCL 1.1; replay on the recorded driver");
        break;
    default:
        break;
    }
}
