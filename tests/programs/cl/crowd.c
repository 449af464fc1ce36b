/* `crowd N [VALUE]` has N small buffers in use at once: all mapped, then all read by one wait. */
#include "tests/cases/cl/harness.h"

int main(int argc, char **argv)
{
    if (argc < 2)
        return EXIT_BROKEN;
    start(2, (char *[]){argv[0], "fixed"});
    cl_command_queue queue = make_queue(IN_ORDER);
    size_t count = strtoul(argv[1], NULL, 10);
    struct member {
        cl_mem buffer;
        cl_uint *mapping;
        cl_uint result;
    } *members = calloc(count, sizeof *members), *end = members + count;
    cl_int status;
    for (struct member *each = members; each < end; each++) {
        each->buffer = clCreateBuffer(env.context, 0, sizeof each->result, NULL, &status);
        CHECK(status);
        each->mapping = clEnqueueMapBuffer(queue, each->buffer, CL_TRUE, CL_MAP_WRITE, 0,
                                           sizeof each->result, 0, NULL, NULL, &status);
        CHECK(status);
        *each->mapping = argc > 2 ? strtoul(argv[2], NULL, 10) : 7;
    }
    for (struct member *each = members; each < end; each++) {
        CHECK(clEnqueueUnmapMemObject(queue, each->buffer, each->mapping, 0, NULL, NULL));
        CHECK(clEnqueueReadBuffer(queue, each->buffer, CL_FALSE, 0, sizeof each->result,
                                  &each->result, 0, NULL, NULL));
    }
    CHECK(clFinish(queue));
    for (struct member *each = members; each < end; each++)
        CHECK(clReleaseMemObject(each->buffer));
    free(members);
    return finish();
}
