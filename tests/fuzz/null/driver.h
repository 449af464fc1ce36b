/* Stands for libEGL and libOpenCL. It computes nothing, but touches every byte that a real driver
 * may, going only by what it has been told: so it shares no state with the model, and no rule for
 * the size of pixels, vertices, rectangles or parameters with the replayer. It refuses what a real
 * driver must, and a null pointer too. It keeps its objects until the process ends. */
#pragma once

#include "proto/call.h"

/* Larger objects and transfers are refused. */
enum { NULL_MAX_SIZE = 1 << 20 };

/* The words of the call are as the driver's C parameters see them. Both return the result. */
uint64_t null_gl(const struct call *call);
uint64_t null_cl(const struct call *call);

void null_read(const void *memory, uint64_t size);
void null_write(void *memory, uint64_t size);

/* Touches what the descriptor says that the arguments point at. Each element of an output becomes
 * 1, or a fresh name from `create`. False if a count is negative or too large. */
bool null_touch_arguments(const struct call *call, uint64_t (*create)(void));

static inline void *null_pointer(const struct call *call, enum arg_key key)
{
    return word_to_pointer(call_arg(call, key));
}

static inline int64_t null_signed(const struct call *call, enum arg_key key, int64_t otherwise)
{
    return (int64_t)call_arg_or(call, key, (uint64_t)otherwise);
}
