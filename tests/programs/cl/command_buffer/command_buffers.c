/* Programs that use command buffers. Those from missing_sync_point on are faulty. */
#include "extension.h"

static cl_kernel adder(void)
{
    static cl_kernel kernel;
    if (!kernel)
        kernel = make_kernel("kernel void add(global uint *data, uint amount)\n"
                             "{\n"
                             "    data[get_global_id(0)] += amount;\n"
                             "}\n",
                             "add", NULL);
    return kernel;
}

static void begin(cl_command_queue_properties order, cl_ulong flags)
{
    queue = order ? make_queue(order) : queue;
    recording.buffer = create_buffer(1, &queue, flags);
}

static cl_uint record_launch(cl_kernel kernel, struct words after)
{
    return record("clCommandNDRangeKernelKHR",
                  WORDS(W(kernel), 1, 0, W(&(size_t){COUNT}), W(&(size_t){GROUP})), after);
}

static cl_uint record_bump(cl_mem data, cl_uint amount, struct words after)
{
    set_mem(adder(), 0, data);
    set_uint(adder(), 1, amount);
    return record_launch(adder(), after);
}

static cl_uint record_copy(cl_mem to, cl_mem from, struct words after)
{
    return record("clCommandCopyBufferKHR", WORDS(W(from), W(to), 0, 0, BYTES), after);
}

/* Reads on a queue of its own, so only `done` orders the read. */
static void expect_after(cl_event *done, cl_mem data, cl_uint first)
{
    cl_uint values[COUNT];
    CHECK(clFlush(queue));
    CHECK(clEnqueueReadBuffer(make_queue(IN_ORDER), data, CL_TRUE, 0, BYTES, values, done != NULL,
                              done, NULL));
    for (cl_uint i = 0; i < COUNT; i++)
        env.wrong |= values[i] != first + i;
}

static void run_and_expect(cl_mem data, cl_uint first)
{
    cl_event *done = new_event();
    finalise();
    CHECK(submit(NULL, NULL, done));
    expect_after(done, data, first);
    CHECK(clFinish(queue));
    release_buffer();
}

/* The buffer keeps each launch's arguments, and the objects that its commands name. */
static void repeated(void)
{
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0), copy = make_ramp(CL_MEM_READ_WRITE, 0);
    cl_mem between = make_buffer(CL_MEM_READ_WRITE, BYTES, NULL);
    begin(IN_ORDER, SIMULTANEOUS);
    record_bump(data, 10, NONE);
    record_bump(data, 200, NONE);
    record_copy(between, data, NONE);
    record_copy(copy, between, NONE);
    finalise();
    set_uint(adder(), 1, 5000);
    CHECK(clReleaseMemObject(env.mems[--env.mem_count]));
    CHECK(clReleaseKernel(env.kernels[--env.kernel_count]));
    for (cl_uint i = 1; i <= 3; i++) {
        CHECK(submit(NULL, NULL, NULL));
        CHECK(clFinish(queue));
        expect_after(NULL, copy, 210 * i);
    }
    release_buffer();
}

static void transfers(void)
{
    enum { SIDE = 32, ROW = SIDE * sizeof(cl_uint) };
    static cl_uint pixels[COUNT];
    const size_t zero[3] = {0}, square[] = {SIDE, SIDE, 1}, rows[] = {ROW, SIDE, 1};
    const cl_uint colour[4] = {7};
    cl_mem ramp = make_ramp(CL_MEM_READ_WRITE, 50), between = make_ramp(CL_MEM_READ_WRITE, 0);
    cl_mem result = make_ramp(CL_MEM_READ_WRITE, 0);
    cl_mem first = make_image(SIDE, pixels), second = make_image(SIDE, pixels);
    begin(IN_ORDER, 0);
    record("clCommandFillBufferKHR", WORDS(W(ramp), W(colour), sizeof *colour, 0, sizeof *colour),
           NONE);
    record("clCommandCopyBufferToImageKHR", WORDS(W(ramp), W(first), 0, W(zero), W(square)), NONE);
    record("clCommandCopyImageKHR", WORDS(W(first), W(second), W(zero), W(zero), W(square)), NONE);
    record("clCommandFillImageKHR",
           WORDS(W(second), W(((cl_uint[4]){50})), W(zero), W(((size_t[]){1, 1, 1}))), NONE);
    record("clCommandCopyImageToBufferKHR", WORDS(W(second), W(between), W(zero), W(square), 0),
           NONE);
    record("clCommandCopyBufferRectKHR",
           WORDS(W(between), W(result), W(zero), W(zero), W(rows), ROW, 0, ROW, 0), NONE);
    run_and_expect(result, 50);
}

