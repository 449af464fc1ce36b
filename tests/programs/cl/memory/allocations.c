/* Uses of memory that has an address. ALLOCATION chooses its type: host, device or shared USM, or
 * coarse or fine SVM. The fixed forms check their results. */
#include "tests/programs/cl/faults.h"

#include <CL/cl_ext.h>

#define EXTENSION(name) ((name##_fn)extension_function(#name))

static const char source[] =
    "typedef struct { ulong address; uint amount; } operands;\n"
    "typedef struct { ulong next; uint value; } node;\n"
    "kernel void bump_between(global uint *first, global uint *end)\n"
    "{\n"
    "    if (first + get_global_id(0) < end)\n"
    "        first[get_global_id(0)]++;\n"
    "}\n"
    "kernel void bump_operand(operands given)\n"
    "{\n"
    "    ((global uint *)given.address)[get_global_id(0)] += given.amount;\n"
    "}\n"
    "kernel void bump_listed(global const ulong *table)\n"
    "{\n"
    "    ((global uint *)*table)[get_global_id(0)]++;\n"
    "}\n"
    "kernel void reverse(global ulong *head)\n"
    "{\n"
    "    ulong previous = 0;\n"
    "    for (uint rank = 0; *head; rank++) {\n"
    "        global node *at = (global node *)*head;\n"
    "        *head = at->next;\n"
    "        at->next = previous;\n"
    "        at->value += rank;\n"
    "        previous = (ulong)at;\n"
    "    }\n"
    "    *head = previous;\n"
    "}\n";

static void *extension_function(const char *name)
{
    void *function = clGetExtensionFunctionAddressForPlatform(
        (cl_platform_id)device_value(CL_DEVICE_PLATFORM), name);
    require(function, "unified shared memory");
    return function;
}

static bool is_type(const char *name)
{
    return strcmp(getenv("ALLOCATION") ?: "shared", name) == 0;
}

static bool is_svm(void)
{
    return is_type("coarse") || is_type("fine");
}

static bool is_direct(void)
{
    return !is_type("coarse") && !is_type("device");
}

static void *allocate(size_t size)
{
    cl_int status = CL_SUCCESS;
    void *memory;
    if (is_svm()) {
        require(device_value(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_BUFFER, "SVM");
        memory = clSVMAlloc(env.context, is_direct() ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0, size, 0);
    } else if (is_type("host")) {
        memory = EXTENSION(clHostMemAllocINTEL)(env.context, NULL, size, 0, &status);
    } else {
        memory =
            (is_direct() ? EXTENSION(clSharedMemAllocINTEL) : EXTENSION(clDeviceMemAllocINTEL))(
                env.context, env.device, NULL, size, 0, &status);
    }
    CHECK(status);
    return memory;
}

static void copy(cl_command_queue queue, cl_bool blocking, void *to, const void *from, size_t size)
{
    CHECK((is_svm() ? clEnqueueSVMMemcpy : EXTENSION(clEnqueueMemcpyINTEL))(
        queue, blocking, to, from, size, 0, NULL, NULL));
}

/* These two go around the driver where the type allows. */
static void put(cl_command_queue queue, void *to, const void *from, size_t size)
{
    CHECK(clFinish(queue));
    if (is_direct())
        memcpy(to, from, size);
    else
        copy(queue, CL_TRUE, to, from, size);
}

static void get(cl_command_queue queue, void *to, const void *from, size_t size)
{
    put(queue, to, from, size);
}

static cl_uint *allocate_ramp(cl_command_queue queue, cl_uint first)
{
    cl_uint values[COUNT];
    cl_uint *memory = allocate(BYTES);
    fill_ramp(values, first);
    put(queue, memory, values, BYTES);
    return memory;
}

static void expect_allocation(cl_command_queue queue, const cl_uint *memory, cl_uint first)
{
    cl_uint values[COUNT];
    get(queue, values, memory, BYTES);
    expect_ramp("allocation", values, first);
}

static void set_pointer(cl_kernel kernel, cl_uint index, const void *pointer)
{
    CHECK((is_svm() ? clSetKernelArgSVMPointer
                    : EXTENSION(clSetKernelArgMemPointerINTEL))(kernel, index, pointer));
}

/* SVM must be listed. USM is allowed by its type, as SYCL does it. */
static void allow(cl_kernel kernel, size_t count, void *const *pointers)
{
    cl_uint name = is_type("host")     ? CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
                   : is_type("device") ? CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL
                                       : CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL;
    if (is_svm())
        CHECK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, count * sizeof *pointers,
                                  pointers));
    else
        CHECK(clSetKernelExecInfo(kernel, name, sizeof(cl_bool), &(cl_bool){CL_TRUE}));
}

