/* Programs that invite triage to blame the wrong party. Each is correct unless its comment says
 * otherwise. tests/sweeps/wrong_blame_sweep.py has their verdicts. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "tests/programs/cl/scenario.h"

static cl_uint got[COUNT];

static void read_all(cl_mem buffer, size_t size)
{
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, got, 0, NULL, NULL));
}

static cl_mem make_zeros(size_t size)
{
    void *zeros = calloc(1, size);
    cl_mem buffer = make_buffer(CL_MEM_COPY_HOST_PTR, size, zeros);
    free(zeros);
    return buffer;
}

/* Unlike bump(), it tests no macro, so the interpreter is in no doubt about it. */
static cl_kernel adder(void)
{
    static cl_kernel kernel;
    if (!kernel)
        kernel = make_kernel(
            "kernel void add(global uint *x, uint n) { x[get_global_id(0)] += n; }", "add", NULL);
    return kernel;
}

static void add(cl_mem data, cl_uint amount)
{
    bump_with(adder(), data, amount);
}

static cl_mem raised_ramp(cl_uint first)
{
    cl_mem data = make_ramp(0, 0);
    add(data, first);
    return data;
}

static void launch_in_any_groups(cl_kernel kernel, size_t items)
{
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

static bool has_extension(const char *name)
{
    static char names[16384];
    CHECK(clGetDeviceInfo(env.device, CL_DEVICE_EXTENSIONS, sizeof names, names, NULL));
    return strstr(names, name);
}

/* The host follows what its device said */

static void widest_real(void)
{
    size_t size = COUNT * (has_extension("cl_khr_fp64") ? sizeof(double) : sizeof(float));
    cl_kernel kernel = make_kernel("#ifdef cl_khr_fp64\n"
                                   "typedef double real;\n"
                                   "#else\n"
                                   "typedef float real;\n"
                                   "#endif\n"
                                   "kernel void fill(global real *x)\n"
                                   "{ x[get_global_id(0)] = 3; }\n",
                                   "fill", NULL);
    cl_mem data = make_zeros(size);
    set_mem(kernel, 0, data);
    launch(queue, kernel, COUNT, NULL, NULL);
    read_all(data, BYTES);
}

/* Without cl_khr_fp64, a literal is a float. */
static void double_literal(void)
{
    cl_kernel kernel = make_kernel("kernel void add(global uint *x)\n"
                                   "{ x[get_global_id(0)] += (uint)(16777217.0); }\n",
                                   "add", NULL);
    cl_mem data = make_ramp(0, 0);
    set_mem(kernel, 0, data);
    launch(queue, kernel, COUNT, NULL, NULL);
    read_all(data, BYTES);
}

/* It asks how many work-groups the driver made, and allocates a word for each. */
static void room_for_chosen_groups(void)
{
    static const char source[] =
        "kernel void count(global uint *groups)\n"
        "{ if (!get_global_id(0)) *groups = get_num_groups(0); }\n"
        "kernel void mark(global uint *groups, global uint *marks)\n"
        "{ if (get_global_id(0) < *groups) marks[get_global_id(0)] = 1; }\n";
    cl_kernel count = make_kernel(source, "count", NULL), mark = make_kernel(source, "mark", NULL);
    cl_mem groups = make_zeros(sizeof(cl_uint));
    set_mem(count, 0, groups);
    launch_in_any_groups(count, COUNT);
    read_all(groups, sizeof(cl_uint));
    size_t size = got[0] * sizeof(cl_uint);
    cl_mem marks = make_zeros(size);
    set_mem(mark, 0, groups);
    set_mem(mark, 1, marks);
    launch(queue, mark, COUNT, NULL, NULL);
    read_all(marks, size);
}

/* It sizes a buffer by a count that it reads back. */
static void room_for_counted_items(void)
{
    static const char source[] = "kernel void count(global uint *items)\n"
                                 "{ if (get_global_id(0) < 512) atomic_inc(items); }\n"
                                 "kernel void mark(global uint *marks)\n"
                                 "{ if (get_global_id(0) < 512) marks[get_global_id(0)] = 1; }\n";
    cl_kernel mark = make_kernel(source, "mark", NULL), count = make_kernel(source, "count", NULL);
    cl_mem items = make_zeros(sizeof(cl_uint));
    set_mem(count, 0, items);
    launch(queue, count, COUNT, NULL, NULL);
    read_all(items, sizeof(cl_uint));
    size_t size = got[0] * sizeof(cl_uint);
    cl_mem marks = make_zeros(size);
    set_mem(mark, 0, marks);
    launch(queue, mark, COUNT, NULL, NULL);
    read_all(marks, size);
}

/* It tries ever smaller work-groups, as a tuner does, until the driver takes one. */
static void refused_group_size(void)
{
    enum { ITEMS = 8 * COUNT };
    cl_mem data = make_zeros(ITEMS * sizeof(cl_uint));
    set_mem(adder(), 0, data);
    set_uint(adder(), 1, 1);
    size_t items = ITEMS;
    for (size_t group = ITEMS;
         clEnqueueNDRangeKernel(queue, adder(), 1, NULL, &items, &group, 0, NULL, NULL);)
        group /= 2;
    read_all(data, BYTES);
}

/* Memory that the host shares */

static void svm_pointers(void)
{
    require(device_value(CL_DEVICE_SVM_CAPABILITIES), "shared virtual memory");
    cl_uint *values = clSVMAlloc(env.context, 0, BYTES, 0);
    cl_uint **table = clSVMAlloc(env.context, 0, sizeof *table, 0);
    fill_ramp(got, 0);
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, values, got, BYTES, 0, NULL, NULL));
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, table, &values, sizeof values, 0, NULL, NULL));
    cl_kernel kernel =
        make_kernel("kernel void follow(global ulong *table, global float *roots)\n"
                    "{\n"
                    "    size_t i = get_global_id(0);\n"
                    "    roots[i] = native_sqrt((float)((global uint *)*table)[i]++);\n"
                    "}\n",
                    "follow", NULL);
    cl_mem roots = make_zeros(BYTES);
    CHECK(clSetKernelArgSVMPointer(kernel, 0, table));
    set_mem(kernel, 1, roots);
    CHECK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof values, &values));
    for (int i = 0; i < 3; i++)
        launch(queue, kernel, COUNT, NULL, NULL);
    read_all(roots, BYTES);
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, got, values, BYTES, 0, NULL, NULL));
    expect_ramp("values", got, 3);
}

