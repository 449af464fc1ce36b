/* Programs with bytes that no kernel reads, mostly the word SECRET. Each adds 7 to a ramp. */
#include "tests/programs/cl/scenario.h"

static cl_kernel add_kernel(void)
{
    return make_kernel("kernel void add(global uint *data, uint amount)\n"
                       "{ data[get_global_id(0)] += amount; }\n",
                       "add", NULL);
}

static void scribble(volatile void *bytes, size_t size)
{
    static const char word[] = "SECRET, ";
    for (size_t i = 0; i < size; i++)
        ((volatile char *)bytes)[i] = word[i % strlen(word)];
}

/* Only the start of a fresh buffer is written, and the rest may be freed memory. */
static void stale_heap(void)
{
    enum { SIZE = 60000, BLOCKS = 400 };
    static void *blocks[BLOCKS];
    cl_kernel kernel = add_kernel();
    for (size_t i = 0; i < BLOCKS; i++)
        scribble(blocks[i] = malloc(SIZE + 512), SIZE + 512);
    for (size_t i = 0; i < BLOCKS; i += 2)
        free(blocks[i]);
    cl_mem data = make_buffer(CL_MEM_ALLOC_HOST_PTR, SIZE, NULL);
    cl_int status;
    cl_uint *view =
        clEnqueueMapBuffer(queue, data, CL_TRUE, CL_MAP_WRITE, 0, SIZE, 0, NULL, NULL, &status);
    CHECK(status);
    fill_ramp(view, 0);
    CHECK(clEnqueueUnmapMemObject(queue, data, view, 0, NULL, NULL));
    bump_with(kernel, data, 7);
    read_ramp("data", queue, data, 7);
}

static void unread_end(void)
{
    static cl_uint values[2 * COUNT];
    scribble(values, sizeof values);
    fill_ramp(values, 0);
    cl_mem data = make_buffer(CL_MEM_USE_HOST_PTR, sizeof values, values);
    bump_with(add_kernel(), data, 7);
    static cl_uint all[2 * COUNT];
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, sizeof all, all, 0, NULL, NULL));
    expect_ramp("data", all, 7);
}

static void mostly_zeros(void)
{
    static cl_uint values[1000 * COUNT];
    fill_ramp(values, 0);
    cl_mem data = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof values, values);
    bump_with(add_kernel(), data, 7);
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    expect_ramp("data", values, 7);
}

static void before_and_after(void)
{
    cl_uint values[COUNT];
    scribble(values, BYTES);
    cl_mem data = make_buffer(CL_MEM_COPY_HOST_PTR, BYTES, values);
    fill_ramp(values, 0);
    CHECK(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
    bump_with(add_kernel(), data, 7);
    read_ramp("data", queue, data, 7);
    scribble(values, BYTES);
    CHECK(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
}

static void run_with_structure(const char *statements)
{
    struct {
        cl_uchar amount;
        cl_long aligned;
        char note[40];
    } settings;
    scribble(&settings, sizeof settings);
    settings.amount = 7;
    char source[512];
    snprintf(source, sizeof source,
             "typedef struct { uchar amount; long aligned; char note[40]; } Settings;\n"
             "kernel void bump(global uint *data, Settings settings) { %s }\n",
             statements);
    cl_kernel kernel = make_kernel(source, "bump", NULL);
    cl_mem data = make_ramp(0, 0);
    set_mem(kernel, 0, data);
    CHECK(clSetKernelArg(kernel, 1, sizeof settings, &settings));
    launch(queue, kernel, COUNT, NULL, NULL);
    read_ramp("data", queue, data, 7);
}

static void structure(void)
{
    run_with_structure("data[get_global_id(0)] += settings.amount;");
}

/* Here the kernel does read it all. */
static void copied_structure(void)
{
    run_with_structure("union { Settings all; uchar first; } copy;\n"
                       "copy.all = settings;\n"
                       "data[get_global_id(0)] += copy.first;");
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {SCENARIO(stale_heap),
                                         SCENARIO(unread_end),
                                         SCENARIO(mostly_zeros),
                                         SCENARIO(before_and_after),
                                         SCENARIO(structure),
                                         SCENARIO(copied_structure),
                                         {0}};
    return run_scenario(argc, argv, scenarios);
}
