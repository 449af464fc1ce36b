#include "shader/interpreter/causes/inspector.h"

#include <sys/param.h>

enum { MAX_CAUSES = 64, TYPED_ACCESSES_IN_GROUP = 1 << 14, MAX_COPY_VISITED = 1024 };

void inspector_destroy(struct inspector *inspector)
{
    if (!inspector)
        return;
    free(inspector->errors.sources);
    free(inspector->nans.of_lanes);
    ARRAY_FREE(&inspector->unread);
    free(inspector);
}

void inspect_opcodes(struct worker *worker, enum opcode first, enum opcode last)
{
    memset(worker->inspects + first, true, last - first + 1);
}

/* The checks that only the first and last group get. */
static void start_outer_group(struct worker *worker)
{
    struct inspector *inspector = worker->inspector;
    if (!worker->group)
        report_type_puns(worker);
    if (worker->group == worker->run->group_count - 1 && !worker->run->launch->has_free_grid)
        inspector->grid.inputs = memory_zeroed(worker->bytecode->register_count);
    if (worker->bytecode->module->is_kernel)
        inspector->typed.work_left = TYPED_ACCESSES_IN_GROUP;
    inspect_opcodes(worker, OP_NOTHING, OP_COUNT - 1);
}

void inspect_group_start(struct worker *worker)
{
    const struct run *run = worker->run;
    if (!worker->inspector) {
        worker->inspector = memory_zeroed(sizeof *worker->inspector);
        ARRAY_FOREACH (cause, &run->input_causes)
            ARRAY_PUSH(&worker->inspector->unread, *cause);
    }
    worker->inspector->nans.has_any = false;
    memset(worker->inspects, false, sizeof worker->inspects);
    inspect_opcodes(worker, OP_FLOAT_ADD, OP_FLOAT_DIVIDE);
    inspect_opcodes(worker, OP_FLOAT_RELAX, OP_MATH);
    inspect_opcodes(worker, OP_MARK_FREE, OP_MARK_FREE);
    if (worker->inspector->unread.count)
        inspect_opcodes(worker, OP_LOAD, OP_COPY);
    if (run->is_repeat)
        return;
    errors_choose_opcodes(worker);
    if (!worker->group || worker->group == run->group_count - 1)
        start_outer_group(worker);
}

void inspect_group_end(struct worker *worker)
{
    struct inspector *inspector = worker->inspector;
    if (inspector->grid.inputs)
        grid_check(worker);
    errors_reset(&inspector->errors);
    map_free(&inspector->typed.stores, NULL);
    arena_release(&inspector->typed.arena);
    inspector->typed.work_left = 0;
}

void inspect_operation(struct worker *worker, const struct operation *operation)
{
    struct inspector *inspector = worker->inspector;
    switch (operation->code) {
    case OP_FLOAT_ADD ... OP_FLOAT_DIVIDE:
    case OP_MATH:
        check_for_nan(worker, operation);
        break;
    case OP_FLOAT_RELAX:
    case OP_MARK_FREE:
        check_mediump(worker, operation);
        break;
    case OP_LOAD:
    case OP_STORE:
    case OP_ATOMIC:
    case OP_COPY:
        if (inspector->unread.count)
            confirm_input_causes(worker, operation);
        if (inspector->typed.work_left)
            check_aliasing(worker, operation);
        break;
    default:
        break;
    }
    if (inspector->nans.has_any)
        visit_writes(worker, operation, check_stored_nan);
    if (inspector->grid.inputs)
        grid_follow(worker, operation);
    if (!worker->run->is_repeat)
        errors_follow(worker, operation);
}

bool locate_access(const struct worker *worker, struct lane_access *access, int index,
                   uint64_t displacement)
{
    const struct row *pointers = operand_row(worker, access->operation, index);
    uint64_t offset;
    const struct place *place = place_of(worker, pointers->values[access->lane], &offset);
    offset += displacement;
    if (!place || !place->memory.data || offset > place->size ||
        access->size > place->size - offset ||
        integer_state(pointers, access->lane) & (STATE_UNDEFINED | STATE_UNKNOWN))
        return false;
    access->place = place;
    access->at = place->start + access->lane * place->lane_stride + offset;
    return true;
}

