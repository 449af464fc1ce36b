/* What a trace says of an OpenCL device. */
#pragma once

#include <CL/cl.h>

#include "base/memory.h"
#include "generated/trace.pb-c.h"

struct cl_info_functions {
    __typeof__(&clGetDeviceInfo) device;
    __typeof__(&clGetPlatformInfo) platform;
};

/* Its strings are in the arena. What the driver does not answer is empty. */
Pb__Driver cl_device_describe(const struct cl_info_functions *ask, cl_device_id device,
                              struct arena *arena);
