/* Fault: rows of five values are read through a uint4 pointer, which most of them are not
 * aligned for. Fix: vload4. */
#include "tests/cases/cl/harness.h"

static const char source[] =
    "kernel void rows(global uint *out, global const uint *in, uint stride)\n"
    "{\n"
    "    size_t i = get_global_id(0);\n"
    "#ifdef FIXED\n"
    "    uint4 row = vload4(0, in + i * stride);\n"
    "#else\n"
    "    uint4 row = *(global const uint4 *)(in + i * stride);\n"
    "#endif\n"
    "    out[i] = row.x + row.y + row.z + row.w;\n"
    "}\n";

int main(int argc, char **argv)
{
    static cl_uint in[5 * COUNT];
    static cl_uint got[COUNT], want[COUNT];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "rows", fixed ? "-DFIXED" : "");
    cl_mem out = make_ramp(CL_MEM_READ_WRITE, 0);

    for (cl_uint i = 0; i < 5 * COUNT; i++)
        in[i] = i;
    for (cl_uint i = 0; i < COUNT; i++)
        want[i] = 20 * i + 6;
    set_mem(kernel, 0, out);
    set_mem(kernel, 1, make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof in, in));
    set_uint(kernel, 2, 5);
    launch(queue, kernel, COUNT, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    expect("rows", got, want, COUNT);
    return finish();
}
