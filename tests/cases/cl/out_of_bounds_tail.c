/* Fault: the range is rounded up to whole work-groups and the spare work-items
 * write past the end of the buffer. MAY CRASH. Fix: a bounds test. */
#include "harness.h"

enum { USED = COUNT - 2 };

#define SOURCE(guard)                                                   \
    "kernel void number(global uint *data, uint used)\n"                \
    "{\n"                                                               \
    "    uint i = get_global_id(0);\n" guard "    data[i] = 100 + i;\n" \
    "}\n"
#define GUARD "    if (i >= used)\n        return;\n"

int main(int argc, char **argv)
{
    static cl_uint got[USED];
    static cl_uint want[COUNT];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel number = make_kernel(fixed ? SOURCE(GUARD) : SOURCE(""), "number", NULL);
    cl_mem data = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof got, got);

    set_mem(number, 0, data);
    set_uint(number, 1, USED);
    launch(queue, number, COUNT, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL));
    fill_ramp(want, 100);
    expect("data", got, want, USED);
    return finish();
}
