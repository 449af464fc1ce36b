/* Follows which call last wrote each byte. The interpreter adds the invocations. */
#include <sys/param.h>

#include "model/execution/explanation/pass.h"

struct writers *pass_writers(struct explaining_pass *pass, uint64_t root, uint32_t level)
{
    uint64_t key = dependencies_key(root, level);
    struct writers *writers = map_get(&pass->writers, key);
    if (!writers) {
        writers = memory_zeroed(sizeof *writers);
        map_put(&pass->writers, key, writers);
    }
    return writers;
}

static void writers_destroy(void *writers)
{
    writers_reset(writers, 0);
    free(writers);
}

void pass_free_writers(struct explaining_pass *pass)
{
    map_free(&pass->writers, writers_destroy);
}

struct writing_call *pass_note_call(struct explaining_pass *pass, struct call_mark call)
{
    struct writing_call *known = map_get(&pass->explanations->calls, call.number);
    if (!known) {
        known = memory_zeroed(sizeof *known);
        known->call = call;
        map_put(&pass->explanations->calls, call.number, known);
    }
    return known;
}

static unsigned granule_of(uint64_t multiples)
{
    return 1U << __builtin_ctzll(multiples | sizeof(uint32_t));
}

void pass_note_region(struct explaining_pass *pass, struct call_mark call, struct writers *writers,
                      uint64_t size, const struct region *region, struct range packed)
{
    pass_note_call(pass, call);
    packed = range_common(packed, range_at(0, region_size(region)));
    /* A large upload comes in parts, after the effect that covers them all. */
    if (!writers->parts && writers->rest.call == call.number)
        return;
    if (!region_size(region) || (!region->skip && !packed.start && packed.end >= size)) {
        writers_reset(writers, call.number);
        return;
    }
    writers_prepare(writers, size,
                    granule_of(region->skip | region->row_size | region->row_pitch |
                               region->slice_pitch | packed.start | packed.end),
                    call.number);
    packed.end = writers->parts ? MIN(packed.end, size) : packed.start;
    REGION_RUN_FOREACH (run, region, packed)
        writers_set(writers, range_at(run.at, run.length), (struct writer){.call = call.number});
}

void pass_note_effect(struct explaining_pass *pass, struct call_mark call,
                      const struct effect *effect)
{
    bool has_one_level = !(effect->levels & (effect->levels - 1));
    for (uint32_t level = 0; level < MAX_IMAGE_LEVELS; level++) {
        if (effect->levels >> level & 1)
            pass_note_region(pass, call, pass_writers(pass, effect->storage.root, level),
                             effect->size, has_one_level ? &effect->region : &(struct region){0},
                             RANGE_ALL);
    }
}

static void attach(struct explaining_pass *pass, const struct storage *storage,
                   const struct device_memory *memory, struct memory_use use, uint64_t multiples)
{
    struct contents_root *root = contents_root(&pass->execution->contents, storage->root);
    for (uint32_t level = 0; level < LENGTH_OF(root->levels); level++) {
        struct device_memory *own = &root->levels[level].memory;
        if (own != memory)
            continue;
        own->writers = pass_writers(pass, storage->root, level);
        if (use.writes || use.atomics)
            writers_prepare(own->writers, own->size, granule_of(multiples),
                            pass->execution->launch.call.number);
    }
}

void pass_attach_writers(struct explaining_pass *pass, const struct launch *launch)
{
    const struct bytecode *bytecode = launch->bytecode;
    struct memory_use host_use = bytecode->host_use;
    for (size_t i = 1; i < bytecode->variables.count; i++) {
        const struct variable *variable = &bytecode->variables.items[i];
        const struct launch_binding *binding = &launch->bindings[i];
        const struct image_binding *image = binding->image;
        if (binding->is_value)
            memory_use_add(&host_use, variable->use);
        if (binding->object && image && image->level_count)
            attach(pass, binding->object, image->levels[0].memory, variable->use,
                   image->format.size | image->levels[0].row_pitch);
        else if (binding->object && variable->space != SPACE_SHARED)
            attach(pass, binding->object, binding->memory,
                   variable->space == SPACE_CONSTANT ? (struct memory_use){0} : variable->use,
                   variable->use.granule | binding->range.start);
    }
    for (size_t i = 0; i < launch->allocation_count; i++) {
        const struct host_allocation *allocation = &launch->allocations[i];
        if (allocation->object)
            attach(pass, allocation->object, allocation->memory, host_use, host_use.granule);
    }
}

void writer_invocation(const struct explanations *explanations, struct writer writer,
                       uint64_t invocation[3])
{
    const struct writing_call *launch = map_get(&explanations->calls, writer.call);
    uint64_t left = writer.invocation;
    for (int i = 0; i < 3; i++) {
        uint64_t size = MAX(launch->global_size[i], 1);
        invocation[i] = launch->global_offset[i] + left % size;
        left /= size;
    }
}
