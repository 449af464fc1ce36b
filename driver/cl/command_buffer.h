/* The revisions of cl_khr_command_buffer, whose functions have changed their signatures. */
#pragma once

#include <CL/cl.h>

#include "proto/function.h"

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

/* The driver's name for any form of the function, to be freed by the caller. */
char *cl_command_buffer_symbol(const struct function *function);