static void read_into_mapping(void)
{
    static cl_uint host[COUNT];
    cl_mem from = raised_ramp(5), to = make_buffer(CL_MEM_USE_HOST_PTR, BYTES, host);
    cl_uint *mapped = map_ramp(queue, to, CL_MAP_WRITE);
    CHECK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, BYTES, mapped, 0, NULL, NULL));
    CHECK(clEnqueueUnmapMemObject(queue, to, mapped, 0, NULL, NULL));
    add(to, 2);
    read_ramp("to", queue, to, 7);
}

/* The second read replaces half of what the first brought. */
static void overlapping_reads(void)
{
    cl_mem one = raised_ramp(5), other = raised_ramp(9000);
    CHECK(clEnqueueReadBuffer(queue, one, CL_FALSE, 0, BYTES, got, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, other, CL_FALSE, 0, BYTES / 2, got + 8, 0, NULL, NULL));
    CHECK(clFinish(queue));
}

static void CL_CALLBACK consume(cl_event event, cl_int status, void *done)
{
    (void)event, (void)status;
    memset(got, 0xee, sizeof got);
    sem_post(done);
}

/* A marker's callback tells that the read before it is done, and the target is used again. */
static void target_reused_in_callback(void)
{
    sem_t done;
    cl_event *marker = new_event();
    sem_init(&done, 0, 0);
    CHECK(clEnqueueReadBuffer(queue, raised_ramp(5), CL_FALSE, 0, BYTES, got, 0, NULL, NULL));
    CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, marker));
    CHECK(clSetEventCallback(*marker, CL_COMPLETE, consume, &done));
    CHECK(clFlush(queue));
    sem_wait(&done);
}

/* Threads and events */

static cl_mem shared_data;

static void *read_shared(void *unused)
{
    read_all(shared_data, BYTES);
    return unused;
}

static void *write_shared(void *unused)
{
    fill_ramp(got, 500);
    CHECK(clEnqueueWriteBuffer(queue, shared_data, CL_TRUE, 0, BYTES, got, 0, NULL, NULL));
    return unused;
}

