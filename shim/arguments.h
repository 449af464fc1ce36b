/* Attaches what a call's pointers point at, as far as its descriptor says how much that is. */
#pragma once

#include "shim/frame.h"

void arguments_attach_inputs(struct frame *frame);

/* The same, quickly, for a function whose one input is `size` bytes behind argument `arg`. */
INLINE void arguments_attach_bytes(struct frame *frame, uint8_t arg, uint64_t size)
{
    const void *data = word_to_pointer(frame->call.args[arg]);
    if (LIKELY(data && size <= PROBED_PAGE && memory_is_readable(data, size)))
        frame_attach(frame, (struct payload){PAYLOAD_ARGUMENT, arg, .size = size, .data = data});
    else
        arguments_attach_inputs(frame);
}

/* After a call that succeeded. */
void arguments_attach_outputs(struct frame *frame);
