#include "shim/frame.h"

#include <errno.h>

#include "shim/lookup.h"
#include "shim/recorder.h"

/* The argument that names the function to look up, or -1. */
static int looked_up_name(const struct call *call)
{
    switch (call_id(call)) {
    case FN_eglGetProcAddress:
    case FN_glXGetProcAddress:
    case FN_glXGetProcAddressARB:
    case FN_clGetExtensionFunctionAddress:
        return 0;
    case FN_clGetExtensionFunctionAddressForPlatform:
        return 1;
    default:
        return -1;
    }
}

/* Without our export, the program would have found the function missing. */
static uint64_t refuse(const struct function *function)
{
    enum { INVALID_CL_OPERATION = -59 };
    recorder_gap(function->name, "was called, but no installed library has it");
    bool returns_status = function->api == API_CL && function_result(function)->type == TYPE_I32;
    return returns_status ? (uint64_t)INVALID_CL_OPERATION : 0;
}

void frame_invoke(struct frame *frame, const uint64_t *args)
{
    struct call *call = &frame->call;
    void *real = lookup_real_for(call->function->id, frame->caller);
    frame->invoked = true;
    errno = frame->program_errno;
    call->result = real ? function_invoke(call->function, real, args) : refuse(call->function);
    frame->program_errno = errno;
    int name = call->result ? looked_up_name(call) : -1;
    if (name >= 0) {
        void *found = word_to_pointer(call->result);
        call->result = word_from_pointer(lookup_substitute(word_to_pointer(args[name]), found));
    }
}

void frame_attach(struct frame *frame, struct payload payload)
{
    struct call *call = &frame->call;
    if (call->payload_count == frame->payload_capacity) {
        struct payload *larger =
            arena_alloc(&frame->arena, 2 * call->payload_count * sizeof payload);
        call->payloads = memcpy(larger, call->payloads, call->payload_count * sizeof payload);
        frame->payload_capacity *= 2;
    }
    call->payloads[call->payload_count++] = payload;
}

bool frame_attach_memory(struct frame *frame, struct payload payload, const void *base,
                         struct region region)
{
    uint64_t extent = region_extent(&region);
    const char *first = word_to_pointer(word_from_pointer(base) + region.skip);
    payload.size = region_size(&region);
    payload.data = first;
    if ((payload.role < PAYLOAD_UPLOAD && payload.size > MAX_EAGER_PAYLOAD) ||
        (extent && !memory_is_readable(first, extent - region.skip))) {
        frame->lacks_memory = true;
        return false;
    }
    if (payload.size && !region_is_packed(&region)) {
        void *packed = arena_alloc(&frame->arena, payload.size);
        region_gather(&region, base, 0, payload.size, packed);
        payload.data = packed;
    }
    frame_attach(frame, payload);
    return true;
}

void frame_attach_note(struct frame *frame, const ProtobufCMessage *note)
{
    uint8_t *data = arena_alloc(&frame->arena, protobuf_c_message_get_packed_size(note));
    size_t size = protobuf_c_message_pack(note, data);
    frame_attach(frame, (struct payload){.role = PAYLOAD_NOTE, .size = size, .data = data});
}

void frame_attach_text(struct frame *frame, const char *text, size_t size)
{
    const void *data = arena_copy(&frame->arena, text, size);
    frame_attach(frame, (struct payload){.role = PAYLOAD_TEXT, .size = size, .data = data});
}
