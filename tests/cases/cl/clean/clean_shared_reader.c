/* No fault: unordered kernels on two queues only read one CL_MEM_READ_WRITE
 * buffer, through an argument that is not declared const. */
#include "tests/cases/cl/harness.h"

static const char source[] =
    "kernel void offset(global uint *dst, global uint *table, uint amount)\n"
    "{\n"
    "    size_t i = get_global_id(0);\n"
    "    dst[i] = table[i] + amount;\n"
    "}\n";

int main(int argc, char **argv)
{
    start_clean(argc, argv);
    cl_kernel offset = make_kernel(source, "offset", NULL);
    cl_mem table = make_ramp(CL_MEM_READ_WRITE, 100);
    cl_command_queue queues[2];
    cl_mem results[2];

    set_mem(offset, 1, table);
    for (cl_uint i = 0; i < 2; i++) {
        queues[i] = make_queue(IN_ORDER);
        results[i] = make_ramp(CL_MEM_READ_WRITE, 0);
        set_mem(offset, 0, results[i]);
        set_uint(offset, 2, i);
        launch(queues[i], offset, COUNT, NULL, NULL);
        CHECK(clFlush(queues[i]));
    }
    read_ramp("left", queues[0], results[0], 100);
    read_ramp("right", queues[1], results[1], 101);
    return finish();
}
