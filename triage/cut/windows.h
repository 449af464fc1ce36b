/* No call can upload to a window, so a cut keeps the commands that drew what it will show. */
#pragma once

#include "base/range.h"
#include "proto/reader.h"

/* The latest call, up to the first of these, from which on all the frames that they swap and all
 * the pixels that they read of a window or pbuffer come out as in the whole trace. */
uint64_t windows_find_start(struct trace *trace, struct range calls);
