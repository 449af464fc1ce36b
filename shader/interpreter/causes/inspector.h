/* With `finds_causes`, each worker has an inspector, which looks at each operation after it has
 * run. What costs more than a pass over the result is done in only a few work-groups. */
#pragma once

#include "shader/interpreter/causes/likely.h"
#include "shader/interpreter/worker.h"

/* Where a value's bound, or its being free, mostly comes from. Zero is the launch's inputs. */
struct error_source {
    uint32_t line;
    uint8_t kind; /* enum imprecision_kind */
    bool makes_free;
    bool is_contracted; /* with and without contraction, the values have no digit in common */
    bool is_inherited;  /* most of the bound came with the inputs */
    float growth;       /* of the relative bound at that line */
    float residual;     /* what the rounding took from a product that may be fused */
};

/* imprecision.c: follows each inexact or free value back to its source. */
struct error_flow {
    bool is_followed;             /* in this group */
    struct error_source *sources; /* by register and lane */
    struct map stored;            /* the same by the address of the first byte */
    struct arena arena;
    struct error_source decision; /* of the last branch or address that was free */
    uint32_t contracted_outputs;  /* of the operation at hand */
    unsigned inexact_groups;      /* that were followed since they had a bound */
    unsigned free_groups;
    uint32_t lanes; /* the first so many are followed */
    uint64_t work;
};

/* values.c */
struct nan_source {
    const struct operation *operation;
    uint64_t operands[2];
};

struct nan_sources {
    struct nan_source *of_lanes; /* the last that each made in this group */
    bool has_any;
    uint32_t last_lane;
    bool is_found;
};

/* grid.c */
struct grid_guard {
    uint64_t bound;
    uint64_t step; /* from one invocation's index to the next one's */
    unsigned dimension;
    struct fault_event event;
};

struct grid_guards {
    uint8_t *inputs; /* by register: what it was computed from; NULL but in the last group */
    ARRAY(struct grid_guard) guards;
    struct map reached; /* by bound: one more than the highest index that met it */
    struct map spans;   /* by place: the struct range of elements that the lanes indexed */
};

/* aliasing.c */
struct typed_stores {
    struct map stores; /* by address */
    struct arena arena;
    uint64_t work_left; /* in this group */
};

struct inspector {
    struct error_flow errors;
    struct nan_sources nans;
    struct grid_guards grid;
    struct typed_stores typed;
    ARRAY(struct likely_cause) unread; /* those of the inputs, until the code reads them */
    bool has_found_mediump;
};

/* One lane's write of a scalar, of a piece of a copy, or of a channel of a texel. */
struct lane_write {
    struct lane_access access; /* without a position for a texel */
    struct scalar_value value;
    uint32_t from_register; /* or zero for a copy */
    const uint8_t *from_bytes;
};

static inline bool place_is_output(const struct place *place)
{
    return place->space == SPACE_BUFFER || place->space == SPACE_IMAGE;
}

/* inspector.c */

void inspector_destroy(struct inspector *inspector); /* accepts NULL */
void inspect_group_start(struct worker *worker);
/* Adds to those that inspect_operation() gets. */
void inspect_opcodes(struct worker *worker, enum opcode first, enum opcode last);
void inspect_operation(struct worker *worker, const struct operation *operation);
void inspect_group_end(struct worker *worker);

/* Where an access through operand `index` went. False if it was outside all known memory. */
bool locate_access(const struct worker *worker, struct lane_access *access, int index,
                   uint64_t displacement);
/* For each write of an operation that has run. */
void visit_writes(struct worker *worker, const struct operation *operation,
                  void (*visit)(struct worker *worker, const struct lane_write *write));
/* Returns the cause to complete, or NULL for a repeat. `place` may be NULL. */
struct likely_cause *cause_add(struct worker *worker, enum cause_kind kind,
                               const struct place *place, struct fault_event event);
/* Adds one worker's imprecision and likely causes to those of the launch. */
void causes_merge(struct launch_result *all, const struct launch_result *part);

static inline struct fault_event lane_event(const struct worker *worker, uint32_t lane,
                                            enum action action, uint32_t line)
{
    return worker_event(worker, worker->group, lane, action, line);
}

/* imprecision.c */

/* Asks for the operations at which it may start to follow a group. */
void errors_choose_opcodes(struct worker *worker);
void errors_reset(struct error_flow *errors);
void errors_follow(struct worker *worker, const struct operation *operation);
/* After doubt_branch(). */
void errors_follow_branch(struct worker *worker, uint32_t block);

/* values.c */

void check_for_nan(struct worker *worker, const struct operation *operation);
void check_stored_nan(struct worker *worker, const struct lane_write *write);
void check_mediump(struct worker *worker, const struct operation *operation);

/* grid.c */

void grid_follow(struct worker *worker, const struct operation *operation);
/* At the end of the last group. */
void grid_check(struct worker *worker);

/* aliasing.c */

void check_aliasing(struct worker *worker, const struct operation *operation);
/* Those of the bytecode, for the first invocation. */
void report_type_puns(struct worker *worker);

/* coherence.c */

/* Sets each place's `lacks_coherent`. */
void find_incoherent_places(struct run *run);
bool access_is_coherent(const struct worker *worker, const struct lane_access *access);

/* inputs.c */

/* Sets the run's `input_causes`, before it starts. */
void check_inputs(struct run *run);
/* Moves those that the operation touches to the worker's results. */
void confirm_input_causes(struct worker *worker, const struct operation *operation);

/* subgroups.c */

/* Runs the first few groups with other sizes of subgroup, and restores the memory. */
void compare_subgroup_sizes(struct run *run, struct launch_result *result);
/* launch.c: runs `groups` of them on this thread, and leaves the memory as if there were no more.
 */
struct launch_result launch_try(const struct launch *launch, uint64_t groups, double deadline);
