/* The OpenCL device that a replay runs on. Nothing here changes after cl_driver_open(). */
#pragma once

#include <CL/cl.h>

#include "replay/backend.h"

enum { CL_TEXT_SIZE = 256 };

struct cl_driver {
    cl_platform_id platform;
    cl_device_id device;
    char name[CL_TEXT_SIZE];
    enum address_support addresses;
    void *entries[FUNCTION_COUNT]; /* NULL for what the driver lacks */
};

/* The driver's function, typed by the API's header: DRIVER(cl, clFlush)(queue). */
#define DRIVER(cl, name) ((__typeof__(&name))(cl)->driver.entries[FN_##name])

/* False after replay_fail(). */
bool cl_driver_open(struct cl_driver *driver, struct replay *replay);

/* A numeric property of the device; 0 if it has none. */
uint64_t cl_driver_value(const struct cl_driver *driver, cl_device_info name);

/* Such as 210. A function that every driver has counts as 100. */
unsigned cl_version_needed(enum function_id id);

const char *cl_error_name(int32_t error);
