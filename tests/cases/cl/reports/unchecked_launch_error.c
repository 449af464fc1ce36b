/* Fault: the work-group size does not divide the grid, the launch fails, and the program never
 * looks at the status. Fix: a size that divides it. */
#include "tests/cases/cl/harness.h"

static const char source[] = "kernel void raise(global uint *data)\n"
                             "{\n"
                             "    data[get_global_id(0)] += 5;\n"
                             "}\n";

int main(int argc, char **argv)
{
    bool fixed = start(argc, argv);
    const size_t items = COUNT, group = fixed ? 64 : 100;
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "raise", NULL);
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0);

    set_mem(kernel, 0, data);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
    read_ramp("data", queue, data, 5);
    return finish();
}
