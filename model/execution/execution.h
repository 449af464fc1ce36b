/* Runs a trace without a driver: it follows the contents of each buffer and image, and gives each
 * launch its inputs, so that the interpreter can run it. Whatever it cannot follow, such as a draw,
 * leaves contents that are unknown. One thread at a time may use an execution:
 *
 *     for (struct traced_launch *launch; (launch = execution_next(execution));)
 *         if (is_wanted(launch))
 *             execution_run(execution, &limits);
 */
#pragma once

#include "model/call_mark.h"
#include "model/execution/code.h"
#include "model/payload_owners.h"
#include "proto/reader.h"
#include "shader/interpreter/launch.h"

struct execution;

struct execution_options {
    struct analysis *analysis; /* both must outlive the execution */
    struct facts_cache *facts;
    bool only_lists; /* it follows no contents, and no launch may be run */
    bool compares;   /* each readback with what is allowed: see execution_comparison() */
};

/* It reads the trace from its start. The trace must outlive it. */
struct execution *execution_create(struct trace *trace, const struct execution_options *options);
void execution_destroy(struct execution *execution);

/* It lasts until the next, but what it points at lasts as long as the execution. */
struct traced_launch {
    struct call_mark call;
    const struct kernel *kernel;
    uint64_t grid; /* the same for launches of one kernel with the same sizes */
    bool has_returned;

    /* From execution_run(). Each `object` in the result is a struct storage, and lasts as the
     * launch does. */
    const char *obstacle; /* NULL, or a clause that says why it could not run */
    const char *doubt; /* NULL, or a clause that says why the driver may have run something else */
    struct launch_result result;
};

/* NULL at the end of the trace. If the last launch was not run, its outputs become unknown. */
const struct traced_launch *execution_next(struct execution *execution);

/* Runs the launch that execution_next() gave. The first time for a source waits for a compiler. */
void execution_run(struct execution *execution, const struct launch_limits *limits);

/* All the readbacks so far. */
struct readback_comparison {
    struct comparison bytes; /* its offset counts in the object */
    struct call_mark call;   /* that read the first wrong number */
    char *object;
    char *doubt; /* NULL, or that of a launch before the first wrong number */
};

const struct readback_comparison *execution_comparison(const struct execution *execution);
