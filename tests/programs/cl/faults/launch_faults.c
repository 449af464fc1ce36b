/* Faults that depend on what kernels really access, and calls that fail. */
#include "tests/programs/cl/faults.h"

static const char source[] =
    "typedef struct { uint id; uint4 colour; } walker;\n"
    "kernel void paint(global walker *all) { all[0].id = 1; }\n"
    "kernel void advance(global uint *data, uint first) { data[first + get_global_id(0)]++; }\n"
    "kernel void trace(global uint *data, uint level) { if (level > 50) data[0] = 1; }\n";

static cl_kernel with_arguments(const char *name, cl_mem data, cl_uint value)
{
    cl_kernel kernel = make_kernel(source, name, NULL);
    set_mem(kernel, 0, data);
    set_uint(kernel, 1, value);
    return kernel;
}

static void launch_items(cl_command_queue queue, cl_kernel kernel, size_t items)
{
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

static void read_word(cl_command_queue queue, cl_mem data, size_t index)
{
    cl_uint word;
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, index * sizeof word, sizeof word, &word, 0,
                              NULL, NULL));
}

static void halves_on_two_queues(bool fixed)
{
    cl_kernel step = with_arguments("advance", make_ramp(0, 0), 0);
    launch_items(make_queue(IN_ORDER), step, GROUP);
    set_uint(step, 1, fixed ? GROUP : GROUP - 1);
    launch_items(make_queue(IN_ORDER), step, GROUP);
}

/* The launch that wrote the word is not the latest of its kernel. */
static void read_after_an_older_launch(bool fixed)
{
    cl_command_queue first = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    cl_kernel step = with_arguments("advance", data, 10);
    for (cl_uint round = 0; round < 3; round++) {
        set_uint(step, 1, 10 + round);
        launch_items(first, step, 1);
        if (fixed && round == 0)
            CHECK(clFinish(first));
    }
    read_word(make_queue(IN_ORDER), data, 10);
}

static void store_behind_a_branch(bool fixed)
{
    cl_mem data = make_ramp(CL_MEM_READ_ONLY, 0);
    launch_items(make_queue(IN_ORDER), with_arguments("trace", data, fixed ? 40 : 60), 1);
}

static void packed_structures(bool fixed)
{
    cl_kernel paint = make_kernel(source, "paint", NULL);
    set_mem(paint, 0, make_buffer(0, 7 * (fixed ? 32 : 20), NULL));
    launch_items(make_queue(IN_ORDER), paint, 7);
}

static void launch_fails_without_a_retry(bool fixed)
{
    const size_t items = 10;
    const size_t group = 4;
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    cl_kernel step = with_arguments("advance", data, 0);
    clEnqueueNDRangeKernel(queue, step, 1, NULL, &items, &group, 0, NULL, NULL);
    if (fixed)
        launch_items(queue, step, items);
    read_word(queue, data, 0);
}

static void launch_fails_while_tuning(bool fixed)
{
    const size_t items = 12;
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    cl_kernel step = with_arguments("advance", data, 0);
    for (size_t group = fixed ? 2 : 8; group <= 8; group *= 2)
        clEnqueueNDRangeKernel(queue, step, 1, NULL, &items, &group, 0, NULL, NULL);
    read_word(queue, data, 0);
}

static void launch_fails_before_another_kernel(bool fixed)
{
    const size_t items = 10;
    const size_t group = fixed ? 5 : 4;
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    clEnqueueNDRangeKernel(queue, with_arguments("trace", data, 60), 1, NULL, &items, &group, 0,
                           NULL, NULL);
    launch_items(queue, with_arguments("advance", data, 0), items);
}

/* No trace tells the largest work-group of a kernel. */
static void launch_fails_for_a_limit(bool fixed)
{
    const size_t items = fixed ? 1 : 1 << 20;
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    clEnqueueNDRangeKernel(queue, with_arguments("trace", data, 60), 1, NULL, &items, &items, 0,
                           NULL, NULL);
    read_word(queue, data, 0);
}

static void argument_of_the_wrong_size(bool fixed)
{
    const cl_ulong wide = 3;
    cl_kernel step = with_arguments("advance", make_ramp(0, 0), 0);
    clSetKernelArg(step, 1, sizeof wide, &wide);
    if (fixed)
        set_uint(step, 1, 3);
    launch_items(make_queue(IN_ORDER), step, 1);
}

static void write_past_the_end(bool fixed)
{
    static const cl_uint words[2];
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    clEnqueueWriteBuffer(queue, data, CL_TRUE, BYTES - (fixed ? 8 : 4), sizeof words, words, 0,
                         NULL, NULL);
    read_word(queue, data, COUNT - 1);
}

static void build_fails(bool fixed)
{
    const char *text = "kernel void advance(global uint *data) { data[0] = missing; }";
    cl_program program = clCreateProgramWithSource(env.context, 1, &text, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "advance", NULL);
    if (fixed)
        kernel = with_arguments("advance", make_ramp(0, 0), 0);
    clSetKernelArg(kernel, 1, sizeof(cl_uint), &(cl_uint){1});
    CHECK(clReleaseProgram(program));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(halves_on_two_queues),
        SCENARIO(read_after_an_older_launch),
        SCENARIO(store_behind_a_branch),
        SCENARIO(packed_structures),
        SCENARIO(launch_fails_without_a_retry),
        SCENARIO(launch_fails_while_tuning),
        SCENARIO(launch_fails_before_another_kernel),
        SCENARIO(launch_fails_for_a_limit),
        SCENARIO(argument_of_the_wrong_size),
        SCENARIO(write_past_the_end),
        SCENARIO(build_fails),
        {0},
    };
    return run_scenario(argc, argv, scenarios);
}
