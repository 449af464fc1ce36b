/* Programs that hold several scenarios: `PROGRAM NAME [ARGUMENT...]` runs one, and exits as a case
 * does. With SCENARIO_SKEW set, bump() adds one more on PoCL than elsewhere. */
#pragma once

#include "tests/cases/cl/harness.h"

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(function) ((struct scenario){.name = #function, .run = (function)})

static cl_command_queue queue;
static char **arguments;
static cl_uint skew;

static const char bump_source[] = "kernel void bump(global uint *data, uint amount)\n"
                                  "{\n"
                                  "#if defined(SKEW) && defined(POCL_DEVICE_ADDRESS_BITS)\n"
                                  "    amount++;\n"
                                  "#endif\n"
                                  "    data[get_global_id(0)] += amount;\n"
                                  "}\n";

static inline cl_kernel bump_kernel(void)
{
    static cl_kernel kernel;
    if (!kernel)
        kernel = make_kernel(bump_source, "bump", skew ? "-DSKEW" : NULL);
    return kernel;
}

/* Adds `amount` to a ramp, on the driver that records it. */
static inline void bump_with(cl_kernel kernel, cl_mem data, cl_uint amount)
{
    set_mem(kernel, 0, data);
    set_uint(kernel, 1, amount - skew);
    launch(queue, kernel, COUNT, NULL, NULL);
}

static inline void bump(cl_mem data, cl_uint amount)
{
    bump_with(bump_kernel(), data, amount);
}

static inline cl_mem bumped_ramp(cl_uint first)
{
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0);
    bump(data, first);
    return data;
}

static inline cl_event make_user_event(void)
{
    cl_int status;
    cl_event *event = new_event();
    *event = clCreateUserEvent(env.context, &status);
    CHECK(status);
    return *event;
}

static inline int run_scenario(int argc, char **argv, const struct scenario *scenarios)
{
    /* Without arguments it lists them. */
    for (; scenarios->name && (argc < 2 || strcmp(argv[1], scenarios->name) != 0); scenarios++) {
        if (argc < 2)
            puts(scenarios->name);
    }
    if (!scenarios->name)
        return argc < 2 ? EXIT_SUCCESS : EXIT_BROKEN;
    arguments = argv + 2;
    skew = getenv("SCENARIO_SKEW") != NULL;
    start(2, (char *[]){argv[0], "fixed"});
    queue = make_queue(IN_ORDER);
    scenarios->run();
    return finish();
}
