#include "check/cl/records.h"

/* Forgetting the oldest records can only hide a fault. */
enum { MAX_RECORDS = 4096, SWEEP_SLACK = 4 };

void cl_use_hold(const struct cl_use *use)
{
    if (use->routine)
        use->routine->program->object.holds++;
}

void cl_use_drop(const struct cl_use *use, struct cl_model *model)
{
    if (use->routine)
        cl_object_drop(model, &use->routine->program->object);
}

static struct range_tree *records_for(struct cl_records *records, const struct cl_use *use)
{
    return &records->by_writes[(use->mode & CL_ACCESS_WRITES) != 0];
}

static void forget(struct cl_records *records, struct cl_model *model, struct range_node *reach)
{
    struct cl_record *record = RANGE_NODE_OWNER(reach, struct cl_record, reach);
    range_tree_remove(records_for(records, &record->use), reach);
    if (map_get(&records->by_key, record->key) == record)
        map_remove(&records->by_key, record->key);
    cl_use_drop(&record->use, model);
    free(record);
}

static size_t record_count(const struct cl_records *records)
{
    return records->by_writes[0].count + records->by_writes[1].count;
}

static bool is_superseded(const struct cl_records *records, struct range_node *reach)
{
    const struct cl_record *record = RANGE_NODE_OWNER(reach, struct cl_record, reach);
    const struct cl_record *newest = map_get(&records->by_key, record->key);
    return newest && newest != record && !cl_stamp_is_held(newest->use.stamp);
}

/* Forgets what no longer matters, and what is no later than `position`. Returns the mean position
 * of the rest. */
static uint64_t forget_old(struct cl_records *records, struct cl_model *model, uint64_t position)
{
    __uint128_t sum = 0;
    for (size_t i = 0; i < LENGTH_OF(records->by_writes); i++) {
        struct range_node *next = range_tree_next(&records->by_writes[i], RANGE_ALL, NULL);
        while (next) {
            struct range_node *reach = next;
            struct cl_stamp stamp = cl_recorded_use(reach)->stamp;
            next = range_tree_next(&records->by_writes[i], RANGE_ALL, reach);
            if (stamp.position <= position || cl_stamp_is_waited(stamp) ||
                is_superseded(records, reach))
                forget(records, model, reach);
            else
                sum += stamp.position;
        }
    }
    size_t count = record_count(records);
    return count ? (uint64_t)(sum / count) : 0;
}

static void sweep(struct cl_records *records, struct cl_model *model)
{
    uint64_t mean = forget_old(records, model, 0);
    size_t outstanding = record_count(records);
    while (record_count(records) > MAX_RECORDS)
        mean = forget_old(records, model, mean);
    records->has_forgotten |= record_count(records) < outstanding;
    records->swept_count = record_count(records);
}

static uint64_t mixed(uint64_t key, uint64_t word)
{
    __uint128_t product = (__uint128_t)(key ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t cl_record_key(const struct cl_command *command, const struct cl_access *access,
                       const struct cl_chain *chain)
{
    uint64_t key = mixed(word_from_pointer(chain), (uint64_t)access->argument << 48);
    key = mixed(key, access->memory ? access->memory->object.number : 0);
    if (command->routine)
        return mixed(mixed(key, command->switches), word_from_pointer(command->routine));
    const struct region *stored = &access->stored;
    key = mixed(mixed(key, command->role << 8 | access->mode), stored->skip);
    key = mixed(mixed(key, stored->row_size), stored->rows ^ stored->slices << 32);
    return mixed(key, stored->row_pitch ^ stored->slice_pitch << 32);
}

void cl_records_add(struct cl_records *records, struct cl_model *model,
                    const struct cl_record *wanted)
{
    if (record_count(records) >= 2 * records->swept_count + SWEEP_SLACK)
        sweep(records, model);
    struct cl_record *record = memory_copy(wanted, sizeof *wanted);
    cl_use_hold(&record->use);
    range_tree_add(records_for(records, &record->use), &record->reach);
    map_put(&records->by_key, record->key, record);
}

void cl_records_free(struct cl_records *records, struct cl_model *model)
{
    forget_old(records, model, UINT64_MAX);
    map_free(&records->by_key, NULL);
}