static void visit_copy(struct worker *worker, const struct operation *operation, uint32_t lane,
                       void (*visit)(struct worker *, const struct lane_write *))
{
    uint64_t size = MIN(operand_row(worker, operation, 2)->values[lane], MAX_COPY_VISITED);
    struct lane_access to = {.size = size, lane, ACTION_WRITE, operation};
    struct lane_access from = {.size = size, lane, ACTION_READ, operation};
    if (!locate_access(worker, &to, 0, 0) || !locate_access(worker, &from, 1, 0))
        return;
    for (; size >= sizeof(float); size -= to.size, to.at += to.size, from.at += to.size) {
        bool is_double = from.place->memory.states[from.at] & BYTE_INEXACT_DOUBLE;
        to.size = from.size = is_double && size >= sizeof(double) ? sizeof(double) : sizeof(float);
        visit(worker, &(struct lane_write){to, read_scalar(&from),
                                           .from_bytes = from.place->memory.data + from.at});
    }
}

static void visit_texel(struct worker *worker, const struct operation *operation, uint32_t lane,
                        void (*visit)(struct worker *, const struct lane_write *))
{
    uint32_t variable = pointer_variable(operand_row(worker, operation, 0)->values[lane]);
    if (variable >= worker->bytecode->variables.count ||
        worker->places[variable].space != SPACE_IMAGE)
        return;
    const struct image_binding *image = worker->run->launch->bindings[variable].image;
    struct lane_access access = {&worker->places[variable], .size = sizeof(float), lane,
                                 ACTION_WRITE, operation};
    for (uint32_t i = 0; i < TEXEL_CHANNELS && image && image->level_count; i++) {
        if (image->format.channels[i].scalar.bits)
            visit(worker,
                  &(struct lane_write){access, row_get(&worker->rows[STAGED_TEXEL + i], lane),
                                       .from_register = STAGED_TEXEL + i});
    }
}

void visit_writes(struct worker *worker, const struct operation *operation,
                  void (*visit)(struct worker *worker, const struct lane_write *write))
{
    bool stores = operation->code == OP_STORE ||
                  (operation->code == OP_ATOMIC && operation->variant != ATOMIC_LOAD);
    if (!stores && operation->code != OP_COPY && operation->code != OP_IMAGE_WRITE)
        return;
    ACTIVE_FOREACH (lane, worker) {
        struct lane_access access = {.size = operation->size, lane, ACTION_WRITE, operation};
        if (operation->code == OP_COPY)
            visit_copy(worker, operation, lane, visit);
        else if (operation->code == OP_IMAGE_WRITE)
            visit_texel(worker, operation, lane, visit);
        else if (locate_access(worker, &access, 0,
                               operation->code == OP_STORE ? operation->number : 0))
            visit(worker,
                  &(struct lane_write){access, row_get(operand_row(worker, operation, 1), lane),
                                       .from_register = operation->operands[1]});
    }
}

static struct likely_cause *find_cause(const struct launch_result *result, enum cause_kind kind,
                                       uint32_t variable)
{
    ARRAY_FOREACH (cause, &result->causes) {
        if (cause->kind == kind && cause->site.variable == variable)
            return cause;
    }
    return NULL;
}

struct likely_cause *cause_add(struct worker *worker, enum cause_kind kind,
                               const struct place *place, struct fault_event event)
{
    struct launch_result *result = &worker->result;
    struct fault site = {.event = event, .other.action = ACTION_NONE};
    if (place) {
        site.variable = place->variable;
        site.object = place->object;
    }
    if (result->causes.count == MAX_CAUSES || find_cause(result, kind, site.variable))
        return NULL;
    ARRAY_PUSH(&result->causes, (struct likely_cause){kind, .site = site});
    return &result->causes.items[result->causes.count - 1];
}

void causes_merge(struct launch_result *all, const struct launch_result *part)
{
    if (part->imprecision.weight > all->imprecision.weight)
        all->imprecision = part->imprecision;
    ARRAY_FOREACH (cause, &part->causes) {
        struct likely_cause *known = find_cause(all, cause->kind, cause->site.variable);
        if (!known)
            ARRAY_PUSH(&all->causes, *cause);
        else if (cause->site.event.group < known->site.event.group)
            *known = *cause;
    }
}
