/* Every way to make a kernel. */
#include "scenario.h"

enum { MAX_BINARY = 4 << 20 };

static unsigned char binary[MAX_BINARY];

static cl_program from_source(const char *source)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(env.context, 1, &source, (size_t[]){0}, &status);
    CHECK(status);
    return program;
}

static void run_bump(cl_program program)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, "bump", &status);
    CHECK(status);
    cl_mem data = make_ramp(0, 0);
    bump_with(kernel, data, 7);
    read_ramp("data", queue, data, 7);
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseProgram(program));
}

static cl_program built(cl_program program, const char *options)
{
    CHECK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    return program;
}

/* given SOURCE OPTIONS */
static void given(void)
{
    run_bump(built(from_source(arguments[0]), arguments[1]));
}

/* given_twice SOURCE OPTIONS */
static void given_twice(void)
{
    cl_program program = built(from_source(arguments[0]), arguments[1]);
    CHECK(clRetainProgram(program));
    run_bump(program);
    run_bump(program);
}

/* linked HEADER-NAME */
static void linked(void)
{
    cl_int status;
    char source[256];
    const char *name = arguments[0];
    snprintf(source, sizeof source, "#include \"%s\"\n", name);
    cl_program header = from_source(bump_source), part = from_source(source);
    CHECK(clCompileProgram(part, 1, &env.device, NULL, 1, &header, &name, NULL, NULL));
    cl_program whole =
        clLinkProgram(env.context, 1, &env.device, NULL, 1, &part, NULL, NULL, &status);
    CHECK(status);
    run_bump(whole);
}

static void all_kernels(void)
{
    cl_kernel kernels[4];
    cl_program program = built(from_source(stock_source), NULL);
    CHECK(clCreateKernelsInProgram(program, 4, kernels, NULL));
    char name[16];
    CHECK(clGetKernelInfo(kernels[0], CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
    cl_kernel kernel = kernels[strcmp(name, "bump") != 0];
    cl_mem data = make_ramp(0, 0);
    set_bump(kernel, data, 7, FAST);
    launch(queue, kernel, COUNT, NULL, NULL);
    read_ramp("data", queue, data, 7);
}

static void CL_CALLBACK note_build(cl_program program, void *status)
{
    CHECK(clGetProgramBuildInfo(program, env.device, CL_PROGRAM_BUILD_STATUS,
                                sizeof(cl_build_status), status, NULL));
}

static void after_failure(void)
{
    static volatile cl_build_status status = CL_BUILD_IN_PROGRESS;
    cl_program broken = from_source("kernel void bump(mistake) {}");
    printf("%d\n", clBuildProgram(broken, 0, NULL, NULL, NULL, NULL));
    CHECK(clReleaseProgram(broken));
    cl_program program = from_source(bump_source);
    CHECK(clBuildProgram(program, 0, NULL, NULL, note_build, (void *)&status));
    while (status == CL_BUILD_IN_PROGRESS)
        continue;
    run_bump(program);
}

static void CL_CALLBACK take_kernel(cl_program program, void *kernel)
{
    *(cl_kernel volatile *)kernel = clCreateKernel(program, "bump", NULL);
}

static void run_when_taken(cl_kernel volatile *kernel)
{
    while (!*kernel)
        continue;
    cl_mem data = make_ramp(0, 0);
    bump_with(*kernel, data, 7);
    read_ramp("data", queue, data, 7);
}

static void kernel_from_build_callback(void)
{
    static cl_kernel kernel;
    CHECK(clBuildProgram(from_source(bump_source), 0, NULL, NULL, take_kernel, &kernel));
    run_when_taken(&kernel);
}

static void kernel_from_link_callback(void)
{
    static cl_kernel kernel;
    cl_program part = from_source(bump_source);
    CHECK(clCompileProgram(part, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    clLinkProgram(env.context, 0, NULL, NULL, 1, &part, take_kernel, &kernel, NULL);
    run_when_taken(&kernel);
}

static size_t take_binary(cl_program program)
{
    size_t size;
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    require(size <= sizeof binary, "smaller binaries");
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(void *), (void *[]){binary}, NULL));
    return size;
}

static size_t make_binary(void)
{
    cl_program program = built(from_source(bump_source), NULL);
    size_t size = take_binary(program);
    CHECK(clReleaseProgram(program));
    return size;
}

static cl_program from_binary(size_t size)
{
    return clCreateProgramWithBinary(env.context, 1, &env.device, &size,
                                     (const unsigned char *[]){binary}, NULL, NULL);
}

static void own_binary(void)
{
    run_bump(built(from_binary(make_binary()), NULL));
}

static void binary_of_earlier_build(void)
{
    cl_program program = from_source(
        "kernel void bump(global uint *data, uint amount) { data[get_global_id(0)] += N; }");
    size_t size = take_binary(built(program, "-DN=7"));
    built(program, "-DN=8");
    run_bump(built(from_binary(size), NULL));
}

/* cached FILE: as libraries do, with the source to fall back on. */
static void cached(void)
{
    FILE *file = fopen(arguments[0], "a+");
    require(file, "a cache file");
    size_t size = fread(binary, 1, sizeof binary, file);
    cl_program program = size ? from_binary(size) : NULL;
    if (!size)
        fwrite(binary, 1, make_binary(), file);
    fclose(file);
    run_bump(built(program ? program : from_source(bump_source), NULL));
}

/* intermediate FILE */
static void intermediate(void)
{
    cl_int status;
    cl_platform_id platform;
    FILE *file = fopen(arguments[0], "r");
    require(file, "a SPIR-V module");
    size_t size = fread(binary, 1, sizeof binary, file);
    fclose(file);
    CHECK(clGetDeviceInfo(env.device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL));
    __typeof__(&clCreateProgramWithIL) create =
        clGetExtensionFunctionAddressForPlatform(platform, "clCreateProgramWithILKHR");
    require(create, "cl_khr_il_program");
    cl_program program = create(env.context, binary, size, &status);
    CHECK(status);
    run_bump(built(program, NULL));
}

/* One buffer passes from a device to another, and each runs a clone of the kernel. */
static void two_devices(void)
{
    const cl_device_partition_property halves[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1,
                                                   CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_int status;
    cl_device_id devices[2];
    require(clCreateSubDevices(env.device, halves, 2, devices, NULL) == CL_SUCCESS, "sub-devices");
    CHECK(clReleaseContext(env.context));
    env.context = clCreateContext(NULL, 2, devices, NULL, NULL, &status);
    CHECK(status);
    cl_program program = from_source(bump_source);
    CHECK(clBuildProgram(program, 2, devices, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "bump", &status);
    CHECK(status);
    cl_mem data = make_ramp(0, 0);
    for (cl_uint i = 0; i < 2; i++) {
        env.device = devices[i];
        queue = make_queue(IN_ORDER);
        CHECK(clEnqueueMigrateMemObjects(queue, 1, &data, 0, 0, NULL, NULL));
        bump_with(clCloneKernel(kernel, NULL), data, 7);
        read_ramp("data", queue, data, 7 * (i + 1));
    }
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(given),
        SCENARIO(given_twice),
        SCENARIO(linked),
        SCENARIO(all_kernels),
        SCENARIO(after_failure),
        SCENARIO(own_binary),
        SCENARIO(cached),
        SCENARIO(intermediate),
        SCENARIO(two_devices),
        SCENARIO(kernel_from_build_callback),
        SCENARIO(kernel_from_link_callback),
        SCENARIO(binary_of_earlier_build),
        {0},
    };
    return run_scenario(argc, argv, scenarios);
}
