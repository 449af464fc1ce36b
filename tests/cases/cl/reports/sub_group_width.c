/* Fault: the kernel takes a sub-group to be 32 work-items. Fix: add up 32 values through local
 * memory. */
#include "tests/cases/cl/harness.h"

static cl_uint warp_sum(const cl_uint *values, cl_uint i)
{
    cl_uint sum = 0;

    for (cl_uint n = 0; n < 32; n++)
        sum += values[i / 32 * 32 + n];
    return sum;
}

static const char source[] = "kernel void warp_total(global uint *out, global const uint *in)\n"
                             "{\n"
                             "    size_t i = get_global_id(0);\n"
                             "#ifdef FIXED\n"
                             "    local uint part[256];\n"
                             "    uint sum = 0;\n"
                             "    part[get_local_id(0)] = in[i];\n"
                             "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                             "    for (uint n = 0; n < 32; n++)\n"
                             "        sum += part[get_local_id(0) / 32 * 32 + n];\n"
                             "    out[i] = sum;\n"
                             "#else\n"
                             "    out[i] = sub_group_reduce_add(in[i]);\n"
                             "#endif\n"
                             "}\n";

int main(int argc, char **argv)
{
    static cl_uint in[COUNT];
    static cl_uint got[COUNT], want[COUNT];
    bool fixed = start(argc, argv);
    require(device_value(CL_DEVICE_MAX_NUM_SUB_GROUPS) > 1, "sub-groups");
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "warp_total", fixed ? "-DFIXED" : "-cl-std=CL3.0");
    cl_mem out = make_ramp(CL_MEM_READ_WRITE, 0);

    for (cl_uint i = 0; i < COUNT; i++)
        in[i] = 3 * i + 1;
    for (cl_uint i = 0; i < COUNT; i++)
        want[i] = warp_sum(in, i);
    set_mem(kernel, 0, out);
    set_mem(kernel, 1, make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof in, in));
    launch(queue, kernel, COUNT, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    expect("warp_total", got, want, COUNT);
    return finish();
}
