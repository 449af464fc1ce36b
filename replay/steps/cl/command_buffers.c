#include "replay/steps/cl/command_buffers.h"

#include "driver/cl/command_buffer.h"
#include "proto/note.h"
#include "replay/steps/cl/state.h"

/* The structures of an update are not in the trace, and a copy's host memory is found anew for each
 * enqueue. */
static bool is_only_implied(const struct function *function)
{
    return function->flags & FUNCTION_EXPANDED &&
           (function_param_index(function, ARG_configs) >= 0 ||
            function_param_index(function, ARG_dst_ptr) >= 0);
}

bool command_buffers_can_be_repeated(const struct trace_summary *summary)
{
    bool has_enqueue = false;
    for (size_t i = 0; i < summary->function_count; i++) {
        const struct function *function = summary->functions[i].function;
        if (is_only_implied(function))
            return false;
        has_enqueue |= function->canonical == FN_clEnqueueCommandBufferKHR;
    }
    return has_enqueue && !summary->facts->excerpt;
}

struct command_buffer_origin command_buffer_origin(const struct call *creation, struct arena *arena)
{
    const Pb__ClNote *note = note_unpack(creation, &pb__cl_note__descriptor, arena);
    if (!note)
        return (struct command_buffer_origin){"", 0};
    return (struct command_buffer_origin){note->command_buffer_platform,
                                          note->command_buffer_revision};
}

/* Any other property may hold a pointer, or concerns only updates. */
static struct argument known_properties(struct call_lowering *lowering)
{
    if (call_id(lowering->call) != FN_clCreateCommandBufferKHR ||
        !cl_command_buffer_is_simultaneous(lowering->call))
        return argument_word(0);
    return argument_array(lowering, TYPE_U64,
                          (uint64_t[]){BUFFER_FLAGS, BUFFER_SIMULTANEOUS_USE, 0}, 3);
}

void lower_cl_command_buffer_call(struct call_lowering *lowering)
{
    const struct call *call = lowering->call;
    lower_as(lowering, cl_command_buffer_latest_form(call->function)->id);
    lower_pass(lowering, ARG_properties, known_properties(lowering));
    lower_pass(lowering, ARG_mutable_handle, argument_word(0));
    if (call_has(call, ARG_svm_ptr))
        lower_pass(
            lowering, ARG_svm_ptr,
            lower_cl_svm_pointer(lowering, call_arg(call, ARG_svm_ptr), call_arg(call, ARG_size)));
    lowering->has_own &= !is_only_implied(call->function);
}
