/* Fault: a compensated product counts on a * b being rounded before the subtraction, but the
 * compiler may fuse the two. Fix: FP_CONTRACT OFF. */
#include "tests/cases/cl/harness.h"

static const char source[] = "#ifdef FIXED\n"
                             "#pragma OPENCL FP_CONTRACT OFF\n"
                             "#endif\n"
                             "kernel void residual(global uint *out, global const float *in)\n"
                             "{\n"
                             "    size_t i = get_global_id(0);\n"
                             "    float a = in[i], b = in[i + 1024];\n"
                             "    float cross = a * b - in[i + 1024] * in[i];\n"
                             "    out[i] = cross == 0 ? 500 : 900;\n"
                             "}\n";

int main(int argc, char **argv)
{
    static cl_float in[2 * COUNT];
    static cl_uint got[COUNT], want[COUNT];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "residual", fixed ? "-DFIXED" : "");
    cl_mem out = make_ramp(CL_MEM_READ_WRITE, 0);

    for (cl_uint i = 0; i < 2 * COUNT; i++)
        in[i] = 1.0f + i * 0.0137f;
    for (cl_uint i = 0; i < COUNT; i++)
        want[i] = 500;
    set_mem(kernel, 0, out);
    set_mem(kernel, 1, make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof in, in));
    launch(queue, kernel, COUNT, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    expect("residual", got, want, COUNT);
    return finish();
}
