/* Runs one of a program's scenarios, which have a faulty and a fixed form: NAME bug|fixed. Only the
 * checker's findings count, so neither form looks at its results. */
#pragma once

#include "tests/cases/cl/harness.h"

#include <CL/cl_icd.h>

struct scenario {
    const char *name;
    void (*run)(bool fixed);
};

#define SCENARIO(name) \
    {                  \
#name, name    \
    }

/* Unseen by the checker, so that a faulty form cannot really crash or hang. */
static inline void finish_unseen(cl_command_queue queue)
{
    CHECK((*(const cl_icd_dispatch *const *)queue)->clFinish(queue));
}

static inline cl_event make_user_event(void)
{
    cl_int status = CL_SUCCESS;
    cl_event event = *new_event() = clCreateUserEvent(env.context, &status);
    CHECK(status);
    return event;
}

/* Either event pointer may be NULL. */
static inline void bump(cl_command_queue queue, cl_mem data, const cl_event *after, cl_event *done)
{
    static cl_kernel kernel;
    if (!kernel)
        kernel = stock_kernel("bump");
    set_bump(kernel, data, 1, FAST);
    launch(queue, kernel, GROUP, after, done);
}

static inline void fill(cl_command_queue queue, cl_mem data, size_t offset, size_t size)
{
    const cl_uint zero = 0;
    CHECK(clEnqueueFillBuffer(queue, data, &zero, sizeof zero, offset, size, 0, NULL, NULL));
}

static inline int run_scenario(int argc, char **argv, const struct scenario *scenarios)
{
    for (; argc == 3 && scenarios->name; scenarios++) {
        if (strcmp(argv[1], scenarios->name) == 0) {
            scenarios->run(start(argc - 1, argv + 1));
            return finish();
        }
    }
    fprintf(stderr, "usage: %s SCENARIO bug|fixed\n", argv[0]);
    return EXIT_BROKEN;
}
