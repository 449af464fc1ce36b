/* No fault: two queues take turns on one buffer with no wait lists. The host
 * orders them by clFinish, by clWaitForEvents and by a blocking read of another
 * buffer on the same in-order queue. */
#include "tests/cases/cl/harness.h"

int main(int argc, char **argv)
{
    start_clean(argc, argv);
    cl_command_queue left = make_queue(IN_ORDER);
    cl_command_queue right = make_queue(IN_ORDER);
    cl_kernel bump = stock_kernel("bump");
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0);
    cl_mem other = make_ramp(CL_MEM_READ_WRITE, 7);
    cl_event *second = new_event();

    set_bump(bump, data, 100, SLOW);
    launch(left, bump, COUNT, NULL, NULL);
    CHECK(clFinish(left));
    launch(right, bump, COUNT, NULL, second);
    CHECK(clWaitForEvents(1, second));
    launch(left, bump, COUNT, NULL, NULL);
    read_ramp("other", left, other, 7);
    read_ramp("data", right, data, 300);
    return finish();
}
