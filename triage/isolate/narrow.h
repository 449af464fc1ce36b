/* Without the driver that fails, nothing can be tried. What is left is to keep the calls that one
 * wrong readback depends on, and to put the allowed values in its place. */
#pragma once

#include "triage/isolate/examination.h"
#include "triage/reduce/reduce.h"

/* Looks from call `first_call` on. It writes the output only if the result exists. */
struct wrong_value narrow_to_wrong_readback(const struct reduce_options *options,
                                            uint64_t first_call);
