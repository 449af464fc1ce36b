/* Fault: a read on a second queue with no event, after a kernel whose write lies in the branch for
 * devices without cl_amd_media_ops. Fix: wait for the first queue. */
#include "tests/cases/cl/harness.h"

static const char source[] = "kernel void advance(global uint *in, global uint *out)\n"
                             "{\n"
                             "    size_t i = get_global_id(0);\n"
                             "#ifndef cl_amd_media_ops\n"
                             "    in[i] += 1;\n"
                             "#endif\n"
                             "    out[i] = in[i];\n"
                             "}\n";

int main(int argc, char **argv)
{
    bool fixed = start(argc, argv);
    cl_command_queue first = make_queue(IN_ORDER), second = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "advance", NULL);
    cl_mem in = make_ramp(CL_MEM_READ_WRITE, 0);

    set_mem(kernel, 0, in);
    set_mem(kernel, 1, make_ramp(CL_MEM_READ_WRITE, 0));
    launch(first, kernel, COUNT, NULL, NULL);
    if (fixed)
        CHECK(clFinish(first));
    read_ramp("in", second, in, 1);
    return finish();
}
