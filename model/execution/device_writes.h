/* Where the host may write beside a running command, a recording cannot tell whose bytes are whose.
 * The interpreter can: a word is the device's if the commands give just what the recording has. */
#pragma once

#include "model/execution/result_writes.h"

/* By result_key(), a struct range_set of the offsets of such words in the readbacks and ambiguous
 * writes of shared memory. It may wait for a compiler, and runs no launch after `seconds`. */
struct map device_writes_find(struct trace *trace, double seconds);