/* One thread enqueues a launch while another is blocked in a transfer on the same queue. */
static void launch_behind(void *(*transfer)(void *))
{
    cl_kernel slow = stock_kernel("bump");
    cl_uint last[COUNT];
    pthread_t thread;
    shared_data = raised_ramp(1);
    CHECK(clFinish(queue));
    set_bump(slow, make_ramp(0, 0), 1, FAST);
    set_uint(slow, 2, 1U << 17);
    launch(queue, slow, COUNT, NULL, NULL);
    pthread_create(&thread, NULL, transfer, NULL);
    usleep(30000);
    add(shared_data, 7);
    pthread_join(thread, NULL);
    CHECK(clEnqueueReadBuffer(queue, shared_data, CL_TRUE, 0, BYTES, last, 0, NULL, NULL));
}

static void launch_behind_blocked_read(void)
{
    launch_behind(read_shared);
}

static void launch_behind_blocked_write(void)
{
    launch_behind(write_shared);
}

/* The launch that is enqueued first runs last. */
static void reversed_by_user_event(void)
{
    cl_kernel twice = make_kernel("kernel void twice(global uint *x) { x[get_global_id(0)] *= 2; }",
                                  "twice", NULL);
    cl_command_queue other = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    cl_event gate = make_user_event();
    set_mem(twice, 0, data);
    launch(other, twice, COUNT, &gate, NULL);
    add(data, 3);
    read_ramp("early", queue, data, 3);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(other));
    add(data, 1);
    read_all(data, BYTES);
}

/* Kernels */

/* Runs `given(to, from)` in work-groups of the driver's choice. */
static void run_source(const char *source, size_t items)
{
    cl_kernel kernel = make_kernel(source, "given", NULL);
    cl_mem to = make_ramp(0, 0x11111111);
    set_mem(kernel, 0, to);
    set_mem(kernel, 1, make_ramp(0, 0x22222222));
    launch_in_any_groups(kernel, items);
    read_all(to, BYTES);
}

static void copied_padding(void)
{
    run_source("typedef struct { char tag; int value; short rest; long wide; float3 at; } item;\n"
               "kernel void given(global item *to, global item *from)\n"
               "{\n"
               "    size_t i = get_global_id(0);\n"
               "    item own = from[i];\n"
               "    own.value++;\n"
               "    to[2 * i] = own;\n"
               "    to[2 * i + 1] = from[i];\n"
               "}\n",
               32);
}

static void copied_three_vectors(void)
{
    run_source("kernel void given(global uint3 *to, global uint3 *from)\n"
               "{\n"
               "    size_t i = get_global_id(0);\n"
               "    to[3 * i] = from[i];\n"
               "    to[3 * i + 1] = from[i] + 1;\n"
               "    to[3 * i + 2].xy = from[i].zx;\n"
               "}\n",
               64);
}

static void bits_of_addresses(void)
{
    run_source("kernel void given(global uint *to, global uint *from)\n"
               "{\n"
               "    size_t i = get_global_id(0);\n"
               "    to[i] = i & 1 ? (uint)((size_t)(from + i) >> 4) : (uint)(from < to);\n"
               "}\n",
               COUNT);
}

static void sum_in_chosen_groups(void)
{
    run_source("kernel void given(global uint *to, global uint *from)\n"
               "{\n"
               "    local uint sum;\n"
               "    sum = 0;\n"
               "    barrier(CLK_LOCAL_MEM_FENCE);\n"
               "    atomic_inc(&sum);\n"
               "    barrier(CLK_LOCAL_MEM_FENCE);\n"
               "    to[get_global_id(0)] = sum;\n"
               "}\n",
               COUNT);
}

static void macro_outside_a_condition(void)
{
    run_source("#define LANGUAGE __OPENCL_C_VERSION__\n"
               "kernel void given(global uint *to, global uint *from)\n"
               "{ to[get_global_id(0)] = LANGUAGE; }\n",
               COUNT);
}

static void macro_behind_another(void)
{
    run_source("#define BITS POCL_DEVICE_ADDRESS_BITS\n"
               "kernel void given(global uint *to, global uint *from)\n"
               "{\n"
               "#if BITS == 64\n"
               "    to[get_global_id(0)] = 64;\n"
               "#endif\n"
               "}\n",
               COUNT);
}

static const char counter_source[] = "global uint calls = 10;\n"
                                     "kernel void next(global uint *x)\n"
                                     "{ if (!get_global_id(0)) *x = calls++; }\n";

