/* Which bytes of storage something may have written. */
#include <CL/cl.h>

#include "model/cl/geometry.h"
#include "model/cl/state.h"

/* Storage in more pieces than this counts as written. */
enum { MAX_PIECES = 4096 };

void cl_contents_forget(struct cl_storage *storage)
{
    range_set_free(&storage->written);
    storage->is_all_written = false;
}

static void define_all(struct cl_storage *storage)
{
    cl_contents_forget(storage);
    storage->is_all_written = true;
}

void cl_contents_define(struct cl_storage *storage, struct range range)
{
    if (storage->is_all_written || range_is_empty(range))
        return;
    struct range whole = {0, storage->root->size};
    if (range_covers(range, whole)) {
        define_all(storage);
        return;
    }
    range_set_add(&storage->written, range);
    if (range_covers(*range_set_first(&storage->written, RANGE_ALL), whole) ||
        storage->written.list.count > MAX_PIECES)
        define_all(storage);
}

struct range cl_memory_first_unwritten(const struct cl_memory *memory, struct range range)
{
    if (memory->storage->is_all_written)
        return (struct range){0, 0};
    PIECE_FOREACH (piece, range) {
        if (!range_set_cut(&memory->storage->written, &piece))
            return piece;
    }
    return (struct range){0, 0};
}

static void define_region(struct cl_storage *storage, const struct region *region)
{
    uint64_t rows = region->rows * region->slices;
    if (region_is_packed(region) || rows > MAX_PIECES) {
        cl_contents_define(storage, cl_region_range(region));
        return;
    }
    for (uint64_t row = 0; row < rows; row++)
        cl_contents_define(storage, range_at(cl_region_row(region, row), region->row_size));
}

/* A copy of undefined bytes defines nothing. */
static void define_copy(const struct cl_access *source, const struct cl_access *target)
{
    const struct cl_storage *from = source->memory->storage;
    struct range copied = cl_region_range(&source->stored);
    uint64_t shift = target->stored.skip - source->stored.skip;
    PIECE_FOREACH (piece, copied) {
        if (from->is_all_written || range_set_cut(&from->written, &piece))
            cl_contents_define(target->memory->storage,
                               (struct range){piece.start + shift, piece.end + shift});
    }
}

static bool is_plain_copy(const struct cl_command *command)
{
    const struct cl_access *accesses = command->accesses.items;
    return command->role == CL_ROLE_TRANSFER && command->accesses.count == 2 &&
           accesses[0].memory->storage != accesses[1].memory->storage &&
           region_is_packed(&accesses[0].stored) && region_is_packed(&accesses[1].stored);
}

bool cl_memory_may_hold_results(const struct cl_memory *memory)
{
    /* Reads from other objects can land in storage that has a host address. */
    return memory->storage->has_results || memory->root->host_address;
}

void cl_contents_apply(struct cl_model *model, const struct cl_command *command)
{
    /* Behind a user event, a copy may get what is written after it was enqueued. */
    bool runs_in_order = !cl_order_holds_any(&model->order);
    if (runs_in_order && is_plain_copy(command)) {
        define_copy(&command->accesses.items[0], &command->accesses.items[1]);
        return;
    }
    ARRAY_FOREACH (access, &command->accesses) {
        struct cl_storage *storage = access->memory->storage;
        if (!(access->mode & CL_ACCESS_WRITES) && !cl_map_flags_write(command->map_flags))
            continue;
        if (command->role != CL_ROLE_MIGRATION) {
            if (!storage->is_all_written)
                define_region(storage, &access->stored);
        } else if (runs_in_order && !access->memory->parent && !access->memory->host_address) {
            cl_contents_forget(storage);
        }
    }
}
