/* Looks at each operation after it has run, for writers and for journals. */
#include "shader/interpreter/journal/journal.h"

#include "shader/interpreter/causes/inspector.h"

enum { NO_LANE = UINT32_MAX };

/* The bytes of one lane's access. They are empty if it has no certain place in bounds. */
struct location {
    const struct place *place; /* may be NULL */
    int64_t offset;
    struct range bytes;
    bool is_outside;
};

static struct location locate(const struct worker *worker, const struct operation *operation,
                              uint32_t lane, uint64_t displacement, uint64_t size)
{
    const struct row *pointers = operand_row(worker, operation, 0);
    uint64_t offset = 0;
    const struct place *place = place_of(worker, pointers->values[lane], &offset);
    offset += displacement;
    struct location location = {place, .offset = (int64_t)offset};
    if (!place || !place->size || integer_state(pointers, lane) & (STATE_UNDEFINED | STATE_UNKNOWN))
        return location;
    location.is_outside = offset > place->size || size > place->size - offset;
    if (!location.is_outside)
        location.bytes = range_at(place->start + offset, size);
    return location;
}

static double coordinate_of(const struct worker *worker, const struct operation *operation,
                            uint32_t lane, int axis)
{
    uint64_t bits = worker->rows[STAGED_COORDINATE + axis].values[lane];
    return operation->variant & IMAGE_FLOAT_COORDINATES ? (double)word_to_float(bits)
                                                        : (double)(int32_t)bits;
}

/* Only a whole texel of the first level has bytes. */
static struct location locate_texel(const struct worker *worker, const struct operation *operation,
                                    uint32_t lane)
{
    uint32_t variable = pointer_variable(operand_row(worker, operation, 0)->values[lane]);
    if (variable >= worker->bytecode->variables.count)
        return (struct location){0};
    struct location location = {.place = &worker->places[variable]};
    const struct image_binding *image = worker->run->launch->bindings[variable].image;
    if (!image || !image->level_count || operation->variant & IMAGE_FLOAT_COORDINATES ||
        (operation->code != OP_IMAGE_WRITE &&
         (worker->rows[STAGED_LEVEL].values[lane] || operation->variant & IMAGE_HAS_OFFSET)))
        return location;
    const struct image_level *level = image->levels;
    const uint64_t pitches[] = {image->format.size, level->row_pitch, level->slice_pitch};
    uint64_t at = level->offset;
    for (int i = 0; i < 3; i++) {
        double position = coordinate_of(worker, operation, lane, i);
        location.is_outside |= position < 0 || position >= level->extent[i];
        at += (uint64_t)(int64_t)position * pitches[i];
    }
    if (!location.is_outside)
        location.bytes = range_at(at, image->format.size);
    return location;
}

static const struct writers *writers_of(const struct worker *worker, const struct place *place)
{
    return !place                         ? NULL
           : place->space == SPACE_SHARED ? &worker->run->journal->shared
                                          : place->memory.writers;
}

static void note_write(const struct worker *worker, const struct operation *operation,
                       uint32_t lane, struct location location)
{
    const struct run *run = worker->run;
    const struct writers *writers = writers_of(worker, location.place);
    if (!writers || !writers->parts || range_is_empty(location.bytes))
        return;
    uint64_t invocation = 0;
    for (int i = 3; i-- > 0;)
        invocation = invocation * run->launch->global_size[i] +
                     worker->group_id[i] * run->group_size[i] + worker->local_ids[i][lane];
    writers_set(writers, location.bytes,
                (struct writer){run->journal->call, invocation, operation->line + 1});
}

static bool atomic_has_written(const struct worker *worker, const struct operation *operation,
                               uint32_t lane)
{
    if (operation->variant == ATOMIC_COMPARE_EXCHANGE && operation->result)
        return worker->rows[operation->result].values[lane] ==
               operand_row(worker, operation, 2)->values[lane];
    return operation->variant != ATOMIC_LOAD;
}

static void note_async_copy(const struct worker *worker, const struct operation *operation)
{
    uint32_t lane = worker->active[0];
    uint64_t stride = worker->rows[STAGED_TARGET_STRIDE].values[lane] * operation->number;
    for (uint64_t i = 0; i < worker->rows[STAGED_ELEMENTS].values[lane]; i++) {
        struct location location = locate(worker, operation, lane, i * stride, operation->number);
        note_write(worker, operation, lane, location);
        if (range_is_empty(location.bytes) || !stride)
            break;
    }
}

