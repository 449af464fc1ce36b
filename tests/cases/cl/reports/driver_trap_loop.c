/* Both forms are valid. Driver fault: an endless loop that is never entered, used as an
 * assertion, spoils a remainder that is computed later. Workaround: drop the assertion. */
#include "tests/cases/cl/harness.h"

static const char source[] =
    "kernel void lanes(global uint *out, global const uint *in)\n"
    "{\n"
    "    local uint heads[8];\n"
    "    if (get_local_id(0) % 32 == 0) {\n"
    "        uint head = in[get_global_id(0)];\n"
    "#ifndef FIXED\n"
    "        if (head == 0xffffffff)\n"
    "            while (1) {}\n"
    "#endif\n"
    "        heads[get_local_id(0) / 32] = head;\n"
    "    }\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    out[get_global_id(0)] = heads[get_local_id(0) / 32] + get_local_id(0) % 32;\n"
    "}\n";

int main(int argc, char **argv)
{
    static cl_uint in[COUNT];
    static cl_uint got[COUNT], want[COUNT];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "lanes", fixed ? "-DFIXED" : "");
    cl_mem out = make_ramp(CL_MEM_READ_WRITE, 0);

    for (cl_uint i = 0; i < COUNT; i++)
        in[i] = i + 9;
    for (cl_uint i = 0; i < COUNT; i++)
        want[i] = i + 9;
    set_mem(kernel, 0, out);
    set_mem(kernel, 1, make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof in, in));
    launch(queue, kernel, COUNT, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    expect("lanes", got, want, COUNT);
    return finish();
}
