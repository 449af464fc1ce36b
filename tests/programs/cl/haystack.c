/* haystack ROUNDS: each round uploads 32 kB that do not compress and mixes them into a large
 * buffer, with events throughout. One late round also copies that buffer, which a faulty driver
 * gets wrong. */
#include "tests/cases/cl/harness.h"

enum { INPUT_WORDS = 8192, STATE_WORDS = 32 * INPUT_WORDS };

static const char mix_source[] =
    "kernel void mix_in(global uint *state, global const uint *input,\n"
    "                   uint first)\n"
    "{\n"
    "    uint i = get_global_id(0);\n"
    "    state[first + i] = 3 * state[first + i] + input[i];\n"
    "}\n";

static cl_uint *random_words(size_t count)
{
    static cl_uint words[STATE_WORDS];
    static uint64_t seed;
    for (size_t i = 0; i < count; i++)
        words[i] = (cl_uint)((seed = seed * UINT64_C(6364136223846793005) + 1) >> 32);
    return words;
}

int main(int argc, char **argv)
{
    static cl_uint seen[STATE_WORDS];
    long rounds = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    start(2, (char *[]){argv[0], "fixed"});
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel kernel = make_kernel(mix_source, "mix_in", NULL);
    cl_mem state = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof seen, random_words(STATE_WORDS));
    cl_mem copy = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof seen, random_words(STATE_WORDS));
    set_mem(kernel, 0, state);

    for (long round = 0; round < rounds; round++) {
        cl_int status;
        cl_mem input =
            clCreateBuffer(env.context, CL_MEM_COPY_HOST_PTR, INPUT_WORDS * sizeof(cl_uint),
                           random_words(INPUT_WORDS), &status);
        CHECK(status);
        set_mem(kernel, 1, input);
        set_uint(kernel, 2, round * INPUT_WORDS % STATE_WORDS);
        cl_event mixed;
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){INPUT_WORDS}, NULL, 0, NULL,
                                     &mixed));
        if (round == rounds * 9 / 10)
            CHECK(clEnqueueCopyBuffer(queue, state, copy, 0, 0, sizeof seen, 1, &mixed, NULL));
        CHECK(clWaitForEvents(1, &mixed));
        CHECK(clReleaseEvent(mixed));
        CHECK(clReleaseMemObject(input));
    }
    CHECK(clEnqueueReadBuffer(queue, copy, CL_FALSE, 0, sizeof seen, seen, 0, NULL, NULL));
    CHECK(clFinish(queue));
    return finish();
}
