#include <inttypes.h>

#include "proto/constant.h"
#include "replay/cl/replay.h"
#include "replay/portable.h"

static const char *build_log(struct cl_replay *cl, struct invocation *invocation,
                             cl_program program)
{
    size_t size = 0;
    if (!program || DRIVER(cl, clGetProgramBuildInfo)(program, cl->driver.device,
                                                      CL_PROGRAM_BUILD_LOG, 0, NULL, &size))
        return "";
    char *log = arena_alloc(&invocation->arena, size + 1);
    DRIVER(cl, clGetProgramBuildInfo)
    (program, cl->driver.device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    return log;
}

static void explain_build(struct cl_replay *cl, struct invocation *invocation, cl_program program)
{
    const char *error = cl_error_name(invocation->error);
    const char *log = build_log(cl, invocation, program);
    /* With a callback, the recorded call's success does not say that its build succeeded. */
    if (call_arg(invocation->call, ARG_pfn_notify) && call_has(invocation->call, ARG_program)) {
        replay_remark(cl->replay, "the build fails with %s, as it may have when recorded:\n%s",
                      error, log);
        invocation->error = CL_SUCCESS;
    } else {
        replay_fail(cl->replay, "the build fails on %s with %s:\n%s", cl->driver.name, error, log);
    }
}

static void explain_launch(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    const struct cl_kernel *kernel = cl_model_kernel(cl->model, call_arg(call, ARG_kernel));
    const char *name = kernel ? kernel->routine->name : "the kernel";
    struct elements sizes = call_elements(call, ARG_local_work_size);
    uint64_t items = 1;
    for (size_t i = 0; i < sizes.count; i++)
        items *= elements_at(sizes, i);
    size_t limit = SIZE_MAX;
    cl_ulong local = 0;
    uint64_t local_limit = cl_driver_value(&cl->driver, CL_DEVICE_LOCAL_MEM_SIZE);
    cl_kernel actual = cl_actual(invocation, ARG_kernel);
    DRIVER(cl, clGetKernelWorkGroupInfo)
    (actual, cl->driver.device, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
    DRIVER(cl, clGetKernelWorkGroupInfo)
    (actual, cl->driver.device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local, &local, NULL);
    const char *advice = replay_limit_advice(cl->replay);
    if (items > limit)
        replay_fail(cl->replay,
                    "%s runs in work-groups of %" PRIu64
                    ", and CL_KERNEL_WORK_GROUP_SIZE on %s is %zu%s",
                    name, items, cl->driver.name, limit, advice);
    else if (invocation->error == CL_INVALID_WORK_ITEM_SIZE)
        replay_fail(cl->replay, "%s has a local size beyond CL_DEVICE_MAX_WORK_ITEM_SIZES on %s%s",
                    name, cl->driver.name, advice);
    else if (local > local_limit)
        replay_fail(cl->replay,
                    "%s needs %" PRIu64
                    " bytes of local memory, and CL_DEVICE_LOCAL_MEM_SIZE on %s "
                    "is %" PRIu64 "%s",
                    name, local, cl->driver.name, local_limit, advice);
}

static const char *name_or_unknown(uint32_t constant)
{
    const char *name = constant_name(GROUP_cl, constant);
    return name ? name : "unknown";
}

static void explain_image(struct cl_replay *cl, const struct invocation *invocation)
{
    const struct cl_memory *image = cl_model_memory(cl->model, invocation->call->result);
    if (!cl_driver_value(&cl->driver, CL_DEVICE_IMAGE_SUPPORT))
        replay_fail(cl->replay, "the call needs images, which %s lacks", cl->driver.name);
    else if (image)
        replay_fail(cl->replay,
                    "%s refuses a %s of %" PRIu64 " by %" PRIu64 " by %" PRIu64
                    " pixels of %s, %s with %s%s",
                    cl->driver.name, name_or_unknown(image->image.type), image->image.extent[0],
                    image->image.extent[1], image->image.extent[2],
                    name_or_unknown(image->image.channel_order),
                    name_or_unknown(image->image.channel_type), cl_error_name(invocation->error),
                    invocation->error == CL_INVALID_IMAGE_SIZE ? replay_limit_advice(cl->replay)
                                                               : "");
}

void cl_explain_failure(struct cl_replay *cl, struct invocation *invocation)
{
    switch (call_id(invocation->call)) {
    case FN_clBuildProgram:
    case FN_clCompileProgram:
        explain_build(cl, invocation, cl_actual(invocation, ARG_program));
        break;
    case FN_clLinkProgram:
        explain_build(cl, invocation, word_to_pointer(invocation->result));
        break;
    case FN_clCreateProgramWithIL:
        replay_fail(cl->replay, "%s refuses the program's intermediate language with %s",
                    cl->driver.name, cl_error_name(invocation->error));
        break;
    case FN_clEnqueueNDRangeKernel:
        explain_launch(cl, invocation);
        break;
    default:
        if (call_has(invocation->call, ARG_image_format))
            explain_image(cl, invocation);
        break;
    }
}
