/* A kernel writes the even words of a buffer, and the host, through maps, the odd ones: 32 of them,
 * one in each round through read(). */
#include "tests/cases/cl/harness.h"

#include <unistd.h>

enum { PAIRS = 1 << 17, WORDS = 2 * PAIRS };

static const char add_source[] = "kernel void add(global uint *words)\n"
                                 "{\n"
                                 "    size_t i = 2 * get_global_id(0);\n"
                                 "    words[i] += words[i + 1] + 1;\n"
                                 "}\n";

static void store_through_pipe(cl_uint *word, cl_uint value)
{
    int ends[2];
    if (pipe(ends) != 0 || write(ends[1], &value, 4) != 4 || read(ends[0], word, 4) != 4) {
        perror("read() into the mapping");
        exit(EXIT_BROKEN);
    }
    close(ends[0]);
    close(ends[1]);
}

int main(int argc, char **argv)
{
    static cl_uint model[WORDS];
    static cl_uint got[WORDS];
    start_clean(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel add = make_kernel(add_source, "add", NULL);
    cl_mem buffer = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof model, model);
    set_mem(add, 0, buffer);

    for (cl_uint round = 1; round <= 8; round++) {
        launch(queue, add, PAIRS, NULL, NULL);
        for (size_t k = 0; k < WORDS; k += 2)
            model[k] += model[k + 1] + 1;
        cl_int status;
        cl_uint *words = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, sizeof model,
                                            0, NULL, NULL, &status);
        CHECK(status);
        for (cl_uint n = 0; n < 4; n++) {
            size_t k = (round * 4 + n) * 7919 % PAIRS * 2 + 1;
            model[k] = round;
            if (n == 0)
                store_through_pipe(&words[k], round);
            else
                words[k] = round;
        }
        CHECK(clEnqueueUnmapMemObject(queue, buffer, words, 0, NULL, NULL));
    }
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL));
    expect("words", got, model, WORDS);
    return finish();
}
