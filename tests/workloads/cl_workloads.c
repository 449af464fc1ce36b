/* OpenCL workloads for measuring the cost of a tracer.
 * WORKLOAD_PLATFORM picks the first platform whose name contains its value. */
#include <CL/cl.h>

#include "shared_runs.h"

#define CHECK(status) check_status((status), __LINE__)

enum { SOURCE_ARG, OFFSET_ARG, RESULT_ARG, MASK_ARG, STRIDE_ARG };
enum { MAX_PLATFORMS = 16, ENQUEUES_PER_FINISH = 1000 };

/* fold mixes one source word per lane into the result; the order of launches matters.
 * stamp changes one word in each 4 KiB page of the source. */
static const char *program_source =
    "kernel void fold(global const uint *source, uint offset, global uint *result,\n"
    "                 uint mask, uint stride) {\n"
    "    uint lane = get_global_id(0);\n"
    "    result[lane] = result[lane] * 31u + offset + source[(offset + lane * stride) & mask];\n"
    "}\n"
    "kernel void stamp(global uint *source, uint offset) {\n"
    "    source[get_global_id(0) * 1024u + (offset & 1023u)] += offset;\n"
    "}\n"
    "kernel void refresh(global uint *source, uint offset) {\n"
    "    source[get_global_id(0)] += (offset & 1u) + 1u;\n"
    "}\n";

static cl_device_id chosen_device;
static cl_context context;
static _Thread_local cl_command_queue queue;
static cl_program program;
static _Thread_local cl_kernel kernel;

static void check_status(cl_int status, int line)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "error: OpenCL status %d at line %d\n", status, line);
        exit(1);
    }
}

static cl_device_id find_device(void)
{
    const char *wanted = getenv("WORKLOAD_PLATFORM");
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count;
    CHECK(clGetPlatformIDs(MAX_PLATFORMS, platforms, &count));
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
        char name[256];
        cl_device_id device;
        CHECK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
        if ((!wanted || strstr(name, wanted)) &&
            clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS)
            return device;
    }
    die("no matching OpenCL device");
}

static void open_queue(void)
{
    cl_int status;
    queue = clCreateCommandQueue(context, chosen_device, 0, &status);
    CHECK(status);
}

static void close_queue(void)
{
    if (kernel)
        CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseCommandQueue(queue));
}

static void open_context(void)
{
    cl_device_id device = chosen_device = find_device();
    cl_int status;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    open_queue();
    program = clCreateProgramWithSource(context, 1, &program_source, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
}

static void use_kernel(const char *name)
{
    cl_int status;
    kernel = clCreateKernel(program, name, &status);
    CHECK(status);
}

static void set_word(cl_uint index, cl_uint value)
{
    CHECK(clSetKernelArg(kernel, index, sizeof value, &value));
}

static void set_buffer(cl_uint index, cl_mem buffer)
{
    CHECK(clSetKernelArg(kernel, index, sizeof buffer, &buffer));
}

/* Creates a buffer and passes it as argument `index`. */
static cl_mem create_buffer(cl_uint index, uint32_t *contents, size_t words)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, words * 4, contents, &status);
    CHECK(status);
    set_buffer(index, buffer);
    return buffer;
}

static cl_mem create_zeroed_buffer(cl_uint index, size_t words)
{
    uint32_t *zeros = alloc_words(words);
    cl_mem buffer = create_buffer(index, zeros, words);
    free(zeros);
    return buffer;
}

/* Prepares the fold kernel for a source of `source_words`; returns the result buffer. */
static cl_mem prepare_fold(uint32_t source_words)
{
    use_kernel("fold");
    set_word(MASK_ARG, source_words - 1);
    set_word(STRIDE_ARG, LANE_STRIDE);
    return create_zeroed_buffer(RESULT_ARG, LANES);
}

static void launch(size_t global_size)
{
    const size_t local_size = 64;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global_size, &local_size, 0, NULL, NULL));
}

static void launch_step(uint32_t step, size_t global_size)
{
    set_word(OFFSET_ARG, step_offset(step));
    launch(global_size);
}

/* One untimed launch keeps the driver's kernel compilation out of the loop. */
static void begin_loop(size_t global_size)
{
    launch_step(0, global_size);
    CHECK(clFinish(queue));
    start_timer();
}

static void end_folding(cl_mem result)
{
    uint32_t words[LANES];
    CHECK(clEnqueueReadBuffer(queue, result, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
    stop_timer();
    add_to_checksum(words, LANES);
    CHECK(clReleaseMemObject(result));
}

static void write_block(cl_mem buffer, const uint32_t *block)
{
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BLOCK_BYTES, block, 0, NULL, NULL));
}

static void run_calls(uint32_t scale)
{
    cl_mem result = prepare_fold(LANES);
    cl_mem sources[2] = {create_zeroed_buffer(SOURCE_ARG, LANES),
                         create_zeroed_buffer(SOURCE_ARG, LANES)};
    begin_loop(LANES);
    for (uint32_t step = 0; step < scale; step++) {
        set_word(OFFSET_ARG, step_offset(step));
        set_buffer(SOURCE_ARG, sources[step & 1]);
        if ((step + 1) % CALLS_PER_DISPATCH == 0)
            launch(LANES);
    }
    end_folding(result);
    CHECK(clReleaseMemObject(sources[0]));
    CHECK(clReleaseMemObject(sources[1]));
}

