/* Hands each OpenCL call to the parts of the lowering. */
#include "proto/note.h"
#include "replay/steps/cl/command_buffers.h"
#include "replay/steps/cl/state.h"
#include "replay/steps/sharing/sharing.h"

struct cl_lowering *cl_lowering_create(void)
{
    return memory_zeroed(sizeof(struct cl_lowering));
}

void cl_lowering_destroy(struct cl_lowering *cl)
{
    cl_pending_free(&cl->pending);
    map_free(&cl->mappings.by_origin, NULL);
    map_free(&cl->kept_binaries, NULL);
    map_free(&cl->awaited_events, NULL);
    map_free(&cl->memories, NULL);
    map_free(&cl->uncounted, NULL);
    map_free(&cl->allocations, free);
    free(cl);
}

const Pb__ClNote *lower_cl_note(struct call_lowering *lowering)
{
    return note_unpack(lowering->call, &pb__cl_note__descriptor, lowering->arena);
}

void lower_cl_one_device(struct call_lowering *lowering)
{
    struct argument device = argument_one_object(lowering, OBJECT_cl_device, 1);
    lower_pass(lowering, ARG_num_devices, argument_word(1));
    lower_pass(lowering, ARG_devices, device);
    lower_pass(lowering, ARG_device_list, device);
}

static bool is_repeated(const struct cl_lowering *cl, const struct call *call)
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
    /* Its return tells the kernels' names. */
    case FN_clCreateKernelsInProgram:
        return false;
    case FN_clRetainContext:
    case FN_clReleaseContext:
    case FN_clRetainProgram:
    case FN_clReleaseProgram:
        return !call->error && !map_get(&cl->uncounted, call->args[0]);
    default:
        return !call->error && !(call->function->flags &
                                 (FUNCTION_QUERY | FUNCTION_UNSUPPORTED | FUNCTION_OBSERVATION));
    }
}

/* A link's callback may retain or release the program before the trace tells whether the link
 * failed. Such a program is never released. */
static void note_early_program(struct call_lowering *lowering)
{
    uint64_t program = call_arg(lowering->call, ARG_program);
    if (!cl_model_program(lowering_cl_model(lowering), program))
        map_put(&lowering->state->cl->uncounted, program,
                word_to_pointer(call_arg(lowering->call, ARG_origin)));
}

void lower_cl_entry(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    if (call_id(call) == FN_clOnProgramBuilt)
        note_early_program(lowering);
    if (lowering->is_left_out || !is_repeated(lowering->state->cl, call) ||
        !lower_by_descriptor(lowering))
        return;
    if (call_id(call) == FN_clSetKernelArg) {
        lower_cl_argument(lowering);
        return;
    }
    if (call->function->flags & FUNCTION_SHARES_WITH_GL) {
        lower_sharing_entry(lowering);
        return;
    }
    if (call_arg(call, ARG_num_devices))
        lower_cl_one_device(lowering);
    if (call->function->flags & FUNCTION_WORK)
        lower_cl_transfer_call(lowering);
    if (call->function->flags & FUNCTION_EXPANDED)
        lower_cl_command_buffer_call(lowering);
    lower_cl_wait_call(lowering);
    lower_cl_context_call(lowering);
    lower_cl_program_call(lowering);
    lower_cl_storage_call(lowering);
}

void lower_cl_entered(struct call_lowering *lowering)
{
    lower_cl_ended_storage(lowering);
}

/* A link that fails may still give a program, to hold its log, and PoCL gives a context even where
 * it finds no device. */
static void note_made(struct cl_lowering *cl, const struct call *call)
{
    enum object_kind kind = function_result(call->function)->object;
    if (!kind || !call->result)
        return;
    if (call->error)
        map_put(&cl->uncounted, call->result, word_to_pointer(call->number));
    else if (word_from_pointer(map_get(&cl->uncounted, call->result)) != call->number)
        map_remove(&cl->uncounted, call->result);
    if (kind == OBJECT_cl_mem && !call->error)
        map_put(&cl->memories, call->result, word_to_pointer(MEMORY_IN_USE));
    else
        map_remove(&cl->memories, call->result);
}

void lower_cl_return(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    unsigned flags = call->function->flags;
    if (call_id(call) == FN_clSetKernelArg)
        return;
    if (flags & FUNCTION_CREATES)
        note_made(lowering->state->cl, call);
    if (flags & FUNCTION_UNSUPPORTED && !(flags & FUNCTION_QUERY) && !call->error)
        lower_refuse(lowering, "the call cannot be recorded, and later results may depend on it");
    if (!call->error && !lowering->is_left_out) {
        if ((flags & (FUNCTION_SHARES_WITH_GL | FUNCTION_UNSUPPORTED)) == FUNCTION_SHARES_WITH_GL)
            lower_sharing_return(lowering);
        lower_cl_program_return(lowering);
        lower_cl_wait_return(lowering);
    }
    lower_cl_storage_return(lowering);
    lower_cl_ended_storage(lowering);
    lower_cl_transfer_return(lowering);
}
