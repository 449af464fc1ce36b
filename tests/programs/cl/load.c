/* See load.h. Each thread has a queue and a kernel of its own. */
#include "tests/programs/load.h"
#include "tests/cases/cl/harness.h"

#define CALL(function, ...) (CHECK(function(__VA_ARGS__)), COUNT_RETURN(loader, #function))

struct lane {
    cl_command_queue queue;
    cl_kernel bump;
    cl_mem buffer;
};

static void run_round(struct loader *loader, struct lane lane, uint64_t round)
{
    size_t size = prepare_upload(loader, round);
    CALL(clEnqueueWriteBuffer, lane.queue, lane.buffer, CL_TRUE, 0, size, loader->data, 0, NULL,
         NULL);
    cl_int status;
    void *view = clEnqueueMapBuffer(lane.queue, lane.buffer, CL_TRUE, CL_MAP_WRITE, 0,
                                    SMALL_SIZE / 2, 0, NULL, NULL, &status);
    CHECK(status);
    fill_with_noise(loader, view, SMALL_SIZE / 2);
    CALL(clEnqueueUnmapMemObject, lane.queue, lane.buffer, view, 0, NULL, NULL);
    for (cl_uint i = 0; i < CHEAP_CALLS; i++)
        CALL(clSetKernelArg, lane.bump, 1, sizeof i, &(cl_uint){(cl_uint)round + i});
    const size_t items = SMALL_SIZE / sizeof(cl_uint);
    CALL(clEnqueueNDRangeKernel, lane.queue, lane.bump, 1, NULL, &items, &items, 0, NULL, NULL);
    CALL(clEnqueueReadBuffer, lane.queue, lane.buffer, CL_FALSE, 0, SMALL_SIZE, loader->data, 0,
         NULL, NULL);
    CALL(clFinish, lane.queue);
    add_readback(loader);
}

static struct lane make_lane(struct loader *loader)
{
    static pthread_mutex_t harness = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&harness);
    struct lane lane = {make_queue(IN_ORDER), stock_kernel("bump"),
                        make_buffer(CL_MEM_READ_WRITE, large_size, NULL)};
    pthread_mutex_unlock(&harness);
    CALL(clSetKernelArg, lane.bump, 0, sizeof(cl_mem), &lane.buffer);
    CALL(clSetKernelArg, lane.bump, 2, sizeof(cl_uint), &(cl_uint){0});
    return lane;
}

static void *load(void *loader)
{
    struct lane lane = make_lane(loader);
    for (uint64_t round = 0; round < rounds; round++)
        run_round(loader, lane, round);
    return NULL;
}

int main(int argc, char **argv)
{
    start(2, (char *[]){argv[0], "fixed"});
    return run_load(argc, argv, load);
}
