/* churn ROUNDS: each round makes, maps, uses, reads and releases a buffer and an event, so the
 * trace grows while what is alive does not. The first buffer's read is awaited only at the end. */
#include "tests/cases/cl/harness.h"

static const char add_source[] = "kernel void add(global uint *sums) { sums[0] += 1; }\n";

static void use_new_buffer(cl_command_queue queue, cl_kernel kernel, cl_uint value, cl_uint *seen)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(env.context, 0, sizeof value, NULL, &status);
    CHECK(status);
    cl_uint *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, sizeof value, 0,
                                         NULL, NULL, &status);
    CHECK(status);
    *mapped = value;
    CHECK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
    set_mem(kernel, 0, buffer);
    cl_event added;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, &added));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof value, seen, 1, &added, NULL));
    CHECK(clReleaseEvent(added));
    CHECK(clReleaseMemObject(buffer));
}

int main(int argc, char **argv)
{
    long rounds = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    start(2, (char *[]){argv[0], "fixed"});
    cl_command_queue first_queue = make_queue(IN_ORDER);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(add_source, "add", NULL);
    cl_uint first;
    cl_uint seen;
    use_new_buffer(first_queue, kernel, 41, &first);
    for (long round = 0; round < rounds; round++)
        use_new_buffer(queue, kernel, round, &seen);
    CHECK(clFinish(queue));
    CHECK(clFinish(first_queue));
    return finish();
}
