/* Which bytes of storage something may have written. */
#include <CL/cl.h>

#include "model/cl/geometry.h"
#include "model/cl/state.h"

/* Storage in more pieces than this counts as written. */
enum { MAX_PIECES = 4096 };

void cl_contents_forget(struct cl_storage *storage)
{
    for (struct interval *piece; (piece = intervals_any(&storage->written));) {
        intervals_remove(&storage->written, piece);
        free(piece);
    }
    storage->is_all_written = false;
}

static void define_all(struct cl_storage *storage)
{
    cl_contents_forget(storage);
    storage->is_all_written = true;
}

void cl_contents_define(struct cl_storage *storage, uint64_t begin, uint64_t end)
{
    if (storage->is_all_written || begin >= end)
        return;
    struct interval *piece = NULL;
    while ((piece = intervals_next(&storage->written, begin ? begin - 1 : 0, interval_end(end, 1),
                                   NULL))) {
        if (piece->begin <= begin && piece->end >= end)
            return;
        begin = piece->begin < begin ? piece->begin : begin;
        end = piece->end > end ? piece->end : end;
        intervals_remove(&storage->written, piece);
        free(piece);
    }
    if ((begin == 0 && end >= storage->root->size) || storage->written.count >= MAX_PIECES) {
        define_all(storage);
        return;
    }
    piece = memory_zeroed(sizeof *piece);
    piece->begin = begin;
    piece->end = end;
    intervals_add(&storage->written, piece);
}

bool cl_memory_next_unwritten(const struct cl_memory *memory, uint64_t *begin, uint64_t end,
                              uint64_t *run_end)
{
    const struct cl_storage *storage = memory->storage;
    if (storage->is_all_written)
        return false;
    const struct interval *piece = intervals_next(&storage->written, *begin, end, NULL);
    if (piece && piece->begin <= *begin) {
        *begin = piece->end;
        piece = intervals_next(&storage->written, *begin, end, NULL);
    }
    *run_end = piece ? piece->begin : end;
    return *begin < end;
}

static void define_region(struct cl_storage *storage, const struct region *region)
{
    uint64_t rows = region->rows * region->slices;
    if (region_is_packed(region) || rows > MAX_PIECES) {
        cl_contents_define(storage, region->skip, region_extent(region));
        return;
    }
    for (uint64_t row = 0; row < rows; row++) {
        uint64_t begin = cl_region_row(region, row);
        cl_contents_define(storage, begin, begin + region->row_size);
    }
}

/* A copy of undefined bytes defines nothing. */
static void define_copy(const struct cl_access *source, const struct cl_access *target)
{
    struct cl_storage *storage = target->memory->storage;
    uint64_t end = region_extent(&source->stored);
    uint64_t shift = target->stored.skip - source->stored.skip;
    for (uint64_t begin = source->stored.skip; begin < end;) {
        uint64_t gap = begin;
        uint64_t gap_end = end;
        if (!cl_memory_next_unwritten(source->memory, &gap, end, &gap_end))
            gap = gap_end = end;
        cl_contents_define(storage, begin + shift, gap + shift);
        begin = gap_end;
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
    bool is_in_turn = !cl_order_holds_any(&model->order);
    if (is_in_turn && is_plain_copy(command)) {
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
        } else if (is_in_turn && !access->memory->parent && !access->memory->host_address) {
            cl_contents_forget(storage);
        }
    }
}
