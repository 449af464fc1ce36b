/* Runs a trace without a driver: it follows the contents of each buffer and image, and gives each
 * launch its inputs, so that the interpreter can run it. Whatever it cannot follow, such as a draw,
 * leaves contents that are unknown. In a replay's output, captures give the driver's own contents,
 * so each launch is judged on the inputs that it really had. One thread at a time may use an
 * execution:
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

struct annotations;
struct effect;
struct execution;

enum result_kind {
    RESULT_READBACK,
    RESULT_INPUT,  /* a replay's capture before a launch */
    RESULT_OUTPUT, /* and after it */
};

/* Bytes that a driver gave, beside what is allowed for them. It lasts until the callback returns.
 */
struct compared_result {
    enum result_kind kind;
    struct call_mark call; /* that carries the bytes */
    uint64_t origin;       /* the call that asked for them */
    uint64_t last_write;   /* to any part of the storage's root, by then */
    const struct storage *storage;
    uint32_t level;
    const struct delivery *delivery; /* see state.h; NULL only without `learns_nothing` */
    struct comparison bytes;         /* its offset counts in that level of the root */
    /* In a buffer, the eight aligned bytes around the first wrong one. */
    uint8_t expected[sizeof(uint64_t)];
    uint8_t actual[sizeof(uint64_t)];
};

/* What they point at must outlive the execution. Executions of a trace and of its replays may share
 * their code. */
struct execution_options {
    struct code_cache *code;
    struct facts_cache *facts;
    bool only_lists; /* it follows no contents, and no launch may be run */
    /* May be NULL. Told of each result that is compared. */
    void (*compared)(void *user, const struct compared_result *result);
    void *user;
    double margin; /* as in struct comparison */
    /* Results do not replace the contents, so garbage in them never passes for written. */
    bool learns_nothing;
    struct annotations *annotations; /* may be NULL */
    /* May be NULL. Told of each launch before it runs. Its bindings last until the next. */
    void (*bound)(void *user, const struct launch *launch);
    /* May be NULL. Takes the place of launch_run(). */
    struct launch_result (*run)(void *user, const struct launch *launch,
                                const struct launch_limits *limits);
    /* Both may be NULL. Told of each access of a command other than a launch, and of the bytes of
     * each transfer. See state.h. */
    void (*affected)(void *user, const struct call *call, const struct effect *effect);
    void (*delivered)(void *user, const struct call *call, const struct transfer *transfer,
                      const struct delivery *delivery);
};

/* It reads the trace from its start. The trace must outlive it. */
struct execution *execution_create(struct trace *trace, const struct execution_options *options);
void execution_destroy(struct execution *execution);

/* It lasts until the next, but what it points at lasts as long as the execution. */
struct traced_launch {
    struct call_mark call;
    const struct kernel *kernel;
    uint64_t grid;   /* the same for launches of one kernel with the same sizes */
    uint64_t values; /* a hash of the uniforms and arguments set since the launch before */
    uint64_t bytes;  /* of the storage that it may touch */
    bool has_returned;
    bool has_rival;    /* another thread enqueued a conflicting command at the same time */
    bool has_snapshot; /* its inputs are those that a replay captured */

    /* From execution_run(). Each `object` in the result is a struct storage, and lasts as the
     * launch does. */
    bool was_tried;
    const char *obstacle; /* NULL, or a clause that says why it could not run */
    const char *doubt; /* NULL, or a clause that says why the driver may have run something else */
    /* An indirect dispatch's count of work-groups that is past the driver's limit, or zeros. */
    struct {
        uint32_t axis;
        uint32_t count;
        uint32_t limit;
    } excess;
    struct launch_result result;
};

/* NULL at the end of the trace. If the last launch was not run, its outputs become unknown. */
const struct traced_launch *execution_next(struct execution *execution);

/* Runs the launch that execution_next() gave. The first time for a source waits for a compiler. */
void execution_run(struct execution *execution, const struct launch_limits *limits);