static void shared_memory(void)
{
    cl_uint *from = clSVMAlloc(env.context, CL_MEM_READ_WRITE, BYTES, 0);
    cl_uint *to = clSVMAlloc(env.context, CL_MEM_READ_WRITE, BYTES, 0);
    require(from && to, "SVM");
    begin(IN_ORDER, 0);
    record("clCommandSVMMemFillKHR", WORDS(W(from), W(&(cl_uint){3}), sizeof(cl_uint), BYTES),
           NONE);
    CHECK(clSetKernelArgSVMPointer(adder(), 0, from));
    set_uint(adder(), 1, 4);
    record_launch(adder(), NONE);
    record("clCommandSVMMemcpyKHR", WORDS(W(to), W(from), BYTES), NONE);
    finalise();
    CHECK(submit(NULL, NULL, NULL));
    CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, to, BYTES, 0, NULL, NULL));
    env.wrong |= to[COUNT - 1] != 7;
    CHECK(clEnqueueSVMUnmap(queue, to, 0, NULL, NULL));
    CHECK(clFinish(queue));
    release_buffer();
}

/* The kernel's writes to this memory must not pass for the host's. */
static void host_pointer(void)
{
    static _Alignas(4096) cl_uint values[COUNT];
    fill_ramp(values, 0);
    cl_mem data = make_buffer(CL_MEM_USE_HOST_PTR, BYTES, values);
    begin(IN_ORDER, SIMULTANEOUS);
    record_bump(data, 1, NONE);
    finalise();
    for (int i = 0; i < 50; i++) {
        CHECK(submit(NULL, NULL, NULL));
        CHECK(clFinish(queue));
    }
    expect_after(NULL, data, 50);
    release_buffer();
}

static cl_mem record_chain(bool has_sync_point)
{
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0), other = make_ramp(CL_MEM_READ_WRITE, 0);
    cl_mem result = make_ramp(CL_MEM_READ_WRITE, 0);
    record("clCommandBarrierWithWaitListKHR", NONE, NONE);
    cl_uint bumped = record_bump(data, 1, NONE);
    record_bump(result, 1, NONE);
    record_copy(other, data, has_sync_point ? WORDS(bumped) : NONE);
    record("clCommandBarrierWithWaitListKHR", NONE, NONE);
    cl_uint copied = record_copy(result, other, NONE);
    record("clCommandBarrierWithWaitListKHR", NONE, WORDS(copied));
    record_bump(result, 20, NONE);
    return result;
}

static void sync_points(void)
{
    begin(OUT_OF_ORDER, 0);
    run_and_expect(record_chain(true), 21);
}

/* The queue that commands are recorded to orders them, whichever queue they run on. */
static void run_on_other_order(cl_command_queue_properties recorded, bool has_sync_point)
{
    require(revision_of("cl_khr_command_buffer") >= CL_MAKE_VERSION(0, 9, 7), "revision 0.9.7");
    begin(recorded, 0);
    cl_mem result = record_chain(has_sync_point);
    cl_event *done = new_event();
    queue = make_queue(recorded ^ OUT_OF_ORDER);
    finalise();
    CHECK(submit(&queue, NULL, done));
    expect_after(done, result, 21);
    release_buffer();
}

static void on_in_order_queue(void)
{
    run_on_other_order(OUT_OF_ORDER, true);
}

static void on_out_of_order_queue(void)
{
    run_on_other_order(IN_ORDER, false);
}

static void two_queues(void)
{
    cl_command_queue queues[] = {queue, make_queue(IN_ORDER)};
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0);
    recording.buffer = create_buffer(2, queues, 0);
    recording.queue = queues[0];
    cl_uint first = record_bump(data, 1, NONE);
    recording.queue = queues[1];
    record_bump(data, 20, WORDS(first));
    run_and_expect(data, 21);
}

static void behind_user_event(void)
{
    cl_event gate = make_user_event(), *done = new_event();
    begin(OUT_OF_ORDER, 0);
    cl_mem result = record_chain(true);
    finalise();
    CHECK(submit(NULL, &gate, done));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    expect_after(done, result, 21);
    release_buffer();
}

