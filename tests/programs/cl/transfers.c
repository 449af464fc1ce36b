/* Every way for data to pass between the host and a buffer. */
#include <semaphore.h>
#include <unistd.h>

#include "scenario.h"

static cl_uint host[2 * COUNT];

static void read_later(cl_mem data, size_t first, size_t count, cl_uint *target, cl_event *done)
{
    CHECK(clEnqueueReadBuffer(queue, data, CL_FALSE, first * sizeof *target, count * sizeof *target,
                              target, 0, NULL, done));
}

static void write_later(cl_mem data, const cl_uint *source, const cl_event *after)
{
    CHECK(
        clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, BYTES, source, after ? 1 : 0, after, NULL));
}

static void unmap(cl_mem data, void *mapping)
{
    CHECK(clEnqueueUnmapMemObject(queue, data, mapping, 0, NULL, NULL));
}

static void rectangles(void)
{
    const size_t zero[3] = {0}, inset[3] = {8, 1, 0}, region[3] = {128, 16, 2};
    const size_t row = 144, slice = 18 * row;
    cl_mem first = bumped_ramp(7), second = make_ramp(0, 0), third = make_ramp(0, 0);
    CHECK(clEnqueueReadBufferRect(queue, first, CL_TRUE, zero, inset, region, 0, 0, row, slice,
                                  host, 0, NULL, NULL));
    CHECK(clEnqueueWriteBufferRect(queue, second, CL_FALSE, zero, inset, region, 0, 0, row, slice,
                                   host, 0, NULL, NULL));
    CHECK(clEnqueueCopyBufferRect(queue, second, third, zero, zero, region, 0, 0, 0, 0, 0, NULL,
                                  NULL));
    read_ramp("third", queue, third, 7);
}

static void waited(void)
{
    cl_event *done = new_event();
    read_later(bumped_ramp(7), 0, COUNT, host, done);
    CHECK(clWaitForEvents(1, done));
    expect_ramp("host", host, 7);
}

