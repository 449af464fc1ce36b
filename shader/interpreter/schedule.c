/* Chooses which lanes run next: always those at the earliest block. See order_blocks(). */
#include <sys/param.h>

#include "shader/interpreter/causes/inspector.h"

enum {
    NO_BLOCK = UINT32_MAX,
    AT_BARRIER = 1U << 31, /* added to the block whose barrier a lane has reached */
    LANES_IN_VECTOR = 8,
    STEPS_BETWEEN_CLOCKS = 64, /* one step may clear megabytes */
    /* Lanes that go round this often may be waiting for the others, which then get a turn. */
    ROUNDS_BEFORE_FIRST_YIELD = 4096,
    ROUNDS_BETWEEN_YIELDS = 8,
};

struct schedule {
    struct worker *worker;
    uint32_t block;
    uint32_t earliest_waiting;
    uint32_t last_block;
    uint32_t loop_line; /* of the last loop that went round */
    uint32_t rounds;
    uint32_t last_yield; /* the block that got the turn */
    bool has_yielded;
    uint64_t steps_before; /* of the worker's earlier groups */
    uint64_t next_check;
};

static void activate(struct schedule *schedule, uint32_t block)
{
    struct worker *worker = schedule->worker;
    uint32_t count = 0;
    uint32_t finished = 0;
    uint32_t earliest = NO_BLOCK;
    for (uint32_t lane = 0; lane < worker->lane_count; lane++) {
        uint32_t own = worker->lanes[lane].block;
        bool is_active = own == block;
        worker->mask[lane] = -(uint64_t)is_active;
        worker->active[count] = lane;
        count += is_active;
        finished += own == schedule->last_block;
        earliest = MIN(earliest, is_active ? NO_BLOCK : own);
    }
    for (uint32_t lane = worker->lane_count; lane < worker->run->width; lane++)
        worker->mask[lane] = 0;
    schedule->block = block;
    schedule->earliest_waiting = earliest;
    worker->active_count = count;
    worker->is_converged = count + finished == worker->lane_count;
    worker->first = worker->active[0] / LANES_IN_VECTOR * LANES_IN_VECTOR;
    worker->end = roundup(worker->active[count - 1] + 1U, LANES_IN_VECTOR);
}

static void park(struct schedule *schedule, uint32_t block)
{
    ACTIVE_FOREACH (lane, schedule->worker)
        schedule->worker->lanes[lane].block = block;
}

static void report_divergence(struct schedule *schedule, uint32_t arrived)
{
    struct worker *worker = schedule->worker;
    uint32_t barrier = worker->lanes[arrived].block;
    uint32_t line = worker->bytecode->blocks.items[barrier & ~AT_BARRIER].line;
    uint32_t absent = 0;
    while (absent + 1 < worker->lane_count && worker->lanes[absent].block == barrier)
        absent++;
    struct fault *fault = fault_add(worker, FAULT_DIVERGENT_BARRIER, FAULT_CERTAIN, 0, line, 0);
    if (fault) {
        fault->event = worker_event(worker, worker->group, arrived, ACTION_BARRIER, line);
        fault->other = worker_event(worker, worker->group, absent, ACTION_NONE, 0);
    }
    worker_abandon(worker, GAP_AFTER_FAULT, line);
}

static void pass_barrier(struct schedule *schedule, const struct block *block)
{
    schedule->worker->clocks.barrier = clock_advance(schedule->worker, block->line);
    schedule->block = block->targets[0];
    schedule->rounds = 0;
    schedule->has_yielded = false;
}

/* All lanes are parked, and the earliest is at `block`. */
static void resume(struct schedule *schedule, uint32_t block)
{
    struct worker *worker = schedule->worker;
    uint32_t arrived = 0;
    while (block >= schedule->last_block && arrived < worker->lane_count &&
           worker->lanes[arrived].block < AT_BARRIER)
        arrived++;
    if (block < schedule->last_block || arrived == worker->lane_count) {
        activate(schedule, block);
        return;
    }
    activate(schedule, worker->lanes[arrived].block);
    if (worker->active_count == worker->lane_count)
        pass_barrier(schedule, &worker->bytecode->blocks.items[schedule->block & ~AT_BARRIER]);
    else
        report_divergence(schedule, arrived);
}

/* Gives each block at which lanes wait a turn in its order. */
static bool yield(struct schedule *schedule, uint32_t target)
{
    struct worker *worker = schedule->worker;
    uint32_t next = NO_BLOCK;
    uint32_t first = NO_BLOCK;
    park(schedule, target);
    for (uint32_t lane = 0; lane < worker->lane_count; lane++) {
        uint32_t block = worker->lanes[lane].block;
        if (block != target && block < schedule->last_block) {
            first = MIN(first, block);
            next = block > schedule->last_yield ? MIN(next, block) : next;
        }
    }
    schedule->rounds = 0;
    if (first == NO_BLOCK)
        return false;
    schedule->has_yielded = true;
    schedule->last_yield = next == NO_BLOCK ? first : next;
    activate(schedule, schedule->last_yield);
    return true;
}

