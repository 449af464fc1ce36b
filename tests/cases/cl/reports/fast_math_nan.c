/* Fault: the kernel divides zero by zero and tests for NaN, but is built with -cl-fast-
 * relaxed-math, which promises there are none. Fix: build without it. */
#include "tests/cases/cl/harness.h"

static const char source[] = "kernel void ratio(global float *out, global const float *in)\n"
                             "{\n"
                             "    size_t i = get_global_id(0);\n"
                             "    float share = in[i] / (in[i] + in[i + 1024]);\n"
                             "    out[i] = isnan(share) ? 1.0f : share;\n"
                             "}\n";

int main(int argc, char **argv)
{
    static cl_float in[2 * COUNT], got[COUNT];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "ratio", fixed ? "" : "-cl-fast-relaxed-math");
    cl_mem out = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof got, got);
    int wrong = 0;

    for (int i = 0; i < 2 * COUNT; i++)
        in[i] = i % 8;
    set_mem(kernel, 0, out);
    set_mem(kernel, 1, make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof in, in));
    launch(queue, kernel, COUNT, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL));
    for (int i = 0; i < COUNT; i++) {
        double want = i % 8 ? 0.5 : 1.0;
        wrong += !(got[i] == want || __builtin_fabs(got[i] / want - 1) <= 1e-5);
    }
    printf("ratio: first %g last %g wrong %d/%d\n", got[0], got[COUNT - 1], wrong, COUNT);
    env.wrong = wrong != 0;
    return finish();
}