static void note_writes(const struct worker *worker, const struct operation *operation)
{
    ACTIVE_FOREACH (lane, worker) {
        struct location location = {0};
        if (operation->code == OP_IMAGE_WRITE)
            location = locate_texel(worker, operation, lane);
        else if (operation->code == OP_COPY)
            location =
                locate(worker, operation, lane, 0, operand_row(worker, operation, 2)->values[lane]);
        else if (operation->code == OP_STORE)
            location = locate(worker, operation, lane, operation->number, operation->size);
        else if (atomic_has_written(worker, operation, lane))
            location = locate(worker, operation, lane, 0, operation->size);
        note_write(worker, operation, lane, location);
    }
}

static bool has_met_fault(const struct worker *worker, const struct fault *fault)
{
    ARRAY_FOREACH (met, &worker->result.faults) {
        if (fault && met->key == fault->key)
            return true;
    }
    return false;
}

static bool is_racing_access(const struct journal_goal *goal, const struct journal_entry *entry)
{
    const struct fault *fault = goal->fault;
    enum entry_kind kind = goal->action == ACTION_READ    ? ENTRY_READ
                           : goal->action == ACTION_WRITE ? ENTRY_WRITE
                                                          : ENTRY_ATOMIC;
    return entry->kind == kind && entry->variable == fault->variable &&
           entry->offset <= fault->offset && fault->offset < entry->offset + entry->size;
}

static bool is_goal(const struct journal_goal *goal, const struct journal_entry *entry,
                    struct location location)
{
    const struct place *place = location.place;
    if (!goal->is_set || entry->line != goal->line)
        return false;
    if (goal->memory)
        return entry->kind != ENTRY_READ && place && place->memory.data == goal->memory->data &&
               !range_is_empty(range_common(location.bytes, goal->bytes));
    return goal->fault->kind != FAULT_RACE || (place && place->space == SPACE_IMAGE) ||
           is_racing_access(goal, entry);
}

static void add_entry(const struct worker *worker, struct journal *journal,
                      const struct operation *operation, struct journal_entry entry,
                      struct location location)
{
    const struct writers *writers = writers_of(worker, location.place);
    uint32_t index = operation - worker->bytecode->operations.items;
    entry.line = operation->line;
    entry.variable = location.place ? location.place->variable : 0;
    entry.offset = location.offset;
    entry.is_outside = location.is_outside;
    if (writers && entry.kind == ENTRY_READ && !range_is_empty(location.bytes))
        entry.writer = writers_get(writers, location.bytes.start);
    else if (writers && operation->code == OP_IMAGE_SAMPLE)
        entry.writer.call = writers->last_call;

    /* The goal takes in the rest of its line. */
    journal->is_at_goal &= entry.line == journal->goal.line && index >= journal->last_operation;
    if (journal->has_reached_goal && !journal->is_at_goal && journal->is_closed)
        return;
    journal_add(journal, worker->bytecode, index, entry);
    journal->is_at_goal |= is_goal(&journal->goal, &entry, location);
    journal->has_reached_goal |= journal->is_at_goal;
    if (journal->is_at_goal)
        journal->goal_end = journal->all.count;
}

static void add_shown(const struct worker *worker, struct journal *journal,
                      const struct operation *operation)
{
    uint32_t lane = journal->lane;
    struct journal_entry entry = {operation->variant, .size = operation->size};
    memcpy(&entry.type, &operand_row(worker, operation, 2)->values[lane], sizeof entry.type);
    if (operation->operands[1])
        entry.value = row_get(operand_row(worker, operation, 1), lane);
    add_entry(worker, journal, operation, entry,
              operation->operands[0]
                  ? locate(worker, operation, lane, operation->number, operation->size)
                  : (struct location){0});
}

static void add_atomic(const struct worker *worker, struct journal *journal,
                       const struct operation *operation)
{
    uint32_t lane = journal->lane;
    bool is_float = operation->variant >= OP_FLOAT_ADD && operation->variant <= OP_FLOAT_MAX;
    struct journal_entry entry = {
        ENTRY_ATOMIC, .type = {is_float ? NUMBER_FLOAT : NUMBER_INTEGER, .components = 1},
        .size = operation->size, .value.state = STATE_UNKNOWN,
        .operand = row_get(operand_row(worker, operation, 1), lane)};
    if (operation->result)
        entry.value = row_get(&worker->rows[operation->result], lane);
    add_entry(worker, journal, operation, entry,
              locate(worker, operation, lane, 0, operation->size));
}