static void polled(void)
{
    cl_event *done = new_event();
    read_later(bumped_ramp(7), 0, COUNT, host, done);
    CHECK(clFlush(queue));
    for (cl_int status = CL_QUEUED; status > CL_COMPLETE; usleep(1000))
        CHECK(
            clGetEventInfo(*done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    expect_ramp("host", host, 7);
    memset(host, 0, sizeof host);
}

static void CL_CALLBACK take_result(cl_event event, cl_int status, void *finished)
{
    CHECK(status);
    expect_ramp("host", host, 7);
    memset(host, 0, sizeof host);
    CHECK(clReleaseEvent(event));
    sem_post(finished);
}

static void called_back(void)
{
    static sem_t finished;
    cl_event done;
    sem_init(&finished, 0, 0);
    read_later(bumped_ramp(7), 0, COUNT, host, &done);
    CHECK(clSetEventCallback(done, CL_COMPLETE, take_result, &finished));
    CHECK(clFlush(queue));
    sem_wait(&finished);
}

/* Two reads and the host each give a part of a write's source, with no wait in between. */
static void forwarded(void)
{
    cl_mem source = bumped_ramp(7), target = make_ramp(0, 0);
    cl_event gate = make_user_event();
    CHECK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    read_later(source, 0, 100, host, NULL);
    host[100] = 107;
    read_later(source, 101, COUNT - 101, host + 101, NULL);
    write_later(target, host, NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    read_ramp("target", queue, target, 7);
}

static void filled_behind_gate(void)
{
    cl_mem data = make_ramp(0, 0);
    cl_event gate = make_user_event();
    write_later(data, host, &gate);
    bump(data, 7);
    fill_ramp(host, 100);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    read_ramp("data", queue, data, 107);
}

static void read_twice_to_one_place(void)
{
    cl_event *first = new_event();
    read_later(make_ramp(0, 100), 0, COUNT, host, first);
    read_later(bumped_ramp(7), 0, COUNT, host, NULL);
    CHECK(clWaitForEvents(1, first));
    CHECK(clFinish(queue));
    expect_ramp("host", host, 7);
}

static void mapped(void)
{
    cl_int status;
    cl_mem data = make_buffer(CL_MEM_ALLOC_HOST_PTR, BYTES, NULL);
    cl_uint *mapping = map_ramp(queue, data, CL_MAP_WRITE);
    fill_ramp(mapping, 0);
    unmap(data, mapping);
    bump(data, 7);
    mapping = clEnqueueMapBuffer(queue, data, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0, BYTES, 0,
                                 NULL, NULL, &status);
    CHECK(status);
    CHECK(clFinish(queue));
    expect_ramp("mapped", mapping, 7);
    fill_ramp(mapping, 20);
    unmap(data, mapping);
    read_ramp("written", queue, data, 20);
    mapping = map_ramp(queue, data, CL_MAP_WRITE_INVALIDATE_REGION);
    fill_ramp(mapping, 20);
    unmap(data, mapping);
    read_ramp("invalidated", queue, data, 20);
}

static void pinned(void)
{
    cl_mem staging = make_buffer(CL_MEM_ALLOC_HOST_PTR, BYTES, NULL), data = make_ramp(0, 0);
    cl_uint *mapping = map_ramp(queue, staging, CL_MAP_WRITE);
    fill_ramp(mapping, 100);
    write_later(data, mapping, NULL);
    bump(data, 7);
    read_later(data, 0, COUNT, mapping, NULL);
    CHECK(clFinish(queue));
    expect_ramp("mapping", mapping, 107);
    unmap(staging, mapping);
}

static void CL_CALLBACK free_backing(cl_mem memory, void *backing)
{
    (void)memory;
    free(backing);
}

static void host_pointer(void)
{
    cl_int status;
    cl_uint *backing = malloc(BYTES);
    fill_ramp(backing, 0);
    cl_mem data = clCreateBuffer(env.context, CL_MEM_USE_HOST_PTR, BYTES, backing, &status);
    CHECK(status);
    CHECK(clSetMemObjectDestructorCallback(data, free_backing, backing));
    bump(data, 3);
    bump(data, 4);
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, BYTES, backing, 0, NULL, NULL));
    expect_ramp("read in place", backing, 7);
    fill_ramp(backing, 100);
    write_later(data, backing, NULL);
    bump(data, 7);
    cl_uint *mapping = map_ramp(queue, data, CL_MAP_READ | CL_MAP_WRITE);
    expect_ramp("mapped", mapping, 107);
    fill_ramp(mapping, 200);
    unmap(data, mapping);
    bump(data, 7);
    read_ramp("read", queue, data, 207);
    CHECK(clReleaseMemObject(data));
}

/* At the finest offset that this device allows, which another may not. */
static void sub_buffer(void)
{
    const cl_uint pattern = 5;
    size_t offset = device_value(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    require(offset > 0, "sub-buffers");
    cl_mem parent = make_buffer(0, offset + BYTES, NULL);
    cl_mem part = make_sub_buffer(parent, offset, BYTES);
    CHECK(clEnqueueFillBuffer(queue, parent, &pattern, sizeof pattern, 0, offset, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(queue, make_ramp(0, 0), parent, 0, offset, BYTES, 0, NULL, NULL));
    bump(part, 7);
    CHECK(clEnqueueReadBuffer(queue, parent, CL_TRUE, offset, BYTES, host, 0, NULL, NULL));
    expect_ramp("parent", host, 7);
    cl_uint *mapping = map_ramp(queue, part, CL_MAP_READ | CL_MAP_WRITE);
    fill_ramp(mapping, 100);
    unmap(part, mapping);
    CHECK(clEnqueueReadBuffer(queue, parent, CL_TRUE, offset, BYTES, host, 0, NULL, NULL));
    expect_ramp("parent", host, 100);
}

static cl_uint *make_svm(cl_svm_mem_flags flags, cl_ulong capability)
{
    require(device_value(CL_DEVICE_SVM_CAPABILITIES) & capability, "this kind of SVM");
    return clSVMAlloc(env.context, CL_MEM_READ_WRITE | flags, 2 * (size_t)BYTES, 0);
}

static void bump_svm(cl_uint *data, cl_uint amount)
{
    CHECK(clSetKernelArgSVMPointer(bump_kernel(), 0, data));
    set_uint(bump_kernel(), 1, amount);
    launch(queue, bump_kernel(), COUNT, NULL, NULL);
}

static void coarse_svm(void)
{
    const cl_uint zero = 0;
    cl_uint *svm = make_svm(0, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER), *half = svm + COUNT;
    CHECK(clEnqueueSVMMemFill(queue, svm, &zero, sizeof zero, BYTES, 0, NULL, NULL));
    CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, half, BYTES, 0, NULL, NULL));
    fill_ramp(half, 0);
    CHECK(clEnqueueSVMUnmap(queue, half, 0, NULL, NULL));
    bump_svm(half, 7);
    CHECK(clEnqueueSVMMemcpy(queue, CL_FALSE, host, half, BYTES, 0, NULL, NULL));
    CHECK(clEnqueueSVMMemcpy(queue, CL_FALSE, svm, host, BYTES, 0, NULL, NULL));
    bump_svm(svm, 7);
    CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, svm, BYTES, 0, NULL, NULL));
    expect_ramp("mapped", svm, 14);
    CHECK(clEnqueueSVMUnmap(queue, svm, 0, NULL, NULL));
    CHECK(clEnqueueSVMFree(queue, 1, (void *[]){svm}, NULL, NULL, 0, NULL, NULL));
}

/* Cleared, since the trace would otherwise mark whatever the heap had there as left out. */
static cl_uint *make_fine_svm(void)
{
    cl_uint *svm = make_svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
    return memset(svm, 0, 2 * (size_t)BYTES);
}

