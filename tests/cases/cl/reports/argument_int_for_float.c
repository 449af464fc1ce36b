/* Fault: the host passes an int for a float argument; the sizes agree, so no driver objects.
 * Fix: pass a float. */
#include "tests/cases/cl/harness.h"

static const char source[] =
    "kernel void scale(global float *out, global const float *in, float factor)\n"
    "{\n"
    "    size_t i = get_global_id(0);\n"
    "    out[i] = in[i] * factor;\n"
    "}\n";

int main(int argc, char **argv)
{
    static cl_float in[COUNT], got[COUNT];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "scale", NULL);
    cl_mem out = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof got, got);
    int wrong = 0;

    for (int i = 0; i < COUNT; i++)
        in[i] = i + 1;
    set_mem(kernel, 0, out);
    set_mem(kernel, 1, make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof in, in));
    const cl_int whole = 3;
    const cl_float real = 3;
    CHECK(clSetKernelArg(kernel, 2, 4, fixed ? (const void *)&real : &whole));
    launch(queue, kernel, COUNT, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL));
    for (int i = 0; i < COUNT; i++) {
        double want = 3.0 * in[i];
        wrong += !(got[i] == want || __builtin_fabs(got[i] / want - 1) <= 1e-6);
    }
    printf("scale: first %g last %g wrong %d/%d\n", got[0], got[COUNT - 1], wrong, COUNT);
    env.wrong = wrong != 0;
    return finish();
}