static void run_dispatch(uint32_t scale)
{
    cl_mem result = prepare_fold(LANES), source = create_zeroed_buffer(SOURCE_ARG, LANES);
    begin_loop(LANES);
    for (uint32_t step = 0; step < scale; step++) {
        launch_step(step, LANES);
        if ((step + 1) % ENQUEUES_PER_FINISH == 0) /* bounds the driver's backlog */
            CHECK(clFinish(queue));
    }
    end_folding(result);
    CHECK(clReleaseMemObject(source));
}

static void stream_block(uint32_t *block, uint32_t scale)
{
    cl_mem result = prepare_fold(BLOCK_WORDS);
    cl_mem source = create_zeroed_buffer(SOURCE_ARG, BLOCK_WORDS);
    begin_loop(LANES);
    for (uint32_t step = 0; step < scale; step++) {
        refresh_block(block);
        write_block(source, block);
        launch_step(step, LANES);
    }
    end_folding(result);
    CHECK(clReleaseMemObject(source));
    free(block);
}

static void run_buffers(uint32_t scale)
{
    static cl_mem sources[MANY_BUFFERS];
    cl_mem result = prepare_fold(LANES);
    for (size_t i = 0; i < MANY_BUFFERS; i++)
        sources[i] = create_zeroed_buffer(SOURCE_ARG, LANES);
    begin_loop(LANES);
    for (uint32_t step = 0; step < scale; step++) {
        set_buffer(SOURCE_ARG, sources[step_offset(step) % MANY_BUFFERS]);
        launch_step(step, LANES);
        if ((step + 1) % ENQUEUES_PER_FINISH == 0)
            CHECK(clFinish(queue));
    }
    end_folding(result);
    for (size_t i = 0; i < MANY_BUFFERS; i++)
        CHECK(clReleaseMemObject(sources[i]));
}

static void run_calls_in_own_queue(uint32_t scale)
{
    open_queue();
    run_calls(scale);
    close_queue();
}

static void run_threads(uint32_t scale)
{
    run_in_threads(run_calls_in_own_queue, scale);
}

static void run_reupload(uint32_t scale)
{
    uint32_t *blocks[REUPLOAD_BLOCKS];
    for (unsigned i = 0; i < REUPLOAD_BLOCKS; i++)
        blocks[i] = make_float_block(i + 1);
    cl_mem result = prepare_fold(BLOCK_WORDS);
    cl_mem source = create_zeroed_buffer(SOURCE_ARG, BLOCK_WORDS);
    begin_loop(LANES);
    for (uint32_t step = 0; step < scale; step++) {
        write_block(source, blocks[step % REUPLOAD_BLOCKS]);
        launch_step(step, LANES);
    }
    end_folding(result);
    CHECK(clReleaseMemObject(source));
    for (unsigned i = 0; i < REUPLOAD_BLOCKS; i++)
        free(blocks[i]);
}

static void run_map(uint32_t scale)
{
    cl_mem result = prepare_fold(MAPPED_WORDS);
    cl_mem source = create_zeroed_buffer(SOURCE_ARG, MAPPED_WORDS);
    begin_loop(LANES);
    for (uint32_t step = 0; step < scale; step++) {
        cl_int status;
        uint32_t *mapping = clEnqueueMapBuffer(queue, source, CL_TRUE, CL_MAP_WRITE, 0,
                                               MAPPED_BYTES, 0, NULL, NULL, &status);
        CHECK(status);
        touch_pages(mapping, step, MAP_TOUCHED_PAGES);
        CHECK(clEnqueueUnmapMemObject(queue, source, mapping, 0, NULL, NULL));
        launch_step(step, LANES);
    }
    end_folding(result);
    CHECK(clReleaseMemObject(source));
}

static void read_back(bool changes_all, uint32_t scale)
{
    size_t lanes = changes_all ? BLOCK_WORDS : BLOCK_WORDS / PAGE_WORDS;
    uint32_t *block = make_float_block(1);
    use_kernel(changes_all ? "refresh" : "stamp");
    cl_mem source = create_buffer(SOURCE_ARG, block, BLOCK_WORDS);
    begin_loop(lanes);
    for (uint32_t step = 0; step < scale; step++) {
        launch_step(step, lanes);
        CHECK(clEnqueueReadBuffer(queue, source, CL_TRUE, 0, BLOCK_BYTES, block, 0, NULL, NULL));
        add_to_checksum(block, BLOCK_WORDS);
    }
    stop_timer();
    CHECK(clReleaseMemObject(source));
    free(block);
}

static const Workload workloads[] = {
    {"calls", "two clSetKernelArg calls; a launch every 10000 steps", run_calls},
    {"dispatch", "an argument and a tiny launch", run_dispatch},
    {"upload", "4 MiB of fresh floats and a tiny launch", run_upload},
    {"upload-random", "4 MiB of fresh random bytes and a tiny launch", run_upload_random},
    {"reupload", "one of four fixed 4 MiB blocks and a tiny launch", run_reupload},
    {"map", "map 64 MiB, touch 1% of its pages, unmap, launch", run_map},
    {"readback", "a launch and a 4 MiB read", run_readback},
    {"readback-fresh", "the same, after a launch that changes every word", run_readback_fresh},
    {"buffers", "one of 10000 buffers as an argument, and a step of dispatch", run_buffers},
    {"threads", "a step of calls in each of four threads", run_threads},
};

int main(int argc, char **argv)
{
    uint32_t scale;
    const Workload *workload =
        parse_arguments(argc, argv, workloads, sizeof workloads / sizeof *workloads, &scale);
    open_context();
    workload->run(scale);
    print_result(workload, scale);
    close_queue();
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseContext(context));
    return 0;
}
