/* Fault: a loop writes one plane too many, past the end of its sub-buffer, and
 * damages unrelated data stored next to it. Fix: the right loop limit. */
#include "harness.h"

enum { PLANES = COUNT / GROUP };

#define SOURCE(compare)                                                 \
    "kernel void fill_planes(global uint *out, uint planes)\n"          \
    "{\n"                                                               \
    "    for (uint plane = 0; plane " compare " planes; plane++) {\n"   \
    "        uint i = plane * get_global_size(0) + get_global_id(0);\n" \
    "        out[i] = 100 + i;\n"                                       \
    "    }\n"                                                           \
    "}\n"

int main(int argc, char **argv)
{
    static cl_uint pool[2 * COUNT];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel fill_planes = make_kernel(fixed ? SOURCE("<") : SOURCE("<="), "fill_planes", NULL);

    fill_ramp(pool + COUNT, 5000);
    cl_mem parent = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof pool, pool);
    cl_mem out = make_sub_buffer(parent, 0, BYTES);
    cl_mem unrelated = make_sub_buffer(parent, BYTES, BYTES);
    set_mem(fill_planes, 0, out);
    set_uint(fill_planes, 1, PLANES);
    launch(queue, fill_planes, GROUP, NULL, NULL);
    read_ramp("out", queue, out, 100);
    read_ramp("unrelated", queue, unrelated, 5000);
    return finish();
}
