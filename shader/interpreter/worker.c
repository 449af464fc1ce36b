/* A worker's memory, and its lanes' places in the grid. */
#include "shader/interpreter/worker.h"

#include <sys/param.h>

#include "shader/interpreter/causes/inspector.h"

enum { ROW_ALIGNMENT = 64, EXTRA_ROWS = 6, BYTES_FOR_PRIVATE_BYTE = 3 };

static struct row take_row(char **memory, uint32_t width)
{
    char *start = *memory;
    size_t wide = width * sizeof(uint64_t);
    *memory += 2 * wide + roundup(width * sizeof(value_state), ROW_ALIGNMENT);
    return (struct row){(uint64_t *)start, (value_state *)(start + 2 * wide),
                        .bounds = (double *)(start + wide)};
}

static bool create_rows(struct worker *worker)
{
    const struct bytecode *bytecode = worker->bytecode;
    uint32_t width = worker->run->width;
    uint64_t size = (bytecode->register_count + EXTRA_ROWS) *
                    (width * (2 * sizeof(uint64_t) + sizeof(value_state)) + ROW_ALIGNMENT);
    if (size + bytecode->private_size * width * BYTES_FOR_PRIVATE_BYTE > MAX_WORKER_MEMORY)
        return false;
    worker->row_memory = calloc(size + ROW_ALIGNMENT, 1);
    if (!worker->row_memory)
        return false;
    char *next = (char *)worker->row_memory + -(uintptr_t)worker->row_memory % ROW_ALIGNMENT;
    worker->rows = memory_zeroed(bytecode->register_count * sizeof *worker->rows);
    for (uint32_t i = 0; i < bytecode->register_count; i++)
        worker->rows[i] = take_row(&next, width);
    worker->scratch = take_row(&next, width);
    worker->zeros = take_row(&next, width);
    worker->mask = take_row(&next, width).values;
    for (int i = 0; i < 3; i++)
        worker->local_ids[i] = take_row(&next, width).values;
    ARRAY_FOREACH (constant, &bytecode->constants) {
        for (uint32_t lane = 0; lane < width; lane++)
            row_put(&worker->rows[constant->number], lane,
                    (struct scalar_value){constant->value, .bound = constant->bound});
    }
    return true;
}

static void place_own_variables(struct worker *worker)
{
    const struct run *run = worker->run;
    size_t count = worker->bytecode->variables.count + run->launch->allocation_count;
    worker->places = memory_copy(run->places, count * sizeof *run->places);
    for (struct place *place = worker->places + 1; place < worker->places + count; place++) {
        if (place->space == SPACE_PRIVATE) {
            place->memory = worker->private_memory;
            place->lane_stride = worker->bytecode->private_size;
        } else if (place->space == SPACE_SHARED) {
            place->memory = worker->shared_memory;
            place->touched = &worker->shared;
        }
    }
}

struct worker *worker_create(struct run *run)
{
    struct worker *worker = memory_zeroed(sizeof *worker);
    worker->run = run;
    worker->bytecode = run->bytecode;
    worker->shared.memory = &worker->shared_memory;
    ARRAY_FOREACH (variable, &run->bytecode->variables) {
        if (variable->space == SPACE_SHARED)
            worker->shared.use = variable->use;
    }
    if (!create_rows(worker) ||
        !device_memory_init(&worker->private_memory, run->bytecode->private_size * run->width) ||
        !device_memory_init(&worker->shared_memory, run->shared_size) ||
        !history_init(&worker->shared.history, NULL, run->shared_size, worker->shared.use)) {
        worker_destroy(worker);
        return NULL;
    }
    worker->lanes = memory_zeroed(run->width * sizeof *worker->lanes);
    worker->doubted_regions = memory_zeroed(run->width * sizeof *worker->doubted_regions);
    worker->active = memory_zeroed(run->width * sizeof *worker->active);
    place_own_variables(worker);
    return worker;
}

static void destroy_region(void *region)
{
    ARRAY_FREE(&((struct branch_region *)region)->registers);
    free(region);
}

void worker_destroy(struct worker *worker)
{
    if (!worker)
        return;
    inspector_destroy(worker->inspector);
    launch_result_free(&worker->result);
    map_free(&worker->fault_numbers, NULL);
    map_free(&worker->regions, destroy_region);
    map_free(&worker->origin_numbers, NULL);
    ARRAY_FREE(&worker->origins);
    ARRAY_FREE(&worker->copies);
    history_free(&worker->shared.history);
    free(worker->shared.tallies);
    device_memory_free(&worker->shared_memory);
    device_memory_free(&worker->private_memory);
    free(worker->float_rules);
    free(worker->active);
    free(worker->doubted_regions);
    free(worker->lanes);
    free(worker->places);
    free(worker->rows);
    free(worker->row_memory);
    free(worker);
}

static void locate_group(const struct run *run, uint64_t group, uint64_t id[3], uint32_t size[3])
{
    for (int i = 0; i < 3; i++) {
        id[i] = group % run->group_counts[i];
        size[i] = MIN(run->group_size[i], run->launch->global_size[i] - id[i] * run->group_size[i]);
        group /= run->group_counts[i];
    }
}

