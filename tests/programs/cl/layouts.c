/* A struct in a sub-buffer, written by a kernel and through a mapping, and read without waiting. */
#include "tests/cases/cl/harness.h"

enum { ORIGIN = 1024, BODIES = 4 };

static const char source[] = "typedef struct { char tag; float2 at; } Body;\n"
                             "kernel void move(global Body *bodies, uint distance)\n"
                             "{\n"
                             "    bodies[get_global_id(0)].at.y += distance * get_global_id(0);\n"
                             "}\n";

int main(int argc, char **argv)
{
    static cl_float4 zeros[ORIGIN / sizeof(cl_float4) + BODIES], bodies[BODIES];
    start_clean(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem whole = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros);
    cl_mem part = make_sub_buffer(whole, ORIGIN, sizeof bodies);
    cl_kernel move = make_kernel(source, "move", NULL);
    set_mem(move, 0, part);
    set_uint(move, 1, 5);
    cl_event *moved = new_event();
    cl_int status =
        clEnqueueNDRangeKernel(queue, move, 1, NULL, &(size_t){BODIES}, NULL, 0, NULL, moved);
    status |= clEnqueueReadBuffer(queue, part, CL_FALSE, 0, sizeof bodies, bodies, 1, moved, NULL);
    char *tag =
        clEnqueueMapBuffer(queue, whole, CL_TRUE, CL_MAP_WRITE, ORIGIN, 1, 0, NULL, NULL, NULL);
    if (!tag)
        return EXIT_FAILURE;
    *tag = 'x';
    status |= clEnqueueUnmapMemObject(queue, whole, tag, 0, NULL, NULL);
    check_status(status | clFinish(queue), "a command", __LINE__);
    return finish();
}
