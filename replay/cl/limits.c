/* Says which feature or limit the device lacks, before a call could fail for it. */
#include <inttypes.h>

#include "replay/cl/replay.h"

static void check_size(struct cl_replay *cl, uint64_t size)
{
    uint64_t limit = cl_driver_value(&cl->driver, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    if (size > limit)
        replay_fail(cl->replay,
                    "the call needs %" PRIu64
                    " bytes, and CL_DEVICE_MAX_MEM_ALLOC_SIZE on %s is %" PRIu64,
                    size, cl->driver.name, limit);
}

static void check_svm(struct cl_replay *cl, const struct lowered_call *call)
{
    uint64_t offered = cl_driver_value(&cl->driver, CL_DEVICE_SVM_CAPABILITIES);
    uint64_t flags = lowered_word(call, ARG_flags);
    const char *lacking = NULL;
    if (!(offered & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER))
        lacking = "shared virtual memory";
    else if (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER && !(offered & CL_DEVICE_SVM_FINE_GRAIN_BUFFER))
        lacking = "fine-grained SVM";
    else if (flags & CL_MEM_SVM_ATOMICS && !(offered & CL_DEVICE_SVM_ATOMICS))
        lacking = "SVM atomics";
    if (lacking)
        replay_fail(cl->replay, "the call needs %s, which %s lacks", lacking, cl->driver.name);
    else
        check_size(cl, lowered_word(call, ARG_size));
}

static void check_queue(struct cl_replay *cl, const struct lowered_call *call)
{
    uint64_t offered = cl_driver_value(&cl->driver, CL_DEVICE_QUEUE_ON_HOST_PROPERTIES);
    if (lowered_word(call, ARG_properties) & ~offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        replay_fail(cl->replay, "the call needs out-of-order queues, which %s lacks",
                    cl->driver.name);
}

void cl_limits_admit(struct cl_replay *cl, struct invocation *invocation)
{
    const struct lowered_call *own = invocation_own(invocation);
    const struct argument *contents = lowered_argument(own, ARG_host_ptr);
    enum function_id id = own->function->id;
    struct region region;
    if (id == FN_clSVMAlloc)
        check_svm(cl, own);
    else if (cl_function_allocates(id))
        check_size(cl, lowered_word(own, ARG_size));
    else if (id == FN_clCreateCommandQueue)
        check_queue(cl, own);
    else if (contents && contents->kind != ARGUMENT_WORD &&
             cl_model_host_region(cl->model, invocation->call, &region))
        check_size(cl, region_size(&region));
    if (!cl->driver.entries[id])
        replay_fail(cl->replay, "the call needs OpenCL %u.%u, which %s lacks",
                    cl_version_needed(id) / 100, cl_version_needed(id) / 10 % 10, cl->driver.name);
}
