/* What a program does with its own memory must work as before, and what is lost must be marked. */
#include "tests/programs/cl/scenario.h"
#include "tests/programs/random_writes.h"

static cl_uint host[2 * COUNT];

static void *map_memory(size_t size, int flags, int file)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, 0);
    insist(memory != MAP_FAILED, "mmap");
    return memory;
}

static cl_mem lend(void *memory, size_t size)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(env.context, CL_MEM_USE_HOST_PTR, size, memory, &status);
    CHECK(status);
    return buffer;
}

static void unmap(cl_mem data, void *mapping)
{
    CHECK(clEnqueueUnmapMemObject(queue, data, mapping, 0, NULL, NULL));
}

static void grown_after_release(void)
{
    void *memory = memset(map_memory(LARGEST, MAP_PRIVATE | MAP_ANONYMOUS, -1), 1, LARGEST);
    CHECK(clReleaseMemObject(lend(memory, 1000000)));
    insist(mremap(memory, LARGEST, (size_t)2 * LARGEST, MREMAP_MAYMOVE) != MAP_FAILED, "mremap");
}

/* An arena commits more of what it has reserved, while a busy buffer lies in it. */
static void committed_while_in_use(void)
{
    const size_t size = 1 << 20;
    char *arena = map_memory(4 * size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    insist(!mprotect(arena, size, 0) && !mprotect(arena + 2 * size, 2 * size, 0), "mprotect");
    cl_mem data = lend(memset(arena + size, 1, size), size);
    for (int i = 0; i < 400; i++)
        bump(data, 1);
    CHECK(clFinish(queue));
    insist(!mprotect(arena + 2 * size, size, PROT_READ | PROT_WRITE), "mprotect");
    memset(arena + 2 * size, 2, size);
    CHECK(clReleaseMemObject(data));
    insist(mremap(arena + size, 2 * size, 8 * size, MREMAP_MAYMOVE) != MAP_FAILED, "mremap");
}

/* Prints how many mappings the pool has become. */
static void pooled(void)
{
    const size_t count = 300, size = 270000;
    char *pool = map_memory(count * size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    for (size_t i = 0; i < count; i++)
        lend(pool + i * size, size);
    FILE *listing = fopen("/proc/self/maps", "r");
    int pieces = 1;
    for (char line[8192]; listing && fgets(line, sizeof line, listing);)
        pieces += strtoull(line, NULL, 16) - (uintptr_t)pool - 1 < count * size - 1;
    printf("%d\n", pieces);
    insist(listing && fclose(listing) == 0, "/proc/self/maps");
}

/* By a child, by pwrite() and through a second mapping. */
static void filled_from_outside(void)
{
    int file = memfd_create("frames", MFD_CLOEXEC);
    insist(ftruncate(file, LARGEST) == 0, "ftruncate");
    unsigned char *memory = memset(map_memory(LARGEST, MAP_SHARED, file), 1, LARGEST);
    cl_mem data = lend(memory, LARGEST), copy = make_ramp(0, 0);
    for (cl_uint way = 0; way < 3; way++) {
        void *mapping =
            clEnqueueMapBuffer(queue, data, CL_TRUE, CL_MAP_WRITE, 0, LARGEST, 0, NULL, NULL, NULL);
        fill_ramp(host, 100 * way);
        if (way == 0)
            store_in_child((struct write){memory, (unsigned char *)host, BYTES});
        else if (way == 1)
            insist(pwrite(file, host, BYTES, 0) == BYTES, "pwrite");
        else
            memcpy(map_memory(BYTES, MAP_SHARED, file), host, BYTES);
        unmap(data, mapping);
        CHECK(clEnqueueCopyBuffer(queue, data, copy, 0, 0, BYTES, 0, NULL, NULL));
        read_ramp("copy", queue, copy, 100 * way);
    }
}

static const char secret[] = "HEAPSECRET /home/account7/key   ";

/* With `is_numbered`, every other word of it is a count. */
static void free_secrets(size_t size, bool is_numbered)
{
    static volatile char *blocks[40];
    for (size_t i = 0; i < 40; i++) {
        blocks[i] = malloc(size + 512);
        for (size_t at = 0; at < size + 512; at++)
            blocks[i][at] = secret[at % strlen(secret)];
        for (size_t at = 0; is_numbered && at < size / sizeof(cl_uint); at++)
            ((volatile cl_uint *)blocks[i])[at] = at % 2 ? 0x5ec2e75e : (cl_uint)at;
    }
    for (size_t i = 0; i < 40; i += 2)
        free((void *)blocks[i]);
}

static void *map_all(cl_mem data, size_t size, cl_map_flags flags)
{
    return clEnqueueMapBuffer(queue, data, CL_TRUE, flags, 0, size, 0, NULL, NULL, NULL);
}

static void stale_in_padding(void)
{
    enum { SIZE = 60000 };
    free_secrets(SIZE, true);
    cl_mem data = make_buffer(CL_MEM_ALLOC_HOST_PTR, SIZE, NULL);
    cl_uint *words = map_all(data, SIZE, CL_MAP_WRITE);
    require(words[1001] == 0x5ec2e75e, "a driver that reuses the heap");
    for (size_t i = 0; i < SIZE / sizeof *words; i += 4)
        words[i] = words[i + 1] = 1;
    unmap(data, words);
}

static void stale_after_a_kernel(void)
{
    enum { SIZE = 60000 };
    cl_kernel first = make_kernel("kernel void first(global uint *a) { *a = 1; }", "first", NULL);
    free_secrets(SIZE, false);
    cl_mem data = make_buffer(CL_MEM_ALLOC_HOST_PTR, SIZE, NULL);
    set_mem(first, 0, data);
    launch(queue, first, COUNT, NULL, NULL);
    void *mapping = map_all(data, SIZE, CL_MAP_WRITE_INVALIDATE_REGION);
    require(memmem(mapping, SIZE, secret, strlen(secret)), "a driver that reuses the heap");
    unmap(data, memset(mapping, 1, 16));
}

/* Each new buffer is likely to start with what the last one held. */
static void same_job_again(void)
{
    cl_kernel first = make_kernel("kernel void first(global uint *a) { *a = 1; }", "first", NULL);
    for (int job = 0; job < 6; job++) {
        cl_mem data = clCreateBuffer(env.context, 0, BYTES, NULL, NULL);
        set_mem(first, 0, data);
        launch(queue, first, COUNT, NULL, NULL);
        cl_uint *words = map_all(data, BYTES, CL_MAP_WRITE);
        for (cl_uint i = 1; i < COUNT; i++)
            words[i] = 1000003 * i;
        unmap(data, words);
        CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
        usleep(10000);
        CHECK(clReleaseMemObject(data));
    }
}

/* `stale SIZE FLAGS` frees a secret, and then twice fills only the start of a new buffer. */
static void stale(void)
{
    size_t size = strtoul(arguments[0], NULL, 10);
    cl_mem copy = make_ramp(0, 0);
    free_secrets(size, false);
    cl_mem data = make_buffer(CL_MEM_ALLOC_HOST_PTR, size, NULL);
    for (int round = 0; round < 2; round++) {
        void *mapping = map_all(data, size, strtoul(arguments[1], NULL, 10));
        require(memmem(mapping, size, secret, strlen(secret)), "a driver that reuses the heap");
        memset(mapping, round, 16);
        unmap(data, mapping);
    }
    CHECK(clEnqueueCopyBuffer(queue, data, copy, 0, 0, 16, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, copy, CL_TRUE, 0, 16, host, 0, NULL, NULL));
}

static void read_later(cl_mem data, cl_uint *target, cl_event *done)
{
    CHECK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, BYTES, target, 0, NULL, done));
}