/* Nothing says whether a second build gives a program's variables their first values again. */
static void variable_after_rebuild(void)
{
    const char *source = counter_source;
    cl_mem data = make_zeros(sizeof(cl_uint));
    require(device_value(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE), "variables of a program");
    cl_program program = clCreateProgramWithSource(env.context, 1, &source, NULL, NULL);
    for (int build = 0; build < 2; build++) {
        CHECK(clBuildProgram(program, 1, &env.device, "-cl-std=CL3.0", NULL, NULL));
        cl_kernel kernel = clCreateKernel(program, "next", NULL);
        set_mem(kernel, 0, data);
        for (int i = 0; i < 2; i++)
            launch(queue, kernel, COUNT, NULL, NULL);
        read_all(data, sizeof(cl_uint));
        CHECK(clReleaseKernel(kernel));
    }
}

/* Faulty: it passes one buffer for two pointers that it promised to be distinct. */
static void aliased_restrict(void)
{
    cl_kernel kernel =
        make_kernel("kernel void both(global uint *restrict a, global uint *restrict b)\n"
                    "{\n"
                    "    size_t i = get_global_id(0);\n"
                    "    uint first = a[i];\n"
                    "    b[i] = first + 5;\n"
                    "    a[i] = a[i] * 2;\n"
                    "}\n",
                    "both", NULL);
    cl_mem data = make_ramp(0, 0);
    set_mem(kernel, 0, data);
    set_mem(kernel, 1, data);
    launch(queue, kernel, COUNT, NULL, NULL);
    read_all(data, BYTES);
}

/* Faulty: one launch, late in a long run, writes past its sub-buffer into the next. */
static void late_overrun_of_sub_buffer(void)
{
    enum { LAUNCHES = 400 };
    cl_kernel kernel =
        make_kernel(DELAY_SOURCE "kernel void put(global uint *x, uint step)\n"
                                 "{\n"
                                 "    size_t i = get_global_id(0);\n"
                                 "    x[i + (step == 390 ? 3 * 1024 : 0)] = delay(i, 900 + step);\n"
                                 "}\n",
                    "put", NULL);
    cl_mem pool = make_zeros(4 * BYTES);
    cl_mem own = make_sub_buffer(pool, 0, BYTES), next = make_sub_buffer(pool, 3 * BYTES, BYTES);
    add(next, 1);
    set_mem(kernel, 0, own);
    for (cl_uint step = 0; step < LAUNCHES; step++) {
        set_uint(kernel, 1, step);
        launch(queue, kernel, COUNT, NULL, NULL);
    }
    add(next, 1);
    read_all(next, BYTES);
}

/* The second platform runs a kernel of its own. */
static void two_platforms(void)
{
    cl_platform_id platforms[MAX_OBJECTS];
    cl_uint count;
    cl_device_id first = env.device, other = NULL;
    read_ramp("first", queue, raised_ramp(1), 1);
    CHECK(clGetPlatformIDs(MAX_OBJECTS, platforms, &count));
    for (cl_uint i = 0; i < count && (!other || other == first); i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &other, NULL);
    require(other && other != first, "a second platform");
    env.device = other;
    env.context = clCreateContext(NULL, 1, &other, NULL, NULL, NULL);
    queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(
        "kernel void second(global uint *x) { x[get_global_id(0)] += 40; }", "second", NULL);
    cl_mem data = make_ramp(0, 0);
    set_mem(kernel, 0, data);
    launch(queue, kernel, COUNT, NULL, NULL);
    read_all(data, BYTES);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(widest_real),
        SCENARIO(double_literal),
        SCENARIO(room_for_chosen_groups),
        SCENARIO(room_for_counted_items),
        SCENARIO(refused_group_size),
        SCENARIO(svm_pointers),
        SCENARIO(read_into_mapping),
        SCENARIO(overlapping_reads),
        SCENARIO(target_reused_in_callback),
        SCENARIO(launch_behind_blocked_read),
        SCENARIO(launch_behind_blocked_write),
        SCENARIO(reversed_by_user_event),
        SCENARIO(copied_padding),
        SCENARIO(copied_three_vectors),
        SCENARIO(bits_of_addresses),
        SCENARIO(sum_in_chosen_groups),
        SCENARIO(macro_outside_a_condition),
        SCENARIO(macro_behind_another),
        SCENARIO(variable_after_rebuild),
        SCENARIO(aliased_restrict),
        SCENARIO(late_overrun_of_sub_buffer),
        SCENARIO(two_platforms),
        {0},
    };
    return run_scenario(argc, argv, scenarios);
}
