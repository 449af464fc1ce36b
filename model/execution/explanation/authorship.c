/* Follows which call last wrote each byte. The interpreter adds the invocations. */
#include <sys/param.h>

#include "model/execution/explanation/pass.h"

void pass_follow(struct explaining_pass *pass, uint64_t key)
{
    if (!map_get(&pass->writers, key))
        map_put(&pass->writers, key, memory_zeroed(sizeof(struct writers)));
}

struct writers *pass_writers(struct explaining_pass *pass, uint64_t root, uint32_t level)
{
    return map_get(&pass->writers, dependencies_key(root, level));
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
    if (pass->execution->launch.call.number == call.number)
        known->kernel = pass->execution->launch.kernel;
    return known;
}

static unsigned granule_of(uint64_t multiples)
{
    return 1U << __builtin_ctzll(multiples | sizeof(uint32_t));
}

static void note_region(struct writers *writers, struct writer writer, uint64_t size,
                        const struct region *region, struct range packed)
{
    packed = range_common(packed, range_at(0, region_size(region)));
    /* A large upload comes in parts, after the effect that covers them all. */
    if (!writers->parts && writers->rest.call == writer.call)
        return;
    if (!region_size(region) || (!region->skip && !packed.start && packed.end >= size)) {
        writers_reset(writers, writer.call);
        writers->rest = writer;
        return;
    }
    writers_prepare(writers, size,
                    granule_of(region->skip | region->row_size | region->row_pitch |
                               region->slice_pitch | packed.start | packed.end),
                    writer.call);
    packed.end = writers->parts ? MIN(packed.end, size) : packed.start;
    REGION_RUN_FOREACH (run, region, packed)
        writers_set(writers, range_at(run.at, run.length), writer);
}

void pass_note_transfer(struct explaining_pass *pass, const struct call *call,
                        const struct transfer *transfer, const struct delivery *delivery)
{
    struct writers *writers = pass_writers(pass, transfer->item->storage.root, transfer->level);
    if (!writers)
        return;
    enum payload_role role = transfer->payload->role;
    bool is_hosts = role == PAYLOAD_HOST_WRITE || role == PAYLOAD_AMBIGUOUS_WRITE;
    pass_note_call(pass, call_mark(call));
    note_region(writers, (struct writer){call->number, .invocation = is_hosts ? WRITER_HOST : 0},
                delivery->memory->size, &delivery->region, delivery->packed);
}

void pass_note_effect(struct explaining_pass *pass, struct call_mark call,
                      const struct effect *effect)
{
    bool has_one_level = !(effect->levels & (effect->levels - 1));
    for (uint32_t level = 0; level < MAX_IMAGE_LEVELS; level++) {
        struct writers *writers =
            effect->levels >> level & 1 ? pass_writers(pass, effect->storage.root, level) : NULL;
        if (!writers)
            continue;
        pass_note_call(pass, call);
        note_region(writers, (struct writer){.call = call.number}, effect->size,
                    has_one_level ? &effect->region : &(struct region){0}, RANGE_ALL);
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
        if (own->writers && (use.writes || use.atomics))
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
