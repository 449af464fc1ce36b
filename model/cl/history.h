/* What commands have done to one piece of storage, for as long as it may still matter. */
#pragma once

#include "model/cl/objects.h"

enum cl_role {
    CL_ROLE_NONE, /* a marker or barrier */
    CL_ROLE_TRANSFER,
    CL_ROLE_KERNEL,
    CL_ROLE_MAP,
    CL_ROLE_UNMAP,
    CL_ROLE_MIGRATION,
    CL_ROLE_FREE,
};

/* An access as it is remembered. It outlives the queue and the memory object. */
struct cl_use {
    struct cl_stamp stamp;
    struct cl_stamp start; /* the same, except that an unmap's use starts with its map */
    struct call_mark call;
    struct region stored;
    uint64_t object_begin; /* of the object that it went through, in the root */
    uint64_t object_end;
    uint64_t object_number; /* 0 for host memory */
    uint64_t queue_number;
    uint64_t device;
    struct cl_routine *routine; /* for a kernel; whoever keeps the use holds its program */
    cl_switches switches;
    uint16_t argument;
    uint8_t role; /* enum cl_role */
    uint8_t mode; /* enum cl_access_mode */
    uint8_t kind; /* enum cl_memory_kind */
};

struct cl_record {
    struct interval reach; /* where another use could conflict with it */
    uint64_t key;
    struct cl_use use;
};

/* Zero is an empty one. */
struct cl_history {
    cl_clock frontier;           /* every use happens before one of these */
    struct intervals records[2]; /* by whether they may write; only with a checker */
    struct map by_key;
    size_t swept_count;
    bool was_widened; /* the frontier may stand for other commands too */
};

struct cl_command;
struct cl_model;

/* Whether every use happens before the working clock. */
static inline bool cl_history_is_covered(const struct cl_history *history,
                                         const struct cl_order *order)
{
    ARRAY_FOREACH (stamp, &history->frontier) {
        if (!cl_order_covers(order, *stamp))
            return false;
    }
    return true;
}

void cl_history_merge(struct cl_history *history, const struct cl_order *order,
                      struct cl_stamp stamp);

/* Puts the command of the working clock in the frontier, in place of what it comes after. */
static inline void cl_history_advance(struct cl_history *history, const struct cl_order *order,
                                      struct cl_stamp stamp)
{
    if (history->frontier.count == 1 && history->frontier.items[0].lane == stamp.lane)
        history->frontier.items[0] = stamp;
    else
        cl_history_merge(history, order, stamp);
}

/* Equal for accesses of which the later one can stand for both. */
uint64_t cl_history_key(const struct cl_command *command, const struct cl_access *access,
                        const struct cl_lane *lane);
/* Lets the command at hand take over the record with this key, if that is possible. */
bool cl_history_renew(struct cl_history *history, const struct cl_model *model, uint64_t key,
                      struct cl_stamp stamp);
void cl_history_record(struct cl_history *history, struct cl_model *model,
                       const struct cl_record *wanted);
void cl_history_free(struct cl_history *history, struct cl_model *model);

static inline const struct cl_use *cl_recorded_use(struct interval *reach)
{
    return &INTERVAL_OWNER(reach, struct cl_record, reach)->use;
}

void cl_use_hold(const struct cl_use *use);
void cl_use_drop(const struct cl_use *use, struct cl_model *model);

static inline void cl_use_through(struct cl_use *use, const struct cl_memory *memory)
{
    use->object_begin = memory->offset;
    use->object_end = memory->offset + memory->size;
    use->object_number = memory->object.number;
    use->kind = memory->kind;
}
