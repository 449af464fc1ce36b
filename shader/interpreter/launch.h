/* Runs one launch of a shader or kernel, and answers two questions: whether it is valid, and which
 * outputs the specification allows. It touches no memory but the launch's and its own. */
#pragma once

#include <time.h>

#include "shader/bytecode/bytecode.h"
#include "shader/interpreter/causes/causes.h"
#include "shader/interpreter/device_memory.h"
#include "shader/interpreter/image/image.h"

enum { MAX_GROUP_SIZE = 8192, MAX_SUBGROUP_SIZE = 64 };
#define MAX_INVOCATIONS (UINT64_C(1) << 32)
#define MAX_STEPS_IN_GROUP (UINT64_C(1) << 28)
#define MAX_WORKER_MEMORY (UINT64_C(1) << 30) /* for one thread's registers and private memory */

/* What a scalar carries beside its bits and its bound. Zero is a value that any driver has. */
typedef uint32_t value_state;
enum {
    STATE_UNDEFINED = 0xff, /* a bit for each byte */
    STATE_DERIVED = 1 << 8, /* those bytes were computed, and not only copied */
    STATE_FREE = 1 << 9,
    STATE_UNKNOWN = 1 << 10,
    STATE_AFTER_FAULT = 1 << 11, /* with STATE_UNKNOWN: a finding already tells why */
    STATE_DOUBTS = STATE_FREE | STATE_UNKNOWN | STATE_AFTER_FAULT,
    STATE_SPOILED = STATE_UNKNOWN | STATE_AFTER_FAULT,
    STATE_ORIGIN_SHIFT = 12, /* of undefined bytes: a variable, or past those one of `origins` */
    MAX_ORIGIN = (1 << (32 - STATE_ORIGIN_SHIFT)) - 1,
};

/* One lane's share of a register. */
struct scalar_value {
    uint64_t bits;
    value_state state;
    double bound;
};

/* What a launch gives one resource. Zero is one whose contents and size are unknown. */
struct launch_binding {
    struct device_memory *memory;
    struct range range; /* in the memory; for a kernel's local argument, only its size counts */
    const struct image_binding *image; /* in place of those two */
    bool is_value; /* the argument is just `value`: a sampler, a null pointer or an SVM address */
    uint64_t value;
    const void *object;         /* the caller's name for the memory, which faults repeat */
    bool is_unbound;            /* the program gave it nothing, or a texture that is not complete */
    uint32_t slot;              /* the caller's name for the binding, or 0 */
    bool knows_unwritten_bytes; /* they are undefined, but hold what the driver's memory did */
};

/* Shared virtual memory, at its address in the recorded program. */
struct host_allocation {
    uint64_t address;
    struct device_memory *memory;
    const void *object;
};

struct launch {
    const struct bytecode *bytecode;
    const struct launch_binding *bindings;     /* by variable; only those of resources are read */
    const struct host_allocation *allocations; /* by address */
    size_t allocation_count;
    uint32_t dimensions;
    uint64_t global_size[3];
    uint64_t global_offset[3];
    uint32_t group_size[3]; /* zero if the driver chooses */
    uint32_t subgroup_size; /* the likeliest on the driver, unless the code asks for one */
    bool has_free_grid;     /* the driver may have had another size of grid */
    bool has_robust_access; /* an access outside a bound buffer is no fault */
};

struct watched_access;

/* Told of each access to a resource or a host allocation. It needs a launch with one thread. */
struct access_watcher {
    void (*note)(void *user, const struct watched_access *access);
    void *user;
};

/* Zero is all of the launch, on every core. */
struct launch_limits {
    double seconds;
    unsigned threads;
    bool finds_causes; /* the imprecision, and the likely causes */
    /* Then it finds no imprecision, and only the causes that lie in single values. */
    bool is_repeat;
    bool measures_variation; /* of free outputs, by a second run: see doubts/variation.c */
    bool is_varied;          /* it is that run */
    uint64_t operations;     /* as in the result, for each thread: a deadline that needs no clock */
    struct access_watcher watcher;
    struct journal_plan *journal; /* see journal/journal.h; NULL with `finds_causes` */
};

