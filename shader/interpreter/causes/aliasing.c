/* Finds a work-item that reads as one type what it stored as another. A compiler may take the two
 * accesses for different memory, and reorder them unless a barrier lies between. */
#include "shader/interpreter/causes/inspector.h"

enum { SMALLEST_TYPED_ACCESS = 2, CHECKED_LANES = 8 };

struct typed_store {
    const struct operation *operation; /* NULL if the last store may alias any type */
    uint32_t variable;
    uint32_t lane;
    uint64_t barrier;
};

static void note_store(struct worker *worker, const struct lane_access *access, uintptr_t address)
{
    struct typed_stores *typed = &worker->inspector->typed;
    struct typed_store *store = map_get(&typed->stores, address);
    if (!store)
        map_put(&typed->stores, address, store = arena_alloc(&typed->arena, sizeof *store));
    *store = (struct typed_store){access->operation->flags & OP_TYPED ? access->operation : NULL,
                                  access->place->variable, access->lane, worker->clocks.barrier};
}

/* Accepts NULL. */
static void complete_cause(struct likely_cause *cause, const struct operation *store,
                           const struct operation *load, uint64_t offset)
{
    if (!cause)
        return;
    cause->site.other = cause->site.event;
    cause->site.other.action = ACTION_WRITE;
    cause->site.other.line = store->line;
    cause->site.offset = (int64_t)offset;
    cause->site.operation = *load;
    cause->store = *store;
}

static void check_load(struct worker *worker, const struct lane_access *access, uintptr_t address)
{
    const struct typed_store *store = map_get(&worker->inspector->typed.stores, address);
    const struct operation *load = access->operation;
    const struct place *place = access->place;
    if (!store || !store->operation || store->lane != access->lane ||
        store->barrier != worker->clocks.barrier || store->variable != place->variable ||
        (store->operation->size == load->size &&
         !((store->operation->flags ^ load->flags) & OP_TYPED)))
        return;
    struct likely_cause *cause = cause_add(
        worker, CAUSE_ALIASING, place, lane_event(worker, access->lane, ACTION_READ, load->line));
    complete_cause(cause, store->operation, load,
                   access->at - place->start - access->lane * place->lane_stride);
}

void check_aliasing(struct worker *worker, const struct operation *operation)
{
    struct typed_stores *typed = &worker->inspector->typed;
    bool stores = operation->code == OP_STORE;
    if (!stores && (operation->code != OP_LOAD || !(operation->flags & OP_TYPED)))
        return;
    ACTIVE_FOREACH (lane, worker) {
        if (lane >= CHECKED_LANES || !typed->work_left)
            break;
        typed->work_left--;
        struct lane_access access = {.size = operation->size, lane, .operation = operation};
        if (!locate_access(worker, &access, 0, operation->number))
            continue;
        uintptr_t address = (uintptr_t)(access.place->memory.data + access.at);
        for (uint64_t i = 0; i < access.size; i += SMALLEST_TYPED_ACCESS)
            (stores ? note_store : check_load)(worker, &access, address + i);
    }
}

void report_type_puns(struct worker *worker)
{
    ARRAY_FOREACH (pun, &worker->bytecode->type_puns) {
        struct likely_cause *cause =
            cause_add(worker, CAUSE_ALIASING, &worker->places[pun->variable],
                      lane_event(worker, 0, ACTION_READ, pun->load.line));
        complete_cause(cause, &pun->store, &pun->load, pun->offset);
    }
}
