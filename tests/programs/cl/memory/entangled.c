/* Correct programs whose commands, threads and callbacks share memory in unusual ways. */
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

#include "tests/programs/cl/scenario.h"

static cl_uint host[2 * COUNT];

/* The later read starts below the earlier, which is still pending. */
static void overlap_from_below(void)
{
    CHECK(clEnqueueReadBuffer(queue, bumped_ramp(COUNT), CL_FALSE, 0, BYTES, host + COUNT / 2, 0,
                              NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, bumped_ramp(COUNT / 2), CL_FALSE, 0, BYTES, host, 0, NULL,
                              NULL));
    cl_mem copy = make_ramp(0, 0);
    CHECK(clEnqueueWriteBuffer(queue, copy, CL_FALSE, 0, BYTES, host + COUNT / 2, 0, NULL, NULL));
    read_ramp("copy", queue, copy, COUNT);
}

static cl_mem contested;
static cl_event gate;

static void *read_behind_gate(void *unused)
{
    CHECK(clEnqueueReadBuffer(queue, contested, CL_TRUE, 0, BYTES, host, 1, &gate, NULL));
    return unused;
}

/* A read blocks in one thread, while another enqueues a kernel behind it. */
static void kernel_behind_blocked_read(void)
{
    pthread_t reader;
    contested = bumped_ramp(7);
    gate = make_user_event();
    pthread_create(&reader, NULL, read_behind_gate, NULL);
    usleep(200000);
    bump(contested, 100);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    pthread_join(reader, NULL);
    expect_ramp("before", host, host[0] == 107 ? 107 : 7);
    read_ramp("after", queue, contested, 107);
}

static void *wait_for_gate(void *unused)
{
    CHECK(clWaitForEvents(1, &gate));
    return unused;
}

static void thread_waits_at_exit(void)
{
    pthread_t waiter;
    gate = clCreateUserEvent(env.context, NULL);
    pthread_create(&waiter, NULL, wait_for_gate, NULL);
    usleep(200000);
    read_ramp("data", queue, bumped_ramp(7), 7);
}

static _Atomic bool is_called;

static void await_callback(void)
{
    while (!is_called)
        usleep(1000);
}

static void CL_CALLBACK note_deletion(cl_mem memory, void *unused)
{
    (void)memory, (void)unused;
    is_called = true;
}

/* Only a deletion tells that the read is done, and its queue has been released by then. */
static void deletion_after_queue(void)
{
    cl_command_queue own = clCreateCommandQueue(env.context, env.device, 0, NULL);
    fill_ramp(host, 7);
    cl_mem data = clCreateBuffer(env.context, CL_MEM_COPY_HOST_PTR, BYTES, host, NULL);
    gate = make_user_event();
    CHECK(clSetMemObjectDestructorCallback(data, note_deletion, NULL));
    for (int i = 0; i < 200; i++)
        CHECK(clEnqueueCopyBuffer(own, data, data, 0, BYTES / 2, 4, !i, i ? NULL : &gate, NULL));
    CHECK(clEnqueueReadBuffer(own, data, CL_FALSE, 0, BYTES, host + COUNT, 0, NULL, NULL));
    CHECK(clReleaseMemObject(data));
    CHECK(clReleaseCommandQueue(own));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    await_callback();
}

static void CL_CALLBACK ask_status(cl_event event, cl_int status, void *unused)
{
    (void)unused;
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    is_called = true;
}

/* The event lasts only as long as its callback. */
static void poll_of_released_event(void)
{
    cl_event read;
    gate = make_user_event();
    CHECK(clEnqueueReadBuffer(queue, bumped_ramp(7), CL_FALSE, 0, BYTES, host, 1, &gate, &read));
    CHECK(clSetEventCallback(read, CL_COMPLETE, ask_status, NULL));
    CHECK(clReleaseEvent(read));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    await_callback();
    expect_ramp("read", host, 7);
}

static void CL_CALLBACK touch_program(cl_program program, void *unused)
{
    (void)unused;
    if (program && clRetainProgram(program) == CL_SUCCESS)
        clReleaseProgram(program);
}

static void failed_link_in_callback(void)
{
    const char *source = "void missing(void); kernel void k(void) { missing(); }";
    cl_program part = clCreateProgramWithSource(env.context, 1, &source, NULL, NULL);
    CHECK(clCompileProgram(part, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    clLinkProgram(env.context, 0, NULL, NULL, 1, &part, touch_program, NULL, NULL);
    read_ramp("data", queue, bumped_ramp(7), 7);
}

static void CL_CALLBACK free_all(cl_command_queue own, cl_uint count, void **pointers, void *unused)
{
    (void)own, (void)unused;
    for (cl_uint i = 0; i < count; i++)
        clSVMFree(env.context, pointers[i]);
}

static void svm_freed_by_callback(void)
{
    require(device_value(CL_DEVICE_SVM_CAPABILITIES), "shared virtual memory");
    cl_uint *svm = clSVMAlloc(env.context, 0, BYTES, 0);
    fill_ramp(host, 7);
    CHECK(clEnqueueSVMMemcpy(queue, CL_FALSE, svm, host, BYTES, 0, NULL, NULL));
    CHECK(clEnqueueSVMMemcpy(queue, CL_FALSE, host + COUNT, svm, BYTES, 0, NULL, NULL));
    CHECK(clEnqueueSVMFree(queue, 1, (void *[]){svm}, free_all, NULL, 0, NULL, NULL));
    CHECK(clFinish(queue));
    expect_ramp("copied", host + COUNT, 7);
}

static void queue_on_device(void)
{
    static const char source[] =
        "kernel void bump(global uint *data, uint amount)\n"
        "{\n"
        "    size_t i = get_global_id(0);\n"
        "    if (i == 0)\n"
        "        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL,\n"
        "                       ndrange_1D(get_global_size(0)),\n"
        "                       ^{ data[get_global_id(0)] += amount; });\n"
        "}\n";
    const cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES,
                                              CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE |
                                                  CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT,
                                              0};
    require(device_value(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES), "queues on the device");
    cl_int status;
    clCreateCommandQueueWithProperties(env.context, env.device, properties, &status);
    CHECK(status);
    cl_mem data = make_ramp(0, 0);
    bump_with(make_kernel(source, "bump", "-cl-std=CL2.0"), data, 7);
    read_ramp("data", queue, data, 7);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(overlap_from_below),
        SCENARIO(kernel_behind_blocked_read),
        SCENARIO(thread_waits_at_exit),
        SCENARIO(deletion_after_queue),
        SCENARIO(poll_of_released_event),
        SCENARIO(failed_link_in_callback),
        SCENARIO(svm_freed_by_callback),
        SCENARIO(queue_on_device),
        {0},
    };
    return run_scenario(argc, argv, scenarios);
}
