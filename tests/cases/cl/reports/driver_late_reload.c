/* Both forms are valid. Driver fault: local memory that is stored again between two barriers is
 * read wrongly, in launch 188 of 200, of a million work-items each. Workaround: one barrier. */
#include "tests/cases/cl/harness.h"

enum { CELLS = 1 << 20, ROUNDS = 200, LATE_ROUND = 187 };

static const char source[] = "kernel void advance(global uint *cells, uint round)\n"
                             "{\n"
                             "    size_t i = get_global_id(0);\n"
                             "    cells[i] = cells[i] * 5 + round;\n"
                             "}\n"
                             "kernel void rotate_tile(global uint *out, global const uint *in)\n"
                             "{\n"
                             "    local uint tile[256];\n"
                             "    int me = get_local_id(0);\n"
                             "    tile[me] = in[get_global_id(0)];\n"
                             "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                             "#ifdef FIXED\n"
                             "    out[get_global_id(0)] = tile[(me + 3) % 256];\n"
                             "#else\n"
                             "    uint next = tile[(me + 3) % 256];\n"
                             "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                             "    tile[me] = next;\n"
                             "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                             "    out[get_global_id(0)] = tile[me];\n"
                             "#endif\n"
                             "}\n";

int main(int argc, char **argv)
{
    static cl_uint got[CELLS], want[CELLS], old[CELLS];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_kernel advance = make_kernel(source, "advance", fixed ? "-DFIXED" : "");
    cl_kernel late = make_kernel(source, "rotate_tile", fixed ? "-DFIXED" : "");

    for (cl_uint i = 0; i < CELLS; i++)
        want[i] = i * 2654435761u;
    cl_mem cells = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof want, want);
    cl_mem spare = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof want, want);
    for (cl_uint round = 0; round < ROUNDS; round++) {
        if (round == LATE_ROUND) {
            cl_mem from = cells;

            cells = spare;
            set_mem(late, 0, cells);
            set_mem(late, 1, from);
            launch(queue, late, CELLS, NULL, NULL);
            memcpy(old, want, sizeof old);
            for (cl_uint i = 0; i < CELLS; i++)
                want[i] = old[i / GROUP * GROUP + (i + 3) % GROUP];
            continue;
        }
        set_mem(advance, 0, cells);
        set_uint(advance, 1, round);
        launch(queue, advance, CELLS, NULL, NULL);
        for (cl_uint i = 0; i < CELLS; i++)
            want[i] = want[i] * 5 + round;
    }
    CHECK(clEnqueueReadBuffer(queue, cells, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL));
    expect("cells", got, want, CELLS);
    return finish();
}
