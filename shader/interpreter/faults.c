#include <sys/param.h>

#include "base/hash.h"
#include "shader/interpreter/worker.h"

enum { MAX_DOUBTFUL_FAULTS = 1024, MAX_FAULTS = 4096 };

struct fault *fault_add(struct worker *worker, enum fault_kind kind, enum fault_certainty certainty,
                        uint32_t variable, uint32_t line, uint32_t other_line)
{
    struct launch_result *result = &worker->result;
    /* Each inlined call has its own copy of a private variable. */
    uint32_t id = worker->bytecode->variables.items[variable].id;
    uint32_t fields[] = {kind, certainty, id, MIN(line, other_line), MAX(line, other_line)};
    uint64_t key = hash_bytes(fields, sizeof fields, 0).low;
    size_t number = (uintptr_t)map_get(&worker->fault_numbers, key);
    if (number)
        result->faults.items[number - 1].count++;
    if (number ||
        result->faults.count >= (certainty == FAULT_CERTAIN ? MAX_FAULTS : MAX_DOUBTFUL_FAULTS))
        return NULL;
    ARRAY_PUSH(&result->faults, (struct fault){kind, certainty, 1, .key = key, .variable = variable,
                                               .other.action = ACTION_NONE});
    map_put(&worker->fault_numbers, key, (void *)(uintptr_t)result->faults.count);
    return &result->faults.items[result->faults.count - 1];
}

struct fault *fault_at(struct worker *worker, enum fault_kind kind, const struct place *place,
                       uint32_t lane, enum action action, uint32_t line)
{
    struct fault *fault =
        fault_add(worker, kind, FAULT_CERTAIN, place ? place->variable : 0, line, 0);
    if (fault) {
        fault->event = worker_event(worker, worker->group, lane, action, line);
        fault->object = place ? place->object : NULL;
        fault->limit = place ? place->size : 0;
    }
    return fault;
}

void fault_undefined(struct worker *worker, value_state state, uint32_t lane, enum action action,
                     uint32_t line)
{
    uint32_t number = state >> STATE_ORIGIN_SHIFT;
    uint32_t first = worker->bytecode->variables.count;
    struct origin origin = {UNDEFINED_VALUE, .variable = number < first ? number : 0};
    if (number >= first && number - first < worker->origins.count)
        origin = worker->origins.items[number - first];
    uint32_t cause_line =
        origin.operation && origin.operation->line ? origin.operation->line : line;
    struct fault *fault =
        fault_add(worker, FAULT_UNDEFINED, origin.is_possible ? FAULT_POSSIBLE : FAULT_CERTAIN,
                  origin.variable, cause_line, UINT32_MAX - origin.cause);
    if (!fault)
        return;
    fault->event = worker_event(worker, worker->group, lane, ACTION_READ, cause_line);
    fault->other = worker_event(worker, worker->group, lane, action, line);
    fault->object = worker->places[origin.variable].object;
    fault->cause = origin.cause;
    if (origin.cause == UNDEFINED_VALUE || !origin.operation)
        return;
    fault->operation = *origin.operation;
    fault->has_operands = origin.group == worker->group;
    if (fault->has_operands)
        fault->event = worker_event(worker, origin.group, origin.lane, ACTION_READ, cause_line);
    memcpy(fault->operands, origin.operands, sizeof fault->operands);
}

void results_merge(struct launch_result *all, struct launch_result *part)
{
    all->examined_groups += part->examined_groups;
    all->steps += part->steps;
    all->has_free_accesses |= part->has_free_accesses;
    all->lost_bounds += part->lost_bounds;
    if (part->unbound_variable)
        all->unbound_variable = part->unbound_variable;
    if (part->gap > all->gap) {
        all->gap = part->gap;
        all->gap_line = part->gap_line;
    }
    ARRAY_FOREACH (fault, &part->faults)
        ARRAY_PUSH(&all->faults, *fault);
}

#define ORDER_BY(field)              \
    if (left->field != right->field) \
    return left->field < right->field ? -1 : 1

static int compare_by_key(const void *first, const void *second)
{
    const struct fault *left = first;
    const struct fault *right = second;
    ORDER_BY(key);
    ORDER_BY(event.group);
    return 0;
}

static int compare_by_line(const void *first, const void *second)
{
    const struct fault *left = first;
    const struct fault *right = second;
    ORDER_BY(event.line);
    ORDER_BY(kind);
    return compare_by_key(first, second);
}

/* Of the workers that met one fault, that with the lowest group speaks for it. */
void results_sort(struct launch_result *result)
{
    struct fault *faults = result->faults.items;
    size_t kept = 0;
    if (!faults)
        return;
    qsort(faults, result->faults.count, sizeof *faults, compare_by_key);
    ARRAY_FOREACH (fault, &result->faults) {
        if (kept && faults[kept - 1].key == fault->key)
            faults[kept - 1].count += fault->count;
        else
            faults[kept++] = *fault;
    }
    result->faults.count = kept;
    qsort(faults, kept, sizeof *faults, compare_by_line);
}
