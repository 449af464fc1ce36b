/* Operations across the lanes of a work-group or subgroup. */
#include "shader/interpreter/worker.h"

/* The active lanes of one work-group or subgroup. */
struct team {
    const uint16_t *lanes;
    uint32_t count;
    uint32_t base; /* its first lane, active or not */
    uint32_t size;
};

static struct scalar_value shuffled(struct worker *worker, const struct operation *operation,
                                    const struct team *team, uint32_t lane)
{
    const struct row *indices = operand_row(worker, operation, 1);
    uint64_t index = indices->values[lane];
    value_state doubt =
        state_derived(worker, operation, integer_state(indices, lane), operation->size);
    if (doubt & (STATE_UNDEFINED | STATE_UNKNOWN))
        return (struct scalar_value){.state = doubt};
    if (index >= team->size || team->base + index >= worker->lane_count ||
        !worker->mask[team->base + index]) {
        struct origin origin = {UNDEFINED_INACTIVE_LANE, .operation = operation, .lane = lane,
                                .operands = {index}};
        return (struct scalar_value){.state = state_poisoned(worker, origin, operation->size)};
    }
    struct scalar_value value = row_get(operand_row(worker, operation, 0), team->base + index);
    value.state |= doubt;
    return value;
}

static void run_team(struct worker *worker, const struct operation *operation,
                     const struct team *team, struct row *out)
{
    const struct row *in = operand_row(worker, operation, 0);
    enum collective kind = operation->number;
    struct scalar_value total =
        row_get(kind == COLLECTIVE_FIRST ? in : operand_row(worker, operation, 1), team->lanes[0]);
    for (const uint16_t *lane = team->lanes;
         lane < team->lanes + team->count && kind != COLLECTIVE_FIRST; lane++) {
        if (kind == COLLECTIVE_SHUFFLE) {
            row_put(out, *lane, shuffled(worker, operation, team, *lane));
            continue;
        }
        struct scalar_value before = total;
        struct scalar_value own = row_get(in, *lane);
        own.state = state_derived(worker, operation, own.state, operation->size);
        total = combine_scalars(worker, operation->variant, operation->size, total, own);
        row_put(out, *lane, kind == COLLECTIVE_EXCLUSIVE_SCAN ? before : total);
    }
    for (uint32_t i = 0; i < team->count && (kind == COLLECTIVE_REDUCE || kind == COLLECTIVE_FIRST);
         i++)
        row_put(out, team->lanes[i], total);
}

void run_collective(struct worker *worker, const struct operation *operation, struct row *out)
{
    bool is_subgroup = operation->flags & OP_SUBGROUP;
    struct team team = {worker->active,
                        .size = is_subgroup ? worker->run->subgroup_size : worker->lane_count};
    for (const uint16_t *end = worker->active + worker->active_count; team.lanes < end;
         team.lanes += team.count) {
        team.base = *team.lanes / team.size * team.size;
        team.count = 0;
        while (team.lanes + team.count < end && team.lanes[team.count] < team.base + team.size)
            team.count++;
        run_team(worker, operation, &team, out);
    }
    /* Which lanes take part depends on the subgroups, and on any branch in doubt. */
    if (!(is_subgroup ? worker->run->guesses_subgroups : worker->run->guesses_groups) &&
        !worker->doubted_lanes)
        return;
    ACTIVE_FOREACH (lane, worker)
        out->states[lane] |= STATE_FREE;
    out->has_states = true;
}
