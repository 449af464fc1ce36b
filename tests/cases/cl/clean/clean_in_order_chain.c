/* No fault: a write, many dependent kernels and a read, all non-blocking and
 * without events, on one in-order queue, then one clFinish. */
#include "tests/cases/cl/harness.h"

enum { ROUNDS = 20 };

int main(int argc, char **argv)
{
    static cl_uint input[COUNT];
    static cl_uint got[COUNT];

    start_clean(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel bump = stock_kernel("bump");
    cl_mem data = make_buffer(CL_MEM_READ_WRITE, BYTES, NULL);

    fill_ramp(input, 100);
    CHECK(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, BYTES, input, 0, NULL, NULL));
    for (int round = 0; round < ROUNDS; round++) {
        set_bump(bump, data, 1, round % 10 == 0 ? SLOW : FAST);
        launch(queue, bump, COUNT, NULL, NULL);
    }
    CHECK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, BYTES, got, 0, NULL, NULL));
    CHECK(clFinish(queue));
    expect_ramp("data", got, 100 + ROUNDS);
    return finish();
}
