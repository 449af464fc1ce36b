/* What commands have done to one storage, for as long as a later command may conflict with it. */
#pragma once

#include "model/cl/state.h"

/* A remembered access, which outlives the queue and the memory object. */
struct cl_use {
    struct cl_stamp stamp;
    struct cl_stamp start; /* the same, except that an unmap's use starts with its map */
    struct call_mark call;
    struct region stored;
    struct range object;    /* the object that it went through, in the root */
    uint64_t object_number; /* 0 for host memory */
    uint64_t queue_number;
    uint64_t device;
    struct cl_routine *routine; /* for a kernel; whoever keeps the use holds its program */
    cl_switches switches;
    uint64_t series; /* of a kernel's record: see prover_note_launch() */
    uint16_t argument;
    uint8_t role;       /* enum cl_role */
    uint8_t mode;       /* enum cl_access_mode */
    uint8_t kind;       /* enum cl_memory_kind */
    uint8_t allocation; /* enum cl_allocation_type */
    bool is_unnamed;    /* as in struct cl_access */
};

struct cl_record {
    struct range_node reach; /* where another use could conflict with this use */
    uint64_t key;
    struct cl_use use;
};

/* Zero is empty. */
struct cl_records {
    struct range_tree by_writes[2]; /* by whether they may write */
    struct map by_key;
    size_t swept_count;
    bool has_forgotten; /* any that was still outstanding */
};

/* Two accesses have equal keys if the later can stand for both. */
uint64_t cl_record_key(const struct cl_command *command, const struct cl_access *access,
                       const struct cl_chain *chain);

/* Lets the command at hand take over the record with this key, if that is possible. */
static inline bool cl_records_renew(struct cl_records *records, const struct cl_model *model,
                                    uint64_t key, struct cl_stamp stamp)
{
    struct cl_record *record = map_get(&records->by_key, key);
    /* Through a user event, a later command may yet come between the two. */
    if (!record || cl_order_holds_any(&model->order))
        return false;
    record->use.stamp = record->use.start = stamp;
    record->use.call = model->command.call;
    record->use.queue_number = model->command.queue->object.number;
    record->use.device = model->command.queue->device;
    return true;
}

void cl_records_add(struct cl_records *records, struct cl_model *model,
                    const struct cl_record *wanted);
void cl_records_free(struct cl_records *records, struct cl_model *model);

static inline const struct cl_use *cl_recorded_use(struct range_node *reach)
{
    return &RANGE_NODE_OWNER(reach, struct cl_record, reach)->use;
}

static inline bool cl_use_is_of_usm(const struct cl_use *use)
{
    return cl_allocation_traits[use->allocation].is_usm;
}

void cl_use_hold(const struct cl_use *use);
void cl_use_drop(const struct cl_use *use, struct cl_model *model);

static inline void cl_use_through(struct cl_use *use, const struct cl_memory *memory)
{
    use->object = cl_memory_range(memory);
    use->object_number = memory->object.number;
    use->kind = memory->kind;
    use->allocation = memory->allocation;
}