static void add_texel(const struct worker *worker, struct journal *journal,
                      const struct operation *operation)
{
    enum number_kind number = !(operation->variant & IMAGE_INTEGER_TEXELS) ? NUMBER_FLOAT
                              : operation->variant & IMAGE_SIGNED_TEXELS   ? NUMBER_SIGNED
                                                                           : NUMBER_UNSIGNED;
    struct journal_entry entry = {operation->code == OP_IMAGE_WRITE ? ENTRY_WRITE : ENTRY_READ,
                                  .type = {number, 0, TEXEL_CHANNELS}, .size = sizeof(float)};
    for (int i = 0; i < 3; i++)
        entry.coordinates[i] = coordinate_of(worker, operation, journal->lane, i);
    for (; entry.type.component < TEXEL_CHANNELS; entry.type.component++) {
        entry.value = row_get(&worker->rows[STAGED_TEXEL + entry.type.component], journal->lane);
        add_entry(worker, journal, operation, entry,
                  locate_texel(worker, operation, journal->lane));
    }
}

void journal_operation(struct worker *worker, const struct operation *operation)
{
    const struct journal_plan *plan = worker->run->journal;
    enum opcode code = operation->code;
    if (code == OP_ASYNC_COPY)
        note_async_copy(worker, operation);
    else if (code == OP_STORE || code == OP_ATOMIC || code == OP_COPY || code == OP_IMAGE_WRITE)
        note_writes(worker, operation);
    for (struct journal *journal = plan->journals; journal < plan->journals + plan->count;
         journal++) {
        if (journal->lane == NO_LANE)
            continue;
        bool is_active = worker->mask[journal->lane];
        if (is_active && code == OP_SHOW)
            add_shown(worker, journal, operation);
        else if (is_active && code == OP_ATOMIC)
            add_atomic(worker, journal, operation);
        else if (is_active && code >= OP_IMAGE_READ)
            add_texel(worker, journal, operation);
        /* The OP_SHOW of a faulty access is still to come. */
        if (code == OP_SHOW || code == OP_ATOMIC || code >= OP_IMAGE_READ)
            journal->is_closed |= has_met_fault(worker, journal->goal.fault);
    }
}

/* Sets the group that has the invocation, and returns its lane there. */
static uint32_t lane_of(const struct run *run, const uint64_t invocation[3], uint64_t *group)
{
    uint32_t lane = 0;
    *group = 0;
    for (int i = 3; i-- > 0;) {
        uint64_t position = invocation[i] - run->launch->global_offset[i];
        uint64_t local = position % run->group_size[i];
        uint64_t left = run->launch->global_size[i] - (position - local);
        *group = *group * run->group_counts[i] + position / run->group_size[i];
        lane = lane * (left < run->group_size[i] ? left : run->group_size[i]) + local;
    }
    return lane;
}

bool journal_wants_group(const struct run *run, uint64_t group)
{
    const struct journal_plan *plan = run->journal;
    for (size_t i = 0; i < plan->count; i++) {
        uint64_t own;
        lane_of(run, plan->journals[i].invocation, &own);
        if (own == group || (plan->needs_earlier_groups && !plan->journals[i].has_run))
            return true;
    }
    return !plan->count;
}

void journal_group_start(struct worker *worker)
{
    struct journal_plan *plan = worker->run->journal;
    inspect_opcodes(worker, OP_STORE, OP_COPY);
    inspect_opcodes(worker, OP_ASYNC_COPY, OP_ASYNC_COPY);
    inspect_opcodes(worker, OP_IMAGE_WRITE, OP_IMAGE_WRITE);
    if (!plan->count)
        return;
    inspect_opcodes(worker, OP_SHOW, OP_SHOW);
    inspect_opcodes(worker, OP_IMAGE_READ, OP_IMAGE_SAMPLE);
    writers_reset(&plan->shared, 0);
    writers_prepare(&plan->shared, worker->run->shared_size, worker->shared.use.granule ?: 1,
                    plan->call);
    for (struct journal *journal = plan->journals; journal < plan->journals + plan->count;
         journal++) {
        uint64_t group;
        uint32_t lane = lane_of(worker->run, journal->invocation, &group);
        journal->lane = group == worker->group && lane < worker->lane_count ? lane : NO_LANE;
        journal->has_run |= group == worker->group;
    }
}

void journals_write(const struct launch *launch, struct journal_plan plan, double seconds)
{
    struct launch_result result =
        launch_run(launch, &(struct launch_limits){seconds, .threads = 1, .journal = &plan});
    launch_result_free(&result);
    writers_reset(&plan.shared, 0);
    for (size_t i = 0; i < plan.count; i++)
        journal_finish(&plan.journals[i]);
}
