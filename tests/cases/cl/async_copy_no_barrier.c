/* Fault: work-items update a local tile in place and async_work_group_copy
 * sends it out with no barrier between; the result depends on the device.
 * Fix: a barrier before the outgoing copy. */
#include "harness.h"

#define SOURCE(before_store)                                              \
    "kernel void update(global uint *data, local uint *tile)\n"           \
    "{\n"                                                                 \
    "    size_t size = get_local_size(0);\n"                              \
    "    global uint *block = data + get_group_id(0) * size;\n"           \
    "    event_t loaded = async_work_group_copy(tile, block, size, 0);\n" \
    "    wait_group_events(1, &loaded);\n"                                \
    "    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n"          \
    "    tile[size - 1 - get_local_id(0)] += 100;\n" before_store         \
    "    event_t stored = async_work_group_copy(block, tile, size, 0);\n" \
    "    wait_group_events(1, &stored);\n"                                \
    "}\n"
#define BARRIER "    barrier(CLK_LOCAL_MEM_FENCE);\n"

int main(int argc, char **argv)
{
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel update = make_kernel(fixed ? SOURCE(BARRIER) : SOURCE(""), "update", NULL);
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0);

    set_mem(update, 0, data);
    CHECK(clSetKernelArg(update, 1, GROUP * sizeof(cl_uint), NULL));
    launch(queue, update, COUNT, NULL, NULL);
    read_ramp("data", queue, data, 100);
    return finish();
}
