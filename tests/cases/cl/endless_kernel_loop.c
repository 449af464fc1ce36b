/* Fault: a loop counts in twos and tests for equality with an odd limit, so the
 * bug form HANGS in clFinish. Run it under a time limit, and not on a GPU that
 * others share. Fix: test with less-than. */
#include "harness.h"

enum { STRIDE = 2, LIMIT = 9, ROUNDS = 5 };

/* The volatile accesses stop a compiler from assuming that the loop ends. */
#define SOURCE(compare)                                                       \
    "kernel void walk(volatile global uint *data, uint stride, uint limit)\n" \
    "{\n"                                                                     \
    "    for (uint at = 0; at " compare " limit; at += stride)\n"             \
    "        data[get_global_id(0)] += 1;\n"                                  \
    "}\n"

int main(int argc, char **argv)
{
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel walk = make_kernel(fixed ? SOURCE("<") : SOURCE("!="), "walk", NULL);
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0);

    set_mem(walk, 0, data);
    set_uint(walk, 1, STRIDE);
    set_uint(walk, 2, LIMIT);
    launch(queue, walk, COUNT, NULL, NULL);
    CHECK(clFinish(queue));
    read_ramp("data", queue, data, ROUNDS);
    return finish();
}
