/* What real programs do at the edges of the specification, and get away with. */
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenario.h"

static cl_uint host[COUNT];

/* Unlike free(), munmap() is sure to take the memory away. */
static cl_uint *own_pages(size_t size)
{
    cl_uint *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED, "memory");
    return pages;
}

static void unmap(cl_mem data, void *mapping)
{
    CHECK(clEnqueueUnmapMemObject(queue, data, mapping, 0, NULL, NULL));
}

/* Returns when the command is complete, as only then does the driver tell its times. */
static void await_times(cl_event event)
{
    cl_ulong end;
    CHECK(clFlush(queue));
    while (clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL))
        usleep(1000);
}

static void CL_CALLBACK post(cl_event event, cl_int status, void *semaphore)
{
    (void)event, (void)status;
    sem_post(semaphore);
}

/* Returns when the queue's commands have run, by a way that tells the recorder nothing. */
static void await_unseen(void)
{
    static sem_t running;
    cl_event *later = new_event();
    sem_init(&running, 0, 0);
    CHECK(
        clEnqueueCopyBuffer(queue, make_ramp(0, 0), make_ramp(0, 0), 0, 0, BYTES, 0, NULL, later));
    CHECK(clSetEventCallback(*later, CL_RUNNING, post, &running));
    CHECK(clFlush(queue));
    sem_wait(&running);
}

static void source_freed_early(void)
{
    cl_uint *source = own_pages(BYTES);
    cl_mem data = make_buffer(0, BYTES, NULL);
    fill_ramp(source, 0);
    CHECK(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, BYTES, source, 0, NULL, NULL));
    bump(data, 7);
    await_unseen();
    munmap(source, BYTES);
    read_ramp("data", queue, data, 7);
}

static void target_freed_early(void)
{
    cl_uint *target = own_pages(BYTES);
    cl_mem data = bumped_ramp(7);
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, BYTES, target, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, BYTES, target, 0, NULL, NULL));
    await_unseen();
    expect_ramp("target", target, 7);
    munmap(target, BYTES);
}

static void host_pointer_freed_early(void)
{
    cl_uint *backing = own_pages(BYTES);
    fill_ramp(backing, 0);
    cl_mem data = make_buffer(CL_MEM_USE_HOST_PTR, BYTES, backing);
    bump(data, 7);
    cl_uint *mapping = map_ramp(queue, data, CL_MAP_READ);
    expect_ramp("mapping", mapping, 7);
    unmap(data, mapping);
    munmap(backing, BYTES);
    CHECK(clFinish(queue));
}

static void host_pointer_freed_while_mapped(void)
{
    cl_uint *backing = own_pages(BYTES);
    fill_ramp(backing, 0);
    cl_mem data = make_buffer(CL_MEM_USE_HOST_PTR, BYTES, backing);
    bump(data, 7);
    cl_uint *mapping = map_ramp(queue, data, CL_MAP_READ | CL_MAP_WRITE);
    expect_ramp("mapping", mapping, 7);
    munmap(backing, BYTES);
    unmap(data, mapping);
}

static void timed(void)
{
    cl_event *done = new_event();
    queue = make_queue(CL_QUEUE_PROFILING_ENABLE);
    CHECK(clEnqueueReadBuffer(queue, bumped_ramp(7), CL_FALSE, 0, BYTES, host, 0, NULL, done));
    await_times(*done);
    expect_ramp("host", host, 7);
    memset(host, 0, sizeof host);
}

static void ordered_by_blocking_write(void)
{
    cl_mem data = bumped_ramp(7);
    const cl_uint zero = 0;
    CHECK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, sizeof zero, &zero, 0, NULL, NULL));
    expect_ramp("host", host, 7);
    memset(host, 0, sizeof host);
}

/* The host changes one word of a large result, on the pages that bump() has written. */
static void patched_through_large_map(void)
{
    enum { SIZE = 8 << 20, PAGE = 4096 };
    const cl_uint zero = 0;
    cl_mem data = make_buffer(0, SIZE, NULL);
    CHECK(clEnqueueFillBuffer(queue, data, &zero, sizeof zero, 0, SIZE, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(queue, bumped_ramp(7), data, 0, 2 * PAGE, BYTES, 0, NULL, NULL));
    cl_uint *mapping =
        clEnqueueMapBuffer(queue, data, CL_TRUE, CL_MAP_WRITE, 0, SIZE, 0, NULL, NULL, NULL);
    cl_uint *ramp = mapping + 2 * PAGE / sizeof *mapping;
    ramp[0] = 1;
    ramp[COUNT - 1] = 1;
    unmap(data, mapping);
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 2 * PAGE, BYTES, host, 0, NULL, NULL));
    printf("%u %u\n", host[0], host[1]);
}

/* many_transfers ROUNDS */
static void many_transfers(void)
{
    size_t rounds = strtoul(arguments[0], NULL, 10);
    cl_uint *words = own_pages(2 * rounds * sizeof *words), *results = words + rounds;
    cl_mem data = make_ramp(0, 0);
    for (size_t i = 0; i < rounds; i++) {
        words[i] = (cl_uint)i;
        CHECK(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, 4, &words[i], 0, NULL, NULL));
        CHECK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, 4, &results[i], 0, NULL, NULL));
        if (i % 256 == 0)
            usleep(1000); /* a driver's own costs grow with its backlog */
    }
    CHECK(clFinish(queue));
    expect("results", results, words, rounds);
}

