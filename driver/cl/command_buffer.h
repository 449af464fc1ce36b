/* The revisions of cl_khr_command_buffer, whose functions have changed their signatures. */
#pragma once

#include <CL/cl.h>

#include "proto/call.h"

/* Older headers lack these, or hide them. */
enum { BUFFER_FLAGS = 0x1293, BUFFER_SIMULTANEOUS_USE = 1 << 0 };

/* As CL_MAKE_VERSION() gives them; zero if the device lacks the extension. */
struct cl_command_buffer_revisions {
    cl_version base;
    cl_version mutable_dispatch;
};

struct cl_command_buffer_revisions cl_command_buffer_revisions(__typeof__(&clGetDeviceInfo) ask,
                                                               cl_device_id device);

/* The description of a FUNCTION_EXPANDED function, in any of its forms, that has the signature of
 * the device's own. NULL if that signature is not known. */
const struct function *cl_command_buffer_form(const struct function *function,
                                              struct cl_command_buffer_revisions revisions);

const struct function *cl_command_buffer_latest_form(const struct function *function);

/* Whether a clCreateCommandBufferKHR asks for BUFFER_SIMULTANEOUS_USE. */
bool cl_command_buffer_is_simultaneous(const struct call *call);

/* The driver's name for any form of the function, to be freed by the caller. */
char *cl_command_buffer_symbol(const struct function *function);
