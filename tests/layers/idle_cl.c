/* Enough of OpenCL for programs/cl/memory/many_buffers, doing next to nothing, so that a count of
 * instructions is the recorder's. A buffer's handle points at its memory's address. */
#include <CL/cl.h>
#include <stdlib.h>

static void *succeed(void *result, cl_int *status)
{
    if (status)
        *status = CL_SUCCESS;
    return result;
}

static cl_int enqueue(cl_event *event)
{
    if (event)
        *event = malloc(1);
    return CL_SUCCESS;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *errcode_ret)
{
    (void)context, (void)device, (void)properties;
    return succeed(malloc(1), errcode_ret);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret)
{
    (void)context, (void)flags;
    void **memory = calloc(1, sizeof *memory + size);
    *memory = host_ptr ? host_ptr : memory + 1;
    return succeed(memory, errcode_ret);
}

cl_int clReleaseMemObject(cl_mem memobj)
{
    (void)memobj;
    return CL_SUCCESS;
}

void *clEnqueueMapBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_map,
                         cl_map_flags map_flags, size_t offset, size_t size,
                         cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                         cl_event *event, cl_int *errcode_ret)
{
    (void)command_queue, (void)blocking_map, (void)map_flags, (void)size,
        (void)num_events_in_wait_list, (void)event_wait_list, (void)event;
    return succeed(*(char **)buffer + offset, errcode_ret);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue command_queue, cl_mem memobj, void *mapped_ptr,
                               cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                               cl_event *event)
{
    (void)command_queue, (void)memobj, (void)mapped_ptr, (void)num_events_in_wait_list,
        (void)event_wait_list;
    return enqueue(event);
}

cl_int clWaitForEvents(cl_uint num_events, const cl_event *event_list)
{
    (void)num_events, (void)event_list;
    return CL_SUCCESS;
}
