#include "model/cl/history.h"

#include "model/cl/state.h"

/* Forgetting the oldest records can only hide a fault. */
enum { MAX_RECORDS = 4096, MAX_FRONTIER = 256, SWEEP_SLACK = 4 };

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

/* Lets the new command, and all of its queue's before it, stand for those that are there. */
static struct cl_stamp widened(cl_clock *frontier, struct cl_stamp stamp)
{
    for (size_t i = frontier->count; i-- > 0;) {
        if (frontier->items[i].queue == stamp.queue)
            ARRAY_REMOVE(frontier, i);
    }
    if (frontier->count >= MAX_FRONTIER)
        ARRAY_REMOVE(frontier, 0);
    return (struct cl_stamp){stamp.queue, stamp.queue, stamp.position};
}

void cl_history_merge(struct cl_history *history, const struct cl_order *order,
                      struct cl_stamp stamp)
{
    for (size_t i = history->frontier.count; i-- > 0;) {
        if (cl_order_covers(order, history->frontier.items[i]))
            ARRAY_REMOVE(&history->frontier, i);
    }
    if (history->frontier.count >= MAX_FRONTIER) {
        stamp = widened(&history->frontier, stamp);
        history->was_widened = true;
    }
    ARRAY_PUSH(&history->frontier, stamp);
}

static struct intervals *records_for(struct cl_history *history, const struct cl_use *use)
{
    return &history->records[(use->mode & CL_ACCESS_WRITES) != 0];
}

static void forget(struct cl_history *history, struct cl_model *model, struct interval *reach)
{
    struct cl_record *record = INTERVAL_OWNER(reach, struct cl_record, reach);
    intervals_remove(records_for(history, &record->use), reach);
    if (map_get(&history->by_key, record->key) == record)
        map_remove(&history->by_key, record->key);
    cl_use_drop(&record->use, model);
    free(record);
}

static size_t record_count(const struct cl_history *history)
{
    return history->records[0].count + history->records[1].count;
}

static bool is_superseded(const struct cl_history *history, struct interval *reach)
{
    const struct cl_record *record = INTERVAL_OWNER(reach, struct cl_record, reach);
    const struct cl_record *newest = map_get(&history->by_key, record->key);
    return newest && newest != record && !cl_stamp_is_held(newest->use.stamp);
}

/* Forgets what no longer matters, and what is no later than `position`. Returns the mean position
 * of the rest. */
static uint64_t forget_old(struct cl_history *history, struct cl_model *model, uint64_t position)
{
    __uint128_t sum = 0;
    for (size_t i = 0; i < LENGTH_OF(history->records); i++) {
        struct interval *next = intervals_next(&history->records[i], 0, UINT64_MAX, NULL);
        while (next) {
            struct interval *reach = next;
            struct cl_stamp stamp = cl_recorded_use(reach)->stamp;
            next = intervals_next(&history->records[i], 0, UINT64_MAX, reach);
            if (stamp.position <= position || cl_stamp_is_waited(stamp) ||
                is_superseded(history, reach))
                forget(history, model, reach);
            else
                sum += stamp.position;
        }
    }
    size_t count = record_count(history);
    return count ? (uint64_t)(sum / count) : 0;
}

static void sweep(struct cl_history *history, struct cl_model *model)
{
    uint64_t mean = forget_old(history, model, 0);
    while (record_count(history) > MAX_RECORDS)
        mean = forget_old(history, model, mean);
    history->swept_count = record_count(history);
}

static uint64_t mixed(uint64_t key, uint64_t word)
{
    __uint128_t product = (__uint128_t)(key ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t cl_history_key(const struct cl_command *command, const struct cl_access *access,
                        const struct cl_lane *lane)
{
    uint64_t key = mixed(word_from_pointer(lane), (uint64_t)access->argument << 48);
    key = mixed(key, access->memory ? access->memory->object.number : 0);
    if (command->routine)
        return mixed(mixed(key, command->switches), word_from_pointer(command->routine));
    const struct region *stored = &access->stored;
    key = mixed(mixed(key, command->role << 8 | access->mode), stored->skip);
    key = mixed(mixed(key, stored->row_size), stored->rows ^ stored->slices << 32);
    return mixed(key, stored->row_pitch ^ stored->slice_pitch << 32);
}

bool cl_history_renew(struct cl_history *history, const struct cl_model *model, uint64_t key,
                      struct cl_stamp stamp)
{
    struct cl_record *record = map_get(&history->by_key, key);
    /* Through a user event, a later command may yet come between the two. */
    if (!record || cl_order_holds_any(&model->order))
        return false;
    record->use.stamp = record->use.start = stamp;
    record->use.call = model->command.call;
    record->use.queue_number = model->command.queue->object.number;
    record->use.device = model->command.queue->device;
    return true;
}

void cl_history_record(struct cl_history *history, struct cl_model *model,
                       const struct cl_record *wanted)
{
    if (record_count(history) >= 2 * history->swept_count + SWEEP_SLACK)
        sweep(history, model);
    struct cl_record *record = memory_copy(wanted, sizeof *wanted);
    cl_use_hold(&record->use);
    intervals_add(records_for(history, &record->use), &record->reach);
    map_put(&history->by_key, record->key, record);
}

void cl_history_free(struct cl_history *history, struct cl_model *model)
{
    forget_old(history, model, UINT64_MAX);
    map_free(&history->by_key, NULL);
    ARRAY_FREE(&history->frontier);
}
