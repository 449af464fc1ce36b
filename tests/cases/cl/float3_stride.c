/* Fault: the host packs points at 12 bytes and the kernel indexes them as
 * float3, which takes 16; all reads stay in bounds. Fix: index plain floats. */
#include "harness.h"

/* Only the first COUNT points are used. */
enum { POINTS = 1501 };

#define SOURCE(type, load)                                                  \
    "kernel void total(global uint *sums, global const " type " *points)\n" \
    "{\n"                                                                   \
    "    size_t i = get_global_id(0);\n"                                    \
    "    float3 point = " load ";\n"                                        \
    "    sums[i] = (uint)(point.x + point.y + point.z);\n"                  \
    "}\n"
#define PACKED_LOAD "(float3)(points[3 * i], points[3 * i + 1], points[3 * i + 2])"

int main(int argc, char **argv)
{
    static cl_float packed[POINTS][3];
    bool fixed = start(argc, argv);
    const char *source = fixed ? SOURCE("float", PACKED_LOAD) : SOURCE("float3", "points[i]");
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel total = make_kernel(source, "total", NULL);
    cl_mem sums = make_ramp(CL_MEM_READ_WRITE, 0);

    for (int i = 0; i < POINTS; i++) {
        packed[i][0] = (cl_float)i;
        packed[i][1] = 30.0f;
        packed[i][2] = 70.0f;
    }
    set_mem(total, 0, sums);
    set_mem(total, 1, make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof packed, packed));
    launch(queue, total, COUNT, NULL, NULL);
    read_ramp("sums", queue, sums, 100);
    return finish();
}