static void jump(struct schedule *schedule, uint32_t target)
{
    const struct bytecode *bytecode = schedule->worker->bytecode;
    if (target <= schedule->block) {
        schedule->loop_line = bytecode->blocks.items[schedule->block].line;
        if (bytecode->may_spin &&
            ++schedule->rounds >
                (schedule->has_yielded ? ROUNDS_BETWEEN_YIELDS : ROUNDS_BEFORE_FIRST_YIELD) &&
            yield(schedule, target))
            return;
    }
    if (target < schedule->earliest_waiting && target != schedule->last_block) {
        schedule->block = target;
        return;
    }
    park(schedule, target);
    resume(schedule, MIN(target, schedule->earliest_waiting));
}

VECTOR_CLONES static uint32_t count_true(const struct worker *worker, const uint64_t *conditions)
{
    const uint64_t *mask = worker->mask;
    uint64_t count = 0;
    for (size_t lane = worker->first; lane < worker->end; lane++)
        count += (conditions[lane] & mask[lane]) != 0;
    return count;
}

static void branch(struct schedule *schedule, const struct block *block)
{
    struct worker *worker = schedule->worker;
    const struct row *condition = &worker->rows[block->condition];
    uint32_t taken = count_true(worker, condition->values);
    if (!condition->has_states && (!taken || taken == worker->active_count)) {
        jump(schedule, block->targets[!taken]);
        return;
    }
    if (condition->has_states)
        doubt_branch(worker, schedule->block);
    if (condition->has_states && worker->inspector)
        errors_follow_branch(worker, schedule->block);
    uint32_t earliest = schedule->earliest_waiting;
    ACTIVE_FOREACH (lane, worker) {
        uint32_t *next = &worker->lanes[lane].block;
        if (!condition->has_states || *next == NO_BLOCK)
            *next = block->targets[!condition->values[lane]];
        earliest = MIN(earliest, *next);
    }
    if (!worker->is_abandoned)
        resume(schedule, earliest);
}

static void arrive_at_barrier(struct schedule *schedule, const struct block *block)
{
    struct worker *worker = schedule->worker;
    if (worker->active_count == worker->lane_count) {
        pass_barrier(schedule, block);
        return;
    }
    park(schedule, AT_BARRIER | schedule->block);
    /* In their usual order, lanes that reach a barrier at all reach it together. */
    if (schedule->has_yielded || !worker->bytecode->is_reducible)
        resume(schedule, MIN(schedule->earliest_waiting, AT_BARRIER));
    else
        report_divergence(schedule, worker->active[0]);
}

static uint64_t next_check_after(uint64_t steps)
{
    return roundup(steps + 1, STEPS_BETWEEN_CLOCKS);
}

/* Returns false if the group has met a limit. */
INLINE bool count_step(struct schedule *schedule)
{
    struct worker *worker = schedule->worker;
    uint64_t steps = ++worker->result.steps;
    if (steps < schedule->next_check)
        return true;
    schedule->next_check = next_check_after(steps);
    history_pool_yield(&worker->run->histories);
    if (steps - schedule->steps_before > MAX_STEPS_IN_GROUP)
        worker_abandon(worker, GAP_STEP_LIMIT, schedule->loop_line);
    else if (run_is_late(worker->run) ||
             (worker->run->max_operations &&
              run_operations(worker->run, steps) > worker->run->max_operations))
        worker_abandon(worker, GAP_DEADLINE, schedule->loop_line);
    return !worker->is_abandoned;
}

void worker_run_group(struct worker *worker, uint64_t group)
{
    const struct bytecode *bytecode = worker->bytecode;
    uint64_t steps = worker->result.steps;
    struct schedule schedule = {worker, .last_block = bytecode->blocks.count - 1,
                                .steps_before = steps, .next_check = next_check_after(steps)};
    worker_begin_group(worker, group);
    if (worker->run->finds_causes)
        inspect_group_start(worker);
    else if (worker->run->journal)
        journal_group_start(worker);
    activate(&schedule, 0);
    while (!worker->is_abandoned) {
        const struct block *block = &bytecode->blocks.items[schedule.block];
        if (worker->doubted_lanes)
            doubts_arrive(worker, schedule.block);
        if (block->exit == EXIT_END)
            break;
        for (uint32_t i = block->first; count_step(&schedule) && i < block->end; i++) {
            const struct operation *operation = &bytecode->operations.items[i];
            execute(worker, operation);
            if (worker->inspects[operation->code])
                (worker->inspector ? inspect_operation : journal_operation)(worker, operation);
        }
        if (worker->is_abandoned)
            break;
        if (block->exit == EXIT_BRANCH)
            branch(&schedule, block);
        else if (block->exit == EXIT_BARRIER)
            arrive_at_barrier(&schedule, block);
        else
            jump(&schedule, block->targets[0]);
    }
    if (!worker->is_abandoned)
        report_pending_copies(worker);
    if (worker->inspector)
        inspect_group_end(worker);
    worker->result.examined_groups += !worker->has_gap;
}
