/* No fault: on an out-of-order queue a writer and a reader are ordered only
 * through a command between them that touches neither's buffers. */
#include "tests/cases/cl/harness.h"

int main(int argc, char **argv)
{
    start_clean(argc, argv);
    cl_command_queue queue = make_queue(OUT_OF_ORDER);
    cl_kernel bump = stock_kernel("bump");
    cl_kernel copy = stock_kernel("copy");
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0);
    cl_mem other = make_ramp(CL_MEM_READ_WRITE, 0);
    cl_mem result = make_ramp(CL_MEM_READ_WRITE, 0);
    cl_event *link = new_event();
    cl_event *copied = new_event();
    cl_event written;

    set_bump(bump, data, 100, SLOW);
    launch(queue, bump, COUNT, NULL, &written);
    set_bump(bump, other, 7, FAST);
    launch(queue, bump, COUNT, &written, link);
    /* The order must outlive the handle. */
    CHECK(clReleaseEvent(written));
    set_copy(copy, result, data, FAST);
    launch(queue, copy, COUNT, link, copied);

    CHECK(clWaitForEvents(1, copied));
    read_ramp("result", queue, result, 100);
    read_ramp("other", queue, other, 7);
    return finish();
}
