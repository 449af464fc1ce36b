/* Reads a memory object of OpenCL, whatever its flags allow the host. */
#pragma once

#include <CL/cl.h>

#include "proto/function.h"

struct cl_finder {
    void *(*find)(const void *user, enum function_id id);
    const void *user;
};

/* All of an image, or bytes of a buffer. */
struct memory_place {
    cl_mem memory;
    cl_mem_flags flags;
    const size_t *extent; /* of an image; NULL for a buffer */
    size_t offset;
    size_t size;
};

/* Blocks. An image's rows are packed. */
cl_int cl_driver_read(struct cl_finder driver, cl_command_queue queue,
                      const struct memory_place *from, void *contents);
