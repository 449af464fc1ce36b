/* Fault: the program wants the same bits from a sum made with compare-and-exchange, whose
 * order is free. Fix: add fixed-point integers. */
#include "tests/cases/cl/harness.h"

static const char source[] =
    "kernel void gather(volatile global uint *sums, global const float *in)\n"
    "{\n"
    "    size_t i = get_global_id(0);\n"
    "#ifdef FIXED\n"
    "    atomic_add(&sums[i % 4], as_uint(convert_int_sat_rte(in[i] * 16)));\n"
    "#else\n"
    "    uint seen = atomic_or(&sums[i % 4], 0), before;\n"
    "    do {\n"
    "        before = seen;\n"
    "        seen = atomic_cmpxchg(&sums[i % 4], before, as_uint(as_float(before) + in[i]));\n"
    "    } while (seen != before);\n"
    "#endif\n"
    "}\n";

int main(int argc, char **argv)
{
    enum { ITEMS = 16384 };
    static cl_float in[ITEMS];
    cl_uint got[4] = {0}, want[4] = {0};
    cl_float real[4] = {0};
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "gather", fixed ? "-DFIXED" : "");
    cl_mem sums = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof got, got);

    for (int i = 0; i < ITEMS; i++) {
        in[i] = (i * 7919 % 160001 - 80000) / 16.0f * (fixed ? 1 : 1.001f);
        real[i % 4] += in[i];
        want[i % 4] += (cl_uint)(cl_int)(in[i] * 16);
    }
    if (!fixed)
        memcpy(want, real, sizeof want);
    set_mem(kernel, 0, sums);
    set_mem(kernel, 1, make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof in, in));
    launch(queue, kernel, ITEMS, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, sums, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL));
    expect("sums", got, want, 4);
    return finish();
}
