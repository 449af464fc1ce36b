/* Shared set-up for the OpenCL cases. Exit status: 0 result right, 1 result
 * wrong, 2 bad usage or a failed call, 77 the device lacks a needed feature. */
#ifndef HARNESS_H
#define HARNESS_H

#include <CL/cl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_WRONG = 1, EXIT_BROKEN = 2, EXIT_SKIP = 77 };
enum { COUNT = 1024, BYTES = COUNT * sizeof(cl_uint), GROUP = 256, MAX_OBJECTS = 16 };
enum { IN_ORDER = 0, OUT_OF_ORDER = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE };
enum pace { FAST, SLOW };

#define CHECK(call) check_status((call), #call, __LINE__)

/* delay() returns its first argument after a loop that no compiler can drop. */
#define DELAY_SOURCE                               \
    "uint delay(uint value, uint spin)\n"          \
    "{\n"                                          \
    "    uint noise = value;\n"                    \
    "    for (uint n = 0; n < spin; n++)\n"        \
    "        noise = noise * noise + n;\n"         \
    "    return value + (noise & (spin >> 31));\n" \
    "}\n"

static const char stock_source[] =
    DELAY_SOURCE "kernel void bump(global uint *data, uint amount, uint spin)\n"
                 "{\n"
                 "    size_t i = get_global_id(0);\n"
                 "    data[i] = delay(data[i], spin) + amount;\n"
                 "}\n"
                 "kernel void copy(global uint *dst, global const uint *src, uint spin)\n"
                 "{\n"
                 "    size_t i = get_global_id(0);\n"
                 "    dst[i] = src[delay(i, spin)];\n"
                 "}\n";

static struct {
    cl_device_id device;
    cl_context context;
    int major_version;
    cl_uint spin;
    bool wrong;
    cl_command_queue queues[MAX_OBJECTS];
    cl_mem mems[MAX_OBJECTS];
    cl_kernel kernels[MAX_OBJECTS];
    cl_event events[MAX_OBJECTS];
    int queue_count;
    int mem_count;
    int kernel_count;
    int event_count;
} env;

static inline void check_status(cl_int status, const char *what, int line)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "line %d: %s: error %d\n", line, what, status);
        exit(EXIT_BROKEN);
    }
}

static inline void require(bool present, const char *feature)
{
    if (!present) {
        fprintf(stderr, "skipped: needs %s\n", feature);
        exit(EXIT_SKIP);
    }
}

