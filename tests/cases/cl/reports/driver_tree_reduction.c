/* Both forms are valid. Driver fault: a tree reduction in local memory with a growing gap is
 * compiled wrongly. Workaround: let one work-item finish the job. */
#include "tests/cases/cl/harness.h"

static const char source[] =
    "kernel void peak(global uint *out, global const uint *restrict in, uint length)\n"
    "{\n"
    "    local uint best[256];\n"
    "    uint mine = 0;\n"
    "    for (uint at = get_local_id(0); at < length; at += get_local_size(0))\n"
    "        mine = max(mine, in[at]);\n"
    "    best[get_local_id(0)] = mine;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "#ifdef FIXED\n"
    "    if (get_local_id(0) == 0)\n"
    "        for (uint n = 1; n < 256; n++)\n"
    "            best[0] = max(best[0], best[n]);\n"
    "#else\n"
    "    for (uint gap = 1; gap < get_local_size(0); gap *= 2) {\n"
    "        if (get_local_id(0) + gap < get_local_size(0) && get_local_id(0) % (2 * gap) == 0)\n"
    "            best[get_local_id(0)] = max(best[get_local_id(0)], best[get_local_id(0) + gap]);\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    }\n"
    "#endif\n"
    "    if (get_local_id(0) == 0)\n"
    "        out[get_global_id(0)] = best[0];\n"
    "}\n";

int main(int argc, char **argv)
{
    static cl_uint in[COUNT];
    static cl_uint got[COUNT], want[COUNT];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "peak", fixed ? "-DFIXED" : "");
    cl_mem out = make_ramp(CL_MEM_READ_WRITE, 0);

    for (cl_uint i = 0; i < COUNT; i++)
        in[i] = 5000 + i;
    for (cl_uint i = 0; i < COUNT; i++)
        want[i] = i % GROUP ? i : 5699;
    set_mem(kernel, 0, out);
    set_mem(kernel, 1, make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof in, in));
    set_uint(kernel, 2, 700);
    launch(queue, kernel, COUNT, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    expect("peak", got, want, COUNT);
    return finish();
}
