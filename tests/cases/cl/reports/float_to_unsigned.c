/* Fault: negative and too large floats are stored into a uchar, and the program expects them
 * to saturate. Fix: convert_uchar_sat. */
#include "tests/cases/cl/harness.h"

static const char source[] = "kernel void quantise(global uint *out, global const float *in)\n"
                             "{\n"
                             "    size_t i = get_global_id(0);\n"
                             "#ifdef FIXED\n"
                             "    uchar level = convert_uchar_sat(in[i]);\n"
                             "#else\n"
                             "    uchar level = in[i];\n"
                             "#endif\n"
                             "    out[i] = level;\n"
                             "}\n";

int main(int argc, char **argv)
{
    static cl_float in[COUNT];
    static cl_uint got[COUNT], want[COUNT];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "quantise", fixed ? "-DFIXED" : "");
    cl_mem out = make_ramp(CL_MEM_READ_WRITE, 0);

    for (cl_uint i = 0; i < COUNT; i++)
        in[i] = i * 0.5f - 100;
    for (cl_uint i = 0; i < COUNT; i++)
        want[i] = in[i] < 0 ? 0 : in[i] > 255 ? 255 : (cl_uint)in[i];
    set_mem(kernel, 0, out);
    set_mem(kernel, 1, make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof in, in));
    launch(queue, kernel, COUNT, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    expect("quantise", got, want, COUNT);
    return finish();
}
