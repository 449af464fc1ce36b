/* `many_buffers N`, for layers/idle_cl.so alone: N host-pointer and N pinned buffers, all mapped at
 * once while others come and go, then all busy at once while the program waits for each in turn. */
#include "tests/cases/cl/harness.h"

enum { SIZE = 256 };

int main(int argc, char **argv)
{
    size_t count = argc > 1 ? 2 * strtoul(argv[1], NULL, 10) : 0;
    cl_command_queue queue = clCreateCommandQueue(NULL, NULL, IN_ORDER, NULL);
    struct member {
        cl_mem buffer;
        cl_uint *mapping;
        cl_event unmapped;
        char memory[SIZE];
    } *members = calloc(count + 1, sizeof *members), *end = members + count;
    for (struct member *each = members; each < end; each++) {
        bool is_pinned = (each - members) % 2;
        each->buffer = clCreateBuffer(NULL, is_pinned ? CL_MEM_ALLOC_HOST_PTR : CL_MEM_USE_HOST_PTR,
                                      SIZE, is_pinned ? NULL : each->memory, NULL);
        each->mapping = clEnqueueMapBuffer(queue, each->buffer, CL_TRUE, CL_MAP_WRITE, 0, SIZE, 0,
                                           NULL, NULL, NULL);
        *each->mapping = 1;
        CHECK(clReleaseMemObject(clCreateBuffer(NULL, 0, SIZE, NULL, NULL)));
    }
    for (struct member *each = members; each < end; each++)
        CHECK(
            clEnqueueUnmapMemObject(queue, each->buffer, each->mapping, 0, NULL, &each->unmapped));
    for (struct member *each = members; each < end; each++)
        CHECK(clWaitForEvents(1, &each->unmapped));
    free(members);
    return EXIT_SUCCESS;
}