static inline double launch_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

enum fault_kind {
    FAULT_RACE,
    FAULT_OUT_OF_BOUNDS,
    FAULT_BAD_INDEX,
    FAULT_MISALIGNED,
    FAULT_OUTSIDE_IMAGE,
    FAULT_UNDEFINED, /* a value, or an operation's result: see `cause` */
    FAULT_DIVERGENT_BARRIER,
};

enum fault_certainty {
    FAULT_HARMLESS, /* a race between stores of one value */
    FAULT_POSSIBLE,
    FAULT_CERTAIN,
};

enum action {
    ACTION_READ,
    ACTION_WRITE,
    ACTION_ATOMIC,
    ACTION_ATOMIC_READ, /* only in races: a load, or a comparison that fails */
    ACTION_BRANCH,
    ACTION_ADDRESS,
    ACTION_BARRIER,
    ACTION_NONE,
};

struct watched_access {
    const struct launch_binding *binding;
    const void *object;
    enum action action;
    /* The `data` of a device_memory, or NULL for an attempt that reaches none. */
    const uint8_t *memory;
    struct range bytes;
};

/* What one invocation did, at one line. */
struct fault_event {
    enum action action;
    uint32_t line;
    uint64_t invocation[3]; /* the global id */
    uint64_t group;         /* counted through all dimensions */
    bool is_async_copy;     /* of its whole work-group */
};

/* The first fault of its kind at its lines. */
struct fault {
    enum fault_kind kind;
    enum fault_certainty certainty;
    uint64_t count;
    uint64_t key; /* the same for a repeat, in this launch or another of its bytecode */
    struct fault_event event;
    /* The earlier access of a race, the use of an undefined value, or an invocation that missed a
     * barrier. */
    struct fault_event other;

    uint32_t variable;      /* zero for an address of the host's */
    const void *object;     /* from the binding; may be NULL */
    int64_t offset;         /* in the variable */
    uint64_t size;          /* of the access; the alignment that it needs; or an index's limit */
    uint64_t limit;         /* the variable's size */
    int64_t coordinates[3]; /* of a texel, or an index */

    enum undefined_operation cause;
    struct operation operation; /* the undefined one */
    bool has_operands;
    uint64_t operands[2];
};

/* Why some of a launch was not examined. */
enum gap {
    GAP_NONE,
    GAP_UNKNOWN_DATA, /* a branch or an address depends on bytes that are unknown */
    GAP_AFTER_FAULT,
    GAP_DEADLINE,
    GAP_STEP_LIMIT,
    GAP_NO_MEMORY,
    GAP_TOO_LARGE,
};

#define PAST_MEMORY_LIMIT \
    "its buffers and images, with the program's others, are past the limit on memory"

struct launch_result {
    ARRAY(struct fault) faults; /* by line */
    uint64_t groups;
    uint64_t examined_groups; /* from start to end */
    uint64_t steps;
    uint64_t operations; /* the steps, weighted by their lanes */
    double seconds;
    const char *doubt; /* NULL, or a clause that says why the driver may run it differently */
    enum gap gap;      /* the last in that list that any group had */
    uint32_t gap_line;
    uint32_t unbound_variable;         /* one that it accessed with nothing bound, or zero */
    bool has_free_accesses;            /* a driver may access other bytes than it did */
    uint64_t lost_bounds;              /* stored numbers whose bound has grown past all limits */
    struct imprecision imprecision;    /* with `finds_causes`, and so is the next */
    ARRAY(struct likely_cause) causes; /* see causes/likely.h */
};

/* Leaves the outputs in the launch's memory. Whatever a gap may have kept it from writing becomes
 * unknown. The caller frees the result. */
struct launch_result launch_run(const struct launch *launch, const struct launch_limits *limits);

/* Makes unknown all that it may write. */
void launch_skip(const struct launch *launch);

static inline void launch_result_free(struct launch_result *result)
{
    ARRAY_FREE(&result->faults);
    ARRAY_FREE(&result->causes);
}
