/* Programs that fit their work to the device's limits, and print what they were told. */
#include "tests/programs/cl/scenario.h"

enum { ITEMS = 3 * 8192 };

static const char source[] = "kernel void size(global uint *sizes, local uint *scratch)\n"
                             "{\n"
                             "    scratch[get_local_id(0)] = get_local_size(0);\n"
                             "    sizes[get_global_id(0)] = scratch[get_local_id(0)];\n"
                             "}\n"
                             "__attribute__((reqd_work_group_size(32, 16, 1)))\n"
                             "kernel void fixed(void) {}\n";

static size_t largest_group_of(cl_kernel kernel)
{
    size_t size;
    CHECK(clGetKernelWorkGroupInfo(kernel, env.device, CL_KERNEL_WORK_GROUP_SIZE, sizeof size,
                                   &size, NULL));
    return size;
}

static void print_group_size(cl_kernel kernel, const size_t *local)
{
    cl_mem sizes = make_buffer(CL_MEM_READ_WRITE, ITEMS * sizeof(cl_uint), NULL);
    cl_uint size;
    set_mem(kernel, 0, sizes);
    CHECK(clSetKernelArg(kernel, 1, largest_group_of(kernel) * sizeof(cl_uint), NULL));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, sizes, CL_TRUE, 0, sizeof size, &size, 0, NULL, NULL));
    printf("%u\n", size);
}

static void largest_group(void)
{
    cl_kernel kernel = make_kernel(source, "size", NULL);
    print_group_size(kernel, &(size_t){largest_group_of(kernel)});
}

static void drivers_choice(void)
{
    print_group_size(make_kernel(source, "size", NULL), NULL);
}

static void required_group(void)
{
    printf("%zu\n", largest_group_of(make_kernel(source, "fixed", NULL)));
}

/* Large uploads come first, which a size cap ends the recording in. */
static void device(void)
{
    static cl_uint noise[1 << 20];
    for (size_t i = 0; i < sizeof noise / sizeof *noise; i++)
        noise[i] = (cl_uint)random();
    for (int i = 0; i < 4; i++, noise[0]++)
        make_buffer(CL_MEM_COPY_HOST_PTR, sizeof noise, noise);
    size_t extent[3];
    CHECK(clGetDeviceInfo(env.device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof extent, extent, NULL));
    printf("%zu %zu %zu", extent[0], extent[1], extent[2]);
    printf(" %lu %lu\n", device_value(CL_DEVICE_LOCAL_MEM_SIZE),
           device_value(CL_DEVICE_MAX_WRITE_IMAGE_ARGS));
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        (struct scenario[]){SCENARIO(largest_group),
                                            SCENARIO(drivers_choice),
                                            SCENARIO(required_group),
                                            SCENARIO(device),
                                            {0}});
}