/* An integer device property of up to 64 bits; 0 if the device does not know it. */
static inline cl_ulong device_value(cl_device_info name)
{
    union {
        cl_uint narrow;
        cl_ulong wide;
    } value = {.wide = 0};
    size_t size = 0;

    if (clGetDeviceInfo(env.device, name, sizeof value, &value, &size) != CL_SUCCESS)
        return 0;
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

/* Loop count that keeps a SLOW kernel busy for milliseconds; CASE_SPIN overrides it. */
static inline cl_uint choose_spin(void)
{
    const char *forced = getenv("CASE_SPIN");
    cl_device_type type = device_value(CL_DEVICE_TYPE);

    if (forced)
        return (cl_uint)strtoul(forced, NULL, 10) & CL_INT_MAX;
    if (!(type & CL_DEVICE_TYPE_CPU))
        return 1u << 20;
    /* Only a simulator claims to be a CPU and a GPU at once. */
    return type & CL_DEVICE_TYPE_GPU ? 2 : 1u << 14;
}

/* CASE_PLATFORM, if set, is a part of the wanted platform's name. */
static inline bool is_wanted(cl_platform_id platform)
{
    const char *wanted = getenv("CASE_PLATFORM");
    char name[256] = "";

    if (wanted)
        clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    return !wanted || strstr(name, wanted);
}

/* Opens the first wanted platform that has a device. Returns true for the fixed form. */
static inline bool start(int argc, char **argv)
{
    cl_platform_id platforms[MAX_OBJECTS];
    cl_uint count = 0;
    char version[256];
    cl_int status;

    if (argc != 2 || (strcmp(argv[1], "bug") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fprintf(stderr, "usage: %s bug|fixed\n", argv[0]);
        exit(EXIT_BROKEN);
    }
    require(clGetPlatformIDs(MAX_OBJECTS, platforms, &count) == CL_SUCCESS, "a platform");
    for (cl_uint i = 0; i < count && i < MAX_OBJECTS && !env.device; i++) {
        if (!is_wanted(platforms[i]) ||
            clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &env.device, NULL) != CL_SUCCESS)
            env.device = NULL;
    }
    require(env.device != NULL, "a device");
    CHECK(clGetDeviceInfo(env.device, CL_DEVICE_VERSION, sizeof version, version, NULL));
    env.major_version = atoi(version + strlen("OpenCL "));
    env.spin = choose_spin();
    env.context = clCreateContext(NULL, 1, &env.device, NULL, NULL, &status);
    CHECK(status);
    return strcmp(argv[1], "fixed") == 0;
}

/* For the correct programs, which have no bug form. */
static inline void start_clean(int argc, char **argv)
{
    if (argc != 2 || strcmp(argv[1], "fixed") != 0) {
        fprintf(stderr, "usage: %s fixed\n", argv[0]);
        exit(EXIT_BROKEN);
    }
    start(argc, argv);
}

static inline int next_slot(int *used)
{
    if (*used == MAX_OBJECTS)
        abort();
    return (*used)++;
}

static inline cl_command_queue make_queue(cl_command_queue_properties flags)
{
    const cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, flags, 0};
    cl_command_queue queue;
    cl_int status;

    require((device_value(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES) & flags) == flags,
            "out-of-order queues");
    if (env.major_version >= 2)
        queue = clCreateCommandQueueWithProperties(env.context, env.device, properties, &status);
    else
        queue = clCreateCommandQueue(env.context, env.device, flags, &status);
    CHECK(status);
    env.queues[next_slot(&env.queue_count)] = queue;
    return queue;
}

static inline cl_mem keep_mem(cl_mem mem, cl_int status)
{
    CHECK(status);
    env.mems[next_slot(&env.mem_count)] = mem;
    return mem;
}

static inline cl_mem make_buffer(cl_mem_flags flags, size_t size, void *host)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(env.context, flags, size, host, &status);

    return keep_mem(buffer, status);
}

static inline cl_mem make_sub_buffer(cl_mem parent, size_t origin, size_t size)
{
    const cl_buffer_region region = {origin, size};
    const cl_ulong alignment = device_value(CL_DEVICE_MEM_BASE_ADDR_ALIGN);
    cl_int status;

    require(alignment && origin * 8 % alignment == 0, "finer sub-buffers");
    cl_mem part = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    return keep_mem(part, status);
}

/* A square image with one 32-bit unsigned channel. */
static inline cl_mem make_image(size_t side, cl_uint *pixels)
{
    const cl_image_format format = {CL_R, CL_UNSIGNED_INT32};
    const cl_image_desc desc = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = side, .image_height = side};
    cl_int status;

    require(device_value(CL_DEVICE_IMAGE_SUPPORT), "images");
    cl_mem image =
        clCreateImage(env.context, CL_MEM_COPY_HOST_PTR, &format, &desc, pixels, &status);
    require(status != CL_IMAGE_FORMAT_NOT_SUPPORTED, "one-channel integer images");
    return keep_mem(image, status);
}

/* A ramp is COUNT consecutive values. */
static inline void fill_ramp(cl_uint *values, cl_uint first)
{
    for (cl_uint i = 0; i < COUNT; i++)
        values[i] = first + i;
}

static inline cl_mem make_ramp(cl_mem_flags flags, cl_uint first)
{
    cl_uint values[COUNT];

    fill_ramp(values, first);
    return make_buffer(flags | CL_MEM_COPY_HOST_PTR, BYTES, values);
}

