/* Prepares a launch, and shares its work-groups among threads. */
#include <pthread.h>
#include <sched.h>
#include <sys/param.h>

#include "shader/interpreter/causes/inspector.h"
#include "shader/interpreter/doubts/variation.h"

enum {
    CHOSEN_GROUP_SIZE = 128,
    LANES_IN_VECTOR = 8,
    MAX_THREADS_USED = 256,
    STEPS_WORTH_A_THREAD = 1 << 14,
    MAX_CORNERS = 27,
    STAMP_ACTION_BITS = 3,
};

static unsigned bits_for(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

/* Returns false for a grid past the limits. */
static bool plan_grid(struct run *run)
{
    const struct launch *launch = run->launch;
    const struct bytecode *bytecode = run->bytecode;
    const uint32_t *given = launch->group_size[0] ? launch->group_size : bytecode->group_size;
    uint64_t lanes = 1;
    uint64_t invocations = 1;
    run->group_count = 1;
    for (int i = 0; i < 3; i++) {
        uint32_t size = given[0] ? MAX(given[i], 1) : CHOSEN_GROUP_SIZE / lanes;
        while (!given[0] && launch->global_size[i] % size)
            size--;
        lanes *= size;
        if (lanes > MAX_GROUP_SIZE ||
            __builtin_mul_overflow(invocations, launch->global_size[i], &invocations) ||
            invocations > MAX_INVOCATIONS)
            return false;
        run->group_size[i] = size;
        run->group_counts[i] = howmany(launch->global_size[i], size);
        run->group_count *= run->group_counts[i];
    }
    run->width = roundup(lanes, LANES_IN_VECTOR);
    run->subgroup_size = bytecode->subgroup_size ? bytecode->subgroup_size : launch->subgroup_size;
    run->subgroup_size = MIN(MAX(run->subgroup_size, 1), MAX_SUBGROUP_SIZE);
    run->guesses_groups = !given[0] && bytecode->uses_groups;
    run->guesses_subgroups = !bytecode->subgroup_size && bytecode->uses_subgroups;
    run->group_shift = 64 - MAX(bits_for(run->group_count), 1);
    run->lane_shift = run->group_shift - bits_for(lanes);
    run->clock_shift = STAMP_ACTION_BITS + bits_for(bytecode->lines.count);
    return run->clock_shift < run->lane_shift;
}

static struct touched_memory *touch(struct run *run, struct map *known,
                                    struct device_memory *memory, struct memory_use use,
                                    reach_set reach)
{
    struct touched_memory *touched = map_get(known, (uintptr_t)memory);
    if (!touched) {
        touched = arena_alloc(&run->arena, sizeof *touched);
        touched->memory = memory;
        touched->index = run->touched.count;
        map_put(known, (uintptr_t)memory, touched);
        ARRAY_PUSH(&run->touched, touched);
    }
    memory_use_add(&touched->use, use);
    touched->reach |= reach;
    return touched;
}

/* The largest of 4, 2 and 1 that divides the number. */
static uint8_t granule_of(uint64_t number)
{
    return 1 << __builtin_ctzll(number | sizeof(uint32_t));
}

static void place_resource(struct run *run, struct map *known, uint32_t index)
{
    const struct variable *variable = &run->bytecode->variables.items[index];
    const struct launch_binding *binding = &run->launch->bindings[index];
    struct place *place = &run->places[index];
    struct device_memory *memory = binding->memory;
    struct range range = binding->range;
    struct memory_use use = variable->use;
    /* Past the bits of a reach_set, variables share their uses. */
    if (variable->space == SPACE_CONSTANT)
        use = (struct memory_use){.granule = use.granule, .reads = use.reads};
    place->object = binding->object;
    run->arguments[index] = binding->is_value ? binding->value : pointer_to(index);
    if (binding->image && binding->image->level_count) {
        memory = binding->image->levels[0].memory;
        range = (struct range){binding->image->levels[0].offset, UINT64_MAX};
        use.granule = granule_of(binding->image->format.size | binding->image->levels[0].row_pitch |
                                 binding->image->levels[0].slice_pitch);
    }
    if (!memory || !memory->data)
        return;
    range = range_common(range, (struct range){0, memory->size});
    place->memory = *memory;
    place->start = MIN(range.start, memory->size);
    place->size = range_is_empty(range) ? 0 : range.end - range.start;
    use.granule = MIN(use.granule, granule_of(place->start));
    place->touched = touch(run, known, memory, use, variable->reach);
    place->touched->knows_unwritten_bytes = binding->knows_unwritten_bytes;
    if (binding->image)
        place->touched->may_differ_anywhere = true;
    place->may_be_stale = use.reads && !use.writes && !use.atomics;
}

/* A kernel may compare two pointers to one buffer. */
static void unite_aliases(struct run *run, uint32_t index)
{
    const struct variable *variables = run->bytecode->variables.items;
    const struct place *place = &run->places[index];
    for (uint32_t i = index; i-- > 1 && variables[i].is_resource;) {
        struct place *other = &run->places[i];
        if (place->touched && other->touched == place->touched && other->start == place->start &&
            other->size == place->size && other->space == SPACE_BUFFER &&
            place->space == SPACE_BUFFER) {
            run->arguments[index] = run->arguments[i];
            other->may_be_stale |= place->may_be_stale;
        }
    }
}

static void place_constant(struct run *run, const struct variable *variable, struct place *place)
{
    uint8_t *states = arena_alloc(&run->arena, place->size + 1);
    memset(states, BYTE_DEFINED, place->size);
    place->memory =
        (struct device_memory){place->size, (uint8_t *)variable->initial, .states = states};
}

static void place_all(struct run *run)
{
    const struct launch *launch = run->launch;
    const struct bytecode *bytecode = run->bytecode;
    size_t count = bytecode->variables.count;
    struct map known = {0};
    struct memory_use host_use = bytecode->host_use;
    reach_set host_reach = REACH_HOST;
    run->places =
        arena_alloc(&run->arena, (count + launch->allocation_count) * sizeof *run->places);
    run->arguments = arena_alloc(&run->arena, count * sizeof *run->arguments);
    run->shared_size = bytecode->shared_size;
    for (uint32_t i = 1; i < count; i++) {
        const struct variable *variable = &bytecode->variables.items[i];
        struct place *place = &run->places[i];
        *place = (struct place){.start = variable->offset, .space = variable->space, .variable = i};
        if (!variable->is_resource) {
            place->size = variable->is_in_registers ? 0 : variable->type->size;
            if (variable->initial)
                place_constant(run, variable, place);
        } else if (variable->space == SPACE_SHARED) {
            place->start = run->shared_size;
            place->size = MIN(launch->bindings[i].range.end, MAX_SHARED_SIZE);
            run->shared_size += roundup(place->size, sizeof(uint64_t));
        } else {
            place_resource(run, &known, i);
            if (variable->argument >= 0)
                unite_aliases(run, i);
            if (launch->bindings[i].is_value && variable->space == SPACE_BUFFER) {
                memory_use_add(&host_use, variable->use);
                host_reach |= variable->reach;
            }
        }
    }
    for (size_t i = 0; i < launch->allocation_count; i++) {
        const struct host_allocation *allocation = &launch->allocations[i];
        run->places[count + i] =
            (struct place){*allocation->memory, .size = allocation->memory->size,
                           .touched = touch(run, &known, allocation->memory, host_use, host_reach),
                           SPACE_BUFFER, .object = allocation->object};
    }
    map_free(&known, NULL);
}

static bool prepare_histories(struct run *run)
{
    run->histories = (struct history_pool)HISTORY_POOL_INIT;
    ARRAY_FOREACH (touched, &run->touched) {
        tallies_reset(*touched);
        if (!history_init(&(*touched)->history, &run->histories, (*touched)->memory->size,
                          (*touched)->use))
            return false;
    }
    if (run->bytecode->has_fences)
        run->released = calloc(run->group_count + 1, sizeof *run->released);
    return run->released || !run->bytecode->has_fences;
}

/* Code that never asks for its place in a work-group still shares local memory with it. */
static bool shares_with_unknown_group(const struct run *run)
{
    return run->shared_size && !run->launch->group_size[0] && !run->bytecode->group_size[0] &&
           !run->bytecode->uses_groups;
}

static void apply_taint(struct touched_memory *touched, unsigned taint)
{
    freedom_forget(touched->memory);
    if (taint == BYTE_FREE && !touched->may_differ_anywhere)
        freedom_limit(touched->memory, &touched->uncertain);
    else if (taint)
        device_memory_taint(touched->memory, RANGE_ALL, taint);
}

static bool may_write_floats(const struct run *run)
{
    ARRAY_FOREACH (touched, &run->touched) {
        if ((*touched)->memory->may_hold_floats)
            return true;
    }
    return run->bytecode->has_floats;
}

static void finish(struct run *run, bool is_whole)
{
    bool writes_floats = may_write_floats(run);
    bool is_free =
        run->launch->has_free_grid || run->has_free_outputs || shares_with_unknown_group(run);
    ARRAY_FOREACH (each, &run->touched) {
        struct touched_memory *touched = *each;
        if (is_free || run->guesses_groups || run->guesses_subgroups)
            touched->may_differ_anywhere = true;
        if (memory_may_be_written(touched)) {
            apply_taint(touched,
                        is_whole ? touched->taint | (is_free ? BYTE_FREE : 0) : BYTE_UNKNOWN);
            touched->memory->may_hold_floats |= writes_floats;
        }
        range_set_free(&touched->uncertain.values);
        history_free(&touched->history);
        free(touched->tallies);
    }
    history_pool_free(&run->histories);
    free((void *)run->released);
    ARRAY_FREE(&run->input_causes);
    ARRAY_FREE(&run->touched);
    arena_release(&run->arena);
}

/* Mistakes gather at the ends of a grid, so its corners run first. The last group along an axis is
 * often idle, so the one before it counts too. Code that may wait for an earlier group needs them
 * in order. */
static uint64_t group_in_turn(const struct run *run, uint64_t turn)
{
    uint64_t corners[MAX_CORNERS] = {0};
    uint64_t count = 1;
    uint64_t stride = 1;
    if (run->is_varied)
        return run->group_count - 1 - turn;
    for (int i = 0; i < 3 && !run->bytecode->may_spin; stride *= run->group_counts[i++]) {
        uint64_t before = count;
        for (uint64_t at = MAX(run->group_counts[i], 3) - 2; at < run->group_counts[i]; at++) {
            for (uint64_t j = 0; j < before; j++)
                corners[count++] = corners[j] + at * stride;
        }
    }
    if (turn < count)
        return corners[turn];
    uint64_t group = turn - count;
    for (uint64_t i = 0; i < count; i++)
        group += corners[i] <= group;
    return group;
}

/* Returns false when there is no more to do. */
static bool run_next_group(struct worker *worker)
{
    struct run *run = worker->run;
    uint64_t turn = run->next_group++;
    if (turn >= MIN(run->group_count, run->groups_wanted))
        return false;
    uint64_t group = group_in_turn(run, turn);
    if (!run->journal || journal_wants_group(run, group))
        worker_run_group(worker, group);
    /* The next group would most likely be as endless. */
    if (worker->result.gap >= GAP_DEADLINE)
        run->next_group = run->group_count;
    return true;
}

static void *work(void *worker)
{
    struct history_pool *histories = &((struct worker *)worker)->run->histories;
    history_pool_enter(histories);
    while (run_next_group(worker))
        continue;
    history_pool_leave(histories);
    return NULL;
}

static unsigned thread_count(const struct run *run, const struct launch_limits *limits,
                             uint64_t steps_in_group)
{
    cpu_set_t cores;
    uint64_t count = limits->threads;
    if (!count)
        count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    count = MIN(count, 1 + steps_in_group * (run->group_count - 1) / STEPS_WORTH_A_THREAD);
    return MIN(MIN(count, run->group_count), MAX_THREADS_USED);
}

static void run_groups(struct run *run, const struct launch_limits *limits,
                       struct launch_result *result)
{
    struct worker *workers[MAX_THREADS_USED] = {worker_create(run)};
    pthread_t threads[MAX_THREADS_USED];
    if (!workers[0]) {
        result->gap = GAP_TOO_LARGE;
        return;
    }
    history_pool_enter(&run->histories);
    run_next_group(workers[0]);
    history_pool_leave(&run->histories);
    unsigned count = 1;
    unsigned wanted = thread_count(run, limits, workers[0]->result.steps);
    run->thread_count = wanted;
    run->stores = arena_alloc(&run->arena, wanted * sizeof *run->stores);
    for (run->has_threads = wanted > 1; count < wanted; count++) {
        workers[count] = worker_create(run);
        if (workers[count])
            workers[count]->thread = count;
        if (!workers[count] || pthread_create(&threads[count], NULL, work, workers[count]) != 0) {
            worker_destroy(workers[count]);
            break;
        }
    }
    work(workers[0]);
    for (unsigned i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    for (unsigned i = 0; i < count; i++) {
        uncertain_writes_merge(workers[i]);
        results_merge(result, &workers[i]->result);
        causes_merge(result, &workers[i]->result);
        worker_destroy(workers[i]);
    }
}

static void prepare_causes(struct run *run, struct launch_result *result)
{
    check_inputs(run);
    if (!run->is_repeat && run->guesses_subgroups)
        compare_subgroup_sizes(run, result);
}

/* Fills `saved`, which may be NULL without `measures_variation`, if a second run is to follow. */
static struct launch_result run_launch(struct run *run, const struct launch_limits *limits,
                                       saved_outputs *saved)
{
    struct launch_result result = {0};
    place_all(run);
    if (!plan_grid(run) || run->shared_size > MAX_SHARED_SIZE) {
        result.gap = GAP_TOO_LARGE;
    } else if (!prepare_histories(run)) {
        result.gap = GAP_NO_MEMORY;
    } else if (run->group_count) {
        find_incoherent_places(run);
        if (run->finds_causes)
            prepare_causes(run, &result);
        if (limits->measures_variation && !variation_prepare(run, saved))
            outputs_free(saved);
        run_groups(run, limits, &result);
    }
    result.groups = run->group_count;
    result.has_free_accesses |= run->launch->has_free_grid || run->has_free_outputs;
    result.operations = run_operations(run, result.steps);
    results_sort(&result);
    finish(run, result.gap < GAP_DEADLINE);
    return result;
}

struct launch_result launch_try(const struct launch *launch, uint64_t groups, double deadline)
{
    struct run run = {launch, launch->bytecode, deadline, .groups_wanted = groups};
    return run_launch(&run, &(struct launch_limits){.threads = 1}, NULL);
}

struct launch_result launch_run(const struct launch *launch, const struct launch_limits *limits)
{
    double start = launch_clock();
    struct run run = {launch,
                      launch->bytecode,
                      .deadline = limits->seconds ? start + limits->seconds : 0,
                      .groups_wanted = UINT64_MAX,
                      .is_varied = limits->is_varied,
                      .max_operations = limits->operations,
                      .watcher = limits->watcher,
                      .journal = limits->journal,
                      .finds_causes = limits->finds_causes,
                      .is_repeat = limits->is_repeat};
    saved_outputs saved = {0};
    struct launch_result result = run_launch(&run, limits, &saved);
    result.doubt =
        run.guesses_subgroups
            ? "the driver chooses the size of its subgroups, and the trace does not say which"
        : run.guesses_groups
            ? "the driver chooses the size of its work-groups, and the trace does not say which"
            : NULL;
    result.seconds = launch_clock() - start;
    variation_measure(launch, &result, limits->threads, &saved);
    outputs_free(&saved);
    result.seconds = launch_clock() - start;
    return result;
}

void launch_skip(const struct launch *launch)
{
    struct run run = {launch, .bytecode = launch->bytecode};
    place_all(&run);
    finish(&run, false);
}
