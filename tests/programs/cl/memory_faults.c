/* Faults in how the host and single kernels use memory. */
#include <semaphore.h>

#include "tests/programs/cl/faults.h"

static _Alignas(4096) cl_uint backing[2 * COUNT];

static void copy(cl_command_queue queue, cl_mem to, cl_mem from)
{
    cl_kernel kernel = stock_kernel("copy");
    set_copy(kernel, to, from, FAST);
    launch(queue, kernel, COUNT, NULL, NULL);
}

static void fill_beside_mapped_region(bool fixed)
{
    cl_int status = CL_SUCCESS;
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    void *mapping =
        clEnqueueMapBuffer(queue, data, CL_TRUE, CL_MAP_READ, 0, 64, 0, NULL, NULL, &status);
    CHECK(status);
    if (!fixed)
        fill(queue, data, 64, 64);
    CHECK(clEnqueueUnmapMemObject(queue, data, mapping, 0, NULL, NULL));
    fill(queue, data, 64, 64);
}

static void kernel_reads_write_mapping(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    void *mapping = map_ramp(queue, data, fixed ? CL_MAP_READ : CL_MAP_WRITE);
    copy(queue, make_ramp(0, 0), data);
    CHECK(clEnqueueUnmapMemObject(queue, data, mapping, 0, NULL, NULL));
}

static void source_filled_after_user_event(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_event gate = make_user_event();
    CHECK(
        clEnqueueWriteBuffer(queue, make_ramp(0, 0), CL_FALSE, 0, BYTES, backing, 1, &gate, NULL));
    fill_ramp(backing, 5);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    if (!fixed)
        fill_ramp(backing, 6);
    CHECK(clFinish(queue));
}

static void host_pointer_updated_by_write(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem data = make_buffer(CL_MEM_USE_HOST_PTR, BYTES, backing);
    bump(queue, data, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, BYTES, backing, 0, NULL, NULL));
    fill_ramp(backing, 5);
    if (fixed)
        CHECK(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, BYTES, backing, 0, NULL, NULL));
    bump(queue, data, NULL, NULL);
}

static void host_pointers_overlap(bool fixed)
{
    cl_mem low = make_buffer(CL_MEM_USE_HOST_PTR, BYTES, backing);
    cl_mem high = make_buffer(CL_MEM_USE_HOST_PTR, BYTES, backing + (fixed ? COUNT : COUNT / 2));
    copy(make_queue(IN_ORDER), high, low);
}

static cl_uint *allocate_svm(void)
{
    require(device_value(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, "SVM");
    cl_uint *shared = clSVMAlloc(env.context, CL_MEM_READ_WRITE, BYTES, 0);
    require(shared, "SVM");
    return shared;
}

static void bump_svm(cl_command_queue queue, cl_uint *shared)
{
    cl_kernel kernel = stock_kernel("bump");
    set_bump(kernel, NULL, 1, FAST);
    CHECK(clSetKernelArgSVMPointer(kernel, 0, shared));
    launch(queue, kernel, COUNT, NULL, NULL);
}

static void svm_written_without_map(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_uint *shared = allocate_svm();
    if (fixed)
        CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, shared, BYTES, 0, NULL, NULL));
    fill_ramp(shared, 5);
    if (fixed)
        CHECK(clEnqueueSVMUnmap(queue, shared, 0, NULL, NULL));
    bump_svm(queue, shared);
    CHECK(clEnqueueSVMFree(queue, 1, (void *[]){shared}, NULL, NULL, 0, NULL, NULL));
}

static void svm_used_while_mapped(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_uint *shared = allocate_svm();
    CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, shared, BYTES, 0, NULL, NULL));
    fill_ramp(shared, 5);
    CHECK(clEnqueueWriteBuffer(queue, make_ramp(0, 0), CL_TRUE, 0, BYTES, shared, 0, NULL, NULL));
    if (!fixed)
        bump_svm(queue, shared);
    CHECK(clEnqueueSVMUnmap(queue, shared, 0, NULL, NULL));
    CHECK(clFinish(queue));
    clSVMFree(env.context, shared);
}

static void svm_freed_early(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_uint *shared = allocate_svm();
    CHECK(clEnqueueSVMMemcpy(queue, CL_FALSE, shared, backing, BYTES, 0, NULL, NULL));
    bump_svm(queue, shared);
    if (fixed)
        CHECK(clFinish(queue));
    finish_unseen(queue);
    clSVMFree(env.context, shared);
}

static sem_t deleted;

static void CL_CALLBACK post(cl_mem memory, void *unused)
{
    (void)memory;
    (void)unused;
    sem_post(&deleted);
}

/* The fixed form learns from the buffer's destructor callback that its commands are over. */
static void release_after_commands(cl_command_queue queue, cl_mem buffer, bool fixed)
{
    sem_init(&deleted, 0, 0);
    if (fixed)
        CHECK(clSetMemObjectDestructorCallback(buffer, post, NULL));
    CHECK(clReleaseMemObject(buffer));
    finish_unseen(queue);
    if (fixed)
        sem_wait(&deleted);
}

static void svm_freed_after_its_buffer(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_uint *shared = allocate_svm();
    cl_mem buffer = clCreateBuffer(env.context, CL_MEM_USE_HOST_PTR, BYTES, shared, NULL);
    fill(queue, buffer, 0, BYTES);
    release_after_commands(queue, buffer, fixed);
    clSVMFree(env.context, shared);
}