static void bump_between(cl_command_queue queue, cl_uint *first, cl_uint *end, cl_event *done)
{
    static cl_kernel kernel;
    if (!kernel)
        kernel = make_kernel(source, "bump_between", NULL);
    set_pointer(kernel, 0, first);
    set_pointer(kernel, 1, end);
    launch(queue, kernel, COUNT, NULL, done);
}

static void transfers(bool fixed)
{
    (void)fixed;
    static cl_uint got[COUNT], want[COUNT];
    const cl_uint pattern = 7;
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_uint *data = allocate_ramp(queue, 10);
    cl_uint *other = allocate(BYTES);
    cl_kernel kernel = stock_kernel("bump");
    set_pointer(kernel, 0, data);
    set_uint(kernel, 1, 1);
    set_uint(kernel, 2, 0);
    launch(queue, kernel, COUNT, NULL, NULL);
    copy(queue, CL_FALSE, other, data, BYTES);
    CHECK((is_svm() ? clEnqueueSVMMemFill : EXTENSION(clEnqueueMemFillINTEL))(
        queue, other + COUNT - 2, &pattern, sizeof pattern, 2 * sizeof pattern, 0, NULL, NULL));
    copy(queue, CL_FALSE, got, other, BYTES);
    CHECK(clFinish(queue));
    fill_ramp(want, 11);
    want[COUNT - 2] = want[COUNT - 1] = pattern;
    expect("copied", got, want, COUNT);

    fill_ramp(want, 500);
    put(queue, data, want, BYTES);
    launch(queue, kernel, COUNT, NULL, NULL);
    put(queue, data + COUNT - 1, &pattern, sizeof *data);
    copy(queue, CL_TRUE, got, data, BYTES);
    fill_ramp(want, 501);
    want[COUNT - 1] = pattern;
    expect("rewritten", got, want, COUNT);
}

/* Only Intel's runtime has all of these, and accepts the end of an allocation as an argument. */
static void rare_calls(bool fixed)
{
    (void)fixed;
    static cl_uint got[COUNT], want[COUNT];
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_uint *data = allocate(BYTES);
    CHECK(EXTENSION(clEnqueueMemsetINTEL)(queue, data, 0x102, BYTES, 0, NULL, NULL));
    /* A driver may refuse these hints. */
    EXTENSION(clEnqueueMigrateMemINTEL)
    (queue, data, BYTES, CL_MIGRATE_MEM_OBJECT_HOST, 0, NULL, NULL);
    EXTENSION(clEnqueueMemAdviseINTEL)(queue, data, BYTES, 0x4208, 0, NULL, NULL);
    bump_between(queue, data, data + COUNT, NULL);
    copy(queue, CL_FALSE, got, data, BYTES);
    CHECK(EXTENSION(clMemBlockingFreeINTEL)(env.context, data));
    for (size_t i = 0; i < COUNT; i++)
        want[i] = 0x02020203;
    expect("set", got, want, COUNT);
}

static void pointer_in_argument(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER), other = make_queue(IN_ORDER);
    struct {
        void *address;
        cl_ulong amount;
    } given = {allocate_ramp(queue, 0), 5};
    cl_kernel kernel = make_kernel(source, "bump_operand", NULL);
    allow(kernel, 1, &given.address);
    CHECK(clSetKernelArg(kernel, 0, sizeof given, &given));
    launch(queue, kernel, COUNT, NULL, NULL);
    launch(fixed ? queue : other, kernel, COUNT, NULL, NULL);
    CHECK(clFinish(other));
    expect_allocation(queue, given.address, 10);
}

/* The bystander is within the kernel's reach, and in use on the other queue. */
static void pointer_in_data(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER), other = make_queue(IN_ORDER);
    void *table = allocate(sizeof table);
    cl_uint *data = allocate_ramp(queue, 0), *bystander = allocate_ramp(queue, 0);
    put(queue, table, &data, sizeof data);
    cl_kernel kernel = make_kernel(source, "bump_listed", NULL);
    allow(kernel, 1, (void **)&data);
    set_pointer(kernel, 0, table);
    launch(queue, kernel, COUNT, NULL, NULL);
    cl_uint *target = fixed ? bystander : data;
    bump_between(other, target, target + COUNT - 1, NULL);
    CHECK(clFinish(other));
    expect_allocation(queue, data, 1);
}

/* The kernel writes pointers too, and the host reads them. */
static void linked_list(bool fixed)
{
    (void)fixed;
    enum { LENGTH = 5 };
    struct node {
        void *next;
        cl_ulong value;
    } node = {0};
    cl_command_queue queue = make_queue(IN_ORDER);
    void *nodes[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        put(queue, nodes[i] = allocate(sizeof node), &node, sizeof node);
        node = (struct node){nodes[i], 10 * (i + 1)};
    }
    void *head = allocate(sizeof head);
    put(queue, head, &node.next, sizeof head);
    cl_kernel kernel = make_kernel(source, "reverse", NULL);
    allow(kernel, LENGTH, nodes);
    set_pointer(kernel, 0, head);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    cl_uint got[LENGTH] = {0}, want[LENGTH] = {4, 13, 22, 31, 40};
    get(queue, &node.next, head, sizeof head);
    for (int i = 0; i < LENGTH && node.next; i++) {
        get(queue, &node, node.next, sizeof node);
        got[i] = (cl_uint)node.value;
    }
    expect("list", got, want, LENGTH);
}

