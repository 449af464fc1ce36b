/* Finds the calls that serve only programs which no launch or draw uses. A replay without them
 * gives the same results, and many programs build far more than they run. */
#pragma once

#include "base/array.h"
#include "proto/reader.h"

typedef ARRAY(uint64_t) call_numbers;

/* In order. Reads the trace until `last_call` has returned, or to its end for 0, and rewinds it. */
call_numbers unused_programs_find_calls(struct trace *trace, uint64_t last_call);
