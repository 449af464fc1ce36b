/* No fault: stores to single components of a vector do not read the write-only buffer. */
#include "tests/cases/cl/harness.h"

static const char source[] = "kernel void fill(global uint4 *out)\n"
                             "{\n"
                             "    uint i = get_global_id(0);\n"
                             "    out[i].x = i;\n"
                             "    out[i].y = 1;\n"
                             "    out[i].z = 2;\n"
                             "}\n";

int main(int argc, char **argv)
{
    cl_uint got[3];
    start_clean(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel fill = make_kernel(source, "fill", NULL);
    cl_mem out = make_buffer(CL_MEM_WRITE_ONLY, BYTES, NULL);

    set_mem(fill, 0, out);
    launch(queue, fill, COUNT / 4, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL));
    expect("first", got, (const cl_uint[]){0, 1, 2}, 3);
    return finish();
}