static void wait_beside_write(bool changes_source)
{
    cl_command_queue other = make_queue(IN_ORDER);
    CHECK(clEnqueueWriteBuffer(queue, make_ramp(0, 0), CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    for (int i = 0; i < 6; i++)
        CHECK(clFinish(other));
    host[0] += changes_source;
}

static void source_kept(void)
{
    wait_beside_write(false);
}

static void source_changed_late(void)
{
    wait_beside_write(true);
}

static void result_half_overwritten(void)
{
    cl_event *first = new_event();
    read_later(make_ramp(0, 0), host, first);
    read_later(make_ramp(0, 100), host + COUNT / 2, NULL);
    CHECK(clWaitForEvents(1, first));
}

static void result_never_awaited(void)
{
    read_later(make_ramp(0, 0), host, NULL);
    exit(EXIT_SUCCESS);
}

static void map_never_awaited(void)
{
    cl_mem data = make_ramp(0, 0);
    unmap(data,
          clEnqueueMapBuffer(queue, data, CL_FALSE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL));
}

/* The host writes the odd words of fine-grained SVM while a kernel writes the even ones. */
static void beside_kernel(void)
{
    require(device_value(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_BUFFER, "SVM");
    cl_uint *svm = clSVMAlloc(env.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0);
    cl_kernel kernel = make_kernel(
        "kernel void even(global uint *data) { data[2 * get_global_id(0)] += 7; }", "even", NULL);
    memset(svm, 1, BYTES);
    CHECK(clSetKernelArgSVMPointer(kernel, 0, svm));
    for (cl_uint round = 0; round < 3; round++) {
        launch(queue, kernel, COUNT / 2, NULL, NULL);
        for (size_t i = 1; i < COUNT; i += 2)
            svm[i] = round % 2 ? 0x01010101 : 5;
        CHECK(clFinish(queue));
    }
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(grown_after_release),
        SCENARIO(pooled),
        SCENARIO(filled_from_outside),
        SCENARIO(committed_while_in_use),
        SCENARIO(stale),
        SCENARIO(stale_in_padding),
        SCENARIO(stale_after_a_kernel),
        SCENARIO(same_job_again),
        SCENARIO(source_kept),
        SCENARIO(source_changed_late),
        SCENARIO(result_half_overwritten),
        SCENARIO(result_never_awaited),
        SCENARIO(map_never_awaited),
        SCENARIO(beside_kernel),
        {0},
    };
    return run_scenario(argc, argv, scenarios);
}
