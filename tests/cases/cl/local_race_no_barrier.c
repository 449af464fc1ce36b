/* Fault: the steps of a reduction in local memory have no barrier between
 * them. Fix: a barrier after every step. */
#include "harness.h"

enum { GROUPS = COUNT / GROUP };

#define SOURCE(step_end)                                                                  \
    "kernel void reduce(global uint *sums, global const uint *terms, local uint *tile)\n" \
    "{\n"                                                                                 \
    "    uint me = get_local_id(0);\n"                                                    \
    "    tile[me] = terms[get_global_id(0)];\n"                                           \
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"                                                 \
    "    for (uint reach = get_local_size(0) / 2; reach > 0; reach /= 2) {\n"             \
    "        if (me < reach)\n"                                                           \
    "            tile[me] += tile[me + reach];\n" step_end "    }\n"                      \
    "    if (me == 0)\n"                                                                  \
    "        sums[get_group_id(0)] = tile[0];\n"                                          \
    "}\n"
#define BARRIER "        barrier(CLK_LOCAL_MEM_FENCE);\n"

int main(int argc, char **argv)
{
    static cl_uint got[GROUPS];
    static cl_uint want[GROUPS];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel reduce = make_kernel(fixed ? SOURCE(BARRIER) : SOURCE(""), "reduce", NULL);
    cl_mem sums = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof got, got);

    set_mem(reduce, 0, sums);
    set_mem(reduce, 1, make_ramp(CL_MEM_READ_ONLY, 0));
    CHECK(clSetKernelArg(reduce, 2, GROUP * sizeof(cl_uint), NULL));
    launch(queue, reduce, COUNT, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, sums, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL));
    for (cl_uint i = 0; i < COUNT; i++)
        want[i / GROUP] += i;
    expect("sums", got, want, GROUPS);
    return finish();
}
