#include "shim/gl/transfers.h"

#include "model/gl/objects/textures.h"
#include "shim/recorder.h"

/* NULL unless the pixels are in the program's memory. */
static const void *find_pixels(const struct call *call, const struct gl_context *state,
                               struct gl_transfer *transfer)
{
    if (!gl_call_transfer(state, call, transfer) || transfer->buffer)
        return NULL;
    return word_to_pointer(call->args[transfer->arg]);
}

void transfers_attach_upload(struct frame *frame, const struct gl_context *state)
{
    struct gl_transfer transfer;
    const void *pixels = find_pixels(&frame->call, state, &transfer);
    if (!pixels || transfer.packs || !transfer.sized)
        return;
    struct payload upload = {.role = PAYLOAD_UPLOAD, .arg = transfer.arg};
    frame_attach_memory(frame, upload, pixels, transfer.region);
}

/* The driver then writes nothing. Below a defined level, it may have made mipmaps unasked. */
static bool reads_undefined_level(const struct call *call, const struct gl_context *state)
{
    const struct gl_texture *texture = gl_call_texture(state, call);
    return texture && !call_has(call, ARG_width) && !texture->levels[0].width &&
           !gl_texture_level(texture, call_arg(call, ARG_level)).width;
}

void transfers_attach_readback(struct frame *frame, const struct gl_context *state)
{
    const struct call *call = &frame->call;
    struct gl_transfer transfer;
    const void *pixels = find_pixels(call, state, &transfer);
    if (!pixels)
        return;
    if (!transfer.sized && reads_undefined_level(call, state))
        return;
    if (!transfer.sized) {
        recorder_gap(call->function->name,
                     "moved pixels whose format or size gpusync does not know");
    } else if (transfer.packs && region_size(&transfer.region) > 0) {
        struct payload readback = {
            .role = PAYLOAD_READBACK, .arg = transfer.arg, .origin = call->number};
        frame_attach_memory(frame, readback, pixels, transfer.region);
    }
}

void transfers_attach_query_result(struct frame *frame, const struct gl_context *state)
{
    const struct call *call = &frame->call;
    int arg = function_param_index(call->function, ARG_params);
    if (gl_context_buffer(state, GL_QUERY_BUFFER))
        return;
    /* What the other questions answer depends on timing. */
    bool is_result = call_arg(call, ARG_pname) == GL_QUERY_RESULT;
    struct payload answer = {.role = is_result ? PAYLOAD_READBACK : PAYLOAD_ARGUMENT,
                             .arg = arg,
                             .origin = is_result ? call->number : 0};
    frame_attach_memory(frame, answer, word_to_pointer(call->args[arg]),
                        region_linear(type_size(call->function->params[arg].type)));
}
