/* No fault: a launch of no work-items touches nothing, so another queue may read at once. */
#include "tests/cases/cl/harness.h"

int main(int argc, char **argv)
{
    const size_t none = 0;
    start_clean(argc, argv);
    require(env.major_version >= 3, "empty launches");
    cl_command_queue first = make_queue(IN_ORDER), second = make_queue(IN_ORDER);
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0);
    cl_kernel bump = stock_kernel("bump");

    set_bump(bump, data, 1, FAST);
    CHECK(clEnqueueNDRangeKernel(first, bump, 1, NULL, &none, NULL, 0, NULL, NULL));
    read_ramp("data", second, data, 0);
    return finish();
}
