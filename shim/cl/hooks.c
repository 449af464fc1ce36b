#include "shim/cl/hooks.h"

#include "shim/cl/command_buffer/command_buffer.h"
#include "shim/session/settings.h"

static void prepare(struct frame *frame)
{
    switch (call_id(&frame->call)) {
    case FN_clBuildProgram:
    case FN_clCompileProgram:
        cl_prepare_build(frame);
        break;
    case FN_clCreateProgramWithBinary:
        cl_prepare_binaries(frame);
        break;
    case FN_clCreateProgramWithIL:
        cl_attach_entry_points(frame);
        break;
    case FN_clEnqueueNDRangeKernel:
        if (settings.portable)
            cl_limits_choose_group(&frame->call, arena_alloc(&frame->arena, sizeof(size_t[3])));
        break;
    default:
        break;
    }
}

static void entering(struct frame *frame, struct model *model)
{
    if (frame->call.function->flags & FUNCTION_UNSUPPORTED)
        return;
    if (frame->call.function->flags & FUNCTION_SHARES_WITH_GL)
        cl_sharing_enter(frame, model->cl);
    cl_shared_enter(frame, model->cl);
    cl_transfers_enter(frame, model->cl);
}

void cl_invoke(struct frame *frame, uint64_t *args)
{
    struct call *call = &frame->call;
    const struct param *result = function_result(call->function);
    int index = result->group == GROUP_cl_error ? -1 : cl_arg_index(frame, ARG_errcode_ret);
    cl_int status = CL_SUCCESS;
    if (index >= 0 && !args[index])
        args[index] = word_from_pointer(&status);
    frame_invoke(frame, args);
    if (index >= 0)
        memcpy(&call->error, word_to_pointer(args[index]), sizeof call->error);
    else if (result->group == GROUP_cl_error)
        call->error = (int32_t)call->result;
    else if (call_id(call) == FN_clSVMAlloc && !call->result)
        call->error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

static void ask_driver(struct frame *frame)
{
    const struct call *call = &frame->call;
    switch (call_id(call)) {
    case FN_clCreateContext:
    case FN_clCreateContextFromType:
        if (!call->error)
            cl_record_devices(frame, word_to_pointer(call->result));
        break;
    case FN_clBuildProgram:
    case FN_clCompileProgram:
        cl_attach_build_logs(frame, cl_pointer_arg(frame, ARG_program));
        break;
    case FN_clLinkProgram:
        cl_attach_build_logs(frame, word_to_pointer(call->result));
        break;
    case FN_clCreateKernel:
    case FN_clCreateKernelsInProgram:
    case FN_clCloneKernel:
        if (!call->error)
            cl_attach_kernel_names(frame);
        break;
    case FN_clCreateFromGLBuffer:
    case FN_clCreateFromGLRenderbuffer:
    case FN_clCreateFromGLTexture:
    case FN_clCreateFromGLTexture2D:
    case FN_clCreateFromGLTexture3D:
        if (!call->error && call->result)
            cl_attach_shared_object(frame);
        break;
    case FN_clGetProgramInfo:
        if (!call->error && call_arg(call, ARG_param_name) == CL_PROGRAM_BINARIES)
            cl_remember_binaries(frame);
        break;
    default:
        break;
    }
}

static void run(struct frame *frame)
{
    struct call *call = &frame->call;
    unsigned flags = call->function->flags;
    if (flags & FUNCTION_OBSERVATION)
        return;
    if (flags & (FUNCTION_WORK | FUNCTION_BLOCKS) &&
        sync_plan_at(&settings.sync, call->number) == SYNC_FIX)
        cl_repair(frame);

    uint64_t args[MAX_ARGS];
    memcpy(args, call->args, call->function->param_count * sizeof *args);
    bool is_timed = settings.times && !(flags & FUNCTION_UNSUPPORTED);
    if (is_timed)
        cl_times_prepare(frame, args);
    if (call_id(call) == FN_clCreateProgramWithBinary)
        cl_create_from_binaries(frame, args);
    else if (flags & FUNCTION_UNSUPPORTED ||
             !(cl_invoke_with_callback(frame, args) || cl_invoke_for_answer(frame, args)))
        cl_invoke(frame, args);
    if (is_timed)
        cl_times_follow(frame, args);
    if (settings.portable)
        cl_limits_lower(call);
    ask_driver(frame);
}

static void run_unrecorded(struct frame *frame)
{
    size_t local[3];
    if (settings.portable)
        cl_limits_choose_group(&frame->call, local);
    frame_invoke(frame, frame->call.args);
    if (settings.portable)
        cl_limits_lower(&frame->call);
}

static void leaving(struct frame *frame, struct model *model)
{
    if (frame->call.function->flags & FUNCTION_SHARES_WITH_GL)
        cl_sharing_leave(frame, model->cl);
    cl_transfers_leave(frame, model->cl);
    cl_shared_leave(frame, model->cl);
}

static bool escaped(struct frame *frame)
{
    if (frame_is_in_callback(frame))
        cl_callback_escaped();
    return false;
}

static void forked(void)
{
    cl_programs_forget();
    cl_transfers_forget();
    cl_shared_forget();
    cl_times_forget();
    cl_command_buffers_forget();
}

const struct api_hooks cl_hooks = {
    .prepare = prepare,
    .entering = entering,
    .run = run,
    .leaving = leaving,
    .synchronise = cl_synchronise,
    .collect_times = cl_times_collect,
    .run_unrecorded = run_unrecorded,
    .ending = cl_transfers_finish,
    .escaped = escaped,
    .forked = forked,
};
