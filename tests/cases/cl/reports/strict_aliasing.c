/* Fault: a block of uints is changed through a ushort pointer and read back as uints. Fix:
 * shifts and masks. */
#include "tests/cases/cl/harness.h"

static const char source[] =
    "kernel void patch(global uint *out, global const uint *in, uint word, uint piece)\n"
    "{\n"
    "    size_t i = get_global_id(0);\n"
    "    uint block[8];\n"
    "    for (uint n = 0; n < 8; n++)\n"
    "        block[n] = n;\n"
    "    block[word] = in[i];\n"
    "#ifdef FIXED\n"
    "    block[piece / 2] = block[piece / 2] & 0xffff | 0x80u << 16;\n"
    "#else\n"
    "    ((ushort *)block)[piece] = 0x80;\n"
    "#endif\n"
    "    out[i] = block[word];\n"
    "}\n";

int main(int argc, char **argv)
{
    static cl_uint in[COUNT];
    static cl_uint got[COUNT], want[COUNT];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(source, "patch", fixed ? "-DFIXED" : "");
    cl_mem out = make_ramp(CL_MEM_READ_WRITE, 0);

    for (cl_uint i = 0; i < COUNT; i++)
        in[i] = i;
    for (cl_uint i = 0; i < COUNT; i++)
        want[i] = i | 0x800000;
    set_mem(kernel, 0, out);
    set_mem(kernel, 1, make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof in, in));
    set_uint(kernel, 2, 2);
    set_uint(kernel, 3, 5);
    launch(queue, kernel, COUNT, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    expect("patch", got, want, COUNT);
    return finish();
}
