#include "model/execution/footprints.h"

#include <unistd.h>

#include "model/execution/state.h"

enum {
    LAUNCH_OPERATIONS = 1 << 26,
    PREDECESSOR_OPERATIONS = 1 << 28, /* for all launches that nobody asked for */
    COMPILATION_COST = 1 << 24,
    CALL_COST = 1 << 7,
    NEAR_CALLS = 256,
    MAX_KEPT_RANGES = 1 << 22,
    OPEN_ATTEMPTS = 200,
    MICROSECONDS_BETWEEN_ATTEMPTS = 10000,
};

struct footprints {
    char *path;
    struct execution_options options;
    struct trace *trace;
    struct execution *execution; /* NULL until needed, and at the end of the trace */
    uint64_t last_launch;        /* that the execution has passed */
    bool runs_predecessors;
    bool keeps_passed; /* one that it had passed was asked for, so it runs them too */
    uint64_t spent_on_predecessors;
    struct map kernels; /* whose compilation has been counted */
    struct map by_call;
    size_t kept_ranges;
};

struct footprints *footprints_create(const char *path, struct code_cache *code,
                                     struct facts_cache *facts)
{
    struct footprints *footprints = memory_zeroed(sizeof *footprints);
    footprints->path = memory_printf("%s", path);
    footprints->options = (struct execution_options){code, .facts = facts};
    return footprints;
}

static void footprint_destroy(void *value)
{
    struct footprint *footprint = value;
    ARRAY_FOREACH (part, &footprint->parts) {
        for (size_t kind = 0; kind < ACCESS_KIND_COUNT; kind++)
            range_set_free(&part->bytes[kind]);
    }
    ARRAY_FREE(&footprint->parts);
    free(footprint);
}

static void end_execution(struct footprints *footprints)
{
    if (footprints->execution)
        execution_destroy(footprints->execution);
    footprints->execution = NULL;
    footprints->last_launch = footprints->spent_on_predecessors = 0;
}

static void forget_footprints(struct footprints *footprints)
{
    map_free(&footprints->by_call, footprint_destroy);
    footprints->kept_ranges = 0;
}

void footprints_destroy(struct footprints *footprints)
{
    if (!footprints)
        return;
    end_execution(footprints);
    forget_footprints(footprints);
    map_free(&footprints->kernels, NULL);
    trace_close(footprints->trace);
    free(footprints->path);
    free(footprints);
}

bool footprints_run_predecessors(struct footprints *footprints)
{
    if (footprints->runs_predecessors)
        return false;
    footprints->runs_predecessors = true;
    end_execution(footprints);
    forget_footprints(footprints);
    return true;
}

static bool holds_all_up_to(const struct trace *trace, uint64_t call)
{
    return trace_summary(trace)->ending != TRACE_RECORDING ||
           trace_summary(trace)->last_call >= call;
}

/* While the recorder is packing its ring, a reader may miss the latest calls. */
static struct trace *open_as_far_as(const char *path, uint64_t call)
{
    for (int attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
        char *error;
        struct trace *trace = trace_open(path, &error);
        free(error);
        if (trace && holds_all_up_to(trace, call))
            return trace;
        trace_close(trace);
        if (!trace_is_being_written(path))
            break;
        usleep(MICROSECONDS_BETWEEN_ATTEMPTS);
    }
    return NULL;
}

/* Moves the execution to its place in a later copy of its trace. That fails if other calls were in
 * flight beside its last launch, which itself may not have returned yet. */
static bool continue_in(struct execution *execution, struct trace *later, uint64_t last_launch)
{
    if (execution->open_count)
        return false;
    trace_seek(later, last_launch);
    for (const struct call *call; (call = trace_next(later)) && call->number <= last_launch;) {
        if (call->number < last_launch || !call_is_numbered(call) || !(call->phase & CALL_RETURNS))
            continue;
        if (!execution->launch.has_returned)
            model_return(&execution->model, call);
        execution->trace = later;
        return true;
    }
    return false;
}

static bool read_as_far_as(struct footprints *footprints, uint64_t call)
{
    if (footprints->trace && holds_all_up_to(footprints->trace, call))
        return true;
    struct trace *later = open_as_far_as(footprints->path, call);
    if (!later)
        return false;
    if (footprints->execution &&
        !continue_in(footprints->execution, later, footprints->last_launch))
        end_execution(footprints);
    trace_close(footprints->trace);
    footprints->trace = later;
    return true;
}

/* Accesses mostly continue one another, so each part's latest run stays out of its sets. */
struct open_part {
    const struct launch_binding *binding;
    const uint8_t *memory;
    struct range runs[ACCESS_KIND_COUNT];
};

struct collector {
    struct execution *execution;
    struct footprint *footprint;
    ARRAY(struct open_part) parts; /* as the footprint's */
};