static void updated(void)
{
    enum { UPDATABLE_FIELDS = 0x12B1, GLOBAL_SIZE = 1 << 1, ARGUMENTS = 1 << 3 };
    require(revision_of("cl_khr_command_buffer_mutable_dispatch") >= CL_MAKE_VERSION(0, 9, 2),
            "mutable dispatch");
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0), other = make_ramp(CL_MEM_READ_WRITE, 100);
    cl_ulong fields = device_value(0x12B0);
    word command;
    begin(IN_ORDER, MUTABLE);
    recording.properties = (cl_ulong[]){UPDATABLE_FIELDS, fields & (GLOBAL_SIZE | ARGUMENTS), 0};
    recording.handle = &command;
    record_bump(data, 1, NONE);
    finalise();
    CHECK(submit(NULL, NULL, NULL));
    CHECK(clFinish(queue));

    /* A cl_mutable_dispatch_config_khr, whose second word holds its count of arguments. */
    word values[][3] = {{0, sizeof other, W(&other)}, {1, sizeof(cl_uint), W(&(cl_uint){30})}};
    word config[9] = {command, fields & ARGUMENTS ? 2 : 0, [7] = W(&(size_t){GROUP})};
    config[3] = config[1] ? W(values) : 0;
    CHECK((cl_int)invoke("clUpdateMutableCommandsKHR",
                         WORDS(recording.buffer, 1, W(&(cl_uint){0}), W(&(word){W(config)}))));
    CHECK(submit(NULL, NULL, NULL));
    cl_uint seen[COUNT];
    CHECK(clEnqueueReadBuffer(queue, config[1] ? other : data, CL_TRUE, 0, BYTES, seen, 0, NULL,
                              NULL));
    env.wrong |= seen[0] != (config[1] ? 130 : 2) || seen[GROUP] != GROUP + (config[1] ? 100 : 1);
    release_buffer();
}

static void missing_sync_point(void)
{
    begin(OUT_OF_ORDER, 0);
    run_and_expect(record_chain(false), 21);
}

static void missing_on_in_order_queue(void)
{
    run_on_other_order(OUT_OF_ORDER, false);
}

static cl_mem record_one_bump(cl_command_queue_properties order)
{
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0);
    begin(order, SIMULTANEOUS);
    record_bump(data, 1, NONE);
    return data;
}

static void missing_event(void)
{
    cl_mem data = record_one_bump(IN_ORDER);
    finalise();
    CHECK(submit(NULL, NULL, NULL));
    expect_after(NULL, data, 1);
    CHECK(clFinish(queue));
}

static void unordered_enqueues(void)
{
    cl_mem data = record_one_bump(OUT_OF_ORDER);
    finalise();
    CHECK(submit(NULL, NULL, NULL));
    CHECK(submit(NULL, NULL, NULL));
    CHECK(clFinish(queue));
    expect_after(NULL, data, 2);
}

/* The new buffer is likely to get the old one's handle. */
static void released_argument(void)
{
    record_one_bump(IN_ORDER);
    finalise();
    CHECK(clReleaseMemObject(env.mems[--env.mem_count]));
    make_ramp(CL_MEM_READ_WRITE, 0);
    CHECK(submit(NULL, NULL, NULL));
    CHECK(clFinish(queue));
}

static void not_finalised(void)
{
    cl_mem data = record_one_bump(IN_ORDER);
    submit(NULL, NULL, NULL);
    expect_after(NULL, data, 1);
}

static void out_of_bounds(void)
{
    cl_mem data = make_buffer(CL_MEM_COPY_HOST_PTR, BYTES - sizeof(cl_uint), (cl_uint[COUNT]){0});
    begin(IN_ORDER, 0);
    record_bump(data, 1, NONE);
    finalise();
    CHECK(submit(NULL, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, sizeof(cl_uint), &(cl_uint){0}, 0, NULL,
                              NULL));
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        (struct scenario[]){SCENARIO(repeated),
                                            SCENARIO(transfers),
                                            SCENARIO(shared_memory),
                                            SCENARIO(host_pointer),
                                            SCENARIO(sync_points),
                                            SCENARIO(on_in_order_queue),
                                            SCENARIO(on_out_of_order_queue),
                                            SCENARIO(two_queues),
                                            SCENARIO(behind_user_event),
                                            SCENARIO(updated),
                                            SCENARIO(missing_sync_point),
                                            SCENARIO(missing_on_in_order_queue),
                                            SCENARIO(missing_event),
                                            SCENARIO(unordered_enqueues),
                                            SCENARIO(released_argument),
                                            SCENARIO(not_finalised),
                                            SCENARIO(out_of_bounds),
                                            {0}});
}
