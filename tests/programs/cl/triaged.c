/* Runs statements on a buffer of zeros, some number of times, and reads back a copy of it.
 * With a fourth argument, it first rewrites one element. */
#include "tests/cases/cl/harness.h"

int main(int argc, char **argv)
{
    static cl_uint values[COUNT];
    if (argc != 4 && argc != 5)
        return EXIT_BROKEN;
    start(2, (char *[]){argv[0], "fixed"});
    char source[1024];
    snprintf(source, sizeof source,
             "kernel void given(global %s *data)\n{\n\tuint i = get_global_id(0);\n\t%s\n}\n",
             argv[1], argv[2]);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "given", NULL);
    cl_mem data = make_buffer(CL_MEM_COPY_HOST_PTR, BYTES, values);
    cl_mem copy = make_buffer(CL_MEM_COPY_HOST_PTR, BYTES, values);

    if (argc == 5)
        CHECK(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, sizeof *values, values, 0, NULL, NULL));
    set_mem(kernel, 0, data);
    for (long pass = strtol(argv[3], NULL, 10); pass > 0; pass--)
        launch(queue, kernel, COUNT, NULL, NULL);
    CHECK(clEnqueueCopyBuffer(queue, data, copy, 0, 0, BYTES, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, copy, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
    return finish();
}
