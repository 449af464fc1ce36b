/* Fault: two buffers swap roles each step, so the second step writes the one
 * created CL_MEM_READ_ONLY. Fix: create it CL_MEM_READ_WRITE. */
#include "harness.h"

static const char source[] = "kernel void advance(global uint *next, global const uint *current)\n"
                             "{\n"
                             "    size_t i = get_global_id(0);\n"
                             "    next[i] = current[i] + 50;\n"
                             "}\n";

int main(int argc, char **argv)
{
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel advance = make_kernel(source, "advance", NULL);
    cl_mem state[2];

    state[0] = make_ramp(fixed ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY, 0);
    state[1] = make_ramp(CL_MEM_READ_WRITE, 0);
    for (int step = 0; step < 2; step++) {
        set_mem(advance, 0, state[1 - step]);
        set_mem(advance, 1, state[step]);
        launch(queue, advance, COUNT, NULL, NULL);
    }
    read_ramp("state", queue, state[0], 100);
    return finish();
}