static void fine_svm(void)
{
    cl_uint *svm = make_fine_svm();
    for (cl_uint first = 0; first <= 100; first += 100) {
        fill_ramp(svm, first);
        bump_svm(svm, 7);
        CHECK(clFinish(queue));
        expect_ramp("svm", svm, first + 7);
    }
    clSVMFree(env.context, svm);
}

/* The host fills one half while a kernel that may write all of it works on the other. */
static void fine_svm_in_use(void)
{
    cl_uint *svm = make_fine_svm();
    fill_ramp(svm, 0);
    bump_svm(svm, 7);
    fill_ramp(svm + COUNT, 100);
    bump_svm(svm + COUNT, 7);
    CHECK(clFinish(queue));
    expect_ramp("first", svm, 7);
    expect_ramp("second", svm + COUNT, 107);
}

/* Zeros that the host writes over memory that happened to be zero must reach a replay. */
static void mapped_half_written(void)
{
    cl_mem data = make_buffer(0, 2 * (size_t)BYTES, NULL);
    CHECK(clEnqueueCopyBuffer(queue, bumped_ramp(7), data, 0, 0, BYTES, 0, NULL, NULL));
    cl_uint *mapping = clEnqueueMapBuffer(queue, data, CL_TRUE, CL_MAP_WRITE, 0, 2 * (size_t)BYTES,
                                          0, NULL, NULL, NULL);
    memset(mapping + COUNT, 0, BYTES);
    unmap(data, mapping);
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
    expect_ramp("first", host, 7);
}

static void refused(void)
{
    cl_mem data = bumped_ramp(7);
    void *wild = (void *)8;
    printf("%d\n",
           clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, SIZE_MAX / 2, host, 0, NULL, NULL));
    printf("%d\n", clEnqueueWriteBuffer(queue, data, CL_TRUE, BYTES, BYTES, wild, 0, NULL, NULL));
    printf("%d\n", clEnqueueReadBuffer(queue, NULL, CL_FALSE, 0, BYTES, wild, 0, NULL, NULL));
    printf("%d\n", clCreateBuffer(env.context, CL_MEM_COPY_HOST_PTR, 0, wild, NULL) == NULL);
    cl_uint *mapping = map_ramp(queue, data, CL_MAP_WRITE);
    printf("%d\n", clEnqueueUnmapMemObject(NULL, data, mapping, 0, NULL, NULL));
    fill_ramp(mapping, 100);
    unmap(data, mapping);
    read_ramp("data", queue, data, 100);
}

static void counts(void)
{
    cl_uint references[3];
    cl_event *done = new_event();
    cl_mem data = make_ramp(0, 0);
    read_later(data, 0, COUNT, host, done);
    cl_event gate = make_user_event();
    CHECK(clFinish(queue));
    /* A driver's thread may drop its own references a little after the wait. */
    usleep(100000);
    CHECK(clGetMemObjectInfo(data, CL_MEM_REFERENCE_COUNT, sizeof(cl_uint), references, NULL));
    CHECK(clGetEventInfo(*done, CL_EVENT_REFERENCE_COUNT, sizeof(cl_uint), references + 1, NULL));
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof(cl_uint), references + 2,
                                NULL));
    printf("%u %u %u\n", references[0], references[1], references[2]);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void CL_CALLBACK do_nothing(void *block)
{
    (void)block;
}

static void native_kernel(void)
{
    require(device_value(CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL,
            "native kernels");
    CHECK(clEnqueueNativeKernel(queue, do_nothing, host, 4, 0, NULL, NULL, 0, NULL, NULL));
}

static void largest_group(void)
{
    size_t items = device_value(CL_DEVICE_MAX_WORK_GROUP_SIZE);
    set_mem(bump_kernel(), 0, make_buffer(0, items * sizeof(cl_uint), NULL));
    set_uint(bump_kernel(), 1, 0);
    CHECK(clEnqueueNDRangeKernel(queue, bump_kernel(), 1, NULL, &items, &items, 0, NULL, NULL));
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(rectangles),
        SCENARIO(waited),
        SCENARIO(polled),
        SCENARIO(called_back),
        SCENARIO(forwarded),
        SCENARIO(filled_behind_gate),
        SCENARIO(read_twice_to_one_place),
        SCENARIO(mapped),
        SCENARIO(pinned),
        SCENARIO(host_pointer),
        SCENARIO(sub_buffer),
        SCENARIO(coarse_svm),
        SCENARIO(fine_svm),
        SCENARIO(fine_svm_in_use),
        SCENARIO(mapped_half_written),
        SCENARIO(refused),
        SCENARIO(counts),
        SCENARIO(native_kernel),
        SCENARIO(largest_group),
        {0},
    };
    return run_scenario(argc, argv, scenarios);
}
