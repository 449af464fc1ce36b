/* The inside of the interpreter. Each thread is a worker, which runs one work-group at a time. It
 * runs each operation for all the group's active invocations, its lanes, before the next. */
#pragma once

#include <stdatomic.h>

#include "base/arch/cpu.h"
#include "shader/interpreter/doubts/freedom.h"
#include "shader/interpreter/history.h"
#include "shader/interpreter/launch.h"

static inline value_state state_undefined(unsigned size, uint32_t origin)
{
    return ((1U << size) - 1) | origin << STATE_ORIGIN_SHIFT;
}

/* A register. An array whose flag is clear holds nothing, and counts as zeros. */
struct row {
    uint64_t *values;
    value_state *states;
    double *bounds; /* how far a driver's float may lie from ours */
    bool has_states;
    bool has_bounds;
};

/* A device_memory that the launch touches. */
struct touched_memory {
    struct device_memory *memory;
    struct memory_use use;
    reach_set reach;
    struct access_history history;
    struct tally *tallies;  /* for each word, with `use.has_float_atomics`: see atomics.c */
    _Atomic unsigned taint; /* BYTE_FREE or BYTE_UNKNOWN, for all of it */
    /* Otherwise only the next are behind its taint. */
    atomic_bool may_differ_anywhere;
    struct uncertain_writes uncertain;
    atomic_bool knows_unwritten_bytes; /* as in a binding, until undefined bytes are stored */
    size_t index;                      /* among the run's */
};

static inline bool memory_may_be_written(const struct touched_memory *touched)
{
    return touched->use.writes || touched->use.atomics;
}

#define REACH_BOUND (~(REACH_PRIVATE | REACH_SHARED)) /* buffers, images and host allocations */

/* Where a variable or a host allocation lies. */
struct place {
    struct device_memory memory; /* a copy of the pointers; without bytes if it is unknown */
    uint64_t start;
    uint64_t size;
    uint64_t lane_stride;
    struct touched_memory *touched; /* NULL for private and constant variables */
    enum space space;
    uint32_t variable;
    const void *object;
    /* The code only reads through it, so a driver may cache what another binding then writes. */
    bool may_be_stale;
    bool lacks_coherent; /* in some of it, and the code can order its accesses */
};

/* A thread's latest store, which may have its stamp but not yet be in memory: see races.c. */
struct announced_store {
    _Atomic uint64_t digest;
    char rest_of_cache_line[56];
};

/* What the workers of a launch share. */
struct run {
    const struct launch *launch;
    const struct bytecode *bytecode;
    double deadline;
    uint32_t group_size[3];
    uint64_t group_counts[3];
    uint64_t group_count;
    uint32_t subgroup_size;
    uint32_t width; /* of a row */
    uint64_t shared_size;
    /* The driver may have chosen other sizes, and the code can tell. */
    bool guesses_groups;
    bool guesses_subgroups;

    ARRAY(struct touched_memory *) touched;
    struct history_pool histories;
    struct place *places; /* by variable, then by host allocation; each worker has a copy */
    uint64_t *arguments;  /* by variable */
    struct arena arena;

    /* The fields of an access_stamp, from the lowest. */
    unsigned clock_shift;
    unsigned lane_shift;
    unsigned group_shift;
    _Atomic uint64_t *released; /* by group: the clock of the last fence that an atomic followed */

    _Atomic uint64_t next_group;
    uint64_t groups_wanted;
    bool has_threads;
    unsigned thread_count;
    struct announced_store *stores; /* by thread, if it has threads */
    /* A value that was taken for exact has turned out not to be, and may have gone anywhere. */
    atomic_bool has_free_outputs;

    bool is_varied;
    uint64_t max_operations; /* or 0 */
    struct access_watcher watcher;
    struct journal_plan *journal;
    bool finds_causes;
    bool is_repeat;
    ARRAY(struct likely_cause) input_causes;
};

static inline bool run_is_late(const struct run *run)
{
    return run->deadline && launch_clock() > run->deadline;
}

static inline uint64_t run_operations(const struct run *run, uint64_t steps)
{
    enum { OVERHEAD_IN_LANES = 32 };
    return steps * (run->width + OVERHEAD_IN_LANES);
}

/* Why an undefined value is so, once something has been computed from it. */
struct origin {
    enum undefined_operation cause;
    uint32_t variable;
    const struct operation *operation;
    bool is_possible; /* other allowed roundings avoid it */
    /* The last lane that had it first. */
    uint64_t group;
    uint32_t lane;
    uint64_t operands[2];
};

