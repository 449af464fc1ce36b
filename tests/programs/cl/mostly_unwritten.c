/* Writes one byte of its argument to a buffer without contents, and reads all of that back. */
#include "tests/cases/cl/harness.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_BROKEN;
    start(2, (char *[]){argv[0], "fixed"});
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem data = make_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    cl_uint values[COUNT];
    CHECK(clEnqueueWriteBuffer(queue, data, CL_TRUE, 8, 1, argv[1], 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
    return finish();
}
