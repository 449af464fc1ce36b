/* What the generated wrappers call. */
#pragma once

#include "base/arch/cpu.h"
#include "proto/function.h"

#define EXPORT __attribute__((visibility("default")))

/* Records the call, passes it to the driver and returns the driver's result. */
uint64_t intercept(enum function_id id, const uint64_t *args, const struct frame_record *wrapper);

/* NULL for an observation. */
extern void *const wrappers[FUNCTION_COUNT];
