#include "replay/cl/replay.h"

static void prepare_context(struct cl_replay *cl, struct invocation *invocation)
{
    uint64_t list[] = {CL_CONTEXT_PLATFORM, word_from_pointer(cl->driver.platform), 0};
    uint64_t properties = word_from_pointer(arena_copy(&invocation->arena, list, sizeof list));
    cl_substitute(invocation, FN_clCreateContext,
                  (uint64_t[]){properties, 1, word_from_pointer(&cl->driver.device), 0, 0, 0});
}

static void prepare_queue(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    uint64_t bits = cl_queue_bits(call);
    if (bits & CL_QUEUE_ON_DEVICE) {
        uint64_t size = cl_call_property(call, CL_QUEUE_SIZE, 0);
        uint64_t list[] = {CL_QUEUE_PROPERTIES, bits, size ? CL_QUEUE_SIZE : 0, size, 0};
        cl_pass(invocation, ARG_properties, arena_copy(&invocation->arena, list, sizeof list));
        cl_plan(invocation)->function = FN_clCreateCommandQueueWithProperties;
        return;
    }
    uint64_t offered = cl_driver_value(&cl->driver, CL_DEVICE_QUEUE_ON_HOST_PROPERTIES);
    if (bits & ~offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        replay_fail(cl->replay, "the call needs out-of-order queues, which %s lacks",
                    cl->driver.name);
    *invocation_arg(invocation, ARG_properties) = bits;
    cl_plan(invocation)->function = FN_clCreateCommandQueue;
}

static void prepare_old_sampler(struct invocation *invocation)
{
    const struct call *call = invocation->call;
    cl_substitute(invocation, FN_clCreateSampler,
                  (uint64_t[]){*invocation_arg(invocation, ARG_context),
                               cl_call_property(call, CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE),
                               cl_call_property(call, CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP),
                               cl_call_property(call, CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST),
                               0});
}

void cl_contexts_prepare(struct cl_replay *cl, struct invocation *invocation)
{
    switch (call_id(invocation->call)) {
    case FN_clCreateContext:
    case FN_clCreateContextFromType:
        prepare_context(cl, invocation);
        break;
    case FN_clCreateCommandQueue:
    case FN_clCreateCommandQueueWithProperties:
        prepare_queue(cl, invocation);
        break;
    case FN_clCreateSamplerWithProperties:
        if (!DRIVER(cl, clCreateSamplerWithProperties))
            prepare_old_sampler(invocation);
        break;
    /* Current drivers implement these two functions of OpenCL 1.0 badly or not at all. */
    case FN_clEnqueueWaitForEvents:
        invocation->args[3] = 0;
        cl_plan(invocation)->function = FN_clEnqueueBarrierWithWaitList;
        break;
    case FN_clSetCommandQueueProperty:
        if (!cl->driver.made_the_trace)
            replay_fail(cl->replay,
                        "the function was removed in OpenCL 1.1; replay on the recorded driver");
        break;
    default:
        break;
    }
}