static void CL_CALLBACK count_call(cl_event event, cl_int status, void *count)
{
    (void)event, (void)status;
    __atomic_add_fetch((int *)count, 1, __ATOMIC_RELAXED);
}

static void every_status(void)
{
    static int counts[CL_SUBMITTED + 1];
    cl_event gate = make_user_event(), *done = new_event();
    CHECK(clEnqueueReadBuffer(queue, bumped_ramp(7), CL_FALSE, 0, BYTES, host, 1, &gate, done));
    for (cl_int status = CL_COMPLETE; status <= CL_SUBMITTED; status++)
        CHECK(clSetEventCallback(*done, status, count_call, &counts[status]));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, done));
    expect_ramp("host", host, 7);
}

/* The write is over before the unmap, but the program has no need to know when. */
static void written_from_mapping_then_unmapped(void)
{
    cl_mem data = make_ramp(0, 0), staging = make_ramp(CL_MEM_ALLOC_HOST_PTR, 0);
    cl_uint *mapping = map_ramp(queue, staging, CL_MAP_WRITE);
    fill_ramp(mapping, 100);
    CHECK(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, BYTES, mapping, 0, NULL, NULL));
    unmap(staging, mapping);
    bump(staging, 7);
    await_unseen();
    read_ramp("data", queue, data, 100);
}

static void read_into_mapping_then_changed(void)
{
    cl_mem staging = make_ramp(CL_MEM_ALLOC_HOST_PTR, 100);
    cl_uint *mapping = map_ramp(queue, staging, CL_MAP_WRITE);
    CHECK(clEnqueueReadBuffer(queue, make_ramp(0, 0), CL_FALSE, 0, BYTES, mapping, 0, NULL, NULL));
    await_unseen();
    unmap(staging, mapping);
    bump(staging, 7);
    read_ramp("staging", queue, staging, 7);
}

static void version_one(void)
{
    cl_event *marker = new_event();
    cl_mem data = make_ramp(0, 0);
    set_mem(bump_kernel(), 0, data);
    set_uint(bump_kernel(), 1, 7);
    CHECK(clEnqueueTask(queue, bump_kernel(), 0, NULL, NULL));
    CHECK(clEnqueueBarrier(queue));
    CHECK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clEnqueueMarker(queue, marker));
    CHECK(clWaitForEvents(1, marker));
    printf("%u %u\n", host[0], host[1]);
}

static void *work(void *program)
{
    cl_uint values[COUNT];
    cl_kernel kernel = clCreateKernel(program, "bump", NULL);
    for (cl_uint round = 0; round < 100; round++) {
        cl_event done;
        fill_ramp(values, round);
        cl_mem data = clCreateBuffer(env.context, CL_MEM_COPY_HOST_PTR, BYTES, values, NULL);
        bump_with(kernel, data, 7);
        CHECK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, BYTES, values, 0, NULL, &done));
        CHECK(clReleaseMemObject(data));
        CHECK(clWaitForEvents(1, &done));
        CHECK(clReleaseEvent(done));
        CHECK(values[0] != round + 7);
    }
    CHECK(clReleaseKernel(kernel));
    return NULL;
}

static void threads_on_one_queue(void)
{
    pthread_t threads[4];
    cl_program program;
    CHECK(clGetKernelInfo(bump_kernel(), CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL));
    for (size_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, program);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* Programs seed a generator with an address, or pass one as a tag. */
static void number_equal_to_a_handle(void)
{
    cl_kernel kernel = make_kernel("kernel void keep(global ulong *out, ulong a, ulong b)\n"
                                   "{ out[0] = a; out[1] = b; }",
                                   "keep", NULL);
    cl_mem out = make_ramp(CL_MEM_READ_WRITE, 0);
    cl_mem released = clCreateBuffer(env.context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    CHECK(clReleaseMemObject(released));
    cl_ulong numbers[] = {(size_t)out, (size_t)released};
    cl_ulong got[2];
    set_mem(kernel, 0, out);
    CHECK(clSetKernelArg(kernel, 1, sizeof *numbers, &numbers[0]));
    CHECK(clSetKernelArg(kernel, 2, sizeof *numbers, &numbers[1]));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL));
    env.wrong |= memcmp(got, numbers, sizeof got) != 0;
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(source_freed_early),
        SCENARIO(target_freed_early),
        SCENARIO(host_pointer_freed_early),
        SCENARIO(host_pointer_freed_while_mapped),
        SCENARIO(timed),
        SCENARIO(ordered_by_blocking_write),
        SCENARIO(written_from_mapping_then_unmapped),
        SCENARIO(read_into_mapping_then_changed),
        SCENARIO(patched_through_large_map),
        SCENARIO(many_transfers),
        SCENARIO(every_status),
        SCENARIO(version_one),
        SCENARIO(number_equal_to_a_handle),
        SCENARIO(threads_on_one_queue),
        {0},
    };
    return run_scenario(argc, argv, scenarios);
}