void worker_begin_group(struct worker *worker, uint64_t group)
{
    uint32_t size[3];
    locate_group(worker->run, group, worker->group_id, size);
    worker->group = group;
    worker->lane_count = size[0] * size[1] * size[2];
    for (uint32_t lane = 0;
         lane < worker->lane_count && memcmp(size, worker->size, sizeof size) != 0; lane++) {
        worker->local_ids[0][lane] = lane % size[0];
        worker->local_ids[1][lane] = lane / size[0] % size[1];
        worker->local_ids[2][lane] = lane / size[0] / size[1];
    }
    memcpy(worker->size, size, sizeof size);
    memset(worker->lanes, 0, worker->lane_count * sizeof *worker->lanes);
    device_memory_set_state(&worker->shared_memory, RANGE_ALL, 0);
    worker->shared.taint = 0;
    tallies_reset(&worker->shared);
    worker->clocks = (struct group_clocks){.now = 1};
    worker->copies.count = worker->doubted_lanes = 0;
    worker->has_gap = worker->is_abandoned = false;
}

struct fault_event worker_event(const struct worker *worker, uint64_t group, uint32_t lane,
                                enum action action, uint32_t line)
{
    const struct run *run = worker->run;
    struct fault_event event = {action, line, .group = group,
                                .is_async_copy = lane == async_lane(run)};
    uint32_t size[3];
    locate_group(run, group, event.invocation, size);
    lane = event.is_async_copy ? 0 : lane;
    for (int i = 0; i < 3; i++) {
        event.invocation[i] = run->launch->global_offset[i] +
                              event.invocation[i] * run->group_size[i] + lane % size[i];
        lane /= size[i];
    }
    return event;
}

static uint64_t subgroup_mask(SpvBuiltIn builtin, uint32_t index, uint32_t size)
{
    uint64_t own = UINT64_C(1) << index;
    uint64_t all = UINT64_MAX >> (64 - size);
    switch (builtin) {
    case SpvBuiltInSubgroupEqMask:
        return own;
    case SpvBuiltInSubgroupGeMask:
        return all & ~(own - 1);
    case SpvBuiltInSubgroupGtMask:
        return all & ~(own | (own - 1));
    case SpvBuiltInSubgroupLeMask:
        return own | (own - 1);
    default:
        return own - 1;
    }
}

static uint64_t lane_builtin(const struct worker *worker, SpvBuiltIn builtin, unsigned word,
                             uint32_t lane)
{
    const struct run *run = worker->run;
    uint32_t size = run->subgroup_size;
    uint64_t linear = 0;
    switch (builtin) {
    case SpvBuiltInLocalInvocationIndex:
        return lane;
    case SpvBuiltInGlobalLinearId:
        for (int i = 3; i-- > 0;)
            linear = linear * run->launch->global_size[i] +
                     worker->group_id[i] * run->group_size[i] + worker->local_ids[i][lane];
        return linear;
    case SpvBuiltInSubgroupSize:
        return worker->bytecode->module->is_kernel
                   ? MIN(size, worker->lane_count - lane / size * size)
                   : size;
    case SpvBuiltInSubgroupMaxSize:
        return size;
    case SpvBuiltInNumSubgroups:
        return howmany(worker->lane_count, size);
    case SpvBuiltInNumEnqueuedSubgroups:
        return howmany(run->group_size[0] * run->group_size[1] * run->group_size[2], size);
    case SpvBuiltInSubgroupId:
        return lane / size;
    case SpvBuiltInSubgroupLocalInvocationId:
        return lane % size;
    default:
        return word < 2 ? subgroup_mask(builtin, lane % size, size) >> 32 * word : 0;
    }
}

/* The part that is the same for all lanes, if the built-in has one. */
static bool group_builtin(const struct worker *worker, SpvBuiltIn builtin, unsigned i,
                          uint64_t *value)
{
    const struct run *run = worker->run;
    const uint64_t values[] = {
        [SpvBuiltInNumWorkgroups] = run->group_counts[i],
        [SpvBuiltInWorkgroupSize] = worker->size[i],
        [SpvBuiltInWorkgroupId] = worker->group_id[i],
        [SpvBuiltInGlobalInvocationId] =
            run->launch->global_offset[i] + worker->group_id[i] * run->group_size[i],
        [SpvBuiltInWorkDim] = run->launch->dimensions,
        [SpvBuiltInGlobalSize] = run->launch->global_size[i],
        [SpvBuiltInEnqueuedWorkgroupSize] = run->group_size[i],
        [SpvBuiltInGlobalOffset] = run->launch->global_offset[i],
    };
    *value = builtin < LENGTH_OF(values) ? values[builtin] : 0;
    return builtin < LENGTH_OF(values) && builtin != SpvBuiltInLocalInvocationIndex;
}

void run_builtin(struct worker *worker, const struct operation *operation, struct row *out)
{
    SpvBuiltIn builtin = operation->number;
    uint64_t mask = size_mask(operation->size);
    uint64_t common;
    bool has_common = group_builtin(worker, builtin, operation->variant % 3, &common);
    bool adds_local_id =
        builtin == SpvBuiltInLocalInvocationId || builtin == SpvBuiltInGlobalInvocationId;
    const uint64_t *added =
        adds_local_id ? worker->local_ids[operation->variant % 3] : worker->zeros.values;
    uint64_t *values = out->values;
    for (uint32_t lane = worker->first, end = worker->end; lane < end && has_common; lane++)
        values[lane] = (common + added[lane]) & mask;
    for (uint32_t lane = worker->first; lane < worker->end && !has_common; lane++)
        values[lane] = lane_builtin(worker, builtin, operation->variant, lane) & mask;
    out->has_states = (worker->run->guesses_subgroups && builtin_shows_subgroups(builtin)) ||
                      (worker->run->guesses_groups && builtin_shows_groups(builtin));
    for (uint32_t lane = worker->first; lane < worker->end && out->has_states; lane++)
        out->states[lane] = STATE_FREE;
}