static void source_reused_after_release(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem buffer = clCreateBuffer(env.context, 0, BYTES, NULL, NULL);
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, backing, 0, NULL, NULL));
    release_after_commands(queue, buffer, fixed);
    fill_ramp(backing, 5);
}

static void kernel_reads_write_only(bool fixed)
{
    copy(make_queue(IN_ORDER), make_ramp(CL_MEM_WRITE_ONLY, 0),
         make_ramp(fixed ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY, 0));
}

/* The statement writes `a` if `mode` is 2, and only reads it if `mode` is 0. */
static void launch_with_mode(const char *statement, bool fixed)
{
    char source[512];
    (void)snprintf(source, sizeof source,
                   "kernel void pick(global uint *a, global uint *b, uint mode)"
                   "{ size_t i = get_global_id(0); %s }",
                   statement);
    cl_kernel kernel = make_kernel(source, "pick", NULL);
    cl_command_queue queue = make_queue(IN_ORDER);
    set_mem(kernel, 0, make_ramp(CL_MEM_READ_ONLY, 0));
    set_mem(kernel, 1, make_ramp(0, 0));
    set_uint(kernel, 2, fixed ? 0 : 2);
    launch(queue, kernel, GROUP, NULL, NULL);
}

static void write_under_flag(bool fixed)
{
    launch_with_mode("b[i] = a[i]; if (mode && i < 4) a[i] = 0;", fixed);
}

static void write_in_case(bool fixed)
{
    launch_with_mode("switch (mode) { case 0: b[i] = a[i]; break; case 1: b[i]++; break;"
                     "case 2: a[i] *= 3; break; default: a[0] = b[1]; }",
                     fixed);
}

static void write_in_one_direction(bool fixed)
{
    launch_with_mode("if (mode > 1) a[i] = b[i]; else b[i] = a[i];", fixed);
}

static void sub_buffer_inherits_read_only(bool fixed)
{
    cl_mem whole = make_ramp(fixed ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY, 0);
    bump(make_queue(IN_ORDER), make_sub_buffer(whole, 0, BYTES / 2), NULL, NULL);
}

static void read_only_input_cleared(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem input = make_buffer(fixed ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY, BYTES, NULL);
    copy(queue, input, make_ramp(0, 0));
    copy(queue, make_ramp(0, 0), input);
}

static void input_never_written(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem input = make_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    if (fixed)
        copy(queue, input, make_ramp(0, 0));
    copy(queue, make_ramp(0, 0), input);
}

static void int3_for_each_work_item(bool fixed)
{
    cl_kernel first = make_kernel("typedef int3 point;\n"
                                  "kernel void first(global point *p) { p[0] = 1; }",
                                  "first", NULL);
    set_mem(first, 0, make_buffer(0, (size_t)GROUP * (fixed ? 16 : 12), NULL));
    launch(make_queue(IN_ORDER), first, GROUP, NULL, NULL);
}

static cl_mem image_of(cl_mem buffer)
{
    const cl_image_format format = {CL_R, CL_UNSIGNED_INT32};
    const cl_image_desc desc = {
        .image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = COUNT, .buffer = buffer};
    cl_int status = CL_SUCCESS;
    require(device_value(CL_DEVICE_IMAGE_SUPPORT), "images");
    cl_mem image = clCreateImage(env.context, 0, &format, &desc, NULL, &status);
    return keep_mem(image, status);
}

static void unpack(cl_command_queue queue, cl_mem to, cl_mem image)
{
    cl_kernel kernel = make_kernel("kernel void unpack(global uint *to, image1d_buffer_t from)\n"
                                   "{ int i = get_global_id(0); to[i] = read_imageui(from, i).x; }",
                                   "unpack", NULL);
    set_mem(kernel, 0, to);
    set_mem(kernel, 1, image);
    launch(queue, kernel, COUNT, NULL, NULL);
}

static void image_and_its_buffer_in_one_kernel(bool fixed)
{
    cl_mem data = make_ramp(0, 0);
    unpack(make_queue(IN_ORDER), fixed ? make_ramp(0, 0) : data, image_of(data));
}

static void image_and_its_buffer_on_two_queues(bool fixed)
{
    cl_command_queue first = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    cl_mem image = image_of(data);
    fill(first, data, 0, BYTES);
    unpack(fixed ? first : make_queue(IN_ORDER), make_ramp(0, 0), image);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(fill_beside_mapped_region),
        SCENARIO(kernel_reads_write_mapping),
        SCENARIO(source_filled_after_user_event),
        SCENARIO(host_pointer_updated_by_write),
        SCENARIO(host_pointers_overlap),
        SCENARIO(svm_written_without_map),
        SCENARIO(svm_used_while_mapped),
        SCENARIO(svm_freed_early),
        SCENARIO(svm_freed_after_its_buffer),
        SCENARIO(source_reused_after_release),
        SCENARIO(kernel_reads_write_only),
        SCENARIO(write_under_flag),
        SCENARIO(write_in_case),
        SCENARIO(write_in_one_direction),
        SCENARIO(sub_buffer_inherits_read_only),
        SCENARIO(read_only_input_cleared),
        SCENARIO(input_never_written),
        SCENARIO(int3_for_each_work_item),
        SCENARIO(image_and_its_buffer_in_one_kernel),
        SCENARIO(image_and_its_buffer_on_two_queues),
        {0},
    };
    return run_scenario(argc, argv, scenarios);
}
