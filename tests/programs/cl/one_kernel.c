/* Runs the statements in its argument on `data`, a buffer without contents, and reads it back. */
#include "tests/cases/cl/harness.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_BROKEN;
    start(2, (char *[]){argv[0], "fixed"});
    char source[1024];
    snprintf(source, sizeof source,
             "kernel void given(global uint *data)\n{\n\tuint i = get_global_id(0);\n\t%s\n}\n",
             argv[1]);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "given", NULL);
    cl_mem data = make_buffer(CL_MEM_READ_WRITE, BYTES, NULL);

    set_mem(kernel, 0, data);
    launch(queue, kernel, COUNT, NULL, NULL);
    CHECK(clFinish(queue));
    cl_uint values[COUNT];
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
    return finish();
}
