/* cl_khr_command_buffer. Beside each of the program's calls, the trace gets the plain calls that it
 * implies, so that nothing else needs to know what a command buffer holds. */
#pragma once

#include "shim/frame.h"

extern const struct api_hooks cl_expanded_hooks, cl_implied_hooks;

/* What the program gets in place of `address`, the platform's FUNCTION_EXPANDED `function`. */
void *cl_command_buffer_substitute(const struct function *function, uint64_t platform,
                                   void *address);

void cl_command_buffers_forget(void);
