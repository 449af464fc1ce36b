#include "driver/cl/contents.h"

#define DRIVER(name) ((__typeof__(&name))driver.find(driver.user, FN_##name))

static const size_t origin[3];

static cl_int read_directly(struct cl_finder driver, cl_command_queue queue,
                            const struct memory_place *from, void *contents)
{
    if (from->extent)
        return DRIVER(clEnqueueReadImage)(queue, from->memory, CL_TRUE, origin, from->extent, 0, 0,
                                          contents, 0, NULL, NULL);
    return DRIVER(clEnqueueReadBuffer)(queue, from->memory, CL_TRUE, from->offset, from->size,
                                       contents, 0, NULL, NULL);
}

cl_int cl_driver_read(struct cl_finder driver, cl_command_queue queue,
                      const struct memory_place *from, void *contents)
{
    if (!(from->flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)) &&
        read_directly(driver, queue, from, contents) == CL_SUCCESS)
        return CL_SUCCESS;

    cl_context context = NULL;
    cl_int error;
    DRIVER(clGetMemObjectInfo)(from->memory, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    cl_mem copy = DRIVER(clCreateBuffer)(context, 0, from->size, NULL, &error);
    if (error)
        return error;
    error = from->extent ? DRIVER(clEnqueueCopyImageToBuffer)(queue, from->memory, copy, origin,
                                                              from->extent, 0, 0, NULL, NULL)
                         : DRIVER(clEnqueueCopyBuffer)(queue, from->memory, copy, from->offset, 0,
                                                       from->size, 0, NULL, NULL);
    if (!error)
        error = read_directly(driver, queue, &(struct memory_place){copy, .size = from->size},
                              contents);
    DRIVER(clReleaseMemObject)(copy);
    return error;
}
