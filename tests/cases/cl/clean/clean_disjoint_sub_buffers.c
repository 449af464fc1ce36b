/* No fault: unordered kernels on two queues write sub-buffers of one parent
 * that touch but do not overlap. */
#include "tests/cases/cl/harness.h"

int main(int argc, char **argv)
{
    static cl_uint values[2 * COUNT];

    start_clean(argc, argv);
    cl_command_queue left = make_queue(IN_ORDER);
    cl_command_queue right = make_queue(IN_ORDER);
    cl_kernel bump = stock_kernel("bump");
    fill_ramp(values, 0);
    fill_ramp(values + COUNT, 0);
    cl_mem parent = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof values, values);
    cl_mem low = make_sub_buffer(parent, 0, BYTES);
    cl_mem high = make_sub_buffer(parent, BYTES, BYTES);

    set_bump(bump, low, 100, SLOW);
    launch(left, bump, COUNT, NULL, NULL);
    CHECK(clFlush(left));
    set_bump(bump, high, 5000, SLOW);
    launch(right, bump, COUNT, NULL, NULL);
    CHECK(clFinish(right));
    CHECK(clFinish(left));

    CHECK(clEnqueueReadBuffer(left, parent, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    expect_ramp("low", values, 100);
    expect_ramp("high", values + COUNT, 5000);
    return finish();
}