static inline cl_kernel make_kernel(const char *source, const char *name, const char *options)
{
    static char log[16384];
    cl_int status;
    cl_program program = clCreateProgramWithSource(env.context, 1, &source, NULL, &status);

    CHECK(status);
    if (clBuildProgram(program, 1, &env.device, options, NULL, NULL) != CL_SUCCESS) {
        clGetProgramBuildInfo(program, env.device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fprintf(stderr, "build failed:\n%s\n", log);
        exit(EXIT_BROKEN);
    }
    cl_kernel kernel = clCreateKernel(program, name, &status);
    CHECK(status);
    CHECK(clReleaseProgram(program));
    env.kernels[next_slot(&env.kernel_count)] = kernel;
    return kernel;
}

static inline cl_kernel stock_kernel(const char *name)
{
    return make_kernel(stock_source, name, NULL);
}

/* A place for one event, which finish() releases. */
static inline cl_event *new_event(void)
{
    return &env.events[next_slot(&env.event_count)];
}

static inline void set_mem(cl_kernel kernel, cl_uint index, cl_mem mem)
{
    CHECK(clSetKernelArg(kernel, index, sizeof mem, &mem));
}

static inline void set_uint(cl_kernel kernel, cl_uint index, cl_uint value)
{
    CHECK(clSetKernelArg(kernel, index, sizeof value, &value));
}

static inline void set_bump(cl_kernel bump, cl_mem data, cl_uint amount, enum pace pace)
{
    set_mem(bump, 0, data);
    set_uint(bump, 1, amount);
    set_uint(bump, 2, pace == SLOW ? env.spin : 0);
}

static inline void set_copy(cl_kernel copy, cl_mem dst, cl_mem src, enum pace pace)
{
    set_mem(copy, 0, dst);
    set_mem(copy, 1, src);
    set_uint(copy, 2, pace == SLOW ? env.spin : 0);
}

/* Enqueues the kernel in groups of GROUP. Either event pointer may be NULL. */
static inline void launch(cl_command_queue queue, cl_kernel kernel, size_t items,
                          const cl_event *after, cl_event *done)
{
    const size_t group = GROUP;

    require(device_value(CL_DEVICE_MAX_WORK_GROUP_SIZE) >= group, "larger work-groups");
    CHECK(
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, after ? 1 : 0, after, done));
}

/* A blocking map of a whole ramp. */
static inline cl_uint *map_ramp(cl_command_queue queue, cl_mem buffer, cl_map_flags flags)
{
    cl_int status;
    cl_uint *view =
        clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, BYTES, 0, NULL, NULL, &status);

    CHECK(status);
    return view;
}

static inline void expect(const char *label, const cl_uint *got, const cl_uint *want, size_t count)
{
    unsigned long long sum = 0;
    size_t wrong = 0;

    for (size_t i = 0; i < count; i++) {
        sum += got[i];
        wrong += got[i] != want[i];
    }
    printf("%s: first %u last %u sum %llu wrong %zu/%zu\n", label, got[0], got[count - 1], sum,
           wrong, count);
    env.wrong |= wrong != 0;
}

static inline void expect_ramp(const char *label, const cl_uint *got, cl_uint first)
{
    cl_uint want[COUNT];

    fill_ramp(want, first);
    expect(label, got, want, COUNT);
}

/* A blocking read of a whole ramp, then expect_ramp(). */
static inline void read_ramp(const char *label, cl_command_queue queue, cl_mem buffer,
                             cl_uint first)
{
    cl_uint got[COUNT];

    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    expect_ramp(label, got, first);
}

/* Drains the queues, releases everything and returns the exit status. */
static inline int finish(void)
{
    fflush(stdout);
    for (int i = 0; i < env.queue_count; i++)
        CHECK(clFinish(env.queues[i]));
    for (int i = 0; i < env.event_count; i++) {
        if (env.events[i])
            CHECK(clReleaseEvent(env.events[i]));
    }
    for (int i = 0; i < env.kernel_count; i++)
        CHECK(clReleaseKernel(env.kernels[i]));
    for (int i = env.mem_count - 1; i >= 0; i--)
        CHECK(clReleaseMemObject(env.mems[i]));
    for (int i = 0; i < env.queue_count; i++)
        CHECK(clReleaseCommandQueue(env.queues[i]));
    CHECK(clReleaseContext(env.context));
    return env.wrong ? EXIT_WRONG : EXIT_SUCCESS;
}

#endif
