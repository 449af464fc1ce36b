#include "shim/frame.h"

#include "shim/cl/command_buffer/command_buffer.h"
#include "shim/recorder.h"

uint64_t frame_refuse(const struct frame *frame)
{
    enum { INVALID_CL_OPERATION = -59 };
    const struct function *function = frame->call.function;
    recorder_gap(function->name, "was called, but no installed library has it");
    bool returns_status = function->api == API_CL && function_result(function)->type == TYPE_I32;
    return returns_status ? (uint64_t)INVALID_CL_OPERATION : 0;
}

void frame_substitute_result(struct frame *frame, const uint64_t *args)
{
    struct call *call = &frame->call;
    const char *name = word_to_pointer(args[call->function->param_count - 1]);
    const struct function *function = name ? function_find(name) : NULL;
    void *address = word_to_pointer(call->result);
    if (function && function->flags & FUNCTION_EXPANDED && call_has(call, ARG_platform))
        address = cl_command_buffer_substitute(function, call_arg(call, ARG_platform), address);
    else
        address = lookup_substitute(name, address);
    call->result = word_from_pointer(address);
}

void frame_grow_payloads(struct frame *frame)
{
    struct call *call = &frame->call;
    size_t size = call->payload_count * sizeof *call->payloads;
    call->payloads = memcpy(arena_alloc(&frame->arena, 2 * size), call->payloads, size);
    frame->payload_capacity *= 2;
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
