/* Both forms are valid. Driver fault: with a required sub-group size that does not divide the
 * work-group, the last sub-group is not counted. Workaround: count by hand. */
#include "tests/cases/cl/harness.h"

static const char source[] = "__attribute__((intel_reqd_sub_group_size(16)))\n"
                             "kernel void count(global uint *out)\n"
                             "{\n"
                             "#ifdef FIXED\n"
                             "    out[get_global_id(0)] = (get_local_size(0) + 15) / 16;\n"
                             "#else\n"
                             "    out[get_global_id(0)] = get_num_sub_groups();\n"
                             "#endif\n"
                             "}\n";

int main(int argc, char **argv)
{
    static char extensions[16384];
    const size_t items = 960, group = 40;
    cl_uint got[COUNT], want[COUNT];
    bool fixed = start(argc, argv);

    CHECK(clGetDeviceInfo(env.device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL));
    require(strstr(extensions, "cl_intel_required_subgroup_size"), "required sub-group sizes");
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel =
        make_kernel(source, "count", fixed ? "-cl-std=CL3.0 -DFIXED" : "-cl-std=CL3.0");
    cl_mem out = make_ramp(CL_MEM_READ_WRITE, 0);

    for (size_t i = 0; i < COUNT; i++)
        want[i] = i < items ? 3 : i;
    set_mem(kernel, 0, out);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    expect("count", got, want, COUNT);
    return finish();
}
