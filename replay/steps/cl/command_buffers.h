/* The lowering gives both a command buffer's own calls and those that they imply. A taker makes the
 * first kind on the recorded platform, where the fault may be in its command buffers, and the
 * second anywhere else. */
#pragma once

#include "proto/reader.h"
#include "replay/steps/lowering.h"

/* False if only the implied calls can be made. */
bool command_buffers_can_be_repeated(const struct trace_summary *summary);

/* Of cl_khr_command_buffer on the recorded platform, from a clCreateCommandBufferKHR. */
uint32_t command_buffer_recorded_revision(const struct call *call);

/* After lower_by_descriptor(), for a FUNCTION_EXPANDED call. It gets the latest signature. */
void lower_cl_command_buffer_call(struct call_lowering *lowering);