/* What one path of a branch may write to buffers and images. */
struct branch_path {
    reach_set writes;
    uint64_t words; /* at most, or UNCOUNTED_WORDS */
};

/* The blocks between a branch and the one at which its paths meet. */
struct branch_region {
    uint32_t join;
    reach_set writes;
    struct branch_path paths[2]; /* by the branch's targets */
    bool synchronises;
    bool repeats;              /* one path comes back to the branch */
    ARRAY(uint32_t) registers; /* that it writes, and that may last beyond it */
};

/* Those that a lane has entered on a free condition, from the outermost. */
typedef const struct branch_region *nested_regions[8];

/* The order among a group's accesses. The clock moves on at each of these events. */
struct group_clocks {
    uint64_t now;
    uint64_t barrier;
    uint64_t subgroup_barrier;
    uint64_t fences[SPACE_COUNT];
    uint64_t released[SPACE_COUNT];
    bool has_acquired;
    bool has_acquired_from_others;
};

struct pending_copy {
    uint64_t clock;
    uint64_t event;
    uint32_t line;
    bool is_empty;
};

struct lane {
    uint32_t block;       /* where it waits while it is not active */
    uint32_t doubt_depth; /* how many of its `doubted_regions` it is in */
    uint64_t stores;      /* a bit for each granule that it wrote; several share one */
};

struct worker {
    struct run *run;
    const struct bytecode *bytecode;
    struct row *rows;
    struct row scratch;
    struct row zeros;
    struct place *places;
    struct device_memory private_memory;
    struct device_memory shared_memory;
    struct touched_memory shared;
    void *row_memory;
    unsigned thread;

    uint64_t group;
    uint64_t group_id[3];
    uint32_t size[3]; /* less than the launch's at the edge of a grid that it does not divide */
    uint32_t lane_count;
    uint64_t *local_ids[3];
    struct lane *lanes;
    nested_regions *doubted_regions; /* by lane */
    uint32_t doubted_lanes;
    struct group_clocks clocks;
    ARRAY(struct pending_copy) copies;

    /* The active lanes. Operations may also run for the others from `first` up to `end`. */
    uint16_t *active;
    uint32_t active_count;
    uint64_t *mask;
    uint32_t first;
    uint32_t end;
    bool is_converged; /* the others have finished */

    ARRAY(struct origin) origins;
    struct map origin_numbers;
    struct map regions;                   /* by the branch's block */
    struct uncertain_writes *uncertain;   /* by touched memory; NULL until there is one */
    struct kept_float_rules *float_rules; /* NULL until needed: see floats.c */
    struct map fault_numbers;
    struct launch_result result;
    struct inspector *inspector; /* NULL without `finds_causes` */
    bool inspects[OP_COUNT];     /* by opcode, for the rest of this group */
    bool has_gap;                /* in this group */
    bool is_abandoned;           /* this group cannot go on */
};

