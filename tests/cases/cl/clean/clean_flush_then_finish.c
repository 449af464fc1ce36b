/* No fault: clFinish follows clFlush and must still wait for the flushed kernel
 * and non-blocking read. A wrong result here is the driver's. */
#include "tests/cases/cl/harness.h"

int main(int argc, char **argv)
{
    static cl_uint got[COUNT];

    start_clean(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel bump = stock_kernel("bump");
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0);
    cl_event *arrived = new_event();

    set_bump(bump, data, 100, SLOW);
    launch(queue, bump, COUNT, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, BYTES, got, 0, NULL, arrived));
    CHECK(clFlush(queue));
    CHECK(clFinish(queue));
    expect_ramp("after clFinish", got, 100);

    /* Redundant on a correct driver; tells a late result from a lost one. */
    CHECK(clWaitForEvents(1, arrived));
    expect_ramp("after clWaitForEvents", got, 100);
    return finish();
}
