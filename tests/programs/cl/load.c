/* See load.h. Each thread has a queue and a kernel of its own. */
#include "tests/programs/load.h"
#include "tests/cases/cl/harness.h"

#define CALL(function, ...) (CHECK(function(__VA_ARGS__)), COUNT_RETURN(loader, #function))

struct thread_objects {
    cl_command_queue queue;
    cl_kernel bump;
    cl_mem buffer;
};

static void run_round(struct loader *loader, struct thread_objects own, uint64_t round)
{
    size_t size = prepare_upload(loader, round);
    CALL(clEnqueueWriteBuffer, own.queue, own.buffer, CL_TRUE, 0, size, loader->data, 0, NULL,
         NULL);
    cl_int status;
    void *mapping = clEnqueueMapBuffer(own.queue, own.buffer, CL_TRUE, CL_MAP_WRITE, 0,
                                       SMALL_SIZE / 2, 0, NULL, NULL, &status);
    CHECK(status);
    fill_with_noise(loader, mapping, SMALL_SIZE / 2);
    CALL(clEnqueueUnmapMemObject, own.queue, own.buffer, mapping, 0, NULL, NULL);
    for (cl_uint i = 0; i < CHEAP_CALLS; i++)
        CALL(clSetKernelArg, own.bump, 1, sizeof i, &(cl_uint){(cl_uint)round + i});
    const size_t items = SMALL_SIZE / sizeof(cl_uint);
    CALL(clEnqueueNDRangeKernel, own.queue, own.bump, 1, NULL, &items, &items, 0, NULL, NULL);
    CALL(clEnqueueReadBuffer, own.queue, own.buffer, CL_FALSE, 0, SMALL_SIZE, loader->data, 0, NULL,
         NULL);
    CALL(clFinish, own.queue);
    add_readback(loader);
}

static struct thread_objects make_objects(struct loader *loader)
{
    static pthread_mutex_t harness = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&harness);
    struct thread_objects own = {make_queue(IN_ORDER), stock_kernel("bump"),
                                 make_buffer(CL_MEM_READ_WRITE, large_size, NULL)};
    pthread_mutex_unlock(&harness);
    CALL(clSetKernelArg, own.bump, 0, sizeof(cl_mem), &own.buffer);
    CALL(clSetKernelArg, own.bump, 2, sizeof(cl_uint), &(cl_uint){0});
    return own;
}

static void *load(void *loader)
{
    struct thread_objects own = make_objects(loader);
    for (uint64_t round = 0; round < rounds; round++)
        run_round(loader, own, round);
    return NULL;
}

int main(int argc, char **argv)
{
    start(2, (char *[]){argv[0], "fixed"});
    return run_load(argc, argv, load);
}