static size_t part_of(struct collector *collector, const struct watched_access *access)
{
    ARRAY_FOREACH (open, &collector->parts) {
        if (open->binding == access->binding && open->memory == access->memory)
            return open - collector->parts.items;
    }
    const struct storage *storage = access->object;
    struct footprint_part part = {access->binding->slot, .root = storage ? storage->root : 0};
    const struct contents_root *root =
        storage ? contents_root(&collector->execution->contents, storage->root) : NULL;
    for (uint32_t level = 0; root && access->memory && level < MAX_IMAGE_LEVELS; level++) {
        if (root->levels[level].memory.data == access->memory)
            part.level = level;
    }
    ARRAY_PUSH(&collector->footprint->parts, part);
    ARRAY_PUSH(&collector->parts, (struct open_part){access->binding, .memory = access->memory});
    return collector->parts.count - 1;
}

static void close_run(struct collector *collector, size_t part, size_t kind)
{
    struct range run = collector->parts.items[part].runs[kind];
    if (!range_is_empty(run))
        range_set_add(&collector->footprint->parts.items[part].bytes[kind], run);
}

static void collect(void *user, const struct watched_access *access)
{
    struct collector *collector = user;
    size_t part = part_of(collector, access);
    enum access_kind kind = access->action == ACTION_WRITE    ? ACCESS_KIND_WRITE
                            : access->action == ACTION_ATOMIC ? ACCESS_KIND_ATOMIC
                                                              : ACCESS_KIND_READ;
    struct range *run = &collector->parts.items[part].runs[kind];
    collector->footprint->parts.items[part].uses |= 1U << kind;
    if (access->bytes.start <= run->end && run->start <= access->bytes.end) {
        *run = range_hull(*run, access->bytes);
    } else {
        close_run(collector, part, kind);
        *run = access->bytes;
    }
}

/* Returns its cost. */
static uint64_t run_launch(struct footprints *footprints, const struct traced_launch *launch)
{
    struct footprint *footprint = memory_zeroed(sizeof *footprint);
    struct collector collector = {footprints->execution, .footprint = footprint};
    execution_run(footprints->execution, &(struct launch_limits){.threads = 1,
                                                                 .operations = LAUNCH_OPERATIONS,
                                                                 .watcher = {collect, &collector}});
    for (size_t part = 0; part < collector.parts.count; part++) {
        for (size_t kind = 0; kind < ACCESS_KIND_COUNT; kind++) {
            close_run(&collector, part, kind);
            footprints->kept_ranges += footprint->parts.items[part].bytes[kind].list.count;
        }
    }
    ARRAY_FREE(&collector.parts);

    const struct launch_result *result = &launch->result;
    if (launch->doubt) { /* the driver may have run other code */
        footprint_destroy(footprint);
        footprint = memory_zeroed(sizeof *footprint);
    } else {
        footprint->is_complete =
            !launch->obstacle && !result->gap && !result->doubt && !result->has_free_accesses;
        footprint->is_cut_short = result->gap == GAP_DEADLINE;
        footprint->lacks_inputs =
            result->gap == GAP_UNKNOWN_DATA || (launch->obstacle && !launch->kernel->obstacle);
    }
    struct footprint *replaced = map_put(&footprints->by_call, launch->call.number, footprint);
    if (replaced)
        footprint_destroy(replaced);
    bool is_new = !map_put(&footprints->kernels, (uintptr_t)launch->kernel, footprints);
    return result->operations + (is_new ? COMPILATION_COST : 0);
}

/* Launches come as they return, so not always in the order of their numbers. */
static uint64_t advance_to(struct footprints *footprints, uint64_t call)
{
    uint64_t cost = 0;
    if (footprints->execution && call <= footprints->last_launch) {
        cost += call * CALL_COST + footprints->execution->transferred_bytes;
        end_execution(footprints);
        footprints->keeps_passed = true;
    }
    if (!footprints->execution)
        footprints->execution = execution_create(footprints->trace, &footprints->options);
    for (const struct traced_launch *launch; (launch = execution_next(footprints->execution));) {
        if (launch->call.number > footprints->last_launch)
            footprints->last_launch = launch->call.number;
        if (launch->call.number == call)
            return cost + run_launch(footprints, launch);
        bool is_wanted = footprints->runs_predecessors ||
                         (footprints->keeps_passed && call - launch->call.number < NEAR_CALLS &&
                          !map_get(&footprints->by_call, launch->call.number));
        if (is_wanted && footprints->spent_on_predecessors < PREDECESSOR_OPERATIONS) {
            uint64_t spent = run_launch(footprints, launch);
            footprints->spent_on_predecessors += spent;
            cost += spent;
        }
    }
    end_execution(footprints);
    map_put(&footprints->by_call, call, memory_zeroed(sizeof(struct footprint)));
    return cost + call * CALL_COST;
}

const struct footprint *footprints_get(struct footprints *footprints, uint64_t call, uint64_t *cost)
{
    if (!map_get(&footprints->by_call, call)) {
        if (!read_as_far_as(footprints, call))
            return NULL;
        if (footprints->kept_ranges > MAX_KEPT_RANGES)
            forget_footprints(footprints);
        *cost += advance_to(footprints, call);
    }
    return map_get(&footprints->by_call, call);
}