/* The kernel needs no clSetKernelExecInfo to follow a pointer within its argument. */
static void pointer_to_itself(bool fixed)
{
    (void)fixed;
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_uint *table = allocate(2 * BYTES), *data = table + COUNT, values[COUNT];
    fill_ramp(values, 0);
    put(queue, table, &data, sizeof data);
    put(queue, data, values, BYTES);
    cl_kernel kernel = make_kernel(source, "bump_listed", NULL);
    set_pointer(kernel, 0, table);
    launch(queue, kernel, COUNT, NULL, NULL);
    expect_allocation(queue, data, 1);
}

static void refused_free(bool fixed)
{
    (void)fixed;
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_uint *data = allocate_ramp(queue, 0);
    require(EXTENSION(clMemFreeINTEL)(NULL, data) != CL_SUCCESS, "a check of the context");
    bump_between(queue, data, data + COUNT - 1, NULL);
    put(queue, data + COUNT - 1, &(cl_uint){COUNT}, sizeof *data);
    expect_allocation(queue, data, 1);
}

static void two_kernels(bool fixed)
{
    cl_command_queue queue = make_queue(OUT_OF_ORDER);
    cl_uint *data = allocate_ramp(queue, 0);
    bump_between(queue, data, data + COUNT / 2, NULL);
    bump_between(queue, data + COUNT / 2 - !fixed, data + COUNT - 1, NULL);
    put(queue, data + COUNT - 1, &(cl_uint){COUNT}, sizeof *data);
    expect_allocation(queue, data, 1);
}

static void copy_after_kernel(bool fixed)
{
    static cl_uint got[COUNT];
    cl_command_queue queue = make_queue(OUT_OF_ORDER);
    cl_uint *data = allocate_ramp(queue, 0);
    cl_event *done = new_event();
    bump_between(queue, data, data + COUNT - 1, done);
    if (fixed)
        CHECK(clWaitForEvents(1, done));
    copy(queue, CL_TRUE, got, data, BYTES);
    CHECK(clFinish(queue));
}

static void freed_in_use(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_uint *data = allocate_ramp(queue, 0);
    bump_between(queue, data, data + COUNT - 1, NULL);
    if (!fixed)
        finish_unseen(queue);
    CHECK(
        (fixed ? EXTENSION(clMemBlockingFreeINTEL) : EXTENSION(clMemFreeINTEL))(env.context, data));
}

/* It works on a CPU. */
static void written_by_host(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_uint *data = allocate_ramp(queue, 0);
    require(device_value(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU, "a CPU");
    if (fixed)
        copy(queue, CL_TRUE, data, &(cl_uint){9}, sizeof *data);
    else
        *data = 9;
    bump_between(queue, data, data + COUNT - 1, NULL);
}

/* KERNEL names one of reaches.spv. It writes the first allocation, and gets the second. */
static void intermediate(bool fixed)
{
    (void)fixed;
    static char module[1 << 12];
    FILE *file = fopen("reaches.spv", "rb");
    const char *name = getenv("KERNEL") ?: "direct";
    require(file, "reaches.spv");
    size_t size = fread(module, 1, sizeof module, file);
    fclose(file);
    cl_int status;
    cl_program program = clCreateProgramWithIL(env.context, module, size, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = env.kernels[next_slot(&env.kernel_count)] =
        clCreateKernel(program, name, &status);
    CHECK(status);
    CHECK(clReleaseProgram(program));

    cl_command_queue queue = make_queue(IN_ORDER);
    void *pair[2] = {allocate_ramp(queue, 0)};
    void *table = allocate_ramp(queue, 0);
    allocate_ramp(queue, 0);
    put(queue, table, pair, sizeof pair);
    allow(kernel, 1, pair);
    if (strstr(name, "embedded"))
        CHECK(clSetKernelArg(kernel, 0, sizeof pair, pair));
    else
        set_pointer(kernel, 0, pair[0]);
    set_pointer(kernel, 1, table);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(transfers),
        SCENARIO(rare_calls),
        SCENARIO(pointer_in_argument),
        SCENARIO(pointer_in_data),
        SCENARIO(linked_list),
        SCENARIO(pointer_to_itself),
        SCENARIO(refused_free),
        SCENARIO(two_kernels),
        SCENARIO(copy_after_kernel),
        SCENARIO(freed_in_use),
        SCENARIO(written_by_host),
        SCENARIO(intermediate),
        {0},
    };
    return run_scenario(argc, argv, scenarios);
}