#define ACTIVE_FOREACH(lane, worker)                                                   \
    for (uint32_t lane##_index = 0, lane##_count = (worker)->active_count, lane;       \
         lane##_index < lane##_count && (lane = (worker)->active[lane##_index], true); \
         lane##_index++)

static inline const struct row *operand_row(const struct worker *worker,
                                            const struct operation *operation, int index)
{
    return &worker->rows[operation->operands[index]];
}

static inline const value_state *row_states(const struct worker *worker, const struct row *row)
{
    return (row->has_states ? row : &worker->zeros)->states;
}

static inline const double *row_bounds(const struct worker *worker, const struct row *row)
{
    return (row->has_bounds ? row : &worker->zeros)->bounds;
}

/* The state of bits that are used as an integer. */
static inline value_state integer_state(const struct row *row, uint32_t lane)
{
    return (row->has_states ? row->states[lane] : 0) |
           (row->has_bounds && row->bounds[lane] != 0 ? STATE_FREE : 0);
}

static inline struct scalar_value row_get(const struct row *row, uint32_t lane)
{
    return (struct scalar_value){row->values[lane], row->has_states ? row->states[lane] : 0,
                                 row->has_bounds ? row->bounds[lane] : 0};
}

/* For a row whose flags were cleared, and that gets all of its active lanes in this way. */
static inline void row_put(struct row *row, uint32_t lane, struct scalar_value value)
{
    row->values[lane] = value.bits;
    row->states[lane] = value.state;
    row->bounds[lane] = value.bound;
    row->has_states |= value.state != 0;
    row->has_bounds |= value.bound != 0;
}

/* worker.c */

/* NULL if there is no memory for it. */
struct worker *worker_create(struct run *run);
void worker_destroy(struct worker *worker);
void worker_begin_group(struct worker *worker, uint64_t group);
/* Of a lane of any group. */
struct fault_event worker_event(const struct worker *worker, uint64_t group, uint32_t lane,
                                enum action action, uint32_t line);
void run_builtin(struct worker *worker, const struct operation *operation, struct row *out);

/* schedule.c */

void worker_run_group(struct worker *worker, uint64_t group);

/* doubts/branches.c */

/* Deals with the lanes whose condition is undefined, unknown or free. Those that cannot take either
 * path get the block at which the paths meet, and the others get UINT32_MAX. */
void doubt_branch(struct worker *worker, uint32_t block);
/* For the lanes that enter a block. */
void doubts_arrive(struct worker *worker, uint32_t block);

/* doubts/taint.c */

static inline enum gap gap_of(value_state state)
{
    return state & STATE_AFTER_FAULT ? GAP_AFTER_FAULT : GAP_UNKNOWN_DATA;
}

/* Gives up on the group. */
void worker_abandon(struct worker *worker, enum gap gap, uint32_t line);
void worker_note_if_unbound(struct worker *worker, const struct place *place); /* accepts NULL */
void worker_note_gap(struct worker *worker, value_state state, uint32_t line);
/* A lane may have written anywhere in this memory. `state` is free or unknown. */
void taint_reach(struct worker *worker, reach_set reach, uint32_t lane, value_state state);
void taint_place(struct worker *worker, const struct place *place, uint32_t lane,
                 value_state state);
/* Where a write to the place may land if its address is in doubt. */
reach_set reach_of_write(const struct bytecode *bytecode, const struct place *place);
void taint_targets(struct worker *worker, const struct place *place, uint32_t lane,
                   value_state state);
void taint_outputs(struct worker *worker);

/* execute.c */

void execute(struct worker *worker, const struct operation *operation);
/* Makes `states` valid. */
void row_open_states(const struct worker *worker, struct row *row);

/* states.c */

/* Adds to the states of a result what its operands bring. */
void inherit_states(struct worker *worker, const struct operation *operation, struct row *out);
/* The state of a result that is computed from all of a value. */
value_state state_derived(struct worker *worker, const struct operation *operation,
                          value_state state, unsigned size);
/* The same for two values. */
value_state state_merged(value_state first, value_state second);
/* The state of an undefined operation's result. */
value_state state_poisoned(struct worker *worker, struct origin origin, unsigned size);

/* faults.c */

/* Returns the fault to complete, or NULL for a repeat. */
struct fault *fault_add(struct worker *worker, enum fault_kind kind, enum fault_certainty certainty,
                        uint32_t variable, uint32_t line, uint32_t other_line);
/* The same, with its event and its place. */
struct fault *fault_at(struct worker *worker, enum fault_kind kind, const struct place *place,
                       uint32_t lane, enum action action, uint32_t line);
/* A lane makes use of a value with undefined bytes. */
void fault_undefined(struct worker *worker, value_state state, uint32_t lane, enum action action,
                     uint32_t line);
/* Moves a worker's results to those of the launch. */
void results_merge(struct launch_result *all, struct launch_result *part);
void results_sort(struct launch_result *result);

/* integers.c and floats.c: these set the values and bounds, and the states that are their own. */

void run_integer(struct worker *worker, const struct operation *operation, struct row *out);
void run_float(struct worker *worker, const struct operation *operation, struct row *out);
/* For OP_MUST_BE_FINITE, once the result has its states. */
void require_finite(struct worker *worker, const struct operation *operation, struct row *out);
/* One step of an atomic or a reduction, and its part for integers. */
struct scalar_value combine_scalars(const struct worker *worker, enum opcode code, unsigned size,
                                    struct scalar_value a, struct scalar_value b);
uint64_t combine_integers(enum opcode code, unsigned size, uint64_t a, uint64_t b);
/* conversions.c */
void run_conversion(struct worker *worker, const struct operation *operation, struct row *out);
/* math.c */
void run_math(struct worker *worker, const struct operation *operation, struct row *out);
/* collectives.c */
void run_collective(struct worker *worker, const struct operation *operation, struct row *out);

/* access.c */

/* One lane's access to `size` bytes at `at` in the place's memory. */
struct lane_access {
    const struct place *place;
    uint64_t at;
    uint64_t size;
    uint32_t lane; /* async_lane() for an asynchronous copy */
    enum action action;
    const struct operation *operation;
};

static inline uint32_t async_lane(const struct run *run)
{
    return (1U << (run->group_shift - run->lane_shift)) - 1;
}

/* NULL if the pointer has no variable or allocation. Sets the offset in it. */
const struct place *place_of(const struct worker *worker, uint64_t pointer, uint64_t *offset);
/* Finds the place and position of an access through operand `index`, and reports what is wrong with
 * them. Returns the state that the address gives the data; if that is unknown, there is no access.
 */
value_state resolve_access(struct worker *worker, struct lane_access *access, int index,
                           uint64_t displacement, unsigned alignment);
/* Tells the launch's watcher of an access through `bound`, which may be NULL. `access` is NULL for
 * an attempt. */
void watch_access(const struct worker *worker, const struct place *bound, enum action action,
                  const struct lane_access *access);
/* These take an access that is in bounds. */
struct scalar_value read_scalar(const struct lane_access *access);
/* Without the freedom that all of the memory has. */
struct scalar_value read_untainted(const struct lane_access *access);
void write_scalar(struct worker *worker, const struct lane_access *access,
                  struct scalar_value value, unsigned inexact);

/* Whether storing the value would change nothing. */
bool store_is_silent(const struct lane_access *access, struct scalar_value value);

void run_load(struct worker *worker, const struct operation *operation, struct row *out);
void run_store(struct worker *worker, const struct operation *operation);
void run_pointer_query(struct worker *worker, const struct operation *operation, struct row *out);
void run_check_index(struct worker *worker, const struct operation *operation, struct row *out);

/* doubts/writes.c */

/* A driver may write so many words that the interpreter does not, anywhere in this memory. */
void uncertain_words_add(struct worker *worker, reach_set reach, uint64_t words);
/* Before a write in bounds, whose address is free or whose lane has taken a free branch. */
void uncertain_write_add(struct worker *worker, const struct lane_access *access, uint32_t lane,
                         bool has_free_address);
/* Moves the worker's to the run's. No thread may be at work. */
void uncertain_writes_merge(struct worker *worker);

/* atomics.c */

/* Gives the memory blank tallies if it needs any, for the caller to free. Without memory for them,
 * what its atomics write is free. */
void tallies_reset(struct touched_memory *touched);
/* What the memory of an atomic holds now. */
struct scalar_value atomic_peek(const struct worker *worker, const struct lane_access *access);
void run_atomic(struct worker *worker, const struct operation *operation, struct row *out);

/* copies.c */
void run_copy(struct worker *worker, const struct operation *operation);
void run_async_copy(struct worker *worker, const struct operation *operation, struct row *out);
void run_async_wait(struct worker *worker, const struct operation *operation);
/* At the end of a work-group. */
void report_pending_copies(struct worker *worker);

/* races.c */

/* Checks and records an access to memory with a history. Returns whether a driver may read another
 * value there. `stored` is what a write is about to store, and otherwise NULL. */
bool races_check(struct worker *worker, const struct lane_access *access,
                 const struct scalar_value *stored);
/* Returns the time of a new event. */
uint64_t clock_advance(struct worker *worker, uint32_t line);
/* An atomic or volatile access may pass on the order of earlier ones. */
void races_synchronise(struct worker *worker, enum space space, bool reads, bool writes);

static inline bool place_has_history(const struct place *place)
{
    return place->touched && place->touched->history.planes[PLANE_WRITER];
}

/* journal/journal.c */

/* Returns false for a work-group that need not run. */
bool journal_wants_group(const struct run *run, uint64_t group);
void journal_group_start(struct worker *worker);
void journal_operation(struct worker *worker, const struct operation *operation);

/* image/access.c and image/sampling.c */

void run_image_read(struct worker *worker, const struct operation *operation);
void run_image_write(struct worker *worker, const struct operation *operation);
void run_image_sample(struct worker *worker, const struct operation *operation);
void run_image_query(struct worker *worker, const struct operation *operation, struct row *out);
void run_texel_address(struct worker *worker, const struct operation *operation, struct row *out);

/* Where an atomic on a texel outside its image goes: nowhere, which is no fault. */
#define DISCARDED_POINTER pointer_to(0)
