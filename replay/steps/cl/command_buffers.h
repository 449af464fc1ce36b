/* The lowering gives both a command buffer's own calls and those that they imply. A taker makes the
 * first kind on the recorded platform, where the fault may be in its command buffers, and the
 * second anywhere else. */
#pragma once

#include "proto/reader.h"
#include "replay/steps/lowering.h"

/* False if only the implied calls can be made. */
bool command_buffers_can_be_repeated(const struct trace_summary *summary);

/* Where the program made its command buffers. */
struct command_buffer_origin {
    const char *platform; /* in the arena */
    uint32_t revision;
};

/* `creation` is a clCreateCommandBufferKHR. */
struct command_buffer_origin command_buffer_origin(const struct call *creation,
                                                   struct arena *arena);

/* After lower_by_descriptor(), for a FUNCTION_EXPANDED call. It gets the latest signature. */
void lower_cl_command_buffer_call(struct call_lowering *lowering);
